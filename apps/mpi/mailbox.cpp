#include "mailbox.hpp"

#include <chrono>
#include <thread>

#include "system/files.hpp"

namespace cowrk::mpi {

bool mailbox::transfer::is_done() {
  int done = 0;
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

mailbox::mailbox(int& argc, char**& argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

mailbox::~mailbox() {
  using namespace std::chrono_literals;
  for (int tries = 0; tries < 5000 && !outgoing_.empty(); ++tries) {
    receive();
    std::this_thread::sleep_for(1ms);
  }
  MPI_Finalize();
}

void mailbox::send(int to, topic about, std::string content) {
  transfer& next = outgoing_.emplace_back(transfer{{rank_, about, std::move(content)}});
  MPI_Isend(next.mail.content.data(), static_cast<int>(next.mail.content.size()), MPI_CHAR, to,
            static_cast<int>(about), MPI_COMM_WORLD, &next.request);
}

std::optional<message> mailbox::receive() {
  outgoing_.remove_if([](transfer& sending) { return sending.is_done(); });
  int waiting = 0;
  MPI_Status status;
  while (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &waiting, &status) == MPI_SUCCESS &&
         waiting != 0) {
    int size = 0;
    MPI_Get_count(&status, MPI_CHAR, &size);
    transfer& next = incoming_.emplace_back(transfer{{status.MPI_SOURCE, static_cast<topic>(status.MPI_TAG),
                                                      std::string(static_cast<std::size_t>(size), '\0')}});
    MPI_Irecv(next.mail.content.data(), size, MPI_CHAR, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
              &next.request);
  }
  if (incoming_.empty() || !incoming_.front().is_done()) return std::nullopt;
  message arrived = std::move(incoming_.front().mail);
  incoming_.pop_front();
  return arrived;
}

void mailbox::abort(const std::string& reason) {
  print_diagnostic("cowrk-mpi: " + reason + '\n');
  MPI_Abort(MPI_COMM_WORLD, 1);
  _exit(1);
}

}  // namespace cowrk::mpi
