#pragma once

#include <lua.hpp>

#include <memory>
#include <string>
#include <vector>

#include "engine/plan.hpp"

namespace cowrk::engine {
class worker;
}

namespace cowrk::lua {

class lua_state;

/// What the states of one run share. Threads touch only their own entries while the run is on.
struct lua_run {
  struct thread {
    std::unique_ptr<lua_state> state;
    /// Null once the run is over.
    engine::worker* worker = nullptr;
    net::address address;
    bool has_own_address = false;
    bool is_building_request = false;
    bool was_stopped = false;
  };

  engine::plan plan;
  std::vector<thread> threads;
  /// Set while `done` runs.
  std::function<int(int)> before_exit;
};

/// One LuaJIT state with the `wrk` table and the user's script loaded.
/// Whatever fails in Lua is thrown as a setup_error with the file and line.
class lua_state {
 public:
  lua_state(lua_run& run, std::string path, std::string_view source);

  [[nodiscard]] lua_State* get() const noexcept { return state_.get(); }
  [[nodiscard]] lua_run& run() const noexcept { return run_; }

  /// Pushes the global if it is a function. Returns whether it did.
  bool push_function(const char* name) const;
  [[nodiscard]] bool has_function(const char* name) const;
  /// Pushes a field of the `wrk` table.
  void push_wrk(const char* field) const;
  /// Pushes one of the prelude's functions for the engine.
  void push_helper(const char* name) const;
  void push_thread(std::size_t index) const;

  /// Calls the function below its arguments on the stack.
  void call(int arguments, int results) const {
    if (lua_pcall(get(), arguments, results, error_handler_index) != 0) throw_error();
  }

  /// "FILE:LINE" of a global function, or the file alone.
  [[nodiscard]] std::string place_of(const char* function) const;

  /// The errno value of the last wrk.connect that failed.
  int connect_failure = 0;

 private:
  /// The bottom of the stack always holds these.
  static constexpr int error_handler_index = 1;
  static constexpr int helpers_index = 2;

  void push_defaults() const;
  [[noreturn]] void throw_error() const;

  lua_run& run_;
  std::string path_;
  std::unique_ptr<lua_State, void (*)(lua_State*)> state_;
};

/// Pushes the table of functions that the prelude builds on.
void push_natives(lua_state& owner);

void push_address(lua_State* lua, const net::address& address);
/// Null if the value at `index` is not an address.
const net::address* to_address(lua_State* lua, int index);

inline void push_text(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

/// Sets a field of the table on top of the stack.
inline void set_field(lua_State* lua, const char* name, std::string_view text) {
  push_text(lua, text);
  lua_setfield(lua, -2, name);
}

template <class Number>
void set_number(lua_State* lua, const char* name, Number number) {
  lua_pushnumber(lua, static_cast<lua_Number>(number));
  lua_setfield(lua, -2, name);
}

/// The URL's port as typed; empty if it has none.
std::string typed_port(const net::url& url);

}  // namespace cowrk::lua
