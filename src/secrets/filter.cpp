#include "secrets/filter.hpp"

#include "secrets/credentials.hpp"
#include "text/hidden_values.hpp"

namespace cowrk::secrets {
namespace {

/// Of a masked body. More is kept until then, so that a secret across this limit is still found whole.
constexpr std::size_t shown_body_size = 1024;
constexpr secret_set::search in_reply{.is_reply = true};

// The ranks of secrets. The lowest is for a value that only may be one.
constexpr secret_set::search for_credentials{.least_rank = 1};
/// The credentials that cannot stand in our own text by chance.
constexpr secret_set::search for_distinctive{.least_rank = 2};

secret_set& all_secrets() {
  static secret_set known;
  return known;
}

std::string without_own_secrets(std::string_view text) {
  return without_hidden_values(all_secrets().mask(text, for_distinctive));
}

}  // namespace

void for_each_secret(std::string_view sent, const secret_visitor& visit) {
  sent = sent.substr(0, longest_search);
  const std::size_t size = head_size(sent);
  mask_head(sent.substr(0, size), head_kind::strict, visit);
  mask_named_secrets(sent.substr(size), visit);
}

void learn(std::string_view secret, bool is_credential) {
  all_secrets().add(
      secret, is_credential ? (is_distinctive(secret) ? for_distinctive : for_credentials).least_rank : 0);
}

void learn_captured(std::string_view secret) { all_secrets().add(secret, for_distinctive.least_rank); }

void learn_from(std::string_view sent) { for_each_secret(sent, learn); }

void learn_from_arguments(std::span<const std::string> words) {
  std::string_view previous;
  for (const std::string_view word : words) {
    const std::size_t equals = word.find('=');
    const std::string_view name = equals != std::string_view::npos ? word.substr(0, equals) : previous;
    const std::string_view value = word.substr(equals + 1);
    if (is_credential_field(name) || is_distinctive(value)) learn(value, false);
    if (is_distinctive(word)) learn(word, false);
    previous = word;
  }
}

void learn_from_flags(std::string_view sent) {
  for_each_secret(sent, [](std::string_view secret, bool is_credential) {
    // What is sent in its place is learnt later.
    if (secret.find("{{") != std::string_view::npos) return;
    all_secrets().add(secret, is_credential ? for_credentials.least_rank : 0);
    if (is_credential && is_distinctive(secret)) hidden_values().add(secret);
  });
}

std::string without_any_secret(std::string_view text) {
  return hidden_values().mask(all_secrets().mask(text, in_reply), in_reply);
}

std::string mask_text(std::string_view text) { return mask_named_secrets(without_own_secrets(text)); }

std::string mask_reply(std::string_view text) { return mask_named_secrets(without_any_secret(text)); }

std::string mask_exchange(std::string_view text, bool was_sent) {
  if (was_sent) {
    for_each_secret(text, [](std::string_view secret, bool is_credential) {
      if (is_credential) learn(secret, true);
    });
  }
  // The request line is our own text, in which a password that is a word stands by chance.
  const std::size_t line_size = head_size(text) > 0 ? std::min(text.find('\n'), text.size()) : 0;
  const std::string known =
      was_sent ? without_own_secrets(text.substr(0, line_size)) +
                     without_hidden_values(all_secrets().mask(text.substr(line_size), for_credentials))
               : without_any_secret(text);
  const std::size_t size = head_size(known);
  const std::string_view head = std::string_view(known).substr(0, size);
  const bool has_end = head.ends_with("\n\r\n") || head.ends_with("\n\n");
  return mask_head(head, head_kind::lenient) + (has_end ? "\r\n" : "") +
         mask_named_secrets(std::string_view(known).substr(size));
}

std::string mask_response_head(std::string_view head) {
  // It may repeat a secret of its own, such as a new cookie.
  secret_set own;
  const std::string shown = mask_head(
      head, head_kind::lenient, [&](std::string_view secret, bool /*is_credential*/) { own.add(secret); });
  return own.mask(without_any_secret(shown), in_reply);
}

void mask_failure(metrics::failure_sample& sample) {
  sample.sent = sample.secrets = {};
  sample.request = mask_head(without_own_secrets(sample.request), head_kind::strict);

  // A response may repeat a secret of its own, such as a new cookie.
  secret_set own;
  const secret_visitor note = [&](std::string_view secret, bool /*is_credential*/) { own.add(secret); };
  mask_head(sample.head, head_kind::lenient, note);
  // Bytes that are no valid response may still hold field lines.
  if (sample.head.empty() && head_size(sample.body) > 0) mask_head(sample.body, head_kind::lenient, note);
  mask_named_secrets(sample.body, note);

  const auto blot_out = [&](std::string_view text) { return own.mask(without_any_secret(text), in_reply); };
  sample.head = blot_out(mask_head(sample.head, head_kind::lenient));
  sample.reason = mask_named_secrets(blot_out(sample.reason));
  sample.body = mask_named_secrets(blot_out(sample.body));
  if (sample.body.size() > shown_body_size) sample.body.replace(shown_body_size, std::string::npos, "...");
}

void mask_failures(std::vector<metrics::failure_sample>& samples) {
  for (const metrics::failure_sample& sample : samples) {
    for (const std::string& sent : sample.sent) learn_from(sent);
    for (const std::string& secret : sample.secrets) learn_captured(secret);
  }
  for (metrics::failure_sample& sample : samples) mask_failure(sample);
}

}  // namespace cowrk::secrets
