#pragma once

#include <atomic>
#include <exception>
#include <thread>

#include "net/address.hpp"
#include "serve/service.hpp"

namespace cowrk::serve {

/// A server's listening sockets, and the threads and processes that serve them.
class server {
 public:
  /// Starts listening. The executor must be settled. Throws a setup_error.
  explicit server(server_options options);

  [[nodiscard]] const net::address& address() const { return address_; }

  /// Serves until `stop` is set. Child processes stop when their own copy of it is set by SIGTERM.
  void run(std::atomic<bool>& stop);

 private:
  void run_threads(std::size_t process, std::atomic<bool>& stop);
  void run_thread(std::size_t index);

  server_options options_;
  net::address address_;
  std::vector<descriptor> listeners_;
};

/// A server on a thread of its own, for as long as this object lives. Port 0 is any free one.
class embedded_server {
 public:
  explicit embedded_server(server_options options, net::host_port where = {"127.0.0.1", 0});
  embedded_server(const embedded_server&) = delete;
  embedded_server& operator=(const embedded_server&) = delete;
  ~embedded_server() { stop_ = true; }

  [[nodiscard]] std::string authority() const { return server_.address().text(); }

 private:
  server server_;
  std::atomic<bool> stop_ = false;
  std::jthread thread_;
};

}  // namespace cowrk::serve
