#include "app/cli/command.h"
#include "app/cli/process_setup.h"

int main(int argc, char** argv) {
  traceconv::cli::set_up_process();
  return static_cast<int>(traceconv::cli::run_command_line({argv + 1, argv + argc}));
}
