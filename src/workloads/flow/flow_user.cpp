#include "workloads/flow/flow_user.hpp"

#include "io/background_task.hpp"
#include "text/percent_encoding.hpp"
#include "workloads/grpc/method.hpp"

namespace cowrk::flows {
namespace {

using detail::http_client;

task<> read_to_end(http_client& client, metrics::step_index index, const http::request& request,
                   io::condition& ended) {
  std::ignore = co_await client.send(index, request);
  ended.notify_one();
}

}  // namespace

flow_user& flow_user::of(user& actor, flow_thread& thread) {
  std::shared_ptr<void>& own = detail::user_state::of(actor).slots[typeid(flow_user)];
  if (!own) own = std::make_shared<flow_user>(actor, thread);
  return *static_cast<flow_user*>(own.get());
}

flow_user::flow_user(user& actor, flow_thread& thread)
    : actor_(actor),
      state_(detail::user_state::of(actor)),
      thread_(thread),
      values_(thread.flows.slots.size()),
      is_done_(thread.flows.steps.size()),
      judge_(state_, thread, values_) {
  const program& flows = thread.flows;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (const std::optional<std::size_t> column = flows.slots[i].column)
      values_[i] = {std::string(flows.user_data->cell(state_.id, *column)),
                    flows.user_data->type_of(state_.id, *column)};
  }
  // A model's prompts must be new in each run.
  if (thread.numbers_before > 0) state_.random = random_source(state_.random(), {thread.numbers_before});
  if (!thread.indexes.empty()) return;
  // Reports list the steps in the order of the file.
  thread.indexes.resize(flows.steps.size(), metrics::no_step);
  for (const flow& own : flows.flows) {
    for (const step* each : own.steps) {
      if (own.weight > 0 && each->once() != scope::run) index_of(*each);
    }
  }
}

metrics::step_index flow_user::index_of(const step& next) {
  metrics::step_index& index = thread_.indexes[next.index];
  if (index == metrics::no_step) index = state_.thread.steps.index_of(actor_.step(next.name));
  return index;
}

task<> flow_user::run(const flow& chosen) {
  begins_iteration_ = true;
  if (chosen.uses_data) row_ = state_.deal_row();
  for (const step* each : chosen.steps) {
    if (each->once() == scope::run || (each->once() == scope::user && is_done_[each->index])) continue;
    bool is_good = false;
    if (each->until) {
      is_good = co_await take(*each, true);
    } else {
      // The same, without the cost of another coroutine.
      begin(*each);
      http::response reply = co_await send(*each, true);
      state_.http.recycle(std::move(reply));
      is_good = has_ended_well();
      if (state_.http.tracker().is_renewal()) is_good = co_await repeat(*each);
      end(*each, is_good);
    }
    // Also after a failure, or the load would surge just when the server is in trouble.
    if (thinks(*each)) co_await think(*each);
    if (!is_good) break;
  }
}

task<> flow_user::set_up(failed_step& failure) {
  // The first user of the run would otherwise draw the same UUIDs.
  state_.random = random_source(state_.random(), {thread_.first_number});
  std::vector<const step*> taken;
  for (const flow& own : thread_.flows.flows) {
    for (const step* each : own.steps) {
      if (own.weight == 0 || each->once() != scope::run || std::ranges::count(taken, each) > 0) continue;
      const bool is_good = co_await take(*each, false);
      if (!is_good) {
        failure = {each, state_.http.tracker().fault()};
        co_return;
      }
      taken.push_back(each);
      if (thinks(*each)) co_await think(*each);
    }
  }
  publish(taken, true);
}

task<> flow_user::think(const step& after) {
  state_.http.rest();
  return actor_.think(after.shortest_think, after.longest_think);
}

task<bool> flow_user::take(const step& next, bool may_renew) {
  io::executor& loop = state_.thread.worker.loop();
  begin(next);
  std::optional<transaction> wait;
  if (next.until) wait = actor_.transaction(next.until->name);
  const time_point deadline = next.until ? loop.now() + next.until->limit : never;

  bool is_good = false;
  while (true) {
    judge_.deadline = deadline;
    std::ignore = co_await send(next, may_renew);
    is_good = has_ended_well();
    if (state_.http.tracker().is_renewal()) is_good = co_await repeat(next);
    if (!is_good || !next.until || judge_.is_met()) break;
    co_await loop.sleep_until(std::min(loop.now() + next.until->every, deadline));
  }

  // Among a wait's many good polls, its one bad end would be lost in the share of errors.
  if (next.until) actor_.check(next.until->name, is_good);
  // A wait that a failure has cut short would pass for a quick one.
  if (wait && !is_good && loop.now() < deadline) wait->discard();
  end(next, is_good);
  co_return is_good;
}

void flow_user::begin(const step& next) {
  if (next.written.clears_cookies) state_.cookies = adopted_ ? adopted_->cookies : client::cookie_jar();
}

void flow_user::end(const step& taken, bool is_good) {
  if (taken.once() == scope::user) is_done_[taken.index] = is_good;
  if (thread_.watcher == nullptr || !is_good) return;
  for (const capture& each : taken.captures) {
    const slot& place = thread_.flows.slots[each.slot];
    if (!place.link_of) thread_.watcher->on_capture(place, values_[each.slot]);
  }
}

bool flow_user::has_ended_well() {
  const client::request_tracker& tracker = state_.http.tracker();
  if (thread_.watcher != nullptr) thread_.watcher->on_end(state_.id, tracker.failure());
  return !tracker.fault();
}

void flow_user::refuse(const step& next, const setup_error& problem) {
  state_.repeats_since = never;
  judge_.teach_secrets();
  fail("{}:{}: {}", thread_.flows.options.file->path, next.written.request.line, problem.what());
}

task<http::response> flow_user::send(const step& next, bool may_renew) {
  if (may_renew && !thread_.shared.is_latest(adopted_.get())) adopt_shared();
  state_.http.tracker().sinks->renews_on = may_renew && !next.logins.empty() ? &next.renews_on : nullptr;
  const step_request& asked = next.request;
  if (asked.is_fixed()) return start(next, asked.blank());
  std::unique_ptr<filled_request> own = thread_.borrow(next);
  try {
    const std::uint64_t number =
        thread_.first_number + thread_.numbers_before + thread_.part.at(thread_.numbers_taken++);
    asked.fill(*own, {number, row_, thread_.flows.data.get(), state_.random, values_});
  } catch (const setup_error& problem) {
    refuse(next, problem);
  }
  if (asked.starts_with_value || next.until || asked.format.method || own->expected ||
      !state_.http.copies(own->request))
    return send_and_hold(next, std::move(own));
  // It has been copied before another user can run, so all use one, which stays in the cache.
  const filled_request& filled = *own;
  thread_.give_back(next, std::move(own));
  return start(next, filled);
}

task<http::response> flow_user::send_and_hold(const step& next, std::unique_ptr<filled_request> own) {
  const step_request& asked = next.request;
  try {
    if (asked.format.method && asked.shared_body() == nullptr) {
      co_await grpc::await_types(state_.thread.worker.loop(), *asked.format.method, own->json);
      asked.encode_call(*own);
    }
  } catch (const setup_error& problem) {
    refuse(next, problem);
  }
  const bool has_strayed = asked.starts_with_value && !http_client::target_of(own->request).starts_with('/');
  if (has_strayed) asked.drop_run_credentials(*own);
  if (has_strayed && next.is_led) http_client::drop_credentials(own->request, &next.secret_headers);
  http::response reply = co_await start(next, *own);
  if (!has_strayed) thread_.give_back(next, std::move(own));
  co_return reply;
}

const std::string* flow_user::logged_target(const step& next, const filled_request& filled) const {
  if (next.has_secret_url) return &next.written_url;
  // A request that is sampled brings its user's secrets along, so only the log needs this search.
  if (state_.thread.worker.context().options.log == nullptr) return nullptr;
  // Another capture, such as a link, may hold one.
  const std::string_view target = http_client::target_of(filled.request);
  const std::string decoded = percent_decode(target);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const std::string& secret = values_[i].text;
    if (thread_.flows.slots[i].is_secret && !secret.empty() &&
        (target.find(secret) != std::string_view::npos || decoded.find(secret) != std::string::npos))
      return &next.written_url;
  }
  return nullptr;
}

task<http::response> flow_user::start(const step& next, const filled_request& filled) {
  judge_.begin(next, filled);
  state_.http.tracker().sinks->logged_target = logged_target(next, filled);
  if (thread_.watcher != nullptr) {
    thread_.watcher->on_send({state_.id, next, http_client::target_of(filled.request),
                              std::exchange(begins_iteration_, false), state_.repeats_since != never});
  }
  if (next.until && next.request.format.are == client::reply_kind::events)
    return listen(next, filled.request, next.until->every);
  return state_.http.send(index_of(next), filled.request);
}

task<http::response> flow_user::listen(const step& next, const http::request& request, duration pause) {
  const time_point deadline = judge_.deadline;
  io::executor& loop = state_.thread.worker.loop();
  io::condition ended;
  io::background_task reader(loop);
  judge_.met = &ended;
  reader.start(read_to_end(state_.http, index_of(next), request, ended));
  // One that is opened again right at the limit gets one pause's time to be heard.
  const time_point give_up = loop.now() < deadline ? deadline : loop.now() + pause;
  co_await ended.wait(loop, give_up);
  co_await reader.finish(time_point());
  judge_.met = nullptr;
  co_return http::response();
}

task<bool> flow_user::repeat(const step& refused) {
  const unsigned status = state_.http.tracker().renewal_status();
  const time_point since = state_.http.tracker().waiting_since();
  const time_point deadline = judge_.deadline;
  const step& login =
      *std::ranges::find_if(refused.logins, [&](const auto& each) { return each.first[status]; })->second;
  state_.trace("* ", fmt::format("status {} renews the login", status));
  task<bool> renewal = login.once() == scope::run ? renew_for_all(login) : log_in(login);
  const bool has_login = co_await renewal;
  if (!has_login) co_return false;
  state_.repeats_since = since;
  judge_.deadline = deadline;
  std::ignore = co_await send(refused, false);
  co_return has_ended_well();
}

task<bool> flow_user::log_in(const step& login) {
  for (const step* each : login.renewal) {
    const bool is_good = co_await take(*each, false);
    if (is_good) continue;
    // The next iteration begins with all of it.
    for (const step* again : login.renewal) is_done_[again->index] = false;
    co_return false;
  }
  co_return true;
}

task<bool> flow_user::renew_for_all(const step& login) {
  io::executor& loop = state_.thread.worker.loop();
  while (thread_.is_renewing) co_await thread_.renewed.wait(loop);
  thread_.is_renewing = true;
  bool is_good = false;
  std::exception_ptr thrown;
  try {
    is_good = co_await log_in_for_all(login);
  } catch (const setup_error&) {
    thrown = std::current_exception();
  }
  thread_.is_renewing = false;
  thread_.renewed.notify_all();
  if (thrown) std::rethrow_exception(thrown);
  co_return is_good;
}

/// If another user has tried since this one's request was made, its outcome stands. After a failure the
/// repeat then goes with the old values, so that it is counted as the error that it is.
task<bool> flow_user::log_in_for_all(const step& login) {
  const std::uint64_t runs = adopted_->runs[login.index];
  const auto is_stale = [&] { return thread_.shared.latest()->runs[login.index] == runs; };
  while (is_stale()) {
    const shared_logins::turn turn = thread_.shared.try_turn();
    if (!turn) {
      co_await state_.thread.worker.loop().sleep_for(std::chrono::milliseconds(1));
      continue;
    }
    if (!is_stale()) break;
    adopt_shared();
    // This user's own cookies must not reach the others.
    client::cookie_jar own = std::exchange(state_.cookies, adopted_->cookies);
    const bool is_good = co_await log_in(login);
    publish(login.renewal, is_good);
    state_.cookies = std::move(own);
    adopt_shared();
    co_return is_good;
  }
  adopt_shared();
  co_return true;
}

void flow_user::publish(std::span<const step* const> taken, bool is_good) {
  const auto next =
      std::make_shared<shared_state>(adopted_ ? *adopted_
                                              : shared_state{std::vector<own_value>(values_.size()),
                                                             {},
                                                             std::vector<std::uint64_t>(is_done_.size())});
  if (is_good) next->cookies = state_.cookies;
  for (const step* each : taken) {
    ++next->runs[each->index];
    for (std::size_t i = 0; is_good && i < each->captures.size(); ++i)
      next->values[each->captures[i].slot] = values_[each->captures[i].slot];
  }
  thread_.shared.publish(next);
}

void flow_user::adopt_shared() {
  std::shared_ptr<const shared_state> latest = thread_.shared.latest();
  if (latest == adopted_) return;
  for (const step& each : thread_.flows.steps) {
    if (latest->runs[each.index] == (adopted_ ? adopted_->runs[each.index] : 0)) continue;
    for (const capture& own : each.captures) values_[own.slot] = latest->values[own.slot];
  }
  state_.cookies.take_changes(adopted_ ? adopted_->cookies : client::cookie_jar(), latest->cookies);
  adopted_ = std::move(latest);
}

}  // namespace cowrk::flows
