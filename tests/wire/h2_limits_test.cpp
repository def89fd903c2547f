// The HTTP/2 heads that docs/limits.md gives.

#include "support/catch.hpp"
#include "support/framing.hpp"
#include "support/h2_frames.hpp"
#include "wire/http2/session.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::h2_limits_test {

namespace h2 = test::h2;
constexpr std::size_t kib = 1024;

/// One request on a new session.
class exchange final : wire::stream_listener {
 public:
  explicit exchange(std::size_t request_field_size = 1, wire::response_sink* sink = nullptr) {
    wire::request_writer writer(batch_, "GET");
    writer.end_target("/");
    writer.add_field("Host", "localhost");
    writer.add_field("A", std::string(request_field_size, 'a'));
    writer.finish();
    stream_.sink = sink;
    feed(h2::frame(h2::settings, 0, 0, ""));
    session_.submit(stream_, batch_, batch_.requests[0]);
    feed("");
  }

  /// Answers with 200 and these encoded fields. Gives "answered", or the cause of the failure.
  std::string answer(const std::string& fields, std::size_t frame_size = h2::largest_frame) {
    const std::string block = "\x88" + fields;
    for (std::size_t at = 0; at < block.size() && session_.open_streams() > 0; at += frame_size) {
      const unsigned flags =
          (at == 0 ? h2::end_stream : 0) | (at + frame_size >= block.size() ? h2::end_headers : 0);
      feed(h2::frame(at == 0 ? h2::headers : h2::continuation, flags, 1, block.substr(at, frame_size)));
    }
    return std::string(stream_.answered ? "answered" : stream_.problem.cause());
  }

 private:
  void feed(std::string_view input) {
    error failure = session_.receive(input);
    for (std::string output; !failure && session_.has_output(); output.clear())
      failure = session_.produce(output);
    if (failure) session_.fail_all(failure);
  }

  void on_first_byte(wire::request_stream& /*stream*/) override {}
  void on_answered(wire::request_stream& /*stream*/) override {}
  void on_closed(wire::request_stream& /*stream*/) override {}

  wire::request_batch batch_;
  wire::request_stream stream_;
  wire::h2_session session_{*this, false};
};

/// A literal field "a" with a value of at least 127 bytes, which may also enter the dynamic table.
std::string field_of(std::size_t size, bool indexed = false) {
  std::string text{indexed ? '\x40' : '\0', '\1', 'a', '\x7f'};
  std::size_t rest = size - 127;
  for (; rest >= 128; rest /= 128) text += static_cast<char>(128 + rest % 128);
  return text + static_cast<char>(rest) + std::string(size, 'v');
}

std::string literal(std::string_view name, std::string_view value) {
  return std::string{'\0', static_cast<char>(name.size())}
      .append(name)
      .append(1, static_cast<char>(value.size()))
      .append(value);
}

TEST_CASE("HTTP/2 limits: white space around a value is no part of it") {
  test::kept_response kept;
  CHECK(exchange(1, &kept).answer(literal("a", " b c\t") + literal("d", " ")) == "answered");
  CHECK(kept.head == "HTTP/2 200\r\na: b c\r\nd: \r\n");
  CHECK(exchange().answer(literal("content-length", "0  ")) == "answered");
  CHECK(exchange().answer(literal("content-length", "1 ")) == "wrong_content_length");
  CHECK(exchange().answer(literal("content-length", "x ")) == "wrong_content_length");
  for (const std::string& field : {literal("a", "b\r\nc: d "), literal("a", "b\n"), literal("a b", "c ")})
    CHECK(exchange().answer(field) == "h2_stream_protocol_error");
}

TEST_CASE("HTTP/2 limits: a request's head") {
  CHECK(exchange(63 * kib).answer("") == "answered");
  CHECK(exchange(64 * kib).answer("") == "h2_request_head_too_large");
}

TEST_CASE("HTTP/2 limits: one field of a response") {
  CHECK(exchange().answer(field_of(64 * kib)) == "answered");
  CHECK(exchange().answer(field_of(64 * kib + 1)) == "h2_connection_compression_error");
}

TEST_CASE("HTTP/2 limits: the frames of a response's head") {
  const std::string large = field_of(47 * kib) + field_of(48 * kib) + field_of(48 * kib);
  CHECK(exchange().answer(large) == "answered");
  CHECK(exchange().answer(field_of(880), 100) == "answered");
  CHECK(exchange().answer(large + field_of(kib)) ==
        "h2_too_many_continuation_frames_following_a_header_frame");
  CHECK(exchange().answer(field_of(980), 100) == "h2_too_many_continuation_frames_following_a_header_frame");
}

TEST_CASE("HTTP/2 limits: a decoded head, if it is kept") {
  const auto repeated = [](std::size_t times) {
    return field_of(kib, true) + std::string(times - 1, '\xbe');
  };
  test::kept_response kept;
  CHECK(exchange(1, &kept).answer(repeated(250)) == "answered");
  CHECK(exchange(1, &kept).answer(repeated(256)) == "head_too_large");
  CHECK(exchange().answer(repeated(2000)) == "answered");
}

}  // namespace cowrk::h2_limits_test
