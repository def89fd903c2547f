#pragma once

#include <cowrk/result.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "wire/http1/scanner.hpp"
#include "wire/response_sink.hpp"
#include "wire/status.hpp"

namespace cowrk::wire {

/// Finds the HTTP/1.1 responses in a stream of bytes, wherever it is split.
class response_reader {
 public:
  enum class progress : std::uint8_t { incomplete, complete, malformed };

  /// With a null `scanner`, every head goes to the reference parser.
  explicit response_reader(head_scanner scanner = head_scanners().front());
  response_reader(const response_reader&) = delete;
  response_reader& operator=(const response_reader&) = delete;
  ~response_reader();

  /// Consumes `input` up to the end of the next final response. `sink` may be null; its `on_end` is the
  /// caller's to call.
  progress read(std::string_view& input, bool head_request, response_sink* sink);

  /// Consumes up to `most` whole, ordinary responses that have one status, a `usual` one, and keep the
  /// connection. Returns how many. If that is zero, `read` goes on from where this stopped.
  std::size_t read_run(std::string_view& input, bool head_request, std::size_t most, const status_set& usual);

  struct whole_response {
    std::string_view head;
    std::uint64_t body_size;
  };
  /// Takes the first response off the bytes that `read_run` has counted.
  whole_response take_from_run(std::string_view& run, bool head_request) const;
  /// Of the response that `read` has just completed. Chunks count with their framing.
  [[nodiscard]] std::uint64_t body_size() const noexcept;

  /// Of the response being read, or the one just completed.
  [[nodiscard]] const head_verdict& head() const noexcept { return head_; }
  [[nodiscard]] error problem() const noexcept { return problem_; }
  /// Whether any byte of the next response has come.
  [[nodiscard]] bool started() const noexcept { return state_ != state::idle; }
  /// Whether the end of the stream would now complete a response.
  [[nodiscard]] bool ends_at_close() const noexcept {
    return state_ == state::body && head_.body == framing::until_close;
  }

  /// Whether the sink asked for that response's body.
  [[nodiscard]] bool delivers_body() const noexcept { return delivers_body_; }
  /// How many of the next bytes are sure to be body, and so need not be looked at.
  [[nodiscard]] std::uint64_t skippable() const noexcept { return state_ == state::body ? body_left_ : 0; }
  /// Accounts for up to `skippable()` bytes that were dropped unread.
  progress skip(std::uint64_t count) noexcept;

  /// Readies it for a new connection.
  void reset() noexcept;

 private:
  enum class state : std::uint8_t { idle, head, body, chunks };
  struct spill;

  progress read_head(std::string_view& input, bool head_request, response_sink* sink);
  std::size_t frame_head(std::string_view input, bool head_request);
  progress gather_head(std::string_view& input, bool head_request, response_sink* sink);
  void accept_head(std::string_view head, response_sink* sink);
  progress read_chunks(std::string_view& input, response_sink* sink);
  progress refuse(error problem) noexcept;
  spill& spilled();

  head_scanner scanner_;
  head_verdict head_;
  std::uint64_t body_left_ = 0;
  state state_ = state::idle;
  bool delivers_body_ = false;
  error problem_;
  /// Only connections that meet chunks or a split head pay for it.
  std::unique_ptr<spill> spill_;
};

}  // namespace cowrk::wire
