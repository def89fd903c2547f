#pragma once

#include <map>

#include "workloads/model/model_api.hpp"
#include "workloads/model/model_options.hpp"

namespace cowrk::model {

/// The JSON around the prompts. A body is the `opening`, a prompt, for each further turn a reply and another
/// prompt, and the closing.
class body_form {
 public:
  /// `added` is a JSON object of the user's own members, or empty. Throws a setup_error if they clash with
  /// the options.
  body_form(const model_api& api, const model_options& options, std::string_view added);

  [[nodiscard]] bool has_model() const { return members_.contains("model"); }
  void set_model(std::string_view name);
  /// Empty if the user's members decide it.
  [[nodiscard]] const std::optional<token_range>& output() const noexcept { return output_; }

  /// Changes or gives up a member that not all servers know, if that refusal names one.
  bool heed(std::string_view refusal);
  /// Gives up any such member. Returns false if none is left.
  bool make_plainer();
  /// The same request for an answer that is not streamed.
  [[nodiscard]] body_form unstreamed() const;

  [[nodiscard]] std::string opening() const;
  /// Appends a model's reply, and what leads to the next prompt.
  void append_reply(std::string& body, std::string_view reply) const;
  /// `most_tokens` is left out if there is no `output`.
  void append_closing(std::string& body, std::uint64_t most_tokens) const;

 private:
  /// Names, and JSON text.
  using member_list = std::map<std::string, std::string, std::less<>>;

  void take_added(std::string_view added, const model_options& options);
  void add_own_members();
  bool drop(const std::string& member, bool& may_drop);

  const model_api* api_;
  std::optional<token_range> output_;
  std::string_view limit_member_;
  member_list members_;
  /// Of the object that holds the limit, if that is not the body itself.
  member_list beside_limit_;
  /// Those of `members_` that cowrk has added, and can do without.
  bool may_drop_ignore_eos_ = false;
  bool may_drop_stream_options_ = false;
};

}  // namespace cowrk::model
