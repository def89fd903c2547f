#include "sim/executor.hpp"

#include <netinet/in.h>

#include <algorithm>

#include "core/assert.hpp"

namespace cowrk::sim {

using io::op_code;

executor::executor(const io::executor_options& options, std::uint64_t seed, network_conditions conditions,
                   bool like_io_uring)
    : io::executor(options, clock_kind::simulated), net(seed, conditions), like_io_uring_(like_io_uring) {
  net.wake = [this](link& connection) { retry(connection); };
}

executor::~executor() {
  free_tasks();
  net.log->sockets_left_open = static_cast<std::size_t>(
      std::count_if(links_.begin(), links_.end(), [](const link& each) { return each.socket != nullptr; }));
}

result<io::socket_state*> executor::open_socket(int /*family*/, io::address_view /*local*/) {
  link& added = links_.emplace_back(net, static_cast<int>(links_.size()));
  added.socket = &adopt(added.id);
  return added.socket;
}

std::size_t executor::control(io::socket_state& socket, io::socket_call call, std::string_view bytes) {
  link& connection = link_of(socket);
  switch (call) {
    case io::socket_call::has_hung_up: return connection.has_hung_up() ? 1 : 0;
    case io::socket_call::has_input: return connection.has_input() ? 1 : 0;
    case io::socket_call::was_reset: return connection.was_reset() ? 1 : 0;
    case io::socket_call::count_unacknowledged_bytes: return connection.unacknowledged();
    case io::socket_call::send_now: connection.send(bytes); return 0;
    default: fail("the simulator has no servers' calls");
  }
}

int executor::attempt(io::operation& op) {
  if (op.code == op_code::nop) return 0;
  link& connection = link_of(*op.socket);
  switch (op.code) {
    case op_code::connect: return connection.connect_result();
    case op_code::send: return connection.send({static_cast<const char*>(op.data), op.size});
    case op_code::discard: return connection.receive(nullptr, op.size);
    case op_code::recv:
      if (!connection.has_input()) return -EAGAIN;
      op.received = buffers_.take();
      return connection.receive(op.received.data(), std::min(op.size, buffers_.buffer_size()));
    default: fail("the simulator has no files and no listeners");
  }
}

bool executor::start(io::operation& op) {
  if (op.code == op_code::connect)
    link_of(*op.socket)
        .connect(ntohs(static_cast<const sockaddr_in*>(op.data)->sin_port) - network::first_port);
  if (op.code == op_code::send) link_of(*op.socket).offer({static_cast<const char*>(op.data), op.size});
  op.result = attempt(op);
  if (op.result != -EAGAIN && !like_io_uring_) return false;
  // Every pending operation counts as the kernel's, so that its timeout or its cancelling is seen here.
  op.in_kernel = true;
  if (op.result != -EAGAIN) completions_.push_back({&op, op.result});
  return true;
}

bool executor::is_completed(const io::operation& op) const {
  return std::any_of(completions_.begin(), completions_.end(),
                     [&](const completion& each) { return each.op == &op; });
}

void executor::retry(link& connection) {
  // epoll learns of a hang-up at once; io_uring may not, if it is not reading.
  if (!like_io_uring_) connection.socket->hung_up = connection.has_hung_up();
  for (io::operation* op : {connection.socket->reader, connection.socket->writer}) {
    if (op == nullptr || is_completed(*op)) continue;
    if (const int outcome = attempt(*op); outcome != -EAGAIN) completions_.push_back({op, outcome});
  }
}

void executor::cancel_in_kernel(io::operation& op) {
  if (is_completed(op)) return;
  if (op.timed_out && op.reads()) net.note(event_kind::read_timed_out, op.socket->fd);
  completions_.push_back({&op, -ECANCELED});
}

bool executor::dispatch(time_point until) {
  const time_point before = now();
  // The network moves only when the client has nothing left to do at this instant.
  const bool stepped = completions_.empty() && until != time_point{} && net.step(until);
  note_wake_up();
  iterations_without_time_ = now() == before ? iterations_without_time_ + 1 : 0;
  if (iterations_without_time_ > 1'000'000) fail("the client spins without ever waiting");
  const bool any = !completions_.empty();
  for (std::size_t left = completions_.size(); left > 0 && !stopping(); --left) {
    const completion next = completions_.front();
    completions_.pop_front();
    last_result_ = next.result;
    resume(next.op->waiter);
  }
  return stepped || any;
}

void executor::close_socket(io::socket_state& socket, bool /*keep_descriptor*/) {
  link_of(socket).close_by_client();
  recycle(socket);
}

void executor::drain() {
  if (net.log->ended_at == never) net.log->ended_at = now();
  completions_.clear();
}

}  // namespace cowrk::sim
