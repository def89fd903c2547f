#include "fuzz/h2_differential.hpp"

#include <cowrk/random.hpp>

#include <map>

#include "support/catch.hpp"

namespace cowrk::h2_differential_test {

TEST_CASE("the HTTP/2 session agrees with libnghttp2") {
#ifdef COWRK_SANITIZED
  constexpr std::uint64_t seeds = 1500;
#else
  constexpr std::uint64_t seeds = 20000;
#endif
  std::map<std::string, int> endings;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    random_source random(seed);
    std::string script(3000, '\0');
    for (char& choice : script) choice = static_cast<char>(random());
    for (const std::string& ending : test::compare_h2_sessions(script)) ++endings[ending];
  }
  for (const char* reached :
       {"answered", "unwanted", "wrong_content_length", "h2_stream_protocol_error",
        "h2_stream_flow_control_error", "h2_connection_compression_error", "h2_connection_flow_control_error",
        "h2_connection_frame_size_error", "h2_connection_protocol_error", "h2_connection_stream_closed",
        "h2_rst_stream_cancel", "refused: h2_rst_stream_refused_stream",
        "refused: h2_goaway_enhance_your_calm"}) {
    INFO(reached);
    CHECK(endings[reached] > 0);
  }
}

}  // namespace cowrk::h2_differential_test
