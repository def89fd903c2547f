#include "cli/commands.hpp"
#include "cli/process.hpp"

int main(int argc, char** argv) {
  return cowrk::cli::run_program("cowrk-serve", argc, argv, cowrk::cli::serve_command);
}
