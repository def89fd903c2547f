#include "workloads/lua/lua_state.hpp"

#include "core/embedded.hpp"
#include "core/errors.hpp"

namespace cowrk {

embedded_files lua_prelude();

namespace lua {
namespace {

constexpr const char* prelude_name = "=wrk";

/// Makes sure that a message starts with a line of the user's script, even if it was raised elsewhere.
int locate_error(lua_State* lua) {
  const char* message =
      lua_isstring(lua, 1) != 0 ? lua_tostring(lua, 1) : "an error that is not a string was raised";
  lua_Debug frame{};
  for (int level = 1; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.source[0] != '@' || frame.currentline <= 0) continue;
    if (std::string_view(message).starts_with(frame.short_src)) break;
    lua_pushfstring(lua, "%s:%d: %s", frame.source + 1, frame.currentline, message);
    return 1;
  }
  lua_pushstring(lua, message);
  return 1;
}

}  // namespace

std::string typed_port(const net::url& url) {
  const std::size_t colon = url.authority.rfind(':');
  return colon == std::string::npos || url.authority.ends_with(']') ? "" : url.authority.substr(colon + 1);
}

lua_state::lua_state(lua_run& run, std::string path, std::string_view source)
    : run_(run), path_(std::move(path)), state_(luaL_newstate(), lua_close) {
  lua_State* const lua = get();
  if (lua == nullptr) throw std::bad_alloc();
  luaL_openlibs(lua);
  lua_pushcfunction(lua, locate_error);

  const std::string_view prelude = lua_prelude().front().content;
  if (luaL_loadbuffer(lua, prelude.data(), prelude.size(), prelude_name) != 0) throw_error();
  push_natives(*this);
  push_defaults();
  call(2, 1);

  if (luaL_loadbuffer(lua, source.data(), source.size(), ('@' + path_).c_str()) != 0) throw_error();
  call(0, 0);
}

void lua_state::push_defaults() const {
  lua_State* const lua = get();
  const engine::plan& plan = run_.plan;
  lua_newtable(lua);
  set_field(lua, "scheme", plan.url.scheme);
  set_field(lua, "host", plan.url.server.host);
  if (const std::string port = typed_port(plan.url); !port.empty()) set_field(lua, "port", port);
  set_field(lua, "method", plan.method);
  set_field(lua, "path", plan.url.target);
  if (plan.body) set_field(lua, "body", *plan.body);

  lua_newtable(lua);
  const bool own_host = wire::find_field(plan.fields, "host") != nullptr;
  std::map<std::string, std::string> headers;
  for (const auto& [name, value] : plan.fields_for(plan.url)) {
    // A table holds one value for a name, so repeats are joined as HTTP allows.
    std::string& joined = headers[name];
    if (!joined.empty()) joined += equals_ignoring_case(name, "cookie") ? "; " : ", ";
    if (name != "Host" || own_host) set_field(lua, name.c_str(), joined += value);
  }
  lua_setfield(lua, -2, "headers");
}

bool lua_state::push_function(const char* name) const {
  lua_getglobal(get(), name);
  if (lua_isfunction(get(), -1)) return true;
  lua_pop(get(), 1);
  return false;
}

bool lua_state::has_function(const char* name) const {
  const bool found = push_function(name);
  if (found) lua_pop(get(), 1);
  return found;
}

void lua_state::push_wrk(const char* field) const {
  lua_getglobal(get(), "wrk");
  if (!lua_istable(get(), -1)) fail("{}: the global wrk is no longer a table", path_);
  lua_getfield(get(), -1, field);
  lua_remove(get(), -2);
}

void lua_state::push_helper(const char* name) const { lua_getfield(get(), helpers_index, name); }

void lua_state::push_thread(std::size_t index) const {
  push_helper("thread");
  lua_pushinteger(get(), static_cast<lua_Integer>(index));
  call(1, 1);
}

std::string lua_state::place_of(const char* function) const {
  lua_Debug definition{};
  if (!push_function(function)) return path_;
  lua_getinfo(get(), ">S", &definition);
  return definition.source[0] == '@' ? fmt::format("{}:{}", definition.source + 1, definition.linedefined)
                                     : path_;
}

void lua_state::throw_error() const {
  std::string message = lua_isstring(get(), -1) != 0 ? lua_tostring(get(), -1) : "unknown error";
  lua_pop(get(), 1);
  // Lua shortens a long path, so only its end can be relied on.
  if (message.find(path_.substr(path_.rfind('/') + 1) + ':') == std::string::npos)
    message = path_ + ": " + message;
  throw setup_error(message);
}

}  // namespace lua
}  // namespace cowrk
