#pragma once

#include <cowrk/task_handle.hpp>

#include <functional>

#include "io/executor.hpp"

namespace cowrk::detail {

/// Gets an exception that no `join` has taken. It must not throw.
using exception_handler = std::function<void(const std::exception_ptr&)>;

std::shared_ptr<task_claim> spawn_task(io::executor& loop, task<> work, exception_handler on_exception);

}  // namespace cowrk::detail
