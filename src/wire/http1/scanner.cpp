#include "wire/http1/scanner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "text/strings.hpp"
#include "wire/http1/byte_classes.hpp"

namespace cowrk::wire {
namespace {

/// A longer head goes to the parser, which knows the limits.
constexpr std::size_t longest_scanned = 32768;

/// Whether `text` starts with `lower`, in any case. Control bytes can pass for punctuation here, but a head
/// that holds them is never accepted.
template <std::size_t Size>
[[gnu::always_inline]] inline bool starts_like(
    std::string_view text, const char (&lower)[Size]) {  // NOLINT(modernize-avoid-c-arrays)
  constexpr std::size_t length = Size - 1;
  static_assert(length >= 4);
  using word = std::conditional_t<(length >= 8), std::uint64_t, std::uint32_t>;
  if (text.size() < length) return false;
#pragma GCC unroll 4
  for (std::size_t next = 0; next < length; next += sizeof(word)) {
    const std::size_t at = std::min(next, length - sizeof(word));
    word found = 0;
    word wanted = 0;
    std::memcpy(&found, text.data() + at, sizeof found);
    std::memcpy(&wanted, lower + at, sizeof wanted);
    if ((found | static_cast<word>(0x2020202020202020U)) != wanted) return false;
  }
  return true;
}

template <std::size_t Size>
[[gnu::always_inline]] inline bool is_value(std::string_view rest,
                                            const char (&lower)[Size]) {  // NOLINT(modernize-avoid-c-arrays)
  return rest.size() >= Size && rest[Size - 1] == '\r' && starts_like(rest, lower);
}

/// The fields that bear on framing, as far as they have been seen.
struct framing_fields {
  /// `line` runs on to the end of the input. Returns false if the field is unusual.
  [[gnu::always_inline]] bool note(std::string_view line) {
    const auto value_after = [&](std::size_t name_size) {
      return std::string_view(line.data() + name_size, line.size() - name_size)
          .substr(line.size() > name_size && line[name_size] == ' ' ? 1 : 0);
    };
    if (starts_like(line, "content-length:"))
      return !std::exchange(is_framed, true) && note_length(value_after(15));
    if (starts_like(line, "transfer-encoding:")) {
      chunked = true;
      return !std::exchange(is_framed, true) && is_value(value_after(18), "chunked");
    }
    if (starts_like(line, "connection:")) {
      if (is_value(value_after(11), "keep-alive")) return true;
      closes = true;
      return is_value(value_after(11), "close");
    }
    return !starts_like(line, "proxy-connection:");
  }

  [[gnu::always_inline]] bool note_length(std::string_view value) {
    constexpr std::size_t most_digits = 18;
    std::size_t count = 0;
    for (; count < value.size() && is_digit(value[count]); ++count)
      length = length * 10 + static_cast<unsigned>(value[count] - '0');
    return count > 0 && count <= most_digits && count < value.size() && value[count] == '\r';
  }

  [[gnu::always_inline]] bool decide(unsigned status, bool head_request, head_verdict& verdict) const {
    const bool bodiless = head_request || status == 204 || status == 304;
    if (bodiless ? status == 204 && (chunked || length > 0) : !is_framed) return false;
    verdict = {bodiless ? 0 : length, static_cast<std::uint16_t>(status),
               chunked && !bodiless ? framing::chunked : framing::length, !closes};
    return true;
  }

  std::uint64_t length = 0;
  bool is_framed = false;
  bool chunked = false;
  bool closes = false;
};

/// The status in "HTTP/1.1 200 ", if it is a final one; otherwise zero.
[[gnu::always_inline]] inline unsigned status_of(std::string_view input) {
  if (input.size() < 13 || std::memcmp(input.data(), "HTTP/1.1 ", 9) != 0 || input[12] != ' ') return 0;
  if (input[9] < '2' || !is_digit(input[9]) || !is_digit(input[10]) || !is_digit(input[11])) return 0;
  return static_cast<unsigned>((input[9] - '0') * 100 + (input[10] - '0') * 10 + (input[11] - '0'));
}

/// The block at `offset`. Bytes past the end are never read, and cannot end a head.
template <byte_classes (*Classify)(const char*)>
[[gnu::always_inline]] inline byte_classes block_at(std::string_view input, std::size_t offset) {
  constexpr std::size_t size = byte_classes::size;
  std::array<char, size> padded;
  const char* start = input.data() + offset;
  std::size_t overlap = 0;
  if (offset + size > input.size()) [[unlikely]] {
    if (input.size() >= size) {
      overlap = offset + size - input.size();
      start -= overlap;
    } else {
      padded.fill(0);
      start = static_cast<char*>(std::memcpy(padded.data(), input.data(), input.size()));
    }
  }
  byte_classes block = Classify(start);
  if (overlap > 0) block.skip(static_cast<unsigned>(overlap));
  return block;
}

template <byte_classes (*Classify)(const char*)>
[[gnu::always_inline]] inline std::size_t scan_head(std::string_view input, bool head_request,
                                                    head_verdict& verdict) {
  const unsigned status = status_of(input);
  if (status == 0) return 0;
  input = input.substr(0, longest_scanned);
  framing_fields fields;
  byte_classes before;
  std::uint64_t starts_before = 0;
  bool name_goes_on = false;
  // The bits of the bytes that follow those of `mask`, with what carries over from the block before.
  const auto after = [](std::uint64_t mask, std::uint64_t earlier) { return mask << 1U | earlier >> 63U; };

  for (std::size_t offset = 0; offset < input.size(); offset += byte_classes::size) {
    const byte_classes block = block_at<Classify>(input, offset);
    const std::uint64_t starts = after(block.lf, before.lf);
    // The LF of the blank line, and all up to it.
    const std::uint64_t end = after(starts & block.cr, starts_before & before.cr);
    const std::uint64_t in_head = end ^ (end - 1);

    // Adding a bit at the start of a name carries it along to the first colon or CR, which must be a colon.
    const std::uint64_t field_starts = starts & ~block.cr;
    const std::uint64_t stops = block.colon | block.cr;
    std::uint64_t carried = 0;
    name_goes_on = __builtin_add_overflow(~stops, field_starts | (name_goes_on ? 1U : 0U), &carried);
    const std::uint64_t name_ends = carried & stops;

    const std::uint64_t unusual = (after(block.cr, before.cr) ^ block.lf) |
                                  (block.control & ~(block.cr | block.lf)) | (starts & block.space) |
                                  (name_ends & (block.cr | after(block.space, before.space)));
    if ((unusual & in_head) != 0) return 0;
    for (std::uint64_t left = starts & block.initial & in_head; left != 0; left &= left - 1) {
      const std::size_t at = offset + static_cast<unsigned>(std::countr_zero(left));
      if (!fields.note({input.data() + at, input.size() - at})) return 0;
    }
    if (end != 0)
      return fields.decide(status, head_request, verdict)
                 ? offset + static_cast<unsigned>(std::countr_zero(end)) + 1
                 : 0;
    before = block;
    starts_before = starts;
  }
  return 0;
}

template <byte_classes (*Classify)(const char*)>
[[gnu::flatten]] std::size_t scan_with(std::string_view input, bool head_request, head_verdict& verdict) {
  return scan_head<Classify>(input, head_request, verdict);
}

#if defined(__x86_64__)
[[gnu::flatten, gnu::target("avx2,bmi,bmi2")]] std::size_t scan_with_avx2(std::string_view input,
                                                                          bool head_request,
                                                                          head_verdict& verdict) {
  return scan_head<classify_with_avx2>(input, head_request, verdict);
}
#endif

int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  return to_lower(c) >= 'a' && to_lower(c) <= 'f' ? to_lower(c) - 'a' + 10 : -1;
}

}  // namespace

std::span<const head_scanner> head_scanners() {
#if defined(__x86_64__)
  static constexpr std::array<head_scanner, 3> all{scan_with_avx2, scan_with<classify_with_sse2>,
                                                   scan_with<classify_plainly>};
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  return std::span(all).subspan(has_avx2 ? 0 : 1);
#elif defined(__aarch64__)
  static constexpr std::array<head_scanner, 2> all{scan_with<classify_with_neon>,
                                                   scan_with<classify_plainly>};
  return all;
#else
  static constexpr std::array<head_scanner, 1> all{scan_with<classify_plainly>};
  return all;
#endif
}

std::size_t scan_chunks(std::string_view input) {
  constexpr std::size_t most_digits = 8;
  const auto is_line_end = [&](std::uint64_t at) {
    return at + 2 <= input.size() && std::memcmp(input.data() + at, "\r\n", 2) == 0;
  };
  for (std::size_t at = 0;;) {
    const std::size_t first = at;
    std::uint64_t size = 0;
    for (; at < input.size() && at - first < most_digits && hex_value(input[at]) >= 0; ++at)
      size = size * 16 + static_cast<unsigned>(hex_value(input[at]));
    if (at == first || !is_line_end(at) || !is_line_end(at + 2 + size)) return 0;
    at += size + 4;
    if (size == 0) return at;
  }
}

}  // namespace cowrk::wire
