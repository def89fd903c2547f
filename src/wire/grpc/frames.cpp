#include "wire/grpc/frames.hpp"

#include <algorithm>

#include "core/big_endian.hpp"

namespace cowrk::wire {

result<bool> grpc_reader::read(std::string_view& input, std::string* kept) {
  constexpr std::size_t prefix_size = 5;
  for (; prefix_seen_ < prefix_size; ++prefix_seen_, input.remove_prefix(1)) {
    if (input.empty()) return false;
    const auto byte = static_cast<unsigned char>(input.front());
    if (prefix_seen_ > 0) {
      left_ = left_ << 8U | byte;
    } else if (byte > 1) {
      return error("grpc_bad_framing");
    } else {
      is_compressed_ = byte == 1;
    }
  }
  if (left_ > max_message_size) return message_too_large;
  const std::string_view piece = input.substr(0, left_);
  input.remove_prefix(piece.size());
  if (kept != nullptr) *kept += piece;
  left_ -= static_cast<std::uint32_t>(piece.size());
  if (left_ == 0) prefix_seen_ = 0;
  return left_ == 0;
}

void append_grpc_message(std::string& out, std::string_view message) {
  append_big_endian(out += '\0', message.size(), 4);
  out += message;
}

std::string grpc_timeout(std::chrono::nanoseconds limit) {
  using namespace std::chrono;
  constexpr std::int64_t most = 99'999'999;
  if (limit < 1s && limit % 1ms != 0ms) return std::to_string(ceil<microseconds>(limit).count()) + 'u';
  if (limit <= milliseconds(most)) return std::to_string(ceil<milliseconds>(limit).count()) + 'm';
  return std::to_string(std::min(ceil<seconds>(limit).count(), most)) + 'S';
}

}  // namespace cowrk::wire
