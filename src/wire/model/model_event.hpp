#pragma once

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <optional>
#include <string>

#include "wire/event.hpp"
#include "wire/model/text_size.hpp"

namespace cowrk::wire {

inline constexpr error llm_error_event{"llm_error_event"};
/// The stream ended in order, but the model had not finished.
inline constexpr error llm_unfinished{"llm_unfinished"};

/// Numbers of tokens, as far as the server has stated them.
struct model_usage {
  /// With the cached ones.
  std::optional<std::uint32_t> input;
  std::optional<std::uint32_t> cached;
  /// With those of reasoning.
  std::optional<std::uint32_t> output;
  std::optional<std::uint32_t> reasoning;

  /// A server may state them piecemeal, or again and again as they grow.
  void update(const model_usage& later);
  bool operator==(const model_usage&) const = default;
};

/// What one event says of one choice. Most answers have only one.
struct choice_step {
  std::uint32_t index = 0;
  /// Of content, a refusal, a tool call and the like.
  text_size answer;
  text_size reasoning;
  /// The content alone.
  std::string text;
  /// It has the form of a token, but no text. A special token looks like that, and so may a keep-alive.
  bool is_empty_token = false;
  bool finishes = false;

  [[nodiscard]] bool has_output() const noexcept { return answer.room + reasoning.room > 0; }
};

/// What one event of a model's answer says, in any of the APIs. An answer that is not streamed is one event.
struct model_event {
  boost::container::small_vector<choice_step, 1> choices;
  model_usage usage;
  /// It is the "[DONE]" that ends the stream.
  bool is_done = false;
  /// Its output is the whole answer's, and so is new only if none came before.
  bool is_summary = false;
  /// It says that the answer is not yet whole.
  bool expects_more = false;
};

/// An event that reports an error gives one. One of an unknown form says nothing.
result<model_event> read_model_event(const event& given);

}  // namespace cowrk::wire
