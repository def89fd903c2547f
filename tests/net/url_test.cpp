#include "net/url.hpp"
#include "support/catch.hpp"

namespace cowrk::url_test {

TEST_CASE("URLs") {
  const net::url url = net::parse_url("HTTPS://me:p%40ss@[::1]:8443?q={a|b}#part");
  CHECK(url.origin() == "https://[::1]:8443");
  CHECK(url.authority == "[::1]:8443");
  CHECK(url.target == "/?q={a|b}");
  CHECK(url.credentials == "me:p@ss");
  CHECK(net::parse_url("http://localhost").server.port == 80);
  CHECK(net::mask_password("http://me:p@ss@localhost/a@b") == "http://me:***@localhost/a@b");
  for (const char* bad : {"localhost:80", "ftp://localhost", "http://", "http://localhost:0",
                          "http://localhost:65536", "http://[::1", "http://::1/", "http://localhost/a b",
                          "http://localhost/\r\nA:b", "tcp://localhost", "udp://localhost"}) {
    CHECK_REFUSED(net::parse_url(bad), "invalid URL");
  }
}

TEST_CASE("an IPv6 zone is for connecting only") {
  for (const char* text : {"http://[::1%lo]:81/a", "http://[::1%25lo]:81/a"}) {
    const net::url url = net::parse_url(text);
    CHECK(url.server.host == "::1%lo");
    CHECK(url.authority == "[::1]:81");
    CHECK(net::resolve_reference(url, "b").server == url.server);
  }
  CHECK(net::parse_url("http://[::1%25]/").server.host == "::1%25");
  CHECK_REFUSED(net::parse_url("http://[::1%]/"), "invalid URL");
}

TEST_CASE("references resolve as in RFC 3986") {
  const net::url base = net::parse_url("http://localhost/b/c/d?q");
  CHECK(net::resolve_reference(base, "g").target == "/b/c/g");
  CHECK(net::resolve_reference(base, "../../../g?x/../y").target == "/g?x/../y");
  CHECK(net::resolve_reference(base, "..").target == "/b/");
  CHECK(net::resolve_reference(base, "?y").target == "/b/c/d?y");
  CHECK(net::resolve_reference(base, "//localhost:81/x").server.port == 81);
}

}  // namespace cowrk::url_test
