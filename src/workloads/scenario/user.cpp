// The public user and data row.

#include <ctime>

#include "core/errors.hpp"
#include "workloads/scenario/user_state.hpp"
#include "workloads/targets/data_file.hpp"

namespace cowrk {

detail::user_state::user_state(thread_state& shared, client::connection& own_connection,
                               std::uint64_t user_id)
    : thread(shared),
      connection(own_connection),
      id(user_id),
      random(shared.worker.plan().seed, {user_id, 2}),
      http(*this, own_connection) {}

void detail::user_state::open_arrival(client::request_tracker& tracker, const wire::request_batch& batch,
                                      std::vector<std::size_t>& owners) {
  transactions.list_indexes(owners);
  tracker.transactions = &owners;
  const io::executor& loop = thread.worker.loop();
  const bool may_be_due = (ticket.due != never || departed.due != never) && is_in_iteration();
  client::ticket own;
  if (!may_be_due) {
    own.counted = thread.worker.context().past_warmup();
  } else if (ticket.due != never) {
    own = std::exchange(ticket, {});
    openings->add(batch.requests.front().step, owners, tracker.awaits());
    departed = {own.counted ? own.due : never, loop.now(), loop.turns(), own.lag_us};
  } else {
    // What the scenario itself has waited for since then is no delay of the server's.
    const duration since = loop.turns() == departed.turn ? duration() : loop.now() - departed.left_at;
    own = {departed.due + since, true, departed.lag_us};
  }
  own.counted = own.counted && thread.worker.ledger().quota() > 0;
  if (own.counted) counted_in_idle_turn = loop.idle_turns();
  if (const time_point since = std::exchange(repeats_since, never); since != never)
    own.due = own.counted ? std::max(since, thread.worker.ledger().counting_from()) : since;
  tracker.open(own, batch, 1);
}

std::size_t detail::user_state::deal_row() {
  const std::size_t rows = thread.data.table.load()->size();
  thread.data.has_taken_row = true;
  const std::uint64_t dealt = thread.data.dealer.deal(rows, thread.worker);
  if (dealt >= rows && thread.options.random_order)
    return static_cast<std::size_t>(random.between(0, static_cast<std::int64_t>(rows) - 1));
  return dealt % rows;
}

bool detail::user_state::sends_field(const http::request& request, std::string_view name) const {
  return http_client::has_field(request, name) || wire::find_field(headers, name) != nullptr ||
         wire::find_field(thread.worker.plan().fields, name) != nullptr;
}

std::uint64_t& detail::user_state::on_send(std::string_view bytes) {
  trace("> ", bytes);
  return thread.worker.ledger().recorder(counts_now()).totals.bytes_written;
}

void detail::user_state::on_received(std::string_view bytes) {
  has_waited = true;
  thread.worker.ledger().recorder(counts_now()).totals.bytes_read += bytes.size();
  trace("< ", bytes);
}

void detail::user_state::on_failure(error cause) {
  trace("! ", cause.cause());
  stream_failure = last.failure = cause;
}

std::string_view data_row::operator[](std::string_view column) const {
  if (source_->table.load()->is_header_below_title(column)) {
    std::call_once(source_->was_read_again, [&] {
      source_->read_again =
          targets::load_data(source_->table.load()->name(), source_->encoding, {std::string(column)});
      source_->table = source_->read_again.get();
    });
  }
  return cell(source_->table.load()->column(column));
}

std::string_view data_row::cell(std::size_t column) const {
  const data_table& table = *source_->table;
  if (column >= table.columns())
    fail("{} has no column {}; its {} are counted from 0", table.name(), column, table.columns());
  return table.cell(index_ % table.size(), column);
}

std::shared_ptr<void>& user::slot_for(const std::type_info& type) { return state_.slots[type]; }

std::uint64_t user::id() const noexcept { return state_.id; }
std::uint64_t user::iteration() const noexcept { return state_.iteration; }
const std::vector<std::string>& user::args() const noexcept { return state_.thread.options.args; }
random_source& user::random() noexcept { return state_.random; }

data_row user::next_row() {
  if (state_.thread.data.table == nullptr) fail("the scenario reads data rows; give them with --data FILE");
  return {state_.thread.data, state_.deal_row()};
}

bool user::running() {
  // Under --debug a loop goes round once.
  detail::spawn_origin* const origin = detail::running_origin();
  if ((origin != nullptr ? origin->running_calls : state_.running_calls)++ > 0 && state_.thread.options.debug)
    return false;
  const engine::worker& worker = state_.thread.worker;
  return worker.has_time_and_quota() && worker.active_from(state_.id) <= worker.loop().now();
}

step_id user::step(std::string_view name) { return state_.thread.steps.id_of(name); }

bool user::check(std::string_view name, bool passed) {
  if (state_.may_be_misled()) return passed;
  detail::thread_state& thread = state_.thread;
  std::vector<metrics::check_tally>& tallies = thread.worker.ledger().counted().totals.scenario_checks;
  auto known = thread.check_indexes.find(name);
  if (known == thread.check_indexes.end()) {
    if (tallies.size() == scenarios::max_names) {
      fail("more than {} check names; keep changing values out of them", tallies.size());
    }
    known = thread.check_indexes.emplace(name, tallies.size()).first;
    tallies.push_back({std::string(name)});
  }
  metrics::check_tally& tally = tallies[known->second];
  if (state_.judges_now()) ++(passed ? tally.passed : tally.failed);
  state_.trace(passed ? "* check passed: " : "* check FAILED: ", name);
  return passed;
}

namespace {

/// Keeps a request that has no name alive until the task has run.
task<http::response> send_owned(detail::http_client& client, metrics::step_index step,
                                http::request request) {
  http::response reply = co_await client.send(step, request);
  co_return reply;
}

}  // namespace

task<http::response> user::send(step_id step, const http::request& request) {
  return state_.http.send(state_.thread.steps.index_of(step), request);
}
task<http::response> user::send(step_id step, http::request&& request) {
  return send_owned(state_.http, state_.thread.steps.index_of(step), std::move(request));
}
task<http::response> user::send(const http::request& request) {
  return send(step_id{metrics::no_step}, request);
}
task<http::response> user::send(http::request&& request) {
  return send(step_id{metrics::no_step}, std::move(request));
}

void user::set_header(std::string_view name, std::string_view value) {
  wire::require_valid_field(name, value);
  std::erase_if(state_.headers, [&](const auto& field) { return equals_ignoring_case(field.first, name); });
  if (!value.empty()) state_.headers.emplace_back(name, value);
}

std::string user::cookie(std::string_view name) const {
  return state_.cookies.value_of(name, std::time(nullptr));
}
void user::clear_cookies() { state_.cookies.clear(); }

void user::set_cookie(std::string_view name, std::string_view value) {
  wire::require_valid_field(name, value);
  if (value.find(';') != std::string_view::npos)
    fail("the value of cookie {} holds a semicolon; escape it", name);
  const engine::plan& run = state_.thread.worker.plan();
  const std::string* host = wire::find_field(state_.headers, "host");
  if (host == nullptr) host = wire::find_field(run.fields, "host");
  state_.cookies.store(fmt::format("{}={}", name, value),
                       {host != nullptr ? detail::host_name_in(*host) : run.url.server.host, "/"},
                       std::time(nullptr));
}

task<> user::think(std::chrono::nanoseconds time) {
  time = std::clamp(time, duration::zero(), from_seconds(1e9));
  state_.has_waited = state_.has_waited || time > duration::zero();
  io::executor& loop = state_.thread.worker.loop();
  const time_point began = loop.now();
  const time_point due = state_.due_time();
  // A pause before the first request moves its due time along, so that it is in no latency.
  const auto move_due_time = [&] {
    if (due != never && state_.ticket.due != never)
      state_.ticket.due = std::max(state_.ticket.due, due + std::min(time, loop.now() - began));
  };
  try {
    bool has_run_ended = state_.thread.worker.ledger().is_closed();
    if (!has_run_ended) has_run_ended = co_await state_.thread.pauses.run_ended.wait(loop, began + time);
    if (has_run_ended) co_await state_.linger_until(began + time);
  } catch (const io::task_cancelled&) {
    move_due_time();
    throw;
  }
  move_due_time();
}

task<> user::think(std::chrono::nanoseconds shortest, std::chrono::nanoseconds longest) {
  return think(duration(random().between(shortest.count(), longest.count())));
}

task<result<stream>> user::connect(std::string url) {
  engine::worker& worker = state_.thread.worker;
  if (worker.ledger().is_closed()) co_await state_.park();
  const time_point started = worker.loop().now();
  const net::url parsed = url.empty() ? worker.routes()[0].url : net::parse_url(url);
  const result<std::shared_ptr<client::route>> route = co_await worker.routes().find(worker.loop(), parsed);
  auto opened = std::make_shared<detail::stream_state>(worker.loop());
  opened->observer = &state_;
  opened->timeout = worker.plan().timeout;
  error failure = route.error();
  client::connection_mark mark;
  if (!failure) failure = co_await client::dial(worker.context(), **route, opened->socket, mark);
  state_.has_waited = true;
  if (!failure) {
    state_.backoff.after_success();
    co_return detail::stream_state::wrap(std::move(opened));
  }
  state_.trace("! ", failure.cause());
  ++worker.context().recorder_now().totals.errors.stray;
  co_await state_.backoff.after_failure(worker.context(), metrics::no_step, failure, started);
  co_return failure;
}

}  // namespace cowrk
