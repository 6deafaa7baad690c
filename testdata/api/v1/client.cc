// Uses all of the public header. Arguments: a whole perf recording, and a damaged one. It needs old.so beside it.
#include <traceconv/traceconv.h>

#include <cassert>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <thread>

int main(int, char** argv) {
  using Status = traceconv::Report::Status;
  const traceconv::Report seen = traceconv::inspect(argv[1]);
  assert(seen.status == Status::kOk && !seen.failed() && seen.error.empty() && seen.outputs.empty());
  assert(seen.events == 507 && seen.filtered == 0 && seen.by_type.at("cpu-clock") == 507);
  assert(seen.json.find("\"events\": 507") != std::string::npos);

  traceconv::Options options;
  options.from = "perf";
  options.to = "folded";
  options.threads = 2;
  options.memory = 64 << 20;
  options.flags = {"--no-symbols"};
  bool was_reading = false;
  options.on_progress = [&](const traceconv::Progress& progress) {
    was_reading |= progress.phase == traceconv::Progress::Phase::kReading;
    return progress.fraction <= 1 && progress.events <= 507;
  };
  std::thread other([&] { assert(!traceconv::convert({argv[1]}, {"other.pprof"}).failed()); });
  assert(traceconv::convert({argv[1]}, {"out"}, options).outputs == std::vector<std::string>{"out"} && was_reading);
  other.join();

  const traceconv::Report damaged = traceconv::convert({argv[2]}, {"damaged"}, options);
  const traceconv::Report::Loss& loss = damaged.losses.at(0);
  assert(damaged.status == Status::kSalvaged && !loss.id.empty() && loss.count != 0 && !loss.message.empty());
  options.strict = true;
  assert(traceconv::convert({argv[2]}, {"none"}, options).status == Status::kBadInput);
  assert(traceconv::convert({argv[1]}, {"none.unknown"}).status == Status::kUsage);
  assert(traceconv::convert({argv[1]}, {"none/none.json"}).status == Status::kMachine);

  options.on_progress = [](const traceconv::Progress& progress) { return progress.phase != traceconv::Progress::Phase::kWriting; };
  assert(traceconv::convert({argv[1]}, {"none"}, options).status == Status::kCancelled);
  options.on_progress = [](const traceconv::Progress&) -> bool { throw std::domain_error("mine"); };
  try {
    traceconv::convert({argv[1]}, {"none"}, options);
    return 1;
  } catch (const std::domain_error&) {
    assert(!std::ifstream("none"));
  }

  traceconv::Options with_plugin;
  with_plugin.from = "old";
  with_plugin.flags = {"--plugin", "./old.so"};
  assert(traceconv::convert({argv[1]}, {"size.old"}, with_plugin).by_type.at("tick") == 1);
  long size = 0;
  assert(std::ifstream("size.old") >> size && size > 20);
  std::cout << "all as promised\n";
}
