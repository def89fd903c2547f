#include "text/secret_set.hpp"

#include "support/catch.hpp"
#include "text/strings.hpp"

namespace cowrk::secret_set_test {

constexpr secret_set::search in_reply{.is_reply = true};

TEST_CASE("a secret is found under any layers of escapes") {
  secret_set known;
  known.add("a/b+c \"é😀<");
  for (const std::string_view spelling :
       {"a/b+c \"é😀<", R"(a\/b+c \"\u00e9\ud83d\ude00\u003C)", "a%2Fb%2Bc%20%22%C3%A9%F0%9F%98%80%3C",
        "a%2fb%2bc+%22%c3%a9%f0%9f%98%80%3c", "a&#x2F;b&#43;c &quot;&#233;&#x1F600;&lt;",
        R"(a\\\/b+c \\\"é😀<)", R"(a/b+c \x22\xC3\xA9\xF0\x9F\x98\x80<)", "a%252Fb%252Bc%2520%2522é😀%253C",
        R"(a\/b+c \u0026quot;é😀\u0026lt;)"}) {
    CAPTURE(spelling);
    CHECK(known.mask("[%41 " + std::string(spelling) + "]", {}) == "[%41 ***]");
  }
  CHECK(known.mask("a/b+c, 100% & \\", {}) == "a/b+c, 100% & \\");
}

TEST_CASE("a secret that was sent escaped is found when it comes back plain") {
  secret_set known;
  known.add("p%40ss+word");
  CHECK(known.mask("not p@ss word!", {}) == "not ***!");
}

TEST_CASE("a search leaves out the secrets of a lower rank, but finds a higher one inside them") {
  secret_set known;
  known.add("lamp", 1);
  known.add("lampshade");
  known.add("desk", 2);
  known.add("desk");
  CHECK(known.mask("lampshade desk", {}) == "*** ***");
  CHECK(known.mask("lampshade desk", {.least_rank = 1}) == "***shade ***");
  CHECK(known.mask("lampshade desk", {.least_rank = 2}) == "lampshade ***");
}

TEST_CASE("secrets that overlap, or start alike, are masked whole") {
  secret_set known;
  for (const char* secret : {"abcd", "abcdef", "abcdeX", "efgh", "xyz"}) known.add(secret);
  CHECK(known.mask("abcdeZ abcdefgh xyz", {}) == "***eZ *** xyz");
}

TEST_CASE("a reply may hold a secret in base64, or end inside one") {
  secret_set known;
  known.add("sk-0123456789abcdef");
  for (const std::string lead : {"", "x", "xy"})
    CHECK(known.mask("got '" + to_base64(lead + "sk-0123456789abcdef!!") + "'", in_reply).find("'***") == 4);
  CHECK(known.mask("got sk-0123456789a", in_reply) == "got ***");
  CHECK(known.mask("got sk-0123456789a", {}) == "got sk-0123456789a");
}

TEST_CASE("masking with digests changes nothing the second time") {
  secret_set known;
  known.add("hunter22");
  const std::string once = known.mask("/a/hunter22", {.with_digests = true});
  known.add(once.substr(once.size() - 4));
  CHECK(known.mask(once, {.with_digests = true}) == once);
}

}  // namespace cowrk::secret_set_test
