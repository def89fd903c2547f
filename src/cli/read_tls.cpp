#include "cli/read_tls.hpp"

#include <filesystem>

#include "app/secrets.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

/// A typed --cacert wins over a test file's `insecure`.
bool is_insecure(const arguments& given) {
  return given.has("insecure") && (given.typed.contains("insecure") || !given.typed.contains("cacert"));
}

/// OpenSSL's own words for such a file do not say what is wrong with it.
void require_plain_pem(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) && read_file(path).find('\0') != std::string::npos)
    fail("{} is in UTF-16 or in a binary format such as DER; save it as PEM, in UTF-8", quote(path));
}

/// Whatever a result would not show is private, and so is any value from the environment.
bool holds_secret(secret_kind kind, std::string_view value) {
  return value.find("env:") != std::string_view::npos || app::mask_value(kind, value) != value ||
         secrets::mask_text(value) != value;
}

bool sends_private_data(const flag& entry, const std::vector<std::string>& values) {
  const auto is_private = [&](const std::string& value) { return holds_secret(entry.secret, value); };
  return entry.sent == sends::anything ||
         (entry.sent == sends::its_secrets && std::ranges::any_of(values, is_private));
}

bool is_private_target(const targets::target& each) {
  const auto is_private = [](const auto& field) {
    return holds_secret(secret_kind::header, field.first + ": " + field.second);
  };
  return each.has_own_body() || holds_secret(secret_kind::none, each.location) ||
         (each.details && std::ranges::any_of(each.details->fields, is_private));
}

bool has_private_target(const targets::target_store& listed) {
  const auto has_secret = [](std::string_view text) { return secrets::mask_text(text) != text; };
  if (std::ranges::any_of(listed.kinds(), is_private_target)) return true;
  for (std::size_t i = 0; i < targets::varying_headers.size(); ++i) {
    if (std::ranges::any_of(listed.header_values(i), has_secret)) return true;
  }
  return std::ranges::any_of(listed.paths(), has_secret);
}

}  // namespace

void read_tls(const arguments& given, net::tls_options& tls) {
  if ((given.has("verify") || given.has("cacert")) && !is_insecure(given))
    tls.verify = net::verification::always;
  tls.resume = !given.has("no-tls-resume");
  tls.ca_file = given.text("cacert");
  tls.certificate_file = given.text("cert");
  tls.key_file = given.text("key");
  tls.server_name = given.text("sni");
  tls.version = given.text("tls-version");
  tls.ciphers = given.text("ciphers");
  tls.groups = given.text("groups");
  for (const std::string_view name : {"cacert", "cert", "key"}) given.each(name, require_plain_pem);
  given.require_for("key", given.has("cert"), "--cert");
  if (tls.server_name.size() > 255) fail("--sni: a name has at most 255 bytes");
  // Checked now, whatever the URL, and only if asked for: loading OpenSSL costs time and memory.
  if (!(tls.ca_file + tls.certificate_file + tls.version + tls.ciphers + tls.groups).empty())
    net::tls_context{tls};
}

void protect_private_data(const arguments& given, const targets::shared_targets& listed, bool has_scenarios,
                          net::tls_options& tls) {
  if (tls.verify != net::verification::never || is_insecure(given)) return;
  const auto is_private = [&](const flag* entry) {
    return sends_private_data(*entry, given.all(entry->name));
  };
  if (has_scenarios || holds_secret(secret_kind::none, given.operands.front()) ||
      std::ranges::any_of(given.entries(), is_private) || (listed && has_private_target(*listed)))
    tls.verify = net::verification::beyond_loopback;
}

}  // namespace cowrk::cli
