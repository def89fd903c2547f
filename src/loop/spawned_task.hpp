#pragma once

#include <cowrk/task_handle.hpp>

#include <functional>

#include "io/executor.hpp"

namespace cowrk::detail {

/// Gets an exception that no `join` has taken. It must not throw.
using exception_handler = std::function<void(const std::exception_ptr&)>;

/// While its exception waits for a `join`, the task is in `unjoined`, if that is given.
std::shared_ptr<task_claim> spawn_task(io::executor& loop, task<> work, exception_handler on_exception,
                                       list_link* unjoined = nullptr);

/// Gives those exceptions to their handlers now.
void report_exceptions(list_link& unjoined);

}  // namespace cowrk::detail
