#include "workloads/lua/lua_workload.hpp"

#include <span>
#include <unordered_map>

#include "core/errors.hpp"
#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "system/memory.hpp"
#include "text/decoding.hpp"
#include "wire/request_text.hpp"
#include "wire/response_buffer.hpp"
#include "workloads/lua/lua_state.hpp"

namespace cowrk::lua {
namespace {

/// What wrk refuses in the one request that it checks, beyond what framing needs.
void require_well_formed(const wire::request_view& request) {
  if (std::any_of(request.target.begin(), request.target.end(),
                  [](char c) { return c == ' ' || is_control(c); })) {
    fail("its target {} holds a space or a control character", quote(request.target));
  }
  std::string_view lines = request.head;
  take_until(lines, '\n');
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty() && line.find(':') == std::string_view::npos)
      fail("its header line {} has no colon", quote(line));
  }
}

/// Pushes a list of {name, value} pairs.
void push_field_list(lua_State* lua, std::string_view head) {
  lua_createtable(lua, 8, 0);
  int count = 0;
  wire::for_each_field(head, [&](std::string_view name, std::string_view value) {
    lua_createtable(lua, 2, 0);
    push_text(lua, name);
    lua_rawseti(lua, -2, 1);
    push_text(lua, value);
    lua_rawseti(lua, -2, 2);
    lua_rawseti(lua, -2, ++count);
  });
}

class lua_requests final : public engine::request_loop {
 public:
  lua_requests(engine::worker& owner, lua_run& run, bool is_resumed)
      : request_loop(owner), run_(run), script_(*run.threads[owner.index()].state) {
    has_delay_ = script_.has_function("delay") && !owner.plan().paced();
    has_response_ = script_.has_function("response");
    is_fixed_ = !script_.has_function("request");
    // wrk spends the first thread's first call on checking the request, and scripts count on it.
    if (is_fixed_ || (owner.part().offset == 0 && !is_resumed)) append_request(fixed_, true);
    if (!fixed_.requests.empty()) require_room_for_copies();
    while (is_fixed_ && fixed_.requests.size() < owner.plan().pipeline) append_request(fixed_, true);
  }
  lua_requests(const lua_requests&) = delete;
  lua_requests& operator=(const lua_requests&) = delete;
  ~lua_requests() override { run_.threads[owner_.index()].worker = nullptr; }

 private:
  /// Each open request is a copy of what the script gave, and the first one stands for all.
  void require_room_for_copies() const {
    const engine::plan& run = owner_.plan();
    const std::uint64_t open = engine::local_connections(run) * run.streams * run.pipeline;
    const std::uint64_t copies = is_fixed_ ? run.pipeline : std::min(open, run.requests.value_or(open));
    const std::size_t size = fixed_.text.own.size() / fixed_.requests.size();
    require_memory(
        static_cast<double>(copies) * static_cast<double>(size),
        fmt::format("{}: {} copies of the script's request of {} bytes",
                    is_fixed_ ? "--pipeline" : "--connections x --streams x --pipeline", copies, size));
  }

  void complete(metrics::run_result& result) override {
    if (!has_delay_ && owner_.plan().paced() && script_.has_function("delay"))
      result.warnings.emplace_back("delay() was not called: as in wrk2, the rate alone sets the pace");
  }

  const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& own,
                                        std::size_t wanted) override {
    if (is_fixed_) return fixed_;
    wire::request_batch& batch = emptied(own);
    if (!shared_strings_.empty()) release_strings(batch);
    lua_run::thread& thread = run_.threads[owner_.index()];
    thread.is_building_request = true;
    while (batch.requests.size() < wanted && !thread.was_stopped) append_request(batch, false);
    thread.is_building_request = false;
    // As in wrk, the request that comes with a stop still goes out.
    if (thread.was_stopped) owner_.stop_after(batch.requests.size());
    return batch;
  }

  void append_request(wire::request_batch& batch, bool strictly) {
    lua_State* const lua = script_.get();
    if (!script_.push_function("request")) script_.push_wrk("request");
    script_.call(0, 1);
    std::size_t size = 0;
    const char* bytes = lua_tolstring(lua, -1, &size);
    try {
      // A script that has stopped its thread need not have a request to give.
      if (size > 0 || is_fixed_ || !run_.threads[owner_.index()].was_stopped) {
        if (bytes == nullptr) fail("it is a {} value, not a string", luaL_typename(lua, -1));
        owner_.ledger().counted().failures.note_request(metrics::no_step, {bytes, size});
        const bool shared = size > batch.text.copy_limit;
        if (shared) keep_string(batch);
        add_requests(batch, {bytes, size}, strictly, shared);
      }
    } catch (const setup_error& problem) {
      fail("{}: invalid request: {}", script_.place_of("request"), problem.what());
    }
    lua_pop(lua, 1);
  }

  /// Keeps the string on top of the stack from being collected, so that `batch` can point into it. Lua holds
  /// equal strings once, however they were made.
  void keep_string(const wire::request_batch& batch) {
    lua_pushvalue(script_.get(), -1);
    shared_strings_[&batch].push_back(luaL_ref(script_.get(), LUA_REGISTRYINDEX));
  }

  void release_strings(const wire::request_batch& batch) {
    const auto kept = shared_strings_.find(&batch);
    if (kept == shared_strings_.end()) return;
    for (const int reference : kept->second) luaL_unref(script_.get(), LUA_REGISTRYINDEX, reference);
    kept->second.clear();
  }

  static void add_requests(wire::request_batch& batch, std::string_view text, bool strictly, bool lasts) {
    do {
      const result<wire::request_view> request = wire::view_request(text);
      if (!request) fail("{}: {}", request.error().cause(), quote(text.substr(0, 60)));
      if (strictly) require_well_formed(*request);
      wire::add_request(batch, *request, lasts);
      text.remove_prefix(request->size());
    } while (!text.empty());
  }

  /// Keeps each of a user's responses until it is whole, and then calls the script.
  class script_sinks final : public client::response_sinks {
   public:
    explicit script_sinks(lua_requests& thread) : thread_(thread) {}

    wire::response_sink& at(std::size_t position) override {
      while (buffers_.size() <= position) buffers_.push_back(std::make_unique<buffer>(thread_));
      return *buffers_[position];
    }

   private:
    struct buffer final : wire::response_buffer {
      explicit buffer(lua_requests& requests) : thread(requests) {}
      void on_end() override {
        thread.call_response(*this);
        drop();
      }

      lua_requests& thread;
    };

    lua_requests& thread_;
    std::vector<std::unique_ptr<buffer>> buffers_;
  };

  std::unique_ptr<client::response_sinks> make_sinks() override {
    return has_response_ ? std::make_unique<script_sinks>(*this) : nullptr;
  }

  duration delay() override {
    if (!script_.push_function("delay")) return {};
    script_.call(0, 1);
    const double milliseconds = lua_tonumber(script_.get(), -1);
    lua_pop(script_.get(), 1);
    return milliseconds > 0 ? from_seconds(milliseconds / 1000) : duration{};
  }

  void call_response(const wire::response_buffer& response) {
    lua_State* const lua = script_.get();
    if (owner_.ledger().is_closed() || !script_.push_function("response")) return;
    if (lua_topointer(lua, -1) != response_function_) inspect_response_function();
    lua_pushinteger(lua, response.status);
    lua_createtable(lua, 0, 8);
    wire::for_each_field(response.head, [&](std::string_view name, std::string_view value) {
      push_text(lua, name);
      push_text(lua, value);
      lua_rawset(lua, -3);
    });
    if (owner_.plan().multiplexes()) {
      script_.push_helper("any_case");
      lua_setmetatable(lua, -2);
    }
    push_text(lua, response.body);
    if (takes_fields_) push_field_list(lua, response.head);
    script_.call(takes_fields_ ? 4 : 3, 0);
  }

  /// Looks at the function on top of the stack. A script may put another in its place at any time.
  void inspect_response_function() {
    lua_State* const lua = script_.get();
    response_function_ = lua_topointer(lua, -1);
    // Kept, so that no other function gets its address.
    lua_pushvalue(lua, -1);
    lua_setfield(lua, LUA_REGISTRYINDEX, "cowrk.response");
    script_.push_helper("takes_fields");
    lua_pushvalue(lua, -2);
    script_.call(1, 1);
    takes_fields_ = lua_toboolean(lua, -1) != 0;
    lua_pop(lua, 1);
  }

  lua_run& run_;
  const lua_state& script_;
  wire::request_batch fixed_;
  /// For each batch, the registry's references to the strings that it points into.
  std::unordered_map<const wire::request_batch*, std::vector<int>> shared_strings_;
  const void* response_function_ = nullptr;
  bool takes_fields_ = false;
  bool is_fixed_;
  bool has_response_;
};

void push_statistics(const lua_state& script, const metrics::histogram& samples, bool as_wrk2) {
  lua_State* const lua = script.get();
  script.push_helper("statistics");
  lua_newtable(lua);
  set_number(lua, "min", samples.min());
  set_number(lua, "max", samples.max());
  set_number(lua, "mean", samples.mean());
  set_number(lua, "stdev", samples.stdev());
  set_number(lua, "count", samples.count());
  for (const auto column : {&metrics::histogram::bucket::value, &metrics::histogram::bucket::count}) {
    lua_newtable(lua);
    int index = 0;
    for (const metrics::histogram::bucket& entry : samples.buckets()) {
      lua_pushnumber(lua, static_cast<lua_Number>(entry.*column));
      lua_rawseti(lua, -2, ++index);
    }
  }
  lua_pushboolean(lua, as_wrk2 ? 1 : 0);
  script.call(4, 1);
}

void push_summary(lua_State* lua, const metrics::run_result& result) {
  lua_newtable(lua);
  set_number(lua, "duration", to_microseconds(from_seconds(result.duration_s)));
  set_number(lua, "requests", result.requests.responses);
  set_number(lua, "bytes", result.bytes_read);
  lua_newtable(lua);
  set_number(lua, "connect", result.errors.connect);
  set_number(lua, "read", result.errors.read);
  set_number(lua, "write", result.errors.write);
  set_number(lua, "status", result.errors.wrong_responses());
  set_number(lua, "timeout", result.errors.timeout);
  lua_setfield(lua, -2, "errors");
}

/// To Lua a script is bytes, as in wrk, so it is decoded only if something says how.
std::string read_script(const std::string& path, const std::string& encoding) {
  std::string bytes = read_file(path);
  if (encoding.empty() && !has_byte_order_mark(bytes)) return bytes;
  return decode_text(std::move(bytes), path, encoding);
}

class lua_workload final : public engine::workload {
 public:
  lua_workload(const std::string& path, const std::string& encoding, std::vector<std::string> args)
      : path_(path), source_(read_script(path, encoding)), args_(std::move(args)) {}

 private:
  void adapt(engine::plan& run) override { run.expected.accept_redirects(); }

  void teach_secrets() const override { secrets::learn_from_arguments(std::span(args_).subspan(1)); }

  std::vector<client::route> begin(const engine::plan& plan) override {
    is_resumed_ = plan.resumes_script && main_ && plan.server_starts == run_.plan.server_starts &&
                  std::ranges::none_of(run_.threads, &lua_run::thread::was_stopped);
    if (is_resumed_) return routes_;
    run_.threads.clear();
    run_.threads.resize(engine::local_threads(plan));
    run_.plan = plan;
    main_ = std::make_unique<lua_state>(run_, path_, source_);

    lua_State* const lua = main_->get();
    main_->push_wrk("resolve");
    push_text(lua, plan.url.server.host);
    push_text(lua, typed_port(plan.url).empty() ? plan.url.scheme : typed_port(plan.url));
    main_->call(2, 0);

    std::vector<net::address> addresses;
    main_->push_wrk("addrs");
    for (int i = 1; lua_istable(lua, -1) && std::cmp_less_equal(i, lua_objlen(lua, -1)); ++i) {
      lua_rawgeti(lua, -1, i);
      if (const net::address* address = to_address(lua, -1)) addresses.push_back(*address);
      lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    if (addresses.empty()) {
      client::fail_to_connect(
          plan, plan.url,
          main_->connect_failure != 0 ? describe_errno(main_->connect_failure) : "wrk.addrs is empty");
    }
    client::route chosen = client::route_through(plan, plan.url, std::move(addresses));
    // Until wrk.setup has seen that the script left the choice to cowrk.
    chosen.follows_name = false;
    if (plan.network.tested) chosen.of_tested = client::resolve_route(plan, plan.url).addresses;
    routes_ = {chosen};
    return routes_;
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    lua_run::thread& thread = run_.threads[owner.index()];
    if (is_resumed_) {
      thread.worker = &owner;
      if (thread.has_own_address) owner.routes()[0].move_to(thread.address);
      return std::make_unique<lua_requests>(owner, run_, true);
    }
    thread = {std::make_unique<lua_state>(run_, path_, source_), &owner, owner.routes()[0].addresses.front()};
    lua_State* const lua = thread.state->get();
    thread.state->push_helper("become_thread");
    thread.state->push_thread(owner.index());
    thread.state->call(1, 0);

    main_->push_wrk("setup");
    main_->push_thread(owner.index());
    main_->call(1, 0);

    thread.state->push_wrk("init");
    lua_newtable(lua);
    for (std::size_t i = 0; i < args_.size(); ++i) {
      push_text(lua, args_[i]);
      lua_rawseti(lua, -2, static_cast<int>(i));
    }
    thread.state->call(1, 0);
    return std::make_unique<lua_requests>(owner, run_, false);
  }

  void conclude(const metrics::run_result& result, const std::function<int(int)>& before_exit) override {
    if (!main_->push_function("done")) return;
    push_summary(main_->get(), result);
    push_statistics(*main_, result.latency, result.paced);
    push_statistics(*main_, result.thread_rate, result.paced);
    run_.before_exit = before_exit;
    main_->call(3, 0);
    run_.before_exit = nullptr;
    print_output("");
  }

  std::string path_;
  std::string source_;
  std::vector<std::string> args_;
  lua_run run_;
  std::unique_ptr<lua_state> main_;
  std::vector<client::route> routes_;
  bool is_resumed_ = false;
};

}  // namespace

std::unique_ptr<engine::workload> make_lua_workload(const std::string& path, const std::string& encoding,
                                                    std::vector<std::string> args) {
  return std::make_unique<lua_workload>(path, encoding, std::move(args));
}

}  // namespace cowrk::lua
