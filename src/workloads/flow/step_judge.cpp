#include "workloads/flow/step_judge.hpp"

#include <ctime>

#include "secrets/filter.hpp"
#include "text/number_format.hpp"

namespace cowrk::flows {

using client::reply_kind;

step_judge::step_judge(detail::user_state& user, flow_thread& thread, std::vector<own_value>& values)
    : user_(user), thread_(thread), values_(values) {}

step_judge::~step_judge() {
  user_.http.terms = {};
  user_.http.tracker().reply = nullptr;
}

void step_judge::begin(const step& of, const filled_request& request) {
  step_ = &of;
  expected_ = request.expected.get();
  is_met_ = false;
  user_.http.terms = {expected_ != nullptr ? &expected_->of_each : &of.request.expected.fixed(),
                      of.request.shared_body(),
                      this,
                      of.is_led,
                      of.reads_response() || user_.thread.options.debug,
                      &of.secret_headers};

  const client::reply_format& format = of.request.format;
  if (format.are == reply_kind::whole && !stream_) return;
  if (!stream_) stream_ = std::make_unique<stream>();
  *stream_ = {.answer = {.keeps_text = std::ranges::any_of(
                             of.captures, [&](const capture& each) { return reads_answer(each); })}};
  user_.http.read_as(format, *this);
  user_.http.tracker().reply = &stream_->answer;
  if (format.method) user_.http.note_source(request.json);
}

const wire::expectations& step_judge::until() const noexcept {
  return expected_ != nullptr ? expected_->until : step_->request.until.fixed();
}

void step_judge::prefetch() const noexcept {
  // With the user that holds it.
  prefetch_range(this, -128, sizeof *this);
  prefetch_range(values_.data(), 0, 128);
}

bool step_judge::reads_answer(const capture& each) const noexcept {
  return step_->request.format.are == reply_kind::model_events &&
         each.written().from == capture::source::body;
}

void step_judge::on_open(http::response head) {
  stream_->opening = std::move(head);
  stream_->is_open = true;
  stream_->found.reset(step_->captures.size());
}

error step_judge::on_event(const wire::event& latest) {
  user_.trace("< ", latest.data);
  if (is_met_ || !step_->reads_response()) return {};
  stream_->event = latest.data;
  const std::string_view head = detail::http_client::head_of(stream_->opening);
  is_met_ = step_->until && !miss_of(until(), {200, head, latest.data}).cause;
  if (is_met_ && met != nullptr) met->notify_one();
  for (std::size_t i = 0; i < step_->captures.size(); ++i) {
    if (!reads_answer(step_->captures[i])) look_for(i, {.body = latest.data});
  }
  return {};
}

void step_judge::look_for(std::size_t place, const client::evidence& in) {
  try {
    step_->captures[place].find(in.head, in.body, found().values[place]);
  } catch (const setup_error& problem) {
    found().problem = fmt::format(": {}", problem.what());
  }
}

wire::miss step_judge::miss_of(const wire::expectations& wanted, const client::evidence& response) {
  wire::miss miss = wanted.judge_head(response.status, response.head);
  if (miss.cause || !wanted.reads_body()) return miss;
  wire::expectations::search search;
  return wanted.judge_message(search, response.body);
}

wire::miss step_judge::make_usable(const capture& each, std::string& value) const {
  const slot& place = thread_.flows.slots[each.slot];
  if (value.empty())
    return {capture_not_found,
            fmt::format("capture.{} found nothing by {}{}", place.name, each.describe(), found().problem)};
  if (place.goes_into_header && !is_field_value(value))
    return {capture_unusable,
            fmt::format("capture.{} holds a line break or a control character, and cannot go into a header",
                        place.name)};
  try {
    if (place.link_of) value = whole_url(user_.http.address(), value);
  } catch (const setup_error&) {
    return {capture_unusable,
            fmt::format("capture.{} starts a step's URL, but is no path and no HTTP URL", place.name)};
  }
  return {};
}

wire::miss step_judge::find_miss(const client::evidence& response) {
  if (step_->until) {
    const wire::expectations& at_last =
        expected_ != nullptr ? expected_->at_last : step_->request.expected_at_last.fixed();
    if (!is_streaming()) is_met_ = !miss_of(until(), response).cause;
    if (!is_met_ && user_.thread.worker.loop().now() < deadline) return {};
    if (!is_met_)
      return {until_limit,
              fmt::format("until was not met within {}", format_length(to_seconds(step_->until->limit)))};
    if (wire::miss miss = miss_of(at_last, response); miss.cause) return miss;
  }
  if (!is_streaming()) found().reset(step_->captures.size());
  for (std::size_t i = 0; i < step_->captures.size(); ++i) {
    const capture& each = step_->captures[i];
    if (each.written().from == capture::source::cookie) {
      // It may have been set by a redirect, or by an earlier step.
      each.take(user_.cookies.value_of(each.written().key, std::time(nullptr)), found().values[i]);
    } else if (reads_answer(each)) {
      each.take(stream_->answer.text, found().values[i]);
    } else if (!is_streaming() || each.written().from == capture::source::header) {
      look_for(i, response);
    }
    if (wire::miss miss = make_usable(each, found().values[i].text); miss.cause) return miss;
  }
  keep_captures();
  return {};
}

void step_judge::keep_captures() {
  // What the filter needs beside the value itself.
  constexpr std::size_t overhead = 64;
  for (std::size_t i = 0; i < step_->captures.size(); ++i) {
    const std::size_t place = step_->captures[i].slot;
    own_value& value = values_[place];
    const bool is_first = value.text.empty();
    value = found().values[i];
    // There is no room for all, so a failure sample also brings its own user's latest along.
    if (is_first && thread_.flows.slots[place].is_secret &&
        value.text.size() + overhead <= thread_.room_for_secrets) {
      thread_.room_for_secrets -= value.text.size() + overhead;
      secrets::learn_captured(value.text);
    }
  }
}

error step_judge::judge(const client::evidence& response) {
  if (!step_->reads_response()) return {};
  client::evidence seen = response;
  if (is_streaming())
    seen = {response.status, detail::http_client::head_of(stream_->opening), stream_->event};
  const wire::miss miss = find_miss(seen);
  if (!miss.cause) return {};
  seen.reason = miss.reason;
  user_.http.tracker().sample(0, miss.cause, seen);
  if (user_.thread.options.debug) client::print_miss(miss);
  return miss.cause;
}

std::vector<std::string> step_judge::secrets_in(const client::evidence& response) {
  const std::vector<slot>& slots = thread_.flows.slots;
  std::vector<std::string> all;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].is_secret) all.push_back(values_[i].text);
  }
  for (std::size_t i = 0; step_ != nullptr && i < step_->captures.size(); ++i) {
    const capture& each = step_->captures[i];
    if (!slots[each.slot].is_secret) continue;
    own_value coming;
    try {
      each.find(response.head, response.body, coming);
    } catch (const setup_error&) {
      // It is not known where in this page the secret stands.
      coming.text = response.body.substr(0, metrics::failure_sample::body_size);
    }
    all.push_back(coming.text);
    if (is_streaming()) all.push_back(found().values[i].text);
  }
  return all;
}

void step_judge::teach_secrets() {
  for (const std::string& secret : secrets_in({})) secrets::learn_captured(secret);
}

}  // namespace cowrk::flows
