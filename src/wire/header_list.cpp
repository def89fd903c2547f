#include "wire/header_list.hpp"

#include "wire/field_kind.hpp"
#include "wire/request_text.hpp"

namespace cowrk::wire {
namespace {

bool is_connection_specific(std::string_view name, std::string_view value) {
  const field_kind kind = kind_of_field(name);
  return kind == field_kind::of_connection || (kind == field_kind::te && value != "trailers");
}

}  // namespace

std::span<const field_view> header_list::of(const request_batch& batch, const request& what, bool secure) {
  if (batch.fields(what) != lines_) translate(batch.fields(what));
  std::string_view authority = host_;
  std::string_view path = batch.target(what);
  if (const std::size_t scheme_end = path.starts_with('/') ? 0 : path.find("://");
      scheme_end != 0 && scheme_end != std::string_view::npos) {
    path.remove_prefix(scheme_end + 3);
    authority = path.substr(0, path.find_first_of("/?"));
    path.remove_prefix(authority.size());
    if (!path.starts_with('/')) path = rooted_path_.assign("/").append(path);
  }
  std::size_t first = pseudo_fields;
  list_[--first] = {":path", path};
  if (!authority.empty()) list_[--first] = {":authority", authority};
  list_[--first] = {":scheme", secure ? "https" : "http"};
  list_[--first] = {":method", batch.method(what)};
  return std::span(list_).subspan(first);
}

void header_list::translate(std::string_view field_lines) {
  lines_ = field_lines;
  lowered_ = field_lines;
  host_ = {};
  list_.resize(pseudo_fields);
  for_each_field_line(lowered_, [&](std::string_view name, std::string_view value) {
    char* const letters = lowered_.data() + (name.data() - lowered_.data());
    std::transform(name.begin(), name.end(), letters, [](char letter) { return to_lower(letter); });
    if (name == "host") {
      host_ = value;
    } else if (!is_connection_specific(name, value)) {
      list_.push_back({name, value});
    }
  });
}

}  // namespace cowrk::wire
