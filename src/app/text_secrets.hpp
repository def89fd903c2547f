#pragma once

#include "metrics/failures.hpp"

// Masks secrets in text of any form, such as a server sends. Each becomes plain stars, without a digest.
namespace cowrk::app {

/// Masks tokens, and the values of credential-like names in JSON, XML, HTML, forms and URLs.
std::string mask_text(std::string_view text);

/// Also drops the request's body, and masks the request's secrets wherever the response repeats them.
void mask_failure(metrics::failure_sample& sample);

}  // namespace cowrk::app
