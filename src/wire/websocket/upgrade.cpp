#include "wire/websocket/upgrade.hpp"

#include <openssl/sha.h>

#include <array>

#include "core/errors.hpp"
#include "wire/fields.hpp"

namespace cowrk::wire {
namespace {

constexpr std::string_view deflate_name = "permessage-deflate";

bool has_token(std::string_view head, std::string_view name, std::string_view token) {
  const std::vector<std::string_view> items = list_items(head, name);
  return std::any_of(items.begin(), items.end(), [&](std::string_view item) {
    return equals_ignoring_case(trim(take_until(item, ';')), token);
  });
}

/// Nothing unless it is a valid answer for permessage-deflate.
std::optional<deflate_terms> parse_deflate_answer(std::string_view extension) {
  if (!equals_ignoring_case(trim(take_until(extension, ';')), deflate_name)) return std::nullopt;
  deflate_terms terms;
  while (!extension.empty()) {
    std::string_view value = take_until(extension, ';');
    const std::string_view name = trim(take_until(value, '='));
    value = trim(value);
    if (value.size() > 2 && value.front() == '"') value = value.substr(1, value.size() - 2);
    if (name == "client_no_context_takeover") {
      terms.keeps_context = false;
    } else if (name == "client_max_window_bits") {
      terms.window_bits = parse_number<int>(value).value_or(0);
    } else if (name != "server_no_context_takeover" && name != "server_max_window_bits") {
      return std::nullopt;
    }
  }
  return terms.window_bits >= 8 && terms.window_bits <= 15 ? std::optional(terms) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> list_items(std::string_view head, std::string_view name) {
  std::vector<std::string_view> items;
  for_each_value(head, name, [&](std::string_view value) {
    for (const std::string_view item : split(value, ',')) {
      if (!item.empty()) items.push_back(item);
    }
  });
  return items;
}

std::string upgrade_request(std::string_view head, std::string_view key) {
  std::string text(head.substr(0, head.find('\n') + 1));
  for_each_field(head, [&](std::string_view name, std::string_view value) {
    if (!equals_any_ignoring_case(name, {"connection", "upgrade", "sec-websocket-key",
                                         "sec-websocket-version", "content-length", "transfer-encoding"}))
      text.append(name).append(": ").append(value).append("\r\n");
  });
  return text + fmt::format(
                    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                    "Sec-WebSocket-Key: {}\r\n\r\n",
                    key);
}

std::string accept_key_for(std::string_view key) {
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return to_base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

result<websocket_terms> judge_upgrade(std::string_view request, unsigned status, std::string_view head) {
  if (status != 101) return named_error(fmt::format("ws status {}", status));
  if (!has_token(head, "upgrade", "websocket") || !has_token(head, "connection", "upgrade"))
    return error("ws_not_upgraded");
  const std::vector<std::string_view> accepted = list_items(head, "sec-websocket-accept");
  if (accepted.size() != 1 ||
      accepted.front() != accept_key_for(list_items(request, "sec-websocket-key").at(0)))
    return error("ws_wrong_accept_key");

  websocket_terms terms;
  const std::vector<std::string_view> offered = list_items(request, "sec-websocket-protocol");
  const std::vector<std::string_view> chosen = list_items(head, "sec-websocket-protocol");
  if (chosen.empty() && !offered.empty()) return error("ws_no_subprotocol");
  if (!chosen.empty()) {
    if (chosen.size() > 1 || std::find(offered.begin(), offered.end(), chosen.front()) == offered.end())
      return error("ws_wrong_subprotocol");
    terms.subprotocol = chosen.front();
  }

  const bool offers_deflate = has_token(request, "sec-websocket-extensions", deflate_name);
  const std::vector<std::string_view> extensions = list_items(head, "sec-websocket-extensions");
  if (offers_deflate && extensions.size() == 1) terms.deflate = parse_deflate_answer(extensions.front());
  if (!extensions.empty() && !terms.deflate) return error("ws_wrong_extension");
  terms.declined_deflate = offers_deflate && !terms.deflate;
  return terms;
}

}  // namespace cowrk::wire
