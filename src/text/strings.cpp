#include "text/strings.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>
#include <tuple>
#include <utility>

#include "text/byte_search.hpp"
#include "text/hidden_values.hpp"

namespace cowrk {
namespace {

/// Bytes encoded in one call. A multiple of three, so that only the last block is padded.
constexpr std::size_t base64_block = 768;

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_alphanumeric(c) || std::string_view("-_./:,=@+%").find(c) != std::string_view::npos;
  };
  // To zsh, a word that starts with "=" names a program.
  if (!word.empty() && word.front() != '=' && std::all_of(word.begin(), word.end(), is_plain))
    return std::string(word);
  // A page or a terminal would not keep control characters as they are.
  const bool has_controls = printable(word) != word;
  std::string quoted = has_controls ? "$'" : "'";
  for (const char c : word) {
    const auto byte = static_cast<unsigned char>(c);
    if (has_controls && (is_control(c) || byte >= 0x80 || c == '\\' || c == '\'' || c == '!')) {
      quoted += fmt::format("\\{:03o}", byte);
    } else {
      quoted += c == '\'' ? std::string_view(R"('\'')") : std::string_view(&c, 1);
    }
  }
  return quoted + '\'';
}

}  // namespace

std::string shell_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted(words.size());
  std::transform(words.begin(), words.end(), quoted.begin(), shell_word);
  return join(quoted, " ");
}

std::string_view take_until_unquoted(std::string_view& text, char separator) {
  std::size_t end = 0;
  for (bool is_quoted = false; end < text.size() && (is_quoted || text[end] != separator); ++end) {
    if (text[end] == '"') is_quoted = !is_quoted;
    if (text[end] == '\\' && is_quoted) ++end;
  }
  const std::string_view piece = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), end + 1));
  return trim(piece);
}

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = to_lower(c);
  return lowered;
}

bool equals_any_ignoring_case(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::any_of(choices.begin(), choices.end(),
                     [&](std::string_view choice) { return equals_ignoring_case(text, choice); });
}

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  return std::search(text.begin(), text.end(), part.begin(), part.end(), same_letter) != text.end();
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces(
      static_cast<std::size_t>(std::count(text.begin(), text.end(), separator)) + 1);
  for (std::string_view& piece : pieces) piece = trim(take_until(text, separator));
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

bool is_field_value(std::string_view text) {
  return !has_any(text, [](char c) { return is_control(c) && c != '\t'; });
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char c : valid_utf8(text)) {
    // Some terminals obey the controls from U+0080 to U+009F too.
    if (shown.ends_with('\xc2') && static_cast<unsigned char>(c) < 0xa0) {
      shown.pop_back();
      shown += fmt::format("\\u{:04x}", static_cast<unsigned char>(c));
    } else if (c == '\n') {
      shown += "\\n";
    } else if (c == '\r') {
      shown += "\\r";
    } else if (is_control(c)) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      shown += c;
    }
  }
  return shown;
}

std::string marked_lines(std::string_view marker, std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines += fmt::format("{}{}\n", marker, printable(line));
  }
  return lines;
}

std::string quote(std::string_view whole) {
  // Before it is shortened, which could cut such a value in two.
  const std::string masked = without_hidden_values(whole);
  std::string_view text = masked;
  constexpr std::size_t longest = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string_view nearest_name(std::string_view word, const std::vector<std::string_view>& names) {
  std::string_view nearest;
  std::size_t least = word.size() / 3 + 2;
  for (const std::string_view name : names) {
    // Levenshtein's distance, row by row.
    std::vector<std::size_t> row(name.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : word.substr(0, 100)) {
      std::size_t diagonal = row[0]++;
      for (std::size_t i = 1; i < row.size(); ++i) {
        const std::size_t changed = diagonal + (same_letter(letter, name[i - 1]) ? 0 : 1);
        diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
      }
    }
    const bool is_part = word.size() > 3 && (name.starts_with(word) || name.ends_with(word));
    const std::size_t distance = is_part ? std::min<std::size_t>(row.back(), 2) : row.back();
    if (distance < least) std::tie(nearest, least) = std::pair(name, distance);
  }
  return nearest;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += base64_block) {
    const std::string_view block = bytes.substr(at, base64_block);
    std::array<unsigned char, base64_block / 3 * 4 + 1> encoded{};
    const int size = EVP_EncodeBlock(encoded.data(), reinterpret_cast<const unsigned char*>(block.data()),
                                     static_cast<int>(block.size()));
    text.append(encoded.begin(), encoded.begin() + size);
  }
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  while (text.ends_with('=')) text.remove_suffix(1);
  // OpenSSL would let white space and inner padding through.
  const auto is_base64_digit = [](char c) { return is_alphanumeric(c) || c == '+' || c == '/'; };
  if (text.size() > INT_MAX - 3 || !std::all_of(text.begin(), text.end(), is_base64_digit))
    return std::nullopt;
  std::string padded(text);
  padded.resize((text.size() + 3) / 4 * 4, 'A');
  std::string bytes(padded.size() / 4 * 3, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                  reinterpret_cast<const unsigned char*>(padded.data()), static_cast<int>(padded.size()));
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace cowrk
