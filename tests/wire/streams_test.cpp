#include "support/streams.hpp"

#include <set>

#include "support/catch.hpp"
#include "wire/grpc/reply.hpp"
#include "wire/websocket/masks.hpp"
#include "wire/websocket/upgrade.hpp"

namespace cowrk::streams_test {

using namespace std::string_literals;
using namespace std::chrono_literals;
using test::readings;
using wire::opcode;

template <class Read>
void check_split_anywhere(std::string_view whole, Read read, const readings& expected) {
  CHECK(read(test::cut_every(whole, 1)) == expected);
  for (std::size_t at = 0; at <= whole.size(); ++at)
    REQUIRE(read({whole.substr(0, at), whole.substr(at)}) == expected);
}

void check_frames(std::string_view whole, const readings& expected, bool from_client = false,
                  bool inflates = false) {
  check_split_anywhere(
      whole, [&](const test::pieces& all) { return test::read_websocket(all, from_client, inflates); },
      expected);
}

TEST_CASE("events are read by the standard, wherever they are split") {
  check_split_anywhere(
      "\xef\xbb\xbf"
      "data:a\r\ndata:  b\r\n\r\n"
      ": comment\n\nevent: lost\n\nretry: 5\nid: 7\rdata\r\r"
      "event: up\nid: x\0y\nData: no\ndata : no\ndata: c:d\n\n"
      "\xef\xbb\xbf"
      "data: no\n\nid\ndata\ndata\n\ndata: cut\n"s,
      test::read_events, {"message||a\n b", "message|7|", "up|7|c:d", "message||\n"});
}

TEST_CASE("an endless event, frame or message meets the limit") {
  const std::string block(1U << 20U, 'x');
  const auto repeated = [](std::string_view first, const std::string& piece) {
    test::pieces all(65, piece);
    all.insert(all.begin(), first);
    return all;
  };
  const readings too_large{"message_too_large"};
  CHECK(test::read_events(repeated("data: ", block)) == too_large);
  CHECK(test::read_events(repeated("", "data: " + block + '\n')) == too_large);
  CHECK(test::read_websocket({"\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"}) == too_large);
  CHECK(test::read_websocket(repeated("\x02\x01x", "\x00\x7f\0\0\0\0\0\x10\0\0"s + block)) == too_large);
  CHECK(test::read_grpc({"\0\x04\0\0\1"s}) == too_large);

  std::string bomb;
  wire::message_deflater deflater({});
  wire::append_frame(bomb, opcode::binary, deflater.deflate(std::string(wire::max_message_size + 1, 0)), {},
                     true);
  CHECK(test::read_websocket({bomb}, false, true) == too_large);
}

TEST_CASE("WebSocket frames are read wherever they are split") {
  const std::string long_text(300, 'y');
  check_frames("\x81\x02hi\x01\x01\xc3\x89\x01p\x00\x00\x80\x01\xa9\x82\x00\x8a\x00\x81\x7e\x01\x2c"s +
                   long_text + "\x88\x03\x03\xe8x",
               {"1|hi", "9|p", "1|\xc3\xa9", "2|", "10|", "1|" + long_text, "8|\x03\xe8x"});
  std::string masked;
  wire::append_frame(masked, opcode::text, "Hello",
                     std::bit_cast<std::uint32_t>(std::array{'7', '\xfa', '!', '='}));
  CHECK(masked == "\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58");
  wire::append_frame(masked, opcode::ping, "abc", 0x01020304);
  wire::append_frame(masked, opcode::binary, long_text, 0xa1b2c3d4);
  check_frames(masked, {"1|Hello", "9|abc", "2|" + long_text}, true);
}

TEST_CASE("a frame of any length is masked byte by byte, with a key of its own") {
  wire::mask_supply masks(1);
  std::set<std::uint32_t> keys;
  std::string text;
  for (std::size_t size = 0; size < 300; text += static_cast<char>(size++)) {
    const std::uint32_t key = masks.next();
    keys.insert(key);
    std::string frame;
    wire::append_frame(frame, opcode::binary, text, key);
    REQUIRE(frame.size() == size + (size < 126 ? 6 : 8));
    std::string payload = frame.substr(frame.size() - size);
    for (std::size_t i = 0; i < size; ++i)
      payload[i] = static_cast<char>(payload[i] ^ frame[frame.size() - size - 4 + i % 4]);
    CHECK(payload == text);
  }
  CHECK(keys.size() == 300);
}

TEST_CASE("a byte that is not UTF-8 is found anywhere in a text") {
  for (const std::size_t size : {1, 15, 16, 17, 125, 256, 257}) {
    for (std::size_t place = 0; place < size; ++place) {
      CHECK(!wire::is_utf8(std::string(size, 'a').replace(place, 1, "\xe9")));
      CHECK(wire::is_utf8(std::string(size, 'a').replace(place, 1, "é")));
    }
  }
}

TEST_CASE("frames that break the protocol are refused") {
  for (const std::string& frames :
       {"\x83\x00"s, "\x8b\x00"s, "\xc1\x00"s, "\x80\x00"s, "\x01\x00\x81\x00"s, "\x09\x00"s,
        "\x89\x7e\x00\x7e"s, "\x81\x80\0\0\0\0"s, "\x88\x01x"s, "\x88\x02\x03\xed"s})
    check_frames(frames, {"ws_protocol_error"});
  check_frames("\x81\x00"s, {"ws_protocol_error"}, true);
  check_frames("\x81\x01\xff", {"ws_invalid_utf8"});
  check_frames("\xc1\x01\xff", {"ws_bad_deflate"}, false, true);
}

TEST_CASE("compressed messages share their context, unless that is ruled out") {
  const wire::deflate_terms terms{GENERATE(8, 15), GENERATE(true, false)};
  wire::message_deflater deflater(terms);
  std::string frames;
  for (const std::string_view text : {"Hello", "", "Hello"})
    wire::append_frame(frames, opcode::text, deflater.deflate(text), {}, true);
  // In the last two, a final block, and a message that refers back to it.
  check_frames(frames + "\xc1\x08\xf3\x48\xcd\xc9\xc9\x07\x00\x00\xc1\x05\xf2\x00\x11\x00\x00"s,
               {"1|Hello", "1|", "1|Hello", "1|Hello", "1|Hello"}, false, true);
}

TEST_CASE("an upgrade is held to what was offered") {
  const std::string key = "dGhlIHNhbXBsZSBub25jZQ==";
  const auto verdict = [&](const std::string& offer, const std::string& answer,
                           std::string_view accept = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=") {
    const std::string head = fmt::format(
        "HTTP/1.1 101 OK\r\nupgrade: WebSocket\r\nConnection: keep-alive, upgrade\r\nSec-WebSocket-Accept: "
        "{}\r\n{}\r\n\r\n",
        accept, answer);
    return wire::judge_upgrade(wire::upgrade_request("GET / HTTP/1.1\r\n" + offer + "\r\n\r\n", key), 101,
                               head);
  };
  const std::string deflate = "Sec-WebSocket-Extensions: permessage-deflate";
  CHECK(verdict("Sec-WebSocket-Protocol: a, b", "Sec-WebSocket-Protocol: b")->subprotocol == "b");
  CHECK(verdict("Sec-WebSocket-Protocol: a", "Sec-WebSocket-Protocol: b").error().cause() ==
        "ws_wrong_subprotocol");
  CHECK(verdict("", "", "other").error().cause() == "ws_wrong_accept_key");
  CHECK(verdict("", deflate).error().cause() == "ws_wrong_extension");
  CHECK(verdict(deflate, deflate + "; client_max_window_bits=7").error().cause() == "ws_wrong_extension");
  CHECK(verdict(deflate, deflate + "; client_max_window_bits=\"9\"")
            ->deflate.value_or(wire::deflate_terms())
            .window_bits == 9);
  CHECK(verdict(deflate, "")->declined_deflate);
}

TEST_CASE("gRPC messages are read wherever they are split") {
  check_split_anywhere("\0\0\0\0\2hi\0\0\0\0\0\1\0\0\1\0"s + std::string(256, 'z') + "\2", test::read_grpc,
                       {"0|hi", "0|", "1|" + std::string(256, 'z'), "grpc_bad_framing"});
  CHECK(wire::grpc_timeout(2s) == "2000m");
  CHECK(wire::grpc_timeout(1500ns) == "2u");
  CHECK(wire::grpc_timeout(48h) == "172800S");
}

TEST_CASE("only a whole reply with the status OK is right") {
  const auto cause = [](std::string_view type, std::string_view body, std::string_view status) {
    wire::grpc_reply reply;
    reply.reset(true);
    reply.on_field("content-type", type);
    CHECK(!reply.on_data(body));
    if (!status.empty()) reply.on_field("grpc-status", status);
    return std::string(reply.outcome(200, true).cause.cause());
  };
  const std::string one("\0\0\0\0\1x", 6);
  CHECK(cause("application/grpc+proto", one, "0").empty());
  CHECK(cause("application/grpc", one, "") == "grpc_no_status");
  CHECK(cause("application/grpc", "", "99") == "grpc_unknown");
  CHECK(cause("application/grpc", "", "0") == "grpc_not_one_message");
  CHECK(cause("application/grpc", one + one, "0") == "grpc_not_one_message");
  CHECK(cause("application/grpc", one + one.substr(0, 5), "0") == "grpc_message_cut");
  CHECK(cause("application/grpc-web", one, "0") == "not_grpc");
}

}  // namespace cowrk::streams_test
