#pragma once

#include "workloads/grpc/body_parts.hpp"

namespace cowrk::grpc {

/// Encodes the calls of one template. It learns from a body that the library has encoded which bytes stay
/// the same, and from then on writes only the fields that hold a placeholder. The bytes are always those that
/// the library would give: a call with a value that is not plain goes to the library, as does every call of a
/// template that cannot be taken apart.
class body_splicer {
 public:
  body_splicer(const wire::grpc_method& method, const text_template& json)
      : method_(method), template_(json) {}

  /// Replaces `body`. Throws a setup_error if the values make the JSON wrong.
  void render(std::string& body, const template_values& values);
  /// How many calls the library has encoded.
  [[nodiscard]] std::uint64_t parsed_calls() const noexcept { return parsed_calls_; }

 private:
  bool splice(std::string& body) const;
  bool append_all(std::string& out, const std::vector<body_part>& parts) const;
  bool fill_in(std::string& out, const body_part& part) const;

  const wire::grpc_method& method_;
  const text_template& template_;
  /// Of the latest call.
  std::string json_;
  std::vector<text_range> holes_;
  /// Empty until it has learnt.
  std::vector<body_part> messages_;
  std::uint64_t parsed_calls_ = 0;
};

}  // namespace cowrk::grpc
