#include "engine/limits.hpp"

#include <sys/select.h>

#include "core/errors.hpp"
#include "system/descriptor.hpp"
#include "system/memory.hpp"
#include "text/number_format.hpp"
#include "text/strings.hpp"

namespace cowrk::engine {
namespace {

// Measured sizes, rounded down: a plan that fits must never be refused.
constexpr double bytes_per_user = 500;
constexpr double bytes_per_http2_user = 700;
constexpr double bytes_per_pipelined_request = 16;
constexpr double bytes_per_channel = 500;
constexpr double bytes_per_http2_session = 4000;
constexpr double bytes_per_tls_session = 24000;
constexpr double bytes_per_thread = 128000;

/// The flags that multiply, as "--connections 1000 x --streams 100".
std::string factors_of(const plan& what, const footprint& load) {
  std::vector<std::string> factors{fmt::format("--connections {}", what.connections)};
  if (what.streams > 1) factors.push_back(fmt::format("--streams {}", what.streams));
  if (what.pipeline > 1) factors.push_back(fmt::format("--pipeline {}", what.pipeline));
  if (load.origins > 1) factors.push_back(fmt::format("{} origins in --targets", load.origins));
  if (load.per_request >= 1024)
    factors.push_back(fmt::format("{}B of each request's head and body", format_binary(load.per_request)));
  return join(factors, " x ");
}

}  // namespace

void require_descriptors(const plan& what, std::size_t origins) {
  const std::uint64_t sockets =
      what.executor.kind == io::executor_kind::xdp ? 0 : local_connections(what) * origins;
  const std::uint64_t needed = sockets + 2 * local_threads(what) + 12;
  if (what.executor.kind == io::executor_kind::select && needed > FD_SETSIZE) {
    fail("--executor select cannot watch descriptors past {}, and {} connections need {}; use poll or epoll",
         FD_SETSIZE, sockets, needed);
  }
  const std::uint64_t limit = raise_descriptor_limit();
  if (needed > limit) {
    fail(
        "--connections: {} connections need {} descriptors, but the hard limit is {}; raise it (ulimit -Hn) "
        "or use fewer",
        sockets, needed, limit);
  }
}

void require_room(const plan& what, const workload& work) {
  const footprint load = work.footprint_of(what);
  // Too many connections for one origin are too many for any list of them.
  require_descriptors(what, 1);
  require_descriptors(what, load.origins);

  const auto connections = static_cast<double>(local_connections(what));
  const auto pipeline = static_cast<double>(what.pipeline);
  const double users = connections * static_cast<double>(what.streams);
  const double requests = std::min(users * pipeline, static_cast<double>(what.requests.value_or(UINT64_MAX)));
  const double channel = bytes_per_channel + (what.multiplexes() ? bytes_per_http2_session : 0) +
                         (what.url.secure() ? bytes_per_tls_session : 0);
  const double for_users = users * (what.multiplexes() ? bytes_per_http2_user : bytes_per_user) +
                           requests * (bytes_per_pipelined_request + load.per_request) +
                           connections * static_cast<double>(load.origins) * channel;
  const double for_threads = static_cast<double>(local_threads(what)) *
                             (bytes_per_thread + static_cast<double>(what.executor.recv_buffer));

  std::string cause = factors_of(what, load);
  if (for_threads > for_users)
    cause = fmt::format("--threads {} x --recv-buffer {}", what.threads, what.executor.recv_buffer);
  if (load.shared > std::max(for_users, for_threads)) {
    cause =
        fmt::format("--pipeline {} x {}", what.pipeline,
                    !what.url.is_raw() ? "the request" : fmt::format("--message-size {}", what.message_size));
  }
  require_memory(for_users + for_threads + load.shared, cause);
}

}  // namespace cowrk::engine
