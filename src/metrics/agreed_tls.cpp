#include "metrics/agreed_tls.hpp"

#include <fmt/format.h>

#include "text/strings.hpp"

namespace cowrk::metrics {

void agreed_tls::add(std::string_view version, std::string_view cipher, std::string_view group) {
  for (const auto& [known, name] : {std::pair(&versions, version), {&ciphers, cipher}, {&groups, group}}) {
    if (!name.empty() && !known->contains(name)) known->emplace(name);
  }
}

void agreed_tls::merge(const agreed_tls& other) {
  for (const auto& [label, part] : agreed_tls_parts)
    (this->*part).insert((other.*part).begin(), (other.*part).end());
}

std::string agreed_tls::text() const {
  std::vector<std::string> parts;
  for (const auto& [label, part] : agreed_tls_parts) {
    if (!(this->*part).empty()) parts.push_back(fmt::format("{} {}", label, printable(listed(this->*part))));
  }
  return join(parts, ", ");
}

std::string listed(const agreed_tls::names& all) { return join({all.begin(), all.end()}, " "); }

}  // namespace cowrk::metrics
