#pragma once

#include "sim/network.hpp"

namespace cowrk::sim {

/// The event streams of a model server.
struct stream_habits {
  /// The chance that an answer with status 200 is a stream.
  double share = 0;
  bool of_model = false;
  // Chances for one stream.
  double endless = 0;
  double only_pings = 0;
  double cut = 0;
  // Chances for one piece.
  double right_value = 0;
  double wrong_piece = 0;
};

/// What one stream sends after its head, whatever protocol carries it.
class stream_script {
 public:
  stream_script(network& net, const stream_habits& habits);

  /// Nothing once the stream is over.
  std::optional<piece> next(network& net);
  /// Whether it is then broken off, and not ended.
  [[nodiscard]] bool is_cut() const { return is_cut_; }

 private:
  const stream_habits* habits_;
  std::uint64_t left_;
  bool only_pings_;
  bool is_cut_;
};

std::string_view text_of(piece what);

}  // namespace cowrk::sim
