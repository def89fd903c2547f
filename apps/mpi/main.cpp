#include "app/exit_code.hpp"
#include "cli/commands.hpp"
#include "cli/process.hpp"
#include "mpi_cluster.hpp"
#include "system/descriptor.hpp"

int main(int argc, char** argv) {
  // Before MPI opens sockets of its own.
  cowrk::fill_standard_descriptors();
  cowrk::mpi::mailbox messages(argc, argv);
  cowrk::mpi::mpi_cluster ranks(messages);
  return cowrk::cli::run_program("cowrk-mpi", argc, argv, [&](const auto& words) {
    int code = cowrk::app::exit_bad_input;
    std::string failure;
    try {
      code = cowrk::cli::cowrk_command(words, ranks);
    } catch (const std::exception& problem) {
      failure = problem.what();
    }
    // No rank exits before all are done: a launcher ends the others as soon as one fails.
    failure = ranks.finish(failure);
    if (!failure.empty() && ranks.leads()) throw cowrk::setup_error(failure);
    return ranks.leads() ? code : 0;
  });
}
