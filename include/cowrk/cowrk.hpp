#pragma once

#include <cowrk/channel.hpp>
#include <cowrk/datagrams.hpp>
#include <cowrk/event_loop.hpp>
#include <cowrk/http.hpp>
#include <cowrk/join.hpp>
#include <cowrk/messages.hpp>
#include <cowrk/random.hpp>
#include <cowrk/result.hpp>
#include <cowrk/run.hpp>
#include <cowrk/scenario.hpp>
#include <cowrk/stream.hpp>
#include <cowrk/task.hpp>
#include <cowrk/task_handle.hpp>
#include <cowrk/user.hpp>

#include <fmt/format.h>
