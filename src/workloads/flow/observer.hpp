#pragma once

#include "workloads/flow/program.hpp"

namespace cowrk::flows {

/// Is told what the users do, each on its own thread.
class observer {
 public:
  struct sending {
    std::uint64_t user;
    const step& of;
    std::string_view target;
    bool begins_iteration;
    /// It repeats a request that got a renewal.
    bool is_repeat;
  };

  virtual ~observer() = default;

  virtual void on_send(const sending& next) = 0;
  /// `failure` is why it got no answer, if so.
  virtual void on_end(std::uint64_t /*user*/, error /*failure*/) {}
  virtual void on_capture(const slot& /*place*/, const own_value& /*value*/) {}
};

/// For --debug: prints each step's name and captures between the exchanges.
std::unique_ptr<observer> make_debug_printer();

}  // namespace cowrk::flows
