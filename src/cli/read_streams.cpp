#include "cli/read_streams.hpp"

#include "cli/given_files.hpp"
#include "cli/read_workload.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "wire/grpc/reply.hpp"
#include "wire/websocket/frames.hpp"

namespace cowrk::cli {
namespace {

using client::goodput_limits;
using client::reply_kind;

/// `has_tokens` is whether the run may have those.
goodput_limits parse_goodput(std::string_view text, bool has_tokens, goodput_limits limits) {
  static const std::map<std::string, duration goodput_limits::*, std::less<>> known{
      {"latency", &goodput_limits::latency},
      {"first_event", &goodput_limits::first_event},
      {"event_gap", &goodput_limits::event_gap},
      {"ttft", &goodput_limits::ttft},
      {"itl", &goodput_limits::itl},
      {"tpot", &goodput_limits::tpot}};
  for (const std::string_view condition : split(text, ',')) {
    std::string_view bound = condition;
    const auto found = known.find(to_lower(trim(take_until(bound, '<'))));
    const bool includes_bound = bound.starts_with('=');
    bound = trim(bound.substr(includes_bound ? 1 : 0));
    if (found == known.end() || bound.empty()) {
      fail("{} is no limit; write it like ttft<500ms, for ttft, itl, tpot, first_event, event_gap or latency",
           quote(condition));
    }
    if (parse_number<double>(bound)) fail("in {}: {}", quote(condition), missing_unit(bound));
    if (!has_tokens && equals_any_ignoring_case(found->first, {"ttft", "itl", "tpot"}))
      fail("{} needs --llm", found->first);
    limits.*found->second =
        std::min(limits.*found->second, parse_duration(bound) - duration(includes_bound ? 0 : 1));
  }
  return limits;
}

void add_default_field(engine::plan& plan, std::string_view name, std::string_view value) {
  if (wire::find_field(plan.fields, name) == nullptr) plan.fields.emplace_back(name, value);
}

void read_events(const arguments& given, engine::plan& plan) {
  for (const std::string_view name : {"sse", "llm"}) {
    if (!given.has(name)) continue;
    if (plan.pipeline > 1) fail("--pipeline cannot be used with --{}: a stream would hold up the next", name);
    plan.replies.are = name == "llm" ? reply_kind::model_events : reply_kind::events;
    add_default_field(plan, "Accept", "text/event-stream");
  }
  if (given.has("llm") && !given.has("form")) add_default_field(plan, "Content-Type", "application/json");
}

/// Random letters, which compress as little as text does.
std::string filler(std::size_t size) {
  random_source random(size);
  std::string message(size, ' ');
  for (char& letter : message) letter = static_cast<char>('a' + random.between(0, 25));
  return message;
}

void read_websocket(const arguments& given, engine::plan& plan) {
  given.require(need::websocket_url, plan.url.is_websocket(), "a ws:// or wss:// URL");
  given.each("ws-skip", [&](const std::string& condition) { plan.messages.add_skip(condition); });
  if (!plan.url.is_websocket()) return;
  given.require(need::no_websocket_url, false, "a URL that is not a WebSocket's");
  given.each("ws-protocol", [&](const std::string& list) {
    for (const std::string_view name : split(list, ',')) {
      if (!wire::is_token(name))
        fail("a subprotocol's name cannot be empty, or hold a space or a sign such as / or =");
    }
  });
  if (given.has("ws-protocol"))
    plan.fields.emplace_back("Sec-WebSocket-Protocol", join(given.all("ws-protocol"), ", "));
  if (given.has("ws-deflate"))
    add_default_field(plan, "Sec-WebSocket-Extensions", "permessage-deflate; client_max_window_bits");

  plan.receives_only = given.has("receive-only");
  if (plan.receives_only) plan.replies.are = reply_kind::events;
  if (plan.receives_only && plan.pipeline > 1)
    fail("--pipeline cannot be used with --receive-only: a connection holds one subscription");
  if (std::max(plan.message_size, plan.body ? plan.body->size() : 0) > wire::max_message_size)
    fail("--{}: a WebSocket message has at most 64 MiB", plan.body ? "body-file" : "message-size");
  plan.sends_text = plan.body && wire::is_utf8(*plan.body) && !given.has("ws-binary");
  given.each("ws-id", [&](const std::string& pointers) { plan.messages.set_id(pointers); });
  given.require_for("ws-id", plan.body != nullptr, "-b or --body-file, with JSON that holds the id");
  // A message without placeholders can be tried before any load.
  if (given.has("ws-id") && plan.body->find("{{") == std::string::npos)
    std::ignore = plan.messages.id_of_request(*plan.body);
  if (!plan.body && (!plan.receives_only || given.has("message-size")))
    plan.body = std::make_shared<const std::string>(filler(plan.message_size));
}

void read_grpc(const arguments& given, engine::plan& plan) {
  if (!given.has("grpc")) return;
  if (const std::string* type = wire::find_field(plan.fields, "content-type");
      type != nullptr && !wire::is_grpc_type(*type))
    fail("--grpc: a call's Content-Type is application/grpc, although -b is JSON; leave the header out");
  plan.replies.are = reply_kind::grpc;
  plan.abort_on_timeout = true;
}

}  // namespace

void read_streams(const arguments& given, engine::plan& plan) {
  read_events(given, plan);
  read_websocket(given, plan);
  read_grpc(given, plan);
  const bool has_tokens = given.has("llm") || plan.replies.are == reply_kind::whole;
  given.each("goodput", [&](const std::string& text) {
    plan.goodput = parse_goodput(text, has_tokens, plan.goodput.value_or(goodput_limits()));
  });
}

grpc::schema_files read_schema_files(const arguments& given) {
  given.require_for("import-path", given.has("proto"), "--proto");
  return {proto_files(given), given.all("import-path"), given.all("protoset"), given.text("encoding")};
}

std::optional<app::grpc_calls> read_grpc_calls(const arguments& given, bool has_scenarios) {
  given.require_for("goodput", has_scenarios || given.has_any(brings::streams),
                    "--llm, --sse, --receive-only or a gRPC stream");
  given.require(need::grpc_calls, has_scenarios || given.has("grpc"), "--grpc or a C++ scenario");
  if (has_scenarios || !given.has("grpc")) return std::nullopt;
  given.refuse_together("grpc", "script", "Lua has no gRPC; a C++ scenario has");
  if (has_targets(given))
    fail("--grpc cannot be used with targets; vary the message with --data, or write a scenario");
  std::optional<app::grpc_calls> calls;
  given.each("grpc",
             [&](const std::string& name) { calls = {grpc::method_name(name), read_schema_files(given)}; });
  return calls;
}

}  // namespace cowrk::cli
