#include "metrics/histogram_codec.hpp"

#include <zlib.h>

#include <new>

namespace cowrk::metrics {
namespace {

constexpr std::uint64_t plain_cookie = 0x1c849313;
constexpr std::uint64_t compressed_cookie = 0x1c849314;
constexpr std::size_t header_size = 40;
constexpr std::size_t bucket_count = histogram::row_size * histogram::row_count;
constexpr std::size_t longest_varint = 9;

void put_big_endian(std::string& out, std::uint64_t value, unsigned size) {
  while (size-- > 0) out += static_cast<char>(value >> (8 * size));
}

std::uint64_t big_endian_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  for (const unsigned char byte : bytes.substr(offset, size)) value = value << 8U | byte;
  return value;
}

/// LEB128, except that a ninth byte holds eight bits.
void put_varint(std::string& out, std::uint64_t value) {
  for (std::size_t i = 1; i < longest_varint && value >= 0x80; ++i, value >>= 7U) {
    out += static_cast<char>(value | 0x80U);
  }
  out += static_cast<char>(value);
}

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes[i]);
    const bool last = i + 1 == longest_varint || byte < 0x80;
    value |= (last ? byte : byte & 0x7fU) << (7 * i);
    if (!last) continue;
    bytes.remove_prefix(i + 1);
    return value;
  }
  return std::nullopt;
}

/// Counts are zigzag-coded: an even number is a count, an odd one a run of empty buckets.
std::optional<histogram> decode_counts(std::string_view counts) {
  histogram samples;
  for (std::uint64_t index = 0; !counts.empty();) {
    const auto code = take_varint(counts);
    if (!code || index >= bucket_count) return std::nullopt;
    const std::uint64_t amount = *code / 2;
    if (*code % 2 == 1) {
      index += amount + 1;
      continue;
    }
    if (amount > INT64_MAX - samples.count()) return std::nullopt;
    if (amount > 0) samples.record(histogram::lowest_in(index), amount);
    ++index;
  }
  return samples;
}

std::string encode_counts(const histogram& samples) {
  std::string counts;
  std::size_t next = 0;
  for (const histogram::bucket& entry : samples.buckets()) {
    if (const std::size_t empty = entry.index - next) put_varint(counts, empty == 1 ? 0 : 2 * empty - 1);
    put_varint(counts, 2 * entry.count);
    next = entry.index + 1;
  }
  if (counts.empty()) put_varint(counts, 0);
  return counts;
}

}  // namespace

std::string encode(const histogram& samples) {
  const std::string counts = encode_counts(samples);
  std::string plain;
  put_big_endian(plain, plain_cookie, 4);
  put_big_endian(plain, counts.size(), 4);
  put_big_endian(plain, 0, 4);  // index offset
  put_big_endian(plain, 3, 4);  // significant digits
  put_big_endian(plain, 1, 8);  // lowest discernible value
  put_big_endian(plain, histogram::highest_value, 8);
  put_big_endian(plain, std::bit_cast<std::uint64_t>(1.0), 8);  // conversion ratio
  plain += counts;

  uLongf size = compressBound(plain.size());
  std::string deflated(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                reinterpret_cast<const Bytef*>(plain.data()), plain.size(), Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string encoded;
  put_big_endian(encoded, compressed_cookie, 4);
  put_big_endian(encoded, size, 4);
  return encoded.append(deflated, 0, size);
}

std::optional<histogram> decode(std::string_view bytes) {
  if (bytes.size() < 8 || big_endian_at(bytes, 0, 4) != compressed_cookie) return std::nullopt;
  if (big_endian_at(bytes, 4, 4) != bytes.size() - 8) return std::nullopt;
  bytes.remove_prefix(8);

  // The inflated size is not stored, so start with a small buffer and grow it until the data fits.
  std::string plain;
  uLongf size = 0;
  int status = Z_BUF_ERROR;
  while (status == Z_BUF_ERROR && plain.size() < header_size + bucket_count * longest_varint) {
    plain.resize(std::max<std::size_t>(plain.size() * 8, 8192));
    size = plain.size();
    status = uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                        reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  const bool ours = status == Z_OK && size >= header_size && big_endian_at(plain, 0, 4) == plain_cookie &&
                    big_endian_at(plain, 4, 4) == size - header_size && big_endian_at(plain, 8, 4) == 0 &&
                    big_endian_at(plain, 12, 4) == 3 && big_endian_at(plain, 16, 8) == 1;
  if (!ours) return std::nullopt;
  return decode_counts(std::string_view(plain).substr(header_size, size - header_size));
}

packed_histogram::packed_histogram(const histogram& samples)
    : bytes_(encode_counts(samples)), min_(samples.min()), max_(samples.max()), sum_(samples.sum()) {}

histogram packed_histogram::unpack() const {
  histogram samples = decode_counts(bytes_).value_or(histogram{});
  samples.restore_exact(min_, max_, sum_);
  return samples;
}

}  // namespace cowrk::metrics
