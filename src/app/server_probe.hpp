#pragma once

#include <functional>

#include "engine/plan.hpp"

namespace cowrk::app {

/// A port that nothing on this machine uses, not even a connection that has just ended.
std::uint16_t free_port();
/// Whether the server that has just left the port could bind it again. Without SO_REUSEADDR, it cannot while
/// its last connections linger.
bool can_have_again(std::uint16_t port);

/// Whether something takes connections, or datagrams, where the plan's load goes.
bool is_listening(const engine::plan& plan);

enum class readiness : std::uint8_t { silent, unavailable, ready };

/// Whether the server there answers, and does not merely listen, and whether with a status of 503. This waits
/// for as long as `is_worth_waiting`. A UDP server need only listen, since it may answer nothing but a
/// request.
readiness probe_server(const engine::plan& plan, const std::function<bool()>& is_worth_waiting);

}  // namespace cowrk::app
