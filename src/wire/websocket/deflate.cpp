#include "wire/websocket/deflate.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "wire/event.hpp"

namespace cowrk::wire {
namespace {

/// Every flushed block ends in these, so they are left off the wire.
constexpr std::string_view flush_tail("\0\0\xff\xff", 4);

void set_input(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
}

/// Calls zlib once, and appends what it gives.
int pump(z_stream& stream, int (*step)(z_stream*, int), std::string& output) {
  std::array<char, 16384> block;
  stream.next_out = reinterpret_cast<Bytef*>(block.data());
  stream.avail_out = block.size();
  const int status = step(&stream, Z_SYNC_FLUSH);
  output.append(block.data(), block.size() - stream.avail_out);
  return status;
}

}  // namespace

message_deflater::message_deflater(deflate_terms terms)
    : stream_(std::make_unique<z_stream>()), keeps_context_(terms.keeps_context) {
  // zlib has no window of 8 bits, but run lengths alone fit into any.
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, -std::max(terms.window_bits, 9), 5,
                   terms.window_bits < 9 ? Z_RLE : Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

message_deflater::~message_deflater() { deflateEnd(stream_.get()); }

std::string_view message_deflater::deflate(std::string_view message) {
  // zlib would give nothing for a second flush in a row. This is the start of an empty block.
  if (message.empty()) return flush_tail.substr(0, 1);
  output_.clear();
  set_input(*stream_, message);
  do {
    pump(*stream_, ::deflate, output_);
  } while (stream_->avail_out == 0);
  if (!keeps_context_) deflateReset(stream_.get());
  return std::string_view(output_).substr(0, output_.size() - flush_tail.size());
}

message_inflater::message_inflater() : stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

message_inflater::~message_inflater() { inflateEnd(stream_.get()); }

result<bool> message_inflater::inflate(std::string_view message, std::size_t& allowance) {
  if (phase_ == phase::idle) {
    output_.clear();
    phase_ = phase::message;
  }
  std::string_view input = held_.followed_by(message);
  while (allowance > 0 && phase_ != phase::idle) {
    const std::size_t before = output_.size();
    set_input(*stream_, input);
    const int status = pump(*stream_, ::inflate, output_);
    input.remove_prefix(input.size() - stream_->avail_in);
    allowance -= std::min(allowance, output_.size() - before);
    if (output_.size() > max_message_size) return message_too_large;
    if (status == Z_STREAM_END) {
      // A sender may end a message with a final block, and still refer to it in the next.
      inflateResetKeep(stream_.get());
      input = {};
      phase_ = phase::idle;
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      return error("ws_bad_deflate");
    } else if (stream_->avail_out > 0) {
      held_.keep({});
      input = phase_ == phase::message ? flush_tail : std::string_view();
      phase_ = phase_ == phase::message ? phase::tail : phase::idle;
    }
  }
  held_.keep(input);
  return phase_ == phase::idle;
}

}  // namespace cowrk::wire
