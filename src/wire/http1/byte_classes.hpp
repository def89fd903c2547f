#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// Sorts 64 bytes at a time into the classes that the scanner cares about, on each instruction set.
// NOLINTBEGIN(portability-simd-intrinsics)
namespace cowrk::wire {

/// Bit n of each mask stands for byte n.
struct byte_classes {
  static constexpr unsigned size = 64;

  std::uint64_t control = 0;
  std::uint64_t cr = 0;
  std::uint64_t lf = 0;
  std::uint64_t colon = 0;
  std::uint64_t space = 0;
  /// C, P or T in either case: the fields that bear on framing start with these.
  std::uint64_t initial = 0;

  /// Drops the first `count` bytes.
  void skip(unsigned count) noexcept {
    *this = {control >> count, cr >> count, lf >> count, colon >> count, space >> count, initial >> count};
  }
};

/// For other processors, and as the model for the rest.
inline byte_classes classify_plainly(const char* bytes) {
  byte_classes found;
  for (unsigned i = 0; i < byte_classes::size; ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    const auto bit = [i](bool is_set) { return std::uint64_t{is_set ? 1U : 0U} << i; };
    const unsigned lower = byte | 0x20U;
    found.control |= bit(byte < 0x20 || byte == 0x7f);
    found.cr |= bit(byte == '\r');
    found.lf |= bit(byte == '\n');
    found.colon |= bit(byte == ':');
    found.space |= bit(byte == ' ');
    found.initial |= bit(lower == 'c' || lower == 'p' || lower == 't');
  }
  return found;
}

#if defined(__x86_64__)

inline byte_classes classify_with_sse2(const char* bytes) {
  using vector = unsigned char __attribute__((vector_size(16)));
  byte_classes found;
#pragma GCC unroll 4
  for (unsigned at = 0; at < byte_classes::size; at += sizeof(vector)) {
    const auto part = reinterpret_cast<vector>(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at)));
    const vector lower = part | 0x20;
    const auto bits = [at](auto matches) {
      return std::uint64_t{static_cast<std::uint32_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(matches)))}
             << at;
    };
    found.control |= bits((part < 0x20) | (part == 0x7f));
    found.cr |= bits(part == '\r');
    found.lf |= bits(part == '\n');
    found.colon |= bits(part == ':');
    found.space |= bits(part == ' ');
    found.initial |= bits((lower == 'c') | (lower == 'p') | (lower == 't'));
  }
  return found;
}

[[gnu::target("avx2")]] inline std::uint64_t bits_of(__m256i low, __m256i high) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(low)) |
         std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(high))} << 32U;
}

[[gnu::target("avx2")]] inline __m256i equal(__m256i bytes, char wanted) {
  return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted));
}

[[gnu::target("avx2")]] inline __m256i are_controls(__m256i bytes) {
  return equal(_mm256_max_epu8(bytes, _mm256_set1_epi8(0x1f)), 0x1f) | equal(bytes, 0x7f);
}

[[gnu::target("avx2")]] inline __m256i are_initials(__m256i bytes) {
  const __m256i lower = bytes | _mm256_set1_epi8(0x20);
  // P and T differ in one bit.
  return equal(lower, 'c') | equal(lower | _mm256_set1_epi8('p' ^ 't'), 't');
}

[[gnu::target("avx2")]] inline byte_classes classify_with_avx2(const char* bytes) {
  const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes + sizeof low));
  return {bits_of(are_controls(low), are_controls(high)), bits_of(equal(low, '\r'), equal(high, '\r')),
          bits_of(equal(low, '\n'), equal(high, '\n')),   bits_of(equal(low, ':'), equal(high, ':')),
          bits_of(equal(low, ' '), equal(high, ' ')),     bits_of(are_initials(low), are_initials(high))};
}

#elif defined(__aarch64__)

inline byte_classes classify_with_neon(const char* bytes) {
  const uint8x16x4_t parts = vld1q_u8_x4(reinterpret_cast<const std::uint8_t*>(bytes));
  // NEON cannot gather a bit from each byte, so each byte gets its weight, and neighbours are added up.
  const auto bits = [&](auto matches) {
    const uint8x16_t weights{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const auto weighed = [&](int index) {
      return reinterpret_cast<uint8x16_t>(matches(parts.val[index])) & weights;
    };
    const uint8x16_t sums = vpaddq_u8(vpaddq_u8(weighed(0), weighed(1)), vpaddq_u8(weighed(2), weighed(3)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
  };
  return {bits([](uint8x16_t part) { return (part < 0x20) | (part == 0x7f); }),
          bits([](uint8x16_t part) { return part == '\r'; }),
          bits([](uint8x16_t part) { return part == '\n'; }),
          bits([](uint8x16_t part) { return part == ':'; }),
          bits([](uint8x16_t part) { return part == ' '; }),
          bits([](uint8x16_t part) {
            return ((part | 0x20) == 'c') | ((part | 0x20) == 'p') | ((part | 0x20) == 't');
          })};
}

#endif

}  // namespace cowrk::wire
// NOLINTEND(portability-simd-intrinsics)
