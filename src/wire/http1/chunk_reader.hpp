#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wire/response_sink.hpp"

namespace cowrk::wire {

/// Reads one chunked body, wherever it is split. As in curl, and unlike in Beast, a line may end in a bare
/// LF, and extensions and trailers may hold anything.
class chunk_reader {
 public:
  /// Consumes `input` up to the body's end, and says whether that has come. `sink` may be null.
  result<bool> read(std::string_view& input, response_sink* sink);

 private:
  enum class state : std::uint8_t { size, data, data_end, trailers, done };

  /// Whether a line that is right for this state can start so.
  [[nodiscard]] bool may_start_line(std::string_view start) const;
  error read_line(std::string_view& input, response_sink* sink);
  error take_size(std::string_view line);
  error take_trailer(std::string_view line, response_sink* sink);

  state state_ = state::size;
  std::uint64_t data_left_ = 0;
  /// The start of a line, until the rest comes.
  std::string partial_;
  /// They are shown together at the end, since a value may be folded.
  std::string trailers_;
};

}  // namespace cowrk::wire
