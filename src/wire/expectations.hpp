#pragma once

#include <cowrk/result.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "wire/status.hpp"

namespace cowrk::wire {

/// Why a response is wrong. It is empty for a right one.
struct miss {
  error cause;
  /// The expectation, as its flag gives it.
  std::string reason;
};

inline constexpr std::array<std::string_view, 4> expectation_names{"expect-status", "expect-header",
                                                                   "expect-body", "expect-json"};

/// Such as "status_503".
error status_cause(unsigned status);

/// What makes a response right. The `add_` functions take what users type, and throw a setup_error.
class expectations {
 public:
  /// How far the search for each text has come, in a body that arrives in pieces.
  struct search {
    std::vector<bool> found;
    /// The end of what has come, where a text may have begun.
    std::string tail;
    /// In a stream: which JSON values some event has had.
    std::vector<bool> had_value;
  };

  void add_statuses(std::string_view list);
  void add_header(std::string_view line);
  void add_text(std::string_view text);
  void add_json(std::string_view condition);

  /// By the flag's name, such as "expect-body".
  void add(std::string_view name, std::string_view value);
  /// The next `add_statuses` replaces those so far.
  void reopen_statuses() noexcept { replaces_statuses_ = true; }

  /// For a script, which may ask for a redirect on purpose. Statuses that are listed still decide.
  void accept_redirects() noexcept;

  /// Equal for expectations that are.
  [[nodiscard]] std::string key() const;
  /// Whether anything was added. If not, 304 and any status below 300 are right.
  [[nodiscard]] bool any() const noexcept { return lists_statuses_ || !headers_.empty() || reads_body(); }
  [[nodiscard]] bool accepts(unsigned status) const noexcept { return accepted_[status]; }
  [[nodiscard]] bool lists_statuses() const noexcept { return lists_statuses_; }
  /// The statuses that make a response right, whatever else it holds.
  [[nodiscard]] const status_set& sufficient() const noexcept { return sufficient_; }
  [[nodiscard]] bool reads_body() const noexcept { return !texts_.empty() || reads_json(); }
  [[nodiscard]] bool reads_json() const noexcept { return !values_.empty(); }

  [[nodiscard]] miss judge_head(unsigned status, std::string_view head) const;
  void start(search& state) const;
  void feed(search& state, std::string_view piece) const;
  /// `body` need be whole only if it `reads_json`.
  [[nodiscard]] miss judge_body(const search& state, std::string_view body) const;

  /// For a stream, whose events are each a JSON text: one that has a value at a pointer must have the right
  /// one.
  [[nodiscard]] miss judge_event(search& state, std::string_view json) const;
  /// What the events so far have yet to show.
  [[nodiscard]] miss judge_events(const search& state) const;
  /// For a reply that is one message.
  [[nodiscard]] miss judge_message(search& state, std::string_view message) const;
  /// Whether the verdict on a gRPC message can change once the types of its opaque Anys are known.
  [[nodiscard]] bool depend_on_opaque_any(const search& state, std::string_view json, bool is_event) const;

 private:
  /// Without a value, it need only be there.
  struct named_value {
    std::string name;
    std::optional<std::string> value;
    std::string typed;
  };

  [[nodiscard]] miss judge_texts(const search& state) const;

  status_set accepted_ = statuses(0, 299).set(304);
  status_set sufficient_ = accepted_;
  bool lists_statuses_ = false;
  bool replaces_statuses_ = true;
  std::vector<named_value> headers_;
  std::vector<std::string> texts_;
  std::size_t longest_text_ = 0;
  std::vector<named_value> values_;
};

}  // namespace cowrk::wire
