#pragma once

#include <cowrk/http.hpp>
#include <cowrk/random.hpp>
#include <cowrk/result.hpp>
#include <cowrk/run.hpp>
#include <cowrk/scenario.hpp>
#include <cowrk/stream.hpp>
#include <cowrk/task.hpp>
#include <cowrk/user.hpp>

#include <fmt/core.h>
