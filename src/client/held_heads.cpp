#include "client/held_heads.hpp"

#include "metrics/sampled_request.hpp"
#include "wire/fields.hpp"

namespace cowrk::client {
namespace {

using metrics::sampled_request;

/// A long field, such as a security policy, would crowd out the short ones that name a server.
void copy_short_lines(std::string_view head, std::string& into) {
  constexpr std::size_t longest_line = 512;
  into.clear();
  while (!head.empty()) {
    const std::string_view line = head.substr(0, wire::first_field_line(head).size() + 1);
    head.remove_prefix(line.size());
    if (line.size() <= longest_line && into.size() + line.size() <= sampled_request::head_size) into += line;
  }
}

}  // namespace

held_heads::key held_heads::hold(std::string_view head) {
  if (free_.empty()) {
    if (all_.size() == UINT16_MAX) return 0;
    all_.emplace_back();
    free_.push_back(static_cast<key>(all_.size()));
  }
  const key taken = free_.back();
  free_.pop_back();
  response& kept = (*this)[taken];
  kept.body_size = 0;
  kept.lacks_fields = head.size() > sampled_request::head_size;
  if (kept.lacks_fields) {
    copy_short_lines(head, kept.head);
  } else {
    kept.head = head;
  }
  return taken;
}

}  // namespace cowrk::client
