#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cowrk::wire {

inline constexpr std::size_t max_request_head_size = 32768;
inline constexpr std::uint64_t max_request_body_size = std::uint64_t{64} * 1024 * 1024;

/// What a server needs to know of a request. Bodies are dropped.
struct request_summary {
  std::string method;
  std::string target;
  bool keep_alive = true;
  /// HTTP/1.0 keeps a connection only if the response says so too.
  bool old_version = false;
};

/// The last request without a body that a thread parsed. The same bytes are not parsed again.
struct request_cache {
  std::string text;
  request_summary summary;
};

/// Finds the HTTP/1.1 requests in a stream of bytes, wherever it is split.
class request_reader {
 public:
  enum class progress : std::uint8_t { incomplete, expects_continue, complete, refused };

  explicit request_reader(request_cache& cache);
  request_reader(const request_reader&) = delete;
  request_reader& operator=(const request_reader&) = delete;
  ~request_reader();

  /// Consumes `input` up to the end of the next request.
  progress read(std::string_view& input);

  /// After `complete`, until this thread next reads.
  [[nodiscard]] const request_summary& request() const noexcept { return cache_.summary; }
  /// After `refused`: the status to answer with.
  [[nodiscard]] int refusal() const noexcept { return refusal_; }
  [[nodiscard]] bool started() const noexcept;

 private:
  struct state;

  request_cache& cache_;
  std::unique_ptr<state> state_;
  int refusal_ = 0;
};

/// "Not Found", for instance.
std::string_view reason_phrase(int status);

}  // namespace cowrk::wire
