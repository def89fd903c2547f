#include <cowrk/random.hpp>

#include <fmt/format.h>

#include "support/catch.hpp"
#include "wire/http2/hpack_decoder.hpp"
#include "wire/http2/hpack_encoder.hpp"

namespace cowrk::hpack_test {

namespace hpack = wire::hpack;
using namespace std::literals;

std::string huffman(std::string_view text) {
  std::string coded;
  hpack::append_huffman(coded, text);
  return coded;
}

/// The block's fields as lines, or "broken".
std::string decoded(hpack::decoder& decoder, std::string_view block) {
  std::string lines;
  hpack::field field;
  hpack::decoder::outcome found{};
  while ((found = decoder.next(block, true, field)) == hpack::decoder::outcome::done)
    lines += fmt::format("{}: {}\n", field.name, field.value);
  decoder.end_block();
  return found == hpack::decoder::outcome::broken || !block.empty() ? "broken" : lines;
}

TEST_CASE("Huffman strings: any bytes come back, and control characters are seen") {
  // From RFC 7541, C.4.1.
  CHECK(huffman("www.example.com") == "\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff");
  random_source random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text(random() % 40, '\0');
    for (char& letter : text) letter = static_cast<char>(random() % 16 == 0 ? random() : '0' + random() % 60);
    const std::string coded = huffman(text);
    std::vector<char> room(hpack::huffman_room(coded.size()));
    const hpack::decoded_string found = hpack::decode_huffman(coded, room.data());
    const hpack::decoded_string checked = hpack::check_huffman(coded);
    REQUIRE((found.is_valid && checked.is_valid && coded.size() == hpack::huffman_size(text)));
    REQUIRE(std::string_view(room.data(), found.size) == text);
    REQUIRE((found.has_control == !is_field_value(text) && checked.has_control == found.has_control));
  }
}

TEST_CASE("Huffman strings: padding is up to seven ones, and the end mark is refused") {
  CHECK(hpack::check_huffman("\x1f").is_valid);
  for (const std::string_view wrong : {"\x18"sv, "\x1e"sv, "\x1f\xff"sv, "\xff"sv, "\xff\xff\xff\xfc\x7f"sv})
    CHECK(!hpack::check_huffman(wrong).is_valid);
}

TEST_CASE("HPACK: a field may take its name from the entry that it evicts") {
  hpack::decoder decoder;
  // A table of 70 bytes, which holds one such field.
  CHECK(decoded(decoder, "\x3f\x27\x40\x04name\x03one") == "name: one\n");
  for (int round = 0; round < 20; ++round)
    CHECK(decoded(decoder, "\x7e\x03two\xbe") == "name: two\nname: two\n");
  CHECK(decoded(decoder, "\x7e\x40" + std::string(64, 'v')) == "name: " + std::string(64, 'v') + "\n");
  CHECK(decoded(decoder, "\xbe") == "broken");
}

TEST_CASE("HPACK: a request is encoded only where it differs from the last") {
  hpack::encoder encoder;
  hpack::decoder decoder;
  const auto size_with = [&](std::string_view path, std::string_view id) {
    const std::array<wire::field_view, 5> fields{{{":method", "GET"},
                                                  {":authority", "localhost"},
                                                  {":path", path},
                                                  {"x-id", id},
                                                  {"accept", "text/html"}}};
    const std::string_view block = encoder.encode(fields);
    REQUIRE(decoded(decoder, block) ==
            fmt::format(":method: GET\n:authority: localhost\n:path: {}\nx-id: {}\naccept: text/html\n", path,
                        id));
    return block.size();
  };
  CHECK(size_with("/", "a") > 20);
  CHECK(encoder.repeatable().empty());
  CHECK(size_with("/", "a") == 5);
  CHECK(encoder.repeatable().size() == 5);
  CHECK(size_with("/1", "a") == 8);
  CHECK(size_with("/", "b") > 5);
  CHECK(size_with("/", "a") == 5);
  // The table turns over many times.
  for (int id = 0; id < 1000; ++id) size_with("/", std::to_string(id));

  encoder.limit_table(0);
  encoder.limit_table(100000);
  CHECK(encoder.repeatable().empty());
  CHECK(encoder.encode({}) == "\x20\x3f\xe1\x1f");
}

TEST_CASE("HPACK: credentials are never indexed") {
  hpack::encoder encoder;
  const std::array<wire::field_view, 1> fields{{{"authorization", "x"}}};
  for (int round = 0; round < 2; ++round) CHECK(encoder.encode(fields) == "\x1f\x08\x01x");
}

}  // namespace cowrk::hpack_test
