// What the comparison with libnghttp2 does not reach: several uploads, floods, and where the two differ.

#include <fmt/format.h>

#include <deque>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/h2_frames.hpp"
#include "wire/http2/session.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::h2_session_test {

namespace h2 = test::h2;
using namespace std::literals;
constexpr unsigned whole_response = h2::end_headers | h2::end_stream;

std::string number(std::uint64_t value, unsigned size = 4) {
  std::string bytes;
  append_big_endian(bytes, value, size);
  return bytes;
}

std::string settings(unsigned name, std::uint32_t value) {
  return h2::frame(h2::settings, 0, 0, number(name, 2) + number(value));
}

struct connection final : wire::stream_listener {
  connection() {
    session.receive(h2::frame(h2::settings, 0, 0, ""));
    session.produce(output);
  }

  wire::request_stream& submit(std::size_t body_size = 0) {
    wire::request_batch& batch = batches.emplace_back();
    wire::request_writer writer(batch, body_size > 0 ? "POST" : "GET");
    writer.end_target("/");
    writer.add_field("Host", "localhost");
    writer.finish(std::string_view(body).substr(0, body_size));
    session.submit(streams.emplace_back(), batch, batch.requests[0]);
    return streams.back();
  }

  /// What it sends after that input, as each frame's type, stream and size; a head's size is left out.
  std::string after(std::string_view input) {
    error failure = session.receive(input);
    std::string frames;
    while (!failure && session.has_output()) {
      output.clear();
      failure = session.produce(output);
      for (std::size_t at = 0; at < output.size();) {
        const wire::h2::frame_head head = wire::h2::load_frame_head(std::string_view(output).substr(at));
        const char type = "DHPRSUpGWC"[static_cast<unsigned>(head.type)];
        frames += type == 'H' ? fmt::format("H{} ", head.stream)
                              : fmt::format("{}{}:{} ", type, head.stream, head.size);
        at += 9 + head.size;
      }
    }
    if (failure) session.fail_all(failure);
    return frames;
  }

  void on_first_byte(wire::request_stream& /*stream*/) override {}
  void on_answered(wire::request_stream& /*stream*/) override {}
  void on_closed(wire::request_stream& /*stream*/) override {}

  std::string body = std::string(100000, 'b');
  std::string output;
  std::deque<wire::request_batch> batches;
  std::deque<wire::request_stream> streams;
  wire::h2_session session{*this, false};
};

/// How one request ends after that input.
std::string ending_after(const std::string& input) {
  connection client;
  const wire::request_stream& stream = client.submit();
  client.after("");
  client.after(input);
  return std::string(stream.answered ? "answered" : stream.problem.cause());
}

TEST_CASE("HTTP/2: uploads take turns, within both windows") {
  connection client;
  client.submit(100000);
  client.submit(20000);
  client.submit();
  CHECK(client.after("") == "H1 H3 H5 D1:16384 D3:16384 D1:16384 D3:3616 D1:12767 ");
  CHECK(client.after(h2::frame(h2::window_update, 0, 0, number(1000000))) == "D1:16384 D1:3616 ");
  // The stream's window falls below zero, and must rise above it again.
  CHECK(client.after(settings(4, 65000) + h2::frame(h2::window_update, 0, 1, number(535))) == "S0:0 ");
  CHECK(client.after(settings(4, 65010)) == "S0:0 D1:10 ");
}

TEST_CASE("HTTP/2: requests wait while the server's limit on streams is lower than it was") {
  connection client;
  client.submit();
  wire::request_stream& cancelled = client.submit();
  client.submit();
  const wire::request_stream& last = client.submit();
  CHECK(client.after(settings(3, 1)) == "S0:0 H1 ");
  client.session.cancel(cancelled);
  CHECK(client.after("").empty());
  CHECK(client.after(h2::frame(h2::headers, whole_response, 1, "\x88")) == "H5 ");
  CHECK(client.after(h2::frame(h2::goaway, 0, 0, number(INT32_MAX) + number(0))).empty());
  CHECK((last.refused && client.session.open_streams() == 1));
}

TEST_CASE("HTTP/2: a stream is found however many have come and gone beside it") {
  connection client;
  for (unsigned id = 1; id < 2000; id += 2) {
    client.submit();
    client.after("");
    if (id % 128 != 1) client.after(h2::frame(h2::headers, whole_response, id, "\x88"));
  }
  CHECK(client.session.open_streams() == 16);
  for (unsigned id = 1; id < 2000; id += 128)
    client.after(h2::frame(h2::headers, whole_response, id, "\x88"));
  CHECK(std::ranges::all_of(client.streams,
                            [](const wire::request_stream& stream) { return stream.answered; }));
}

TEST_CASE("HTTP/2: the server's windows are refilled when half has been used, padding included") {
  connection client;
  client.submit();
  client.after("");
  client.after(h2::frame(h2::headers, h2::end_headers, 1, "\x88"));
  const std::string data = h2::frame(h2::data, h2::padded, 1, std::string(h2::largest_frame, 'x'));
  for (int count = 1; count < 32768; ++count) client.session.receive(data);
  CHECK(client.after("").empty());
  CHECK(client.after(data) == "W0:4 W1:4 ");
  CHECK(client.output.ends_with(number(1U << 29U)));
}

TEST_CASE("HTTP/2: any frame of a response is progress, and a ping is none") {
  connection client;
  client.submit();
  client.after("");
  const auto is_progress = [&](const std::string& frame) {
    const std::uint64_t before = client.session.progress();
    client.after(frame);
    return client.session.progress() > before;
  };
  CHECK(is_progress(h2::frame(h2::headers, h2::end_headers, 1, "\x88")));
  CHECK(is_progress(h2::frame(h2::data, 0, 1, "")));
  CHECK(!is_progress(h2::frame(h2::ping, 0, 0, "12345678")));
}

TEST_CASE("HTTP/2: a flood of pings or settings ends the connection") {
  const std::string frame = GENERATE(h2::frame(h2::ping, 0, 0, "12345678"), settings(3, 100));
  std::string flood;
  for (int count = 0; count < 1000; ++count) flood += frame;
  CHECK(ending_after(flood + h2::frame(h2::headers, whole_response, 1, "\x88")) == "answered");
  CHECK(ending_after(flood + frame) ==
        "h2_flooding_was_detected_in_this_http_2_session_and_it_must_be_closed");
  CHECK(ending_after(h2::frame(h2::settings, 0, 0, std::string(33 * 6, '\0'))) ==
        "h2_connection_enhance_your_calm");
}

TEST_CASE("HTTP/2: where the session differs from libnghttp2") {
  const std::string answer = h2::frame(h2::headers, whole_response, 1, "\x88");
  CHECK(ending_after(h2::frame(h2::headers, whole_response, 1, "\x08\003099")) == "h2_stream_protocol_error");
  CHECK(ending_after(h2::frame(h2::push_promise, h2::end_headers, 1, number(2) + "\x82")) ==
        "h2_connection_protocol_error");
  CHECK(ending_after(h2::frame(h2::headers, 0, 1, "\x88") +
                     h2::frame(h2::continuation, h2::end_headers, 1, std::string(16385, '\x90'))) ==
        "h2_connection_frame_size_error");
  CHECK(ending_after(h2::frame(h2::headers, h2::end_headers, 1, "\x82") +
                     h2::frame(h2::rst_stream, 0, 1, number(7))) == "h2_stream_protocol_error");
  CHECK(ending_after(settings(8, 2) + settings(9, 2) + answer) == "answered");
  CHECK(ending_after(h2::frame(h2::settings, 0, 0, "\0\2\0\0\0\1\0\2\0\0\0\0"sv)) ==
        "h2_connection_protocol_error");
}

TEST_CASE("HTTP/2: names that are spelled out read the same each time, however many there are") {
  wire::hpack::decoder decoder;
  const auto read = [&](std::string_view block) {
    wire::hpack::field field;
    REQUIRE(decoder.next(block, true, field) == wire::hpack::decoder::outcome::done);
    return std::pair(std::string(field.name), field.kind);
  };
  const auto literal = [](char first, const std::string& name) {
    std::string block{first, static_cast<char>(0x80 | wire::hpack::huffman_size(name))};
    wire::hpack::append_huffman(block, name);
    return block + "\x01v";
  };
  std::vector<std::string> names{"grpc-status", "Capital", "upgrade"};
  while (names.size() < 20) names.push_back(fmt::format("x-field-{}", names.size()));
  for (const char first : {'\x00', '\x10', '\x40'}) {
    for (const std::string& name : names) {
      const std::pair expected(name, wire::kind_of_field(name));
      CHECK(read(literal(first, name)) == expected);
      // The newest entry of the table.
      if (first == '\x40') CHECK(read("\xbe") == expected);
    }
  }
}

TEST_CASE("HTTP/2: nothing is allocated for a request, even if it and its answer vary") {
  connection client;
  wire::request_batch batch;
  wire::request_stream stream;
  wire::hpack::encoder answers;
  std::uint64_t before = 0;
  for (unsigned count = 1000; count < 3000; ++count) {
    if (count == 2000) before = test::allocations();
    const fmt::format_int digits(count);
    batch.clear();
    wire::request_writer writer(batch, "POST");
    writer.end_target(digits.c_str());
    writer.add_field("X-A-Name-That-Is-Not-Short", digits.c_str());
    writer.finish("body");
    client.session.submit(stream, batch, batch.requests[0]);
    client.output.clear();
    client.session.produce(client.output);
    client.output.clear();
    const std::array<wire::field_view, 2> fields{{{":status", "200"}, {"x-request-id", digits.c_str()}}};
    wire::h2::append_frame(client.output, wire::h2::frame_type::headers, whole_response,
                           static_cast<std::uint32_t>(stream.id), answers.encode(fields));
    client.session.receive(client.output);
    if (!stream.answered) break;
  }
  const std::uint64_t made = test::allocations() - before;
  CHECK(stream.id == 3999);
  CHECK(made == 0);
}

}  // namespace cowrk::h2_session_test
