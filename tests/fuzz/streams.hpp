#pragma once

#include <string_view>

// Each aborts if what is read depends on how the input is split.
namespace cowrk::test {

void fuzz_events(std::string_view input);
void fuzz_websocket(std::string_view input);
void fuzz_grpc(std::string_view input);

}  // namespace cowrk::test
