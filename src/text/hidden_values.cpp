#include "text/hidden_values.hpp"

#include <cstdlib>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk {

secret_set& hidden_values() {
  static secret_set values;
  return values;
}

std::string hidden_value_of(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (value == nullptr) fail("the environment variable {} is not set", quote(variable));
  hidden_values().add(value);
  return value;
}

}  // namespace cowrk
