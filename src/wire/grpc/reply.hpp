#pragma once

#include <optional>

#include "core/grpc_status.hpp"
#include "wire/grpc/frames.hpp"

namespace cowrk::wire {

/// How a gRPC call has ended.
struct grpc_outcome {
  grpc_status status = grpc_status::ok;
  /// Empty if the status is OK.
  error cause;
};

/// Watches a response for what makes it a gRPC reply, and for its status, which is in the trailers or in the
/// head of a reply without a body.
class grpc_reply {
 public:
  /// Whether the request is known to be a call. If not, only the response's own fields can tell.
  void reset(bool is_call) noexcept {
    frames_ = {};
    messages_ = 0;
    status_.reset();
    has_type_ = false;
    is_call_ = is_call;
    detail_.clear();
  }

  /// For each field of the head and the trailers, with its name in lower case.
  void on_field(std::string_view name, std::string_view value) {
    if (name.size() == 11 || name.size() == 12) note_field(name, value);
  }
  error on_data(std::string_view bytes) { return has_type_ && is_call_ ? count_messages(bytes) : error(); }

  [[nodiscard]] bool is_grpc() const noexcept { return is_call_ || has_type_; }
  /// At the end of the response.
  [[nodiscard]] grpc_outcome outcome(unsigned http_status, bool needs_one_message) const;
  /// The value of grpc-message, which is percent-encoded.
  [[nodiscard]] const std::string& detail() const noexcept { return detail_; }

 private:
  void note_field(std::string_view name, std::string_view value);
  error count_messages(std::string_view bytes);

  grpc_reader frames_;
  std::uint64_t messages_ = 0;
  std::optional<grpc_status> status_;
  bool has_type_ = false;
  bool is_call_ = false;
  std::string detail_;
};

/// Whether that is a Content-Type of gRPC. gRPC-Web's are not.
bool is_grpc_type(std::string_view content_type);

/// The status that gRPC's clients give a call which failed by that cause.
grpc_status grpc_status_after(error cause);

}  // namespace cowrk::wire
