#include "wire/grpc/reply.hpp"

#include "text/strings.hpp"
#include "wire/field_kind.hpp"

namespace cowrk::wire {
namespace {

/// Such as "grpc_not_found".
error cause_of(grpc_status status) {
  static const auto names = [] {
    std::array<std::string, grpc_status_names.size()> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = "grpc_" + to_lower(grpc_status_names[i]);
    return all;
  }();
  return error(names.at(static_cast<std::size_t>(status)).c_str());
}

/// For an answer from something in between, such as a proxy.
grpc_status status_for_http(unsigned status) {
  switch (status) {
    case 400: return grpc_status::internal;
    case 401: return grpc_status::unauthenticated;
    case 403: return grpc_status::permission_denied;
    case 404: return grpc_status::unimplemented;
    case 429:
    case 502:
    case 503:
    case 504: return grpc_status::unavailable;
    default: return grpc_status::unknown;
  }
}

}  // namespace

bool is_grpc_type(std::string_view content_type) {
  constexpr std::string_view type = "application/grpc";
  if (content_type == type) return true;
  // Every response is asked, and most types start alike, so the end is compared first.
  if (content_type.size() < type.size() ||
      !std::equal(type.rbegin(), type.rend(), content_type.rend() - type.size(), same_letter))
    return false;
  return content_type.size() == type.size() || content_type[type.size()] == '+' ||
         content_type[type.size()] == ';';
}

void grpc_reply::note_field(std::string_view name, std::string_view value) {
  constexpr std::size_t longest_detail = 2048;
  const field_kind kind = kind_of_field(name);
  if (kind == field_kind::content_type) {
    has_type_ = is_grpc_type(value);
  } else if (kind == field_kind::grpc_message) {
    detail_ = value.substr(0, longest_detail);
  } else if (kind == field_kind::grpc_status) {
    const std::size_t code = parse_number<std::size_t>(value).value_or(SIZE_MAX);
    status_ = code < grpc_status_names.size() ? static_cast<grpc_status>(code) : grpc_status::unknown;
  }
}

error grpc_reply::count_messages(std::string_view bytes) {
  while (!bytes.empty()) {
    const result<bool> is_whole = frames_.read(bytes, nullptr);
    if (!is_whole) return is_whole.error();
    messages_ += *is_whole ? 1 : 0;
  }
  return {};
}

grpc_outcome grpc_reply::outcome(unsigned http_status, bool needs_one_message) const {
  if (status_ && *status_ != grpc_status::ok) return {*status_, cause_of(*status_)};
  if (http_status != 200 || !has_type_) return {status_for_http(http_status), error("not_grpc")};
  if (!status_) return {grpc_status::unknown, error("grpc_no_status")};
  if (!frames_.is_between_messages()) return {grpc_status::internal, error("grpc_message_cut")};
  if (needs_one_message && messages_ != 1) return {grpc_status::internal, error("grpc_not_one_message")};
  return {};
}

grpc_status grpc_status_after(error cause) {
  const std::string_view name = cause.cause();
  if (cause == errors::timeout) return grpc_status::deadline_exceeded;
  if (name == "h2_rst_stream_cancel") return grpc_status::cancelled;
  if (cause == message_too_large || name.ends_with("enhance_your_calm"))
    return grpc_status::resource_exhausted;
  // The stream was reset, or we gave it up.
  const bool is_of_stream = (name.starts_with("h2_rst_stream_") && !name.ends_with("refused_stream")) ||
                            name.starts_with("h2_stream_") || name.starts_with("grpc_");
  if (name.starts_with("wrong_")) return grpc_status::cancelled;
  return is_of_stream ? grpc_status::internal : grpc_status::unavailable;
}

}  // namespace cowrk::wire
