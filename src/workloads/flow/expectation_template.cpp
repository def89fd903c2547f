#include "workloads/flow/expectation_template.hpp"

namespace cowrk::flows {

expectation_template::expectation_template(wire::expectations base) : fixed_(std::move(base)) {
  fixed_.reopen_statuses();
}

void expectation_template::add(const std::string& name, std::string_view value,
                               const targets::text_rules& rules) {
  text_template text;
  text.append(value, name == "expect-header" ? text_context::header : text_context::raw, rules.filled);
  text.fill_in(rules.vars);
  if (const std::optional<std::string> constant = text.constant_text()) {
    fixed_.add(name, *constant);
  } else {
    wire::expectations().add(name, value);
    varying.push_back({name, std::move(text)});
  }
}

void expectation_template::fill(wire::expectations& into, const template_values& values) const {
  into = fixed_;
  std::string text;
  for (const item& each : varying) {
    text.clear();
    each.value.render(text, values);
    into.add(each.name, text);
  }
}

}  // namespace cowrk::flows
