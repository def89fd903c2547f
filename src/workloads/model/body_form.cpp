#include "workloads/model/body_form.hpp"

#include <cowrk/http.hpp>

#include "core/errors.hpp"
#include "text/json_document.hpp"
#include "text/strings.hpp"
#include "text/text_template.hpp"

namespace cowrk::model {
namespace {

using detail::json_document;

constexpr token_range usual_output{128, 128};
constexpr std::string_view newer_limit_member = "max_completion_tokens";

/// Each with a comma behind it. A null stands for a member that is to be left out.
template <class Members>
std::string listed(const Members& members) {
  std::string text;
  for (const auto& [name, value] : members) {
    if (value != "null") text += fmt::format("{}:{},", http::json_quote(name), value);
  }
  return text;
}

}  // namespace

body_form::body_form(const model_api& api, const model_options& options, std::string_view added)
    : api_(&api), output_(options.output.value_or(usual_output)), limit_member_(api.limit_member) {
  if (!trim(added).empty()) take_added(added, options);
  if (!options.name.empty()) set_model(options.name);
  add_own_members();
}

void body_form::take_added(std::string_view added, const model_options& options) {
  json_document document;
  document.parse(added);
  const auto whole = document.find("");
  if (!whole || !document.is_object(*whole))
    fail(
        R"(--body: cowrk writes the prompts, so this must be a JSON object of members to add, like {{"temperature": 0}})");
  for (const auto& [name, value] : document.members(*whole)) {
    if (name.empty() || name != api_->limit_parent) {
      members_[name] = document.text_of(value);
      continue;
    }
    if (!document.is_object(value)) fail("--body: {} must be an object", quote(name));
    for (const auto& [inner, setting] : document.members(value))
      beside_limit_[inner] = document.text_of(setting);
  }

  if (members_.contains(api_->prompt_member)) {
    fail(
        "--body: cowrk writes {} itself; to send your own, give the whole body without --model and the "
        "lengths",
        quote(api_->prompt_member));
  }
  if (has_model() && !options.name.empty()) fail("--body and --model both name the model; give only one");
  const member_list& around_limit = api_->limit_parent.empty() ? members_ : beside_limit_;
  for (const std::string_view name : {limit_member_, newer_limit_member}) {
    if (!around_limit.contains(name)) continue;
    if (options.output) fail("--body has {}, and --output-tokens sets that too; give only one", quote(name));
    output_.reset();
  }
}

void body_form::add_own_members() {
  const bool streams = members_.try_emplace("stream", "true").first->second == "true";
  if (streams && api_->needs_stream_options) {
    const auto [entry, is_ours] = members_.try_emplace("stream_options", "{}");
    std::string& text = entry->second;
    may_drop_stream_options_ = is_ours;
    if (text.starts_with('{') && text.find(R"("include_usage":)") == std::string::npos)
      text.insert(1, text == "{}" ? R"("include_usage":true)" : R"("include_usage":true,)");
  }
  // Ollama has nothing like it.
  if (output_ && api_->limit_parent.empty())
    may_drop_ignore_eos_ = members_.try_emplace("ignore_eos", "true").second;
}

void body_form::set_model(std::string_view name) { members_["model"] = http::json_quote(name); }

bool body_form::drop(const std::string& member, bool& may_drop) {
  return std::exchange(may_drop, false) && members_.erase(member) > 0;
}

bool body_form::heed(std::string_view refusal) {
  const auto names = [&](std::string_view member) { return refusal.find(member) != std::string_view::npos; };
  if (names("ignore_eos") && drop("ignore_eos", may_drop_ignore_eos_)) return true;
  if (output_ && names(newer_limit_member) && limit_member_ == "max_tokens") {
    limit_member_ = newer_limit_member;
    return true;
  }
  return names("stream_options") && drop("stream_options", may_drop_stream_options_);
}

bool body_form::make_plainer() {
  return drop("ignore_eos", may_drop_ignore_eos_) || drop("stream_options", may_drop_stream_options_);
}

body_form body_form::unstreamed() const {
  body_form whole = *this;
  whole.members_["stream"] = "false";
  whole.members_.erase("stream_options");
  return whole;
}

std::string body_form::opening() const {
  return fmt::format(R"({{{}"{}":{})", listed(members_), api_->prompt_member,
                     api_->has_messages ? R"([{"role":"user","content":")" : "\"");
}

void body_form::append_reply(std::string& body, std::string_view reply) const {
  if (api_->has_messages) body += R"("},{"role":"assistant","content":")";
  append_json_escaped(body, valid_utf8(reply));
  body += api_->has_messages ? R"("},{"role":"user","content":")" : R"(\n\n)";
}

void body_form::append_closing(std::string& body, std::uint64_t most_tokens) const {
  body += api_->has_messages ? "\"}]," : "\",";
  const bool is_nested = !api_->limit_parent.empty();
  if (is_nested) body += fmt::format(R"("{}":{{{})", api_->limit_parent, listed(beside_limit_));
  if (output_) body += fmt::format(R"("{}":{})", limit_member_, most_tokens);
  if (body.back() == ',') body.pop_back();
  body += is_nested ? "}}" : "}";
}

}  // namespace cowrk::model
