#pragma once

#include <span>

#include "metrics/failures.hpp"
#include "secrets/text_secrets.hpp"

// The one filter that text passes on its way to any output. It masks the secrets that this process has sent,
// wherever they turn up, and whatever else is named or shaped like one.
namespace cowrk::secrets {

/// Only so much of a request is searched for secrets.
inline constexpr std::size_t longest_search = std::size_t{1} << 20U;

/// Shows `visit` the secrets in a request, or in a message that has no head.
void for_each_secret(std::string_view sent, const secret_visitor& visit);

/// From now on, the filter knows this secret.
void learn(std::string_view secret, bool is_credential);
/// For a credential that a server gave, and that so is no word of the user's own.
void learn_captured(std::string_view secret);
void learn_from(std::string_view sent);
/// The words that a script is given.
void learn_from_arguments(std::span<const std::string> words);
/// The same as `learn_from` before a run, when a credential can be kept out of names and settings too.
void learn_from_flags(std::string_view sent);

/// For text of our own or of the user's. A secret that could be an ordinary word is masked only by its name.
std::string mask_text(std::string_view text);
/// For text that a server may have had a part in.
std::string mask_reply(std::string_view text);
/// The same for a message of our own, in which a name such as "--auth:" comes before no secret.
std::string without_any_secret(std::string_view text);
/// For a whole request, response or message. The headers that carry no credential stay.
std::string mask_exchange(std::string_view text, bool was_sent);

std::string mask_response_head(std::string_view head);

/// Call it once the filter has learnt from the sample's `sent` and `secrets`. Those are dropped.
void mask_failure(metrics::failure_sample& sample);
/// Learns from all of them first, and then masks each.
void mask_failures(std::vector<metrics::failure_sample>& samples);

}  // namespace cowrk::secrets
