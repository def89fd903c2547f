#pragma once

#include "text/text_template.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::grpc {

/// A stretch of an encoded message.
struct body_part {
  enum class kind : std::uint8_t {
    /// Just `bytes`.
    constant,
    /// The tag in `bytes`, a length, and the parts in `inner`.
    nested,
    /// The tag in `bytes`, which a packed item lacks, and a value with a placeholder.
    value,
  };

  kind is = kind::constant;
  std::string bytes;
  std::vector<body_part> inner;

  std::shared_ptr<const wire::grpc_field> field;
  /// The value's JSON starts so many bytes before its first placeholder, and ends so many after its last.
  std::size_t first_hole = 0;
  std::size_t before = 0;
  std::size_t last_hole = 0;
  std::size_t after = 0;
  /// Whether a null leaves the field out.
  bool takes_null = false;
};

/// Takes `body` apart, which is what the library has made of `json`. Gives one nested part for each message,
/// or none if one of the `holes` lies in anything but a plain value.
std::vector<body_part> find_parts(const wire::grpc_method& method, std::string_view json,
                                  const std::vector<text_range>& holes, std::string_view body);

}  // namespace cowrk::grpc
