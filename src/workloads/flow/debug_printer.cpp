#include <fmt/format.h>

#include "client/trace.hpp"
#include "workloads/flow/observer.hpp"

namespace cowrk::flows {
namespace {

class debug_printer final : public observer {
  void on_send(const sending& next) override {
    client::print_trace("* ", fmt::format("step {}{}", next.of.name, next.is_repeat ? ", again" : ""));
  }

  void on_capture(const slot& place, const own_value& value) override {
    client::print_trace("* ",
                        fmt::format("captured {} = {}", place.name, place.is_secret ? "***" : value.text));
  }
};

}  // namespace

std::unique_ptr<observer> make_debug_printer() { return std::make_unique<debug_printer>(); }

}  // namespace cowrk::flows
