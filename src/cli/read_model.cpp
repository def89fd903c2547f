#include "cli/read_model.hpp"

#include "cli/common_flags.hpp"
#include "text/strings.hpp"
#include "workloads/model/model_api.hpp"

namespace cowrk::cli {
namespace {

constexpr std::uint64_t most_tokens = 10'000'000;

model::token_range parse_token_range(std::string_view text) {
  const count_between parse{1, most_tokens};
  const std::string_view separator = text.find("..") != std::string_view::npos ? ".." : "-";
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {parse(text), parse(text)};
  const std::string_view low = trim(text.substr(0, at));
  const std::string_view high = trim(text.substr(at + separator.size()));
  if (low.empty() || high.empty() || parse(low) > parse(high))
    fail("{} is no number and no range; write it like 1000, or 500..1500", quote(text));
  return {parse(low), parse(high)};
}

}  // namespace

void read_model_defaults(const arguments& given, engine::plan& plan) {
  const flag* const writer = given.first_with(brings::prompts);
  if (writer == nullptr) return;
  given.require_for(writer->name, given.has("llm"), "--llm");
  if (!given.has("method")) plan.method = "POST";
  if (model::api_at(plan.url.target).path == "/messages" &&
      wire::find_field(plan.fields, "anthropic-version") == nullptr)
    plan.fields.emplace_back("anthropic-version", "2023-06-01");
  // A busy model is silent for longer than a web server, while a request waits for its turn.
  if (!given.has("timeout")) plan.timeout = std::chrono::minutes(1);
  // Its answers may also outlast the default run, and only those that end state their tokens. A drain would
  // wait for them too, but its thinning load would lower the rates.
  const auto is_given = [&](std::string_view name) { return given.has(name); };
  constexpr std::array endings{"duration", "requests", "drain", "stages", "users", "find-rate", "debug"};
  if (std::ranges::none_of(endings, is_given)) plan.overtime = plan.timeout;
}

model::model_options read_model_options(const arguments& given) {
  model::model_options options{.has_own_seed = given.has("seed")};
  given.each("model", [&](const std::string& name) {
    if (name.empty()) fail("the name is empty; leave the flag out to ask the server");
    options.name = name;
  });
  given.read("input-tokens", options.input, parse_token_range);
  given.read("output-tokens", options.output, parse_token_range);
  given.read("shared-prefix", options.shared_prefix, count_between{0, most_tokens});
  given.read("turns", options.turns, count_between{1, 10'000});
  return options;
}

}  // namespace cowrk::cli
