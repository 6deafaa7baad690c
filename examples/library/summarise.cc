// Says what a trace holds, then converts it with a progress line. Ctrl-C cancels, and leaves the output as it was.

#include <traceconv/traceconv.h>

#include <csignal>
#include <iostream>

namespace {

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: summarise INPUT OUTPUT [FLAG...]\n";
    return 2;
  }
  traceconv::Options options;
  options.flags.assign(argv + 3, argv + argc);
  for (const auto& [type, count] : traceconv::inspect(argv[1], options).by_type)
    std::cout << count << ' ' << type << '\n';

  std::signal(SIGINT, [](int) { interrupted = 1; });
  options.on_progress = [](const traceconv::Progress& progress) {
    std::cerr << '\r' << progress.events << " events";
    return interrupted == 0;
  };
  const traceconv::Report report = traceconv::convert({argv[1]}, {argv[2]}, options);
  std::cerr << '\n';
  for (const traceconv::Report::Loss& loss : report.losses) std::cerr << loss.id << ": " << loss.message << '\n';
  if (report.failed()) std::cerr << report.error << '\n';
  return static_cast<int>(report.status);
}
