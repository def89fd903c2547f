#pragma once

#include <span>

#include "wire/field_view.hpp"
#include "wire/request_batch.hpp"

namespace cowrk::wire {

/// Turns a request's HTTP/1.1 head into the fields of HTTP/2 and HTTP/3. Most runs send the same field lines
/// again and again, so those are kept.
class header_list {
 public:
  /// The result lasts until the next call.
  std::span<const field_view> of(const request_batch& batch, const request& what, bool secure);

 private:
  static constexpr std::size_t pseudo_fields = 4;

  void translate(std::string_view field_lines);

  std::string lines_;
  /// The same with their names in lower case. The views point here.
  std::string lowered_;
  std::string_view host_;
  std::string rooted_path_;
  std::vector<field_view> list_;
};

}  // namespace cowrk::wire
