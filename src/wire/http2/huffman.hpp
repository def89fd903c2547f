#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// The Huffman code of HPACK (RFC 7541, appendix B).
namespace cowrk::wire::hpack {

struct decoded_string {
  std::size_t size = 0;
  /// False if the padding is wrong, or the string holds the end mark.
  bool is_valid = false;
  /// Whether it has a control character other than a tab.
  bool has_control = false;
};

/// The room that `decode_huffman` needs for that many bytes.
constexpr std::size_t huffman_room(std::size_t encoded_size) { return encoded_size * 8 / 5 + 4; }

decoded_string decode_huffman(std::string_view encoded, char* into);
/// The same, but the text is not written anywhere.
decoded_string check_huffman(std::string_view encoded);

std::size_t huffman_size(std::string_view text);
void append_huffman(std::string& out, std::string_view text);

}  // namespace cowrk::wire::hpack
