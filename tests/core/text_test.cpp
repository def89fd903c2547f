#include "core/text.hpp"
#include "support/catch.hpp"

namespace cowrk::text_test {

TEST_CASE("text that is not UTF-8, or that holds controls, is made safe to show") {
  CHECK(printable("a\r\n\x1b[0m\xff é") == "a\\r\\n\\x1b[0m\xef\xbf\xbd é");
  CHECK(from_base64(to_base64("any\xff bytes")) == "any\xff bytes");
}

}  // namespace cowrk::text_test
