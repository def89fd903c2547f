#include "text/strings.hpp"
#include "support/catch.hpp"

namespace cowrk::text_test {

TEST_CASE("text that is not UTF-8, or that holds controls, is made safe to show") {
  CHECK(printable("a\r\n\x1b[0m\xff é") == "a\\r\\n\\x1b[0m\xef\xbf\xbd é");
}

TEST_CASE("base64") {
  CHECK(to_base64("fooba") == "Zm9vYmE=");
  CHECK(from_base64("Zm9vYg") == "foob");
  for (const std::size_t size : {0, 1, 2, 3, 767, 768, 769, 5000}) {
    const std::string bytes(size, '\xff');
    CHECK(from_base64(to_base64(bytes)) == bytes);
  }
  for (const char* bad : {" Zm9v", "Zm9v\n", "Zg==Zg==", "Zm-v"}) CHECK_FALSE(from_base64(bad));
}

}  // namespace cowrk::text_test
