#include "sim/stream_script.hpp"

namespace cowrk::sim {

stream_script::stream_script(network& net, const stream_habits& habits)
    : habits_(&habits),
      left_(net.chance(habits.endless) ? UINT64_MAX : net.random() % 6),
      only_pings_(net.chance(habits.only_pings)),
      is_cut_(net.chance(habits.cut)) {}

std::optional<piece> stream_script::next(network& net) {
  if (left_ == 0) return std::nullopt;
  --left_;
  if (only_pings_) return piece::comment;
  if (habits_->of_model && left_ == 0 && net.chance(0.9)) return piece::finish;
  if (net.chance(habits_->wrong_piece))
    return habits_->of_model && net.chance(0.5) ? piece::error : piece::wrong_value;
  if (net.chance(habits_->right_value)) return piece::right_value;
  if (net.chance(0.15)) return piece::comment;
  return habits_->of_model && net.chance(0.8) ? piece::token : piece::plain;
}

std::string_view text_of(piece what) {
  switch (what) {
    case piece::plain: return "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\"}}]}\n\n";
    case piece::token: return "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n";
    case piece::right_value: return "data: {\"state\":\"ok\"}\n\n";
    case piece::wrong_value: return "data: {\"state\":\"bad\"}\n\n";
    case piece::finish: return "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n";
    case piece::error: return "data: {\"error\":{\"message\":\"busy\"}}\n\n";
    default: return ": ping\n\n";
  }
}

}  // namespace cowrk::sim
