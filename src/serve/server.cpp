#include "serve/server.hpp"

#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <list>

#include "net/listener.hpp"
#include "system/cpu.hpp"
#include "system/files.hpp"

namespace cowrk::serve {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<service> make_service(const server_options& options) {
  switch (options.kind) {
    case service_kind::echo: return make_echo_service(options);
    case service_kind::hello: return make_hello_service(options);
    case service_kind::websocket: return make_websocket_service(options);
    case service_kind::events: return make_event_service(options);
    case service_kind::metrics: return make_metrics_service(options);
    default: return make_file_service(options);
  }
}

/// Says the same thing at most once in ten seconds.
class rare_warning {
 public:
  void raise(std::string_view message) {
    if (clock::now() < quiet_until_) return;
    quiet_until_ = clock::now() + 10s;
    print_diagnostic(fmt::format("warning: {}\n", message));
  }

 private:
  time_point quiet_until_;
};

/// The threads of --thread-per-connection.
class connection_threads {
 public:
  void start(const server_options& options, descriptor peer) {
    // Finished threads are joined a few at a time, so that starting one stays cheap with thousands alive.
    for (std::size_t i = std::min<std::size_t>(threads_.size(), 4); i > 0; --i) {
      if (threads_.front().wait_for(0s) == std::future_status::ready) {
        threads_.pop_front();
      } else {
        threads_.splice(threads_.end(), threads_, threads_.begin());
      }
    }
    threads_.push_back(std::async(std::launch::async, [&options, fd = std::move(peer)]() mutable {
      const std::unique_ptr<service> handler = make_service(options);
      const std::unique_ptr<io::executor> loop = io::make_executor(options.executor);
      loop->spawn(handler->serve(io::socket(*loop, std::move(fd))));
      loop->run();
    }));
  }

 private:
  std::list<std::future<void>> threads_;
};

task<> accept_connections(const server_options& options, io::socket listener, service& handler) {
  io::executor& loop = listener.loop();
  connection_threads threads;
  rare_warning warning;
  while (true) {
    result<descriptor> peer = co_await listener.accept();
    if (!peer) {
      // The connection stays in the queue, so asking again at once would spin.
      warning.raise(fmt::format("cannot accept a connection: {}", peer.error().cause()));
      co_await loop.sleep_for(20ms);
    } else if (options.executor.kind == io::executor_kind::select && peer->get() >= FD_SETSIZE) {
      warning.raise(fmt::format(
          "refusing connections: select cannot watch descriptors past {}; use poll or epoll", FD_SETSIZE));
    } else if (options.thread_per_connection) {
      try {
        threads.start(options, std::move(*peer));
      } catch (const std::system_error& problem) {
        warning.raise(fmt::format("cannot start a thread for a connection: {}", problem.what()));
      }
    } else if (options.executor.kind == io::executor_kind::blocking) {
      task<> whole_connection = handler.serve(io::socket(loop, std::move(*peer)));
      co_await whole_connection;
    } else {
      loop.spawn(handler.serve(io::socket(loop, std::move(*peer))));
    }
  }
}

/// Child processes, which are stopped and reaped when this ends.
class children {
 public:
  children() = default;
  children(const children&) = delete;
  children& operator=(const children&) = delete;
  ~children() {
    for (const pid_t child : pids_) kill(child, SIGTERM);
    for (const pid_t child : pids_) waitpid(child, nullptr, 0);
  }

  template <class Work>
  void start(Work work) {
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) fail("--processes: cannot start another: {}", describe_errno(errno));
    if (child > 0) {
      pids_.push_back(child);
      return;
    }
    // No child may outlive a parent that was killed.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    try {
      if (getppid() == parent) work();
    } catch (const std::exception& problem) {
      print_diagnostic(fmt::format("process {}: {}\n", getpid(), problem.what()));
      _exit(1);
    }
    _exit(0);
  }

 private:
  std::vector<pid_t> pids_;
};

server_options listening_on(server_options options, net::host_port where) {
  options.listen = std::move(where);
  return options;
}

}  // namespace

server::server(server_options options) : options_(std::move(options)) {
  raise_descriptor_limit();
  make_service(options_);
  address_ = net::resolve(options_.listen.host, std::to_string(options_.listen.port)).front();
  const std::size_t count = options_.threads * options_.processes;
  // Alone first: with SO_REUSEPORT, a port that another server holds would be shared in silence.
  if (count > 1) address_ = net::address::bound_to(net::listen_on(address_, false).get());
  while (listeners_.size() < count) listeners_.push_back(net::listen_on(address_, count > 1));
  address_ = net::address::bound_to(listeners_.front().get());
}

void server::run(std::atomic<bool>& stop) {
  options_.executor.stop_flag = &stop;
  children others;
  for (std::size_t process = 1; process < options_.processes; ++process)
    others.start([&] { run_threads(process, stop); });
  run_threads(0, stop);
}

void server::run_threads(std::size_t process, std::atomic<bool>& stop) {
  const std::size_t first = process * options_.threads;
  // A dead process's share of the connections would otherwise queue on a listener that nobody serves.
  for (std::size_t i = 0; i < listeners_.size(); ++i) {
    if (i < first || i >= first + options_.threads) listeners_[i] = descriptor();
  }
  const auto serve = [&](std::size_t index) {
    try {
      run_thread(index);
    } catch (...) {
      stop = true;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  try {
    for (std::size_t i = 1; i < options_.threads; ++i)
      threads.push_back(std::async(std::launch::async, serve, first + i));
  } catch (const std::system_error& problem) {
    stop = true;
    fail("--threads: cannot start another: {}", problem.what());
  }
  serve(first);
  for (std::future<void>& thread : threads) thread.get();
}

void server::run_thread(std::size_t index) {
  pin_thread(options_.pin, index);
  const std::unique_ptr<service> handler = make_service(options_);
  const std::unique_ptr<io::executor> loop = io::make_executor(options_.executor);
  loop->spawn(accept_connections(options_, io::socket(*loop, std::move(listeners_[index])), *handler));
  loop->run();
}

embedded_server::embedded_server(server_options options, net::host_port where)
    : server_(listening_on(std::move(options), std::move(where))), thread_([this] {
        try {
          server_.run(stop_);
        } catch (const std::exception& problem) {
          print_diagnostic(fmt::format("the embedded server failed: {}\n", problem.what()));
        }
      }) {}

}  // namespace cowrk::serve
