#include "app/secrets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/abort_watch.hpp"
#include "core/errors.hpp"
#include "net/url.hpp"
#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"
#include "text/digest.hpp"
#include "text/hidden_values.hpp"
#include "text/strings.hpp"

namespace cowrk::app {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Stars with or without a digest, and perhaps the punctuation of a sentence around them.
bool is_masked(std::string_view text) {
  const std::size_t length = mask_length(text);
  return length > 0 && std::none_of(text.begin() + length, text.end(), is_alphanumeric);
}

bool is_placeholder(std::string_view text) {
  return text.starts_with("{{") && text.find("}}") == text.size() - 2;
}

std::string mask_secret(std::string_view text) {
  return text.empty() || is_masked(text) || is_placeholder(text) ? std::string(text) : masked_digest(text);
}

/// The setting joins the values of a flag with "; ".
std::string mask_each(std::string_view list) {
  std::vector<std::string> masked;
  for (const std::string_view each : split(list, ';')) masked.push_back(mask_secret(each));
  return join(masked, "; ");
}

std::string mask_user_info(std::string_view word) {
  std::string text = net::mask_password(word);
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == nowhere) return text;
  const std::size_t start = scheme_end + 3;
  const std::size_t end = text.find(":***@", start);
  if (end < text.find_first_of("/?", start))
    text.replace(start, end - start, mask_secret(text.substr(start, end - start)));
  return text;
}

/// Parameters also occur in the path, as in ";jsessionid=", and in the fragment.
std::string mask_parameters(std::string_view word) {
  std::string masked;
  for (std::size_t at = 0; (at = word.find_first_of("?&;#")) != nowhere;) {
    masked += word.substr(0, at + 1);
    word.remove_prefix(at + 1);
    const std::size_t equals = word.find_first_of("=?&;#");
    if (equals == nowhere || word[equals] != '=') continue;
    const std::string_view rest = word.substr(equals + 1);
    if (!secrets::is_credential_parameter(word.substr(0, equals)) &&
        !secrets::holds_credential(rest.substr(0, rest.find_first_of("?&;#"))))
      continue;
    const std::string_view value = rest.substr(0, rest.find('&'));
    masked += fmt::format("{}={}", word.substr(0, equals), mask_secret(value));
    word = rest.substr(value.size());
  }
  return masked += word;
}

std::string mask_header(std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == nowhere) return mask_secret(line);
  const std::string_view name = line.substr(0, colon);
  // These get no digest: they may hold a password, and a renewed token is no change of the settings.
  if (secrets::is_credential_header(name)) return fmt::format("{}: ***", name);
  if (secrets::is_harmless_header(name)) return mask_urls(line);
  return fmt::format("{}: {}", name, mask_secret(net::mask_password(trim(line.substr(colon + 1)))));
}

/// The setting joins the headers with "; ", which a value may hold too.
std::string mask_header_list(std::string_view list) {
  std::vector<std::string> headers;
  std::size_t start = 0;
  for (std::size_t at = list.find("; "); at != nowhere; at = list.find("; ", at + 2)) {
    const std::size_t name_end = list.find_first_of(":;=\"/ ", at + 2);
    if (name_end == nowhere || list[name_end] != ':') continue;
    headers.push_back(mask_header(list.substr(start, at - start)));
    start = at + 2;
  }
  headers.push_back(mask_header(list.substr(start)));
  return join(headers, "; ");
}

std::string with_scheme(std::string_view proxy) {
  return fmt::format("{}{}", net::is_absolute_url(proxy) ? "" : "://", proxy);
}

/// A sweep's label may end in the value's place in the list, such as " #2".
std::string mask_label(secret_kind kind, std::string_view label) {
  if (label == "off") return std::string(label);
  const std::size_t at = label.rfind(" #");
  const bool numbered =
      at != nowhere && label.find("***") < at && parse_number<unsigned>(label.substr(at + 2));
  return numbered ? mask_value(kind, label.substr(0, at)).append(label.substr(at)) : mask_value(kind, label);
}

std::string mask_conditions(std::string_view text) {
  if (text.starts_with(metrics::abort_prefix))
    return std::string(metrics::abort_prefix) + mask_conditions(text.substr(metrics::abort_prefix.size()));
  try {
    const std::vector<analysis::check> given = analysis::parse_checks(text);
    std::vector<std::string> conditions;
    bool changed = false;
    for (const analysis::check& masked : mask_checks(given)) {
      changed = changed || masked.text != given[conditions.size()].text;
      conditions.push_back(masked.text);
    }
    return changed ? join(conditions, ",") : std::string(text);
  } catch (const setup_error&) {
    // A later release may have written it.
    return mask_urls(text);
  }
}

/// Any argument may be a secret, and so may a variable that is set in front of the program.
std::string mask_command(std::string_view command) {
  if (net::is_absolute_url(net::with_implied_scheme(command)) && command.find(' ') == nowhere)
    return mask_urls(net::with_implied_scheme(command));
  std::string_view rest = trim(command);
  const std::string_view program = take_until(rest, ' ');
  const auto is_plain = [](char c) {
    return is_alphanumeric(c) || std::string_view("./_-+~").find(c) != nowhere;
  };
  if (!std::ranges::all_of(program, is_plain)) return mask_whole(command);
  return std::string(trim(fmt::format("{} {}", without_hidden_values(program, true), mask_whole(rest))));
}

template <class Named>
void mask_names(std::vector<Named>& records) {
  for (Named& record : records) record.name = mask_urls(record.name);
}

}  // namespace

std::string mask_urls(std::string_view whole) {
  const std::string visible = without_hidden_values(whole, true);
  std::string_view text = visible;
  std::string masked;
  for (std::size_t space = 0; space != nowhere; text.remove_prefix(space + 1)) {
    space = text.find(' ');
    masked += mask_parameters(mask_user_info(text.substr(0, space)));
    if (space != nowhere) masked += ' ';
  }
  return masked;
}

std::string mask_whole(std::string_view text) {
  constexpr std::string_view unit = " bytes)";
  const std::string_view size = text.substr(mask_length(text));
  if (text.empty() || (size != text && size.starts_with(" (") && size.ends_with(unit) &&
                       parse_number<std::size_t>(size.substr(2, size.size() - 2 - unit.size())))) {
    return std::string(text);
  }
  const std::string stored = net::mask_password(text);
  return fmt::format("{} ({}{}", masked_digest(stored), stored.size(), unit);
}

std::string mask_value(secret_kind kind, std::string_view value) {
  switch (kind) {
    case secret_kind::none: break;
    case secret_kind::login: return "***:***";
    case secret_kind::header: return value.starts_with('@') ? mask_urls(value) : mask_header(value);
    case secret_kind::expected_header:
      return value.find(':') == nowhere ? std::string(value) : mask_header_list(value);
    case secret_kind::form_part: return std::string(value.substr(0, value.find('='))) + "=***";
    case secret_kind::whole: return mask_whole(value);
    case secret_kind::body: return value.starts_with('@') ? mask_urls(value) : mask_whole(value);
    case secret_kind::opaque: return mask_each(value);
    case secret_kind::in_text: return secrets::mask_text(value);
    case secret_kind::in_conditions: return mask_conditions(value);
    case secret_kind::command: return mask_command(value);
    case secret_kind::in_address:
      return mask_urls(with_scheme(value)).substr(net::is_absolute_url(value) ? 0 : 3);
  }
  return mask_urls(value);
}

bool masks_without_digest(secret_kind kind, std::string_view value) {
  if (kind == secret_kind::header && secrets::is_credential_header(value.substr(0, value.find(':'))))
    return true;
  const std::string text = kind == secret_kind::in_address ? with_scheme(value) : std::string(value);
  return net::mask_password(text) != text;
}

std::vector<analysis::check> mask_checks(std::vector<analysis::check> checks) {
  for (analysis::check& each : checks) {
    std::string subject = mask_urls(each.subject);
    each.text.replace(each.text.find(each.subject), each.subject.size(), subject);
    each.subject = std::move(subject);
  }
  return checks;
}

void mask_settings(metrics::run_result& result, secret_lookup secret_of) {
  for (auto& [name, value] : result.settings) {
    const secret_kind kind = secret_of(name);
    value = kind == secret_kind::header ? mask_header_list(value) : mask_value(kind, value);
  }
  for (auto& [name, value] : result.variant) value = mask_label(secret_of(name), value);
}

void mask_steps_of(metrics::tail_evidence& tail) {
  std::map<std::string, std::string> masked;
  tail.for_each_request([&](metrics::sampled_request& each) {
    const auto [known, is_new] = masked.try_emplace(each.named->step);
    if (is_new) known->second = mask_urls(known->first);
    if (known->second == known->first) return;
    metrics::sampled_request::names renamed = *each.named;
    renamed.step = known->second;
    each.named = std::make_shared<const metrics::sampled_request::names>(std::move(renamed));
  });
}

void mask_result(metrics::run_result& result) {
  result.url = mask_urls(result.url);
  mask_names(result.steps);
  mask_names(result.targets);
  mask_names(result.transactions);
  mask_names(result.own_metrics);
  mask_names(result.scenario_checks);
  for (metrics::failure_sample& sample : result.failures) sample.step = mask_urls(sample.step);
  for (metrics::check_verdict& verdict : result.checks) {
    verdict.name = mask_conditions(verdict.name);
    verdict.observed = mask_urls(verdict.observed);
  }
  result.cut_short = mask_urls(result.cut_short);
  for (std::string& warning : result.warnings) warning = mask_urls(warning);
  if (result.versus) {
    for (metrics::paired_figure& figure : result.versus->figures) figure.name = mask_urls(figure.name);
  }
  if (!result.search) return;
  for (metrics::probe& probe : result.search->probes) {
    // The conditions that failed, and perhaps a reason in words.
    std::vector<std::string> reasons;
    for (const std::string_view reason : split(probe.failure, ','))
      reasons.push_back(mask_conditions(reason));
    probe.failure = join(reasons, ", ");
  }
}

}  // namespace cowrk::app
