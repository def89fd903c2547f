#include "wire/request_writer.hpp"

#include "support/catch.hpp"
#include "wire/request_text.hpp"

namespace cowrk::request_writer_test {

std::string written(std::string_view method, const wire::field_list& fields,
                    std::optional<std::string_view> body = {}) {
  wire::request_batch batch;
  wire::request_writer writer(batch, method);
  writer.end_target("/");
  for (const auto& [name, value] : fields) writer.add_field(name, value);
  body ? writer.finish(*body) : writer.finish();
  return joined(batch.bytes(0, 1));
}

TEST_CASE("a request states its body's true length, and zero only where that is called for") {
  CHECK(written("GET", {}) == "GET / HTTP/1.1\r\n\r\n");
  CHECK(written("POST", {}) == "POST / HTTP/1.1\r\nContent-Length: 0\r\n\r\n");
  CHECK(written("DELETE", {{"content-length", "0"}}) == "DELETE / HTTP/1.1\r\nContent-Length: 0\r\n\r\n");
  CHECK(written("GET", {{"Content-Length", "9"}, {"A", "b"}}, "xy") ==
        "GET / HTTP/1.1\r\nA: b\r\nContent-Length: 2\r\n\r\nxy");
  const wire::field_list chunked{{"Transfer-Encoding", "chunked"}};
  CHECK(written("PUT", chunked, "xy") ==
        "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nxy\r\n0\r\n\r\n");
  CHECK(written("PUT", chunked) == "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
}

TEST_CASE("a batch knows its requests' parts, and shares their large bodies") {
  const std::string body(20'000, 'b');
  wire::request_batch batch;
  for (const char* method : {"POST", "PUT"}) {
    wire::request_writer writer(batch, method);
    writer.end_target("/a?b");
    writer.add_field("Transfer-Encoding", "chunked");
    writer.finish(body);
  }
  wire::add_request(batch, *wire::view_request("HEAD /c HTTP/1.1\nConnection: close\n\n\r\nGET"), false);

  const wire::request& put = batch.requests.at(1);
  CHECK(batch.method(put) == "PUT");
  CHECK(batch.target(put) == "/a?b");
  CHECK(batch.fields(put) == "Transfer-Encoding: chunked\r\n\r\n");
  CHECK(static_cast<const void*>(batch.payload(put).next().data()) == body.data());
  CHECK((joined(batch.payload(put)) == body));
  CHECK((put.idempotent && !batch.requests[0].idempotent));

  const wire::request& scripted = batch.requests.at(2);
  CHECK((scripted.is_head && scripted.closes && batch.target(scripted) == "/c"));
  CHECK(joined(batch.bytes(2, 3)) == "HEAD /c HTTP/1.1\nConnection: close\n\n\r\n");
  CHECK(joined(batch.bytes(0, 3)).size() == batch.text.size());
}

}  // namespace cowrk::request_writer_test
