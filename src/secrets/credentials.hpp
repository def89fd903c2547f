#pragma once

#include <string_view>

// Tells from names and shapes where a secret may be.
namespace cowrk::secrets {

bool is_credential_header(std::string_view name);
/// A standard header of a request that holds no secret.
bool is_harmless_header(std::string_view name);
/// In a URL.
bool is_credential_parameter(std::string_view encoded_name);
/// In a body. It is narrower than the above, since "code", "key" and "user" are how errors are described.
bool is_credential_field(std::string_view name);
/// Whether a parameter's value holds a credential whatever its name: a JSON Web Token, or a URL that has one.
bool holds_credential(std::string_view value);
/// Whether it is too unlike a word or a number to stand in a path or a name by chance.
bool is_distinctive(std::string_view value);

}  // namespace cowrk::secrets
