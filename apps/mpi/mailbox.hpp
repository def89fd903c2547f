#pragma once

#include <mpi.h>

#include <cstdint>
#include <list>
#include <optional>
#include <string>

namespace cowrk::mpi {

enum class topic : std::uint8_t { heartbeat, ready, verdict, interval, update, stop, outcome };

struct message {
  int from;
  topic about;
  std::string content;
};

/// MPI's lifetime, and messages between ranks. No call waits for another rank, so a dead one cannot hang it.
class mailbox {
 public:
  mailbox(int& argc, char**& argv);
  mailbox(const mailbox&) = delete;
  mailbox& operator=(const mailbox&) = delete;
  ~mailbox();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  void send(int to, topic about, std::string content = {});
  /// The next message that has fully arrived. Those from one rank come in order.
  std::optional<message> receive();

  /// Ends every rank.
  [[noreturn]] static void abort(const std::string& reason);

 private:
  struct transfer {
    message mail;
    MPI_Request request = MPI_REQUEST_NULL;

    bool is_done();
  };

  int rank_ = 0;
  int size_ = 1;
  std::list<transfer> outgoing_;
  std::list<transfer> incoming_;
};

}  // namespace cowrk::mpi
