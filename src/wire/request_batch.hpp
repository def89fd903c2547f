#pragma once

#include <vector>

#include "text/spliced_text.hpp"
#include "text/strings.hpp"

// Requests travel through the engine as HTTP/1.1 text, whoever wrote them.
namespace cowrk::wire {

class expectations;

/// Where one request and its parts lie in a batch's own text, and what the client must know of it.
struct request {
  std::size_t start = 0;
  std::size_t end = 0;
  /// The body without its framing. For HTTP/2, which reads the parts, all splices lie in here;
  /// a request that goes out as text may share its fields too.
  std::size_t payload_start = 0;
  std::size_t payload_end = 0;
  std::uint32_t first_splice = 0;
  std::uint32_t last_splice = 0;
  /// Null if only the run's own apply.
  const expectations* expected = nullptr;
  // These count from `start`. A message without a head has zeros.
  std::uint32_t target_start = 0;
  std::uint32_t target_end = 0;
  std::uint32_t fields_start = 0;
  std::uint32_t head_end = 0;
  /// The index of the step or target that it counts under, if any.
  std::uint16_t step = UINT16_MAX;
  bool is_head = false;
  /// Whether sending it twice does no more than sending it once.
  bool idempotent = true;
  /// It says `Connection: close`.
  bool closes = false;
  /// A script wrote the chunks, so the payload still holds their framing.
  bool payload_is_chunked = false;
};

/// Requests that go to one origin together.
struct request_batch {
  spliced_text text;
  std::vector<request> requests;
  /// The index of the origin's route.
  std::size_t route = 0;

  void clear() noexcept {
    text.clear();
    requests.clear();
  }

  /// What goes on an HTTP/1.1 connection for the requests from `first` up to `last`.
  [[nodiscard]] spliced_text::reader bytes(std::size_t first, std::size_t last) const noexcept {
    const request& from = requests[first];
    const request& to = requests[last - 1];
    return {text, from.start, to.end, from.first_splice, to.last_splice};
  }
  [[nodiscard]] spliced_text::reader payload(const request& of) const noexcept {
    return {text, of.payload_start, of.payload_end, of.first_splice, of.last_splice};
  }

  [[nodiscard]] std::string_view method(const request& of) const {
    return trim(part(of, 0, of.target_start));
  }
  [[nodiscard]] std::string_view target(const request& of) const {
    return part(of, of.target_start, of.target_end);
  }
  /// The field lines and the blank line.
  [[nodiscard]] std::string_view fields(const request& of) const {
    return part(of, of.fields_start, of.head_end);
  }
  [[nodiscard]] std::string_view part(const request& of, std::size_t from, std::size_t to) const noexcept {
    return {text.own.data() + of.start + from, to - from};
  }
};

}  // namespace cowrk::wire
