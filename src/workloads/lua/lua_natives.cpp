// The parts of wrk's API that Lua cannot do by itself.

#include <cstdio>

#include "core/errors.hpp"
#include "engine/worker.hpp"
#include "system/output_claim.hpp"
#include "workloads/lua/lua_state.hpp"

namespace cowrk::lua {
namespace {

constexpr const char* address_type = "wrk.addr";
/// Deeper tables are taken to hold themselves.
constexpr int max_table_depth = 200;

lua_state& owner_of(lua_State* lua) {
  return *static_cast<lua_state*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

lua_run::thread& thread_of(lua_State* lua) {
  return owner_of(lua).run().threads.at(static_cast<std::size_t>(lua_tointeger(lua, 1)));
}

const net::address& address_argument(lua_State* lua, int index) {
  const net::address* address = to_address(lua, index);
  if (address == nullptr) fail("an address from wrk.lookup was expected, not {}", luaL_typename(lua, index));
  return *address;
}

/// Pushes onto `to` a copy of the value at the absolute `index` of `from`, which is another state.
void copy_value(lua_State* from, int index, lua_State* to, int depth = 0) {
  if (depth > max_table_depth || lua_checkstack(from, 3) == 0 || lua_checkstack(to, 3) == 0) {
    fail("a table that holds itself cannot go to or from a thread");
  }
  std::size_t size = 0;
  switch (lua_type(from, index)) {
    case LUA_TNONE:
    case LUA_TNIL: lua_pushnil(to); break;
    case LUA_TBOOLEAN: lua_pushboolean(to, lua_toboolean(from, index)); break;
    case LUA_TNUMBER: lua_pushnumber(to, lua_tonumber(from, index)); break;
    case LUA_TLIGHTUSERDATA: lua_pushlightuserdata(to, lua_touserdata(from, index)); break;
    case LUA_TSTRING: {
      const char* text = lua_tolstring(from, index, &size);
      lua_pushlstring(to, text, size);
      break;
    }
    case LUA_TTABLE:
      lua_newtable(to);
      for (lua_pushnil(from); lua_next(from, index) != 0; lua_pop(from, 1)) {
        copy_value(from, lua_gettop(from) - 1, to, depth + 1);
        copy_value(from, lua_gettop(from), to, depth + 1);
        lua_rawset(to, -3);
      }
      break;
    default:
      if (to_address(from, index) == nullptr)
        fail("a {} cannot go to or from a thread", luaL_typename(from, index));
      push_address(to, *to_address(from, index));
  }
}

/// Another state's stack, which is put back as it was, whatever happens.
struct borrowed_stack {
  explicit borrowed_stack(lua_State* other) : lua(other), top(lua_gettop(other)) {}
  borrowed_stack(const borrowed_stack&) = delete;
  borrowed_stack& operator=(const borrowed_stack&) = delete;
  ~borrowed_stack() { lua_settop(lua, top); }

  lua_State* lua;
  int top;
};

int thread_get(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 2);
  if (thread_of(lua).state.get() == &owner_of(lua)) {
    lua_getglobal(lua, name);
    return 1;
  }
  const borrowed_stack other(thread_of(lua).state->get());
  lua_pushstring(other.lua, name);
  lua_rawget(other.lua, LUA_GLOBALSINDEX);
  copy_value(other.lua, lua_gettop(other.lua), lua);
  return 1;
}

int thread_set(lua_State* lua) {
  const char* name = luaL_checkstring(lua, 2);
  if (thread_of(lua).state.get() == &owner_of(lua)) {
    lua_setglobal(lua, name);
    return 0;
  }
  const borrowed_stack other(thread_of(lua).state->get());
  lua_pushstring(other.lua, name);
  copy_value(lua, 3, other.lua);
  lua_rawset(other.lua, LUA_GLOBALSINDEX);
  return 0;
}

int thread_stop(lua_State* lua) {
  lua_run::thread& thread = thread_of(lua);
  thread.was_stopped = true;
  if (thread.worker != nullptr && !thread.is_building_request) thread.worker->stop();
  return 0;
}

int thread_address(lua_State* lua) {
  push_address(lua, thread_of(lua).address);
  return 1;
}

int thread_set_address(lua_State* lua) {
  lua_run::thread& thread = thread_of(lua);
  thread.address = address_argument(lua, 2);
  thread.has_own_address = true;
  if (thread.worker != nullptr) thread.worker->routes()[0].move_to(thread.address);
  return 0;
}

int thread_follow_name(lua_State* lua) {
  if (engine::worker* worker = thread_of(lua).worker) worker->routes()[0].follows_name = true;
  return 0;
}

int lookup(lua_State* lua) {
  const engine::plan& plan = owner_of(lua).run().plan;
  const std::string host = luaL_checkstring(lua, 1);
  const std::string service = luaL_checkstring(lua, 2);
  // The run's own server is reached as the flags say: by --connect-to, a proxy or a Unix socket.
  const bool own =
      host == plan.url.server.host &&
      (service == typed_port(plan.url) || (typed_port(plan.url).empty() && service == plan.url.scheme));
  const std::vector<net::address> found = own ? client::resolve_route(plan, plan.url).addresses
                                              : net::resolve(host, service, plan.network.family);
  lua_newtable(lua);
  for (std::size_t i = 0; i < found.size(); ++i) {
    push_address(lua, found[i]);
    lua_rawseti(lua, -2, static_cast<int>(i + 1));
  }
  return 1;
}

int connect(lua_State* lua) {
  const engine::plan& plan = owner_of(lua).run().plan;
  const int failure = client::try_address(plan, plan.url, address_argument(lua, 1));
  if (failure != 0) owner_of(lua).connect_failure = failure;
  lua_pushboolean(lua, failure == 0 ? 1 : 0);
  return 1;
}

int time_us(lua_State* lua) {
  lua_pushnumber(
      lua, static_cast<lua_Number>(to_microseconds(std::chrono::system_clock::now().time_since_epoch())));
  return 1;
}

int exit_process(lua_State* lua) {
  int code = lua_isboolean(lua, 1) ? 1 - lua_toboolean(lua, 1) : static_cast<int>(luaL_optinteger(lua, 1, 0));
  const lua_run& run = owner_of(lua).run();
  if (run.before_exit) {
    code = run.before_exit(code);
  } else if (code == 0 && run.plan.is_gated) {
    return luaL_error(lua, "os.exit(0) would skip the checks; end the run with wrk.thread:stop()");
  }
  // `exit` would run destructors under the feet of the other threads.
  _exit(std::fflush(nullptr) == 0 || code != 0 ? code : 1);
}

int will_read(lua_State* lua) {
  if (const char* path = lua_tostring(lua, 1)) require_unclaimed(path);
  return 0;
}

/// Turns an exception into a Lua error, so that its message survives.
template <int (*Function)(lua_State*)>
int guarded(lua_State* lua) {
  try {
    return Function(lua);
  } catch (const std::exception& problem) {
    lua_pushstring(lua, problem.what());
  }
  return lua_error(lua);
}

int address_text(lua_State* lua) {
  // wrk writes an IPv6 address without brackets.
  std::string text = address_argument(lua, 1).text();
  if (text.starts_with('[')) text.erase(text.find(']'), 1).erase(0, 1);
  push_text(lua, text);
  return 1;
}

}  // namespace

void push_address(lua_State* lua, const net::address& address) {
  new (lua_newuserdata(lua, sizeof address)) net::address(address);
  if (luaL_newmetatable(lua, address_type) != 0) {
    lua_pushcfunction(lua, guarded<address_text>);
    lua_setfield(lua, -2, "__tostring");
  }
  lua_setmetatable(lua, -2);
}

const net::address* to_address(lua_State* lua, int index) {
  return static_cast<net::address*>(luaL_testudata(lua, index, address_type));
}

void push_natives(lua_state& owner) {
  lua_State* const lua = owner.get();
  lua_newtable(lua);
  const std::initializer_list<luaL_Reg> functions{{"get", guarded<thread_get>},
                                                  {"set", guarded<thread_set>},
                                                  {"stop", guarded<thread_stop>},
                                                  {"address", guarded<thread_address>},
                                                  {"set_address", guarded<thread_set_address>},
                                                  {"follow_name", guarded<thread_follow_name>},
                                                  {"lookup", guarded<lookup>},
                                                  {"connect", guarded<connect>},
                                                  {"will_read", guarded<will_read>},
                                                  {"time_us", time_us},
                                                  {"exit", exit_process}};
  for (const luaL_Reg& function : functions) {
    lua_pushlightuserdata(lua, &owner);
    lua_pushcclosure(lua, function.func, 1);
    lua_setfield(lua, -2, function.name);
  }
  lua_pushboolean(lua, owner.run().plan.network.all_addresses ? 1 : 0);
  lua_setfield(lua, -2, "all_addresses");
  const engine::plan& plan = owner.run().plan;
  if (plan.has_untyped_json()) set_field(lua, "json_body", *plan.body);
}

}  // namespace cowrk::lua
