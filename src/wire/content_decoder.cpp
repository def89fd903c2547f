#include "wire/content_decoder.hpp"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <span>

#include "wire/fields.hpp"
#include "wire/held_input.hpp"

namespace cowrk::wire {

/// One coding.
class content_decoder::stage {
 public:
  explicit stage(error if_malformed) : malformed(if_malformed) {}
  stage(const stage&) = delete;
  stage& operator=(const stage&) = delete;
  virtual ~stage() = default;

  /// Consumes some of `input`, and returns how much it has put into `output`.
  virtual result<std::size_t> step(std::string_view& input, std::span<char> output) = 0;

  error malformed;
  /// Whether the body may end here.
  bool is_whole = true;
  /// Its last step filled the output.
  bool may_have_output = false;
  std::size_t yielded = 0;
  held_input held;
};

namespace {

constexpr std::size_t most_codings = 4;

class zlib_stage final : public content_decoder::stage {
 public:
  zlib_stage() : stage(error("malformed_gzip")) {}
  ~zlib_stage() override { inflateEnd(&stream_); }

  result<std::size_t> step(std::string_view& input, std::span<char> output) override {
    if (is_whole && input.empty()) return 0;
    if (stream_.state == nullptr) start(static_cast<unsigned char>(input.front()));
    // A gzip file may be several members in a row.
    if (is_whole) inflateReset(&stream_);
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return malformed;
    is_whole = status == Z_STREAM_END;
    input.remove_prefix(input.size() - stream_.avail_in);
    return output.size() - stream_.avail_out;
  }

 private:
  /// Some servers send "deflate" without zlib's header, and browsers accept that.
  void start(unsigned first_byte) {
    constexpr int either_header = MAX_WBITS + 32;
    const bool has_header = first_byte == 0x1f || (first_byte & 0xfU) == Z_DEFLATED;
    if (inflateInit2(&stream_, has_header ? either_header : -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }

  z_stream stream_{};
};

class brotli_stage final : public content_decoder::stage {
 public:
  brotli_stage() : stage(error("malformed_br")) {
    if (state_ == nullptr) throw std::bad_alloc();
  }
  ~brotli_stage() override { BrotliDecoderDestroyInstance(state_); }

  result<std::size_t> step(std::string_view& input, std::span<char> output) override {
    std::size_t unread = input.size();
    std::size_t room = output.size();
    const auto* from = reinterpret_cast<const std::uint8_t*>(input.data());
    auto* to = reinterpret_cast<std::uint8_t*>(output.data());
    const auto status = BrotliDecoderDecompressStream(state_, &unread, &from, &room, &to, nullptr);
    is_whole = status == BROTLI_DECODER_RESULT_SUCCESS;
    if (status == BROTLI_DECODER_RESULT_ERROR || (is_whole && unread > 0)) return malformed;
    input.remove_prefix(input.size() - unread);
    return output.size() - room;
  }

 private:
  BrotliDecoderState* state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

class zstd_stage final : public content_decoder::stage {
 public:
  zstd_stage() : stage(error("malformed_zstd")) {
    if (state_ == nullptr) throw std::bad_alloc();
  }
  ~zstd_stage() override { ZSTD_freeDCtx(state_); }

  result<std::size_t> step(std::string_view& input, std::span<char> output) override {
    if (is_whole && input.empty()) return 0;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t left = ZSTD_decompressStream(state_, &to, &from);
    if (ZSTD_isError(left) != 0) return malformed;
    is_whole = left == 0;
    input.remove_prefix(from.pos);
    return to.pos;
  }

 private:
  ZSTD_DCtx* state_ = ZSTD_createDCtx();
};

std::unique_ptr<content_decoder::stage> make_stage(std::string_view coding) {
  if (equals_any_ignoring_case(coding, {"gzip", "x-gzip", "deflate"})) return std::make_unique<zlib_stage>();
  if (equals_ignoring_case(coding, "br")) return std::make_unique<brotli_stage>();
  if (equals_ignoring_case(coding, "zstd")) return std::make_unique<zstd_stage>();
  return nullptr;
}

}  // namespace

content_decoder::content_decoder(std::string_view codings, std::size_t limit) : limit_(limit) {
  while (!codings.empty() && !problem_) {
    stages_.insert(stages_.begin(), make_stage(take_until(codings, ',')));
    if (!stages_.front() || stages_.size() > most_codings) problem_ = error("unknown_content_encoding");
  }
  if (problem_) stages_.clear();
}

content_decoder::~content_decoder() = default;

error content_decoder::feed(std::string_view bytes, std::size_t& allowance, const consumer& use) {
  return problem_ && !bytes.empty() ? problem_ : feed_from(0, bytes, allowance, use);
}

error content_decoder::feed_from(std::size_t index, std::string_view bytes, std::size_t& allowance,
                                 const consumer& use) {
  if (index == stages_.size()) return bytes.empty() ? error() : use(bytes);
  // What the later stages hold came first.
  if (const error problem = feed_from(index + 1, {}, allowance, use)) return problem;
  stage& current = *stages_[index];
  bytes = current.held.followed_by(bytes);
  std::array<char, 16384> block;
  while (allowance > 0 && (!bytes.empty() || current.may_have_output)) {
    const result<std::size_t> made = current.step(bytes, block);
    if (!made) return made.error();
    current.may_have_output = *made == block.size();
    current.yielded += *made;
    if (current.yielded > limit_) return body_too_large;
    allowance -= std::min(allowance, *made);
    if (const error problem = feed_from(index + 1, {block.data(), *made}, allowance, use)) return problem;
  }
  current.held.keep(bytes);
  return {};
}

bool content_decoder::is_behind() const noexcept {
  return std::any_of(stages_.begin(), stages_.end(), [](const std::unique_ptr<stage>& each) {
    return each->may_have_output || !each->held.empty();
  });
}

std::size_t content_decoder::held_size() const noexcept {
  return stages_.empty() ? 0 : stages_.front()->held.size();
}

error content_decoder::finish() const {
  for (const std::unique_ptr<stage>& each : stages_) {
    if (!each->is_whole) return each->malformed;
  }
  return {};
}

std::string content_codings(unsigned status, std::string_view head) {
  std::string codings;
  if (status == 206) return codings;
  for_each_value(head, "content-encoding", [&](std::string_view list) {
    while (!list.empty()) {
      const std::string_view coding = trim(take_until(list, ','));
      if (!equals_any_ignoring_case(coding, {"", "identity", "none"})) codings.append(coding) += ',';
    }
  });
  return codings;
}

result<bool> whole_decoder::decode(std::size_t& allowance) {
  // In pieces, since the decoder copies what it has no allowance for.
  constexpr std::size_t piece_size = 16384;
  const content_decoder::consumer keep = [this](std::string_view bytes) {
    plain += bytes;
    return error{};
  };
  while (!unread_.empty() || decoder_.is_behind()) {
    if (allowance == 0) return false;
    const std::string_view piece = unread_.substr(0, decoder_.is_behind() ? 0 : piece_size);
    unread_.remove_prefix(piece.size());
    if (const error problem = decoder_.feed(piece, allowance, keep)) return problem;
  }
  if (const error cut = decoder_.finish()) return cut;
  return true;
}

}  // namespace cowrk::wire
