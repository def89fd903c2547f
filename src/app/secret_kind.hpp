#pragma once

#include <cstdint>
#include <string_view>

namespace cowrk::app {

/// Which part of a setting's value is secret.
enum class secret_kind : std::uint8_t {
  /// Only what any text may hold: the credentials in a URL, and values from the environment.
  none,
  /// USER:PASSWORD.
  login,
  /// "Name: value", or "@FILE".
  header,
  /// "Name: value", or a name alone.
  expected_header,
  /// NAME=VALUE.
  form_part,
  /// All of it. Its size and a digest are kept.
  whole,
  /// The same, unless it is "@FILE".
  body,
  /// All of it, since it may be a token. A digest is kept.
  opaque,
  /// Tokens, and the values of credential-like names.
  in_text,
  /// The URLs by which checks name their steps and targets.
  in_conditions,
  /// The credentials in a URL that may lack its scheme.
  in_address,
  /// A server's URL, or its command, of which the program's name and a digest are kept.
  command,
};

/// Only the front end knows what each setting means.
using secret_lookup = secret_kind (*)(std::string_view setting);

}  // namespace cowrk::app
