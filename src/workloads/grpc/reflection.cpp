#include "workloads/grpc/reflection.hpp"

#include "client/lone_exchange.hpp"
#include "secrets/filter.hpp"
#include "system/interrupt.hpp"
#include "text/strings.hpp"
#include "text/text_template.hpp"
#include "wire/grpc/frames.hpp"
#include "wire/request_writer.hpp"
#include "workloads/grpc/method.hpp"

namespace cowrk::grpc {
namespace {

/// Its messages are bytes on both sides.
class raw_method final : public wire::grpc_method {
  [[nodiscard]] std::string encode(std::string_view message) const override { return std::string(message); }
  [[nodiscard]] std::optional<std::string> decode(std::string_view message) const override {
    return std::string(message);
  }
};

struct reflected_reply final : client::response_sinks, wire::response_sink {
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  bool on_head(unsigned /*status*/, std::string_view /*head*/) override { return false; }
  error on_data(std::string_view /*bytes*/) override { return {}; }
  bool on_stream_start() override { return true; }
  error on_event(const wire::event& latest) override {
    message = latest.data;
    return {};
  }
  void on_grpc_status(grpc_status code, std::string_view text) override {
    status = code;
    detail = text;
  }
  void on_end() override {}

  std::string message;
  grpc_status status = grpc_status::unavailable;
  std::string detail;
};

/// Without those whose placeholders have no value yet.
wire::field_list constant_fields(const wire::field_list& all) {
  wire::field_list kept;
  for (const auto& [name, value] : all) {
    text_template text;
    text.append(value, text_context::header, placeholders::known);
    const std::optional<std::string> filled = text.constant_text();
    if (filled && !has_placeholder(*filled, placeholders::all)) kept.emplace_back(name, *filled);
  }
  return kept;
}

/// The protocol has a reply for a name that the server does not know, but some servers fail the call.
bool means_no_such_name(grpc_status status) {
  return equals_any_ignoring_case(name_of(status),
                                  {"NOT_FOUND", "UNKNOWN", "INVALID_ARGUMENT", "INTERNAL", "UNIMPLEMENTED"});
}

std::string failure_of(const reflected_reply& reply) {
  return fmt::format(
      "{}{}", name_of(reply.status),
      reply.detail.empty() ? "" : fmt::format(" ({})", quote(secrets::mask_reply(reply.detail))));
}

class reflection_client {
 public:
  explicit reflection_client(const engine::plan& run) : plan_(run) {
    // A short --timeout is for the calls.
    plan_.timeout = std::max<duration>(run.timeout, std::chrono::seconds(5));
    plan_.http2 = !plan_.http3;
    plan_.groups = {};
    plan_.expected = {};
    plan_.log = nullptr;
    plan_.trace = client::tracing::off;
    plan_.replies = {client::reply_kind::grpc, std::make_shared<raw_method>()};
    plan_.fields = constant_fields(run.fields);
    route_ = client::resolve_route(plan_, plan_.url);
    client::keep_reachable(plan_, route_);
    plan_.executor.stop_flag = &interrupted;
    // One question is not worth attaching to an interface.
    if (plan_.executor.kind == io::executor_kind::xdp) plan_.executor.kind = io::executor_kind::poll;
  }

  std::string ask(const std::string& request) {
    reflected_reply reply = call(request);
    std::string other_failure;
    // A proxy in front of an older server does not say UNIMPLEMENTED, but UNAVAILABLE or whatever it likes.
    if (!has_answered_ && reply.status != grpc_status::ok && reply.status != grpc_status::deadline_exceeded) {
      version_ = "v1alpha";
      reflected_reply older = call(request);
      if (older.status != grpc_status::unimplemented) {
        if (reply.status != grpc_status::unimplemented && reply.status != older.status)
          other_failure = fmt::format(" in v1alpha, and with {} in v1", failure_of(reply));
        reply = std::move(older);
      } else {
        version_ = "v1";
      }
    }
    // Only NOT_FOUND is sure to be about the name. The others may pass.
    for (int tries = 1; tries < 3 && has_answered_ && means_no_such_name(reply.status) &&
                        name_of(reply.status) != "NOT_FOUND";
         ++tries)
      reply = call(request);
    if (has_answered_ && means_no_such_name(reply.status)) return {};
    has_answered_ = has_answered_ || reply.status == grpc_status::ok;
    if (reply.status == grpc_status::unimplemented)
      fail("the server has no reflection; describe the service with --proto or --protoset");
    if (reply.status != grpc_status::ok) {
      fail("the server's reflection failed with {}{}; or describe the service with --proto or --protoset",
           failure_of(reply), other_failure);
    }
    return std::move(reply.message);
  }

 private:
  reflected_reply call(const std::string& request) {
    std::string body;
    wire::append_grpc_message(body, request);
    wire::request_batch batch;
    wire::request_writer writer(batch, "POST");
    writer.end_target(target_for(
        plan_.url, fmt::format("/grpc.reflection.{}.ServerReflection/ServerReflectionInfo", version_)));
    for (const auto& fields : {plan_.fields_for(plan_.url), call_fields(plan_.timeout, plan_.fields)}) {
      for (const auto& [name, value] : fields) writer.add_field(name, value);
    }
    writer.finish(body);

    reflected_reply reply;
    if (const error failure = client::exchange_alone(plan_, route_, batch, reply))
      reply.detail = failure.cause();
    fail_if_interrupted();
    return reply;
  }

  engine::plan plan_;
  client::route route_;
  std::string_view version_ = "v1";
  bool has_answered_ = false;
};

}  // namespace

std::shared_ptr<const wire::grpc_method> reflect_method(const engine::plan& run, const method_name& name,
                                                        const wire::grpc_schema& files) {
  const wire::grpc_reflector ask = [server = std::make_shared<reflection_client>(run)](
                                       const std::string& request) { return server->ask(request); };
  try {
    return make_method(files.reflect(name.service, name.method, ask), ask);
  } catch (const setup_error& problem) {
    throw setup_error(printable(problem.what()));
  }
}

std::shared_ptr<const wire::grpc_method> find_method(const engine::plan& run, const method_name& name,
                                                     const wire::grpc_schema& files) {
  return files.has_services() ? make_method(files.find(name.service, name.method))
                              : reflect_method(run, name, files);
}

void aim_at_method(engine::plan& run, const method_name& name, const schema_files& files) {
  const std::string path = fmt::format("/{}/{}", name.service, name.method);
  if (run.url.target.ends_with(path))
    run.url.target.replace(run.url.target.size() - path.size(), path.size(), "/");
  run.replies.method = find_method(run, name, *load_schema(files));
  run.url.target = target_for(run.url, path);
  run.method = "POST";
  for (auto& field : call_fields(run.timeout, run.fields)) run.fields.push_back(std::move(field));
  if (!run.body) run.body = std::make_shared<const std::string>("{}");
  look_up_types(*run.replies.method, *run.body);
}

}  // namespace cowrk::grpc
