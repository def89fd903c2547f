#pragma once

#include <string_view>

namespace cowrk::test {

/// Plays `input` as the steps of an HTTP/2 client and its server. Aborts if the session breaks a promise.
void fuzz_h2_sessions(std::string_view input);

}  // namespace cowrk::test
