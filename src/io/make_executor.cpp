#include <array>

#include "core/errors.hpp"
#include "io/executor.hpp"
#include "io/readiness/poller.hpp"
#include "io/readiness/readiness_executor.hpp"
#include "io/uring/locked_memory.hpp"
#include "io/uring/uring_executor.hpp"
#include "io/xdp/xdp_executor.hpp"
#include "text/strings.hpp"

namespace cowrk::io {
namespace {

constexpr std::array<std::string_view, 8> kind_names{"auto", "uring",  "uring-nb", "epoll",
                                                     "poll", "select", "blocking", "xdp"};

}  // namespace

std::string_view name_of(executor_kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

executor_kind parse_executor_kind(std::string_view name) {
  for (std::size_t i = 0; i < kind_names.size(); ++i) {
    if (name == kind_names[i]) return static_cast<executor_kind>(i);
  }
  fail("{} is not an executor; choose from {}", quote(name),
       join({kind_names.begin(), kind_names.end()}, ", "));
}

std::unique_ptr<executor> make_executor(const executor_options& options) {
  if (options.factory) return options.factory(options);
  switch (options.kind) {
    case executor_kind::epoll: return make_readiness_executor(options, make_epoll_poller());
    case executor_kind::select: return make_readiness_executor(options, make_select_poller());
    case executor_kind::poll:
    case executor_kind::blocking: return make_readiness_executor(options, make_poll_poller());
    case executor_kind::xdp: return make_xdp_executor(options);
    default: return make_uring_executor(options);
  }
}

std::string settle_executor(executor_options& options, std::size_t threads) {
  const bool automatic = options.kind == executor_kind::automatic;
  if (automatic) options.kind = executor_kind::uring;
  if (options.kind != executor_kind::uring && options.kind != executor_kind::uring_unbatched) return {};
  try {
    const unsigned wanted_depth = options.queue_depth;
    fit_locked_memory(options, threads);
    probe_uring(options);
    if (options.queue_depth == wanted_depth) return {};
    return fmt::format("the locked-memory limit (ulimit -l) leaves room for a queue depth of only {}",
                       options.queue_depth);
  } catch (const setup_error& refusal) {
    if (!automatic || options.sqpoll_idle) fail("{}; use --executor epoll", refusal.what());
    options.kind = executor_kind::epoll;
    return fmt::format("{}; using epoll instead", refusal.what());
  }
}

}  // namespace cowrk::io
