#pragma once

#include <cowrk/result.hpp>

#include <string_view>

#include "core/grpc_status.hpp"
#include "wire/event.hpp"

namespace cowrk::wire {

/// The longest response head, chunk line or trailer section.
inline constexpr std::size_t max_head_size = std::size_t{256} * 1024;
inline constexpr error head_too_large{"head_too_large"};

/// Is shown one response after another, in pieces as they arrive. The views last only for the call.
/// All but `on_end` are called from inside a parser, so they must not throw.
class response_sink {
 public:
  /// If false, the response may be only counted, without a call of `on_head`.
  virtual bool wants_head(unsigned /*status*/) { return true; }
  /// A final response's status line and field lines. Returns whether it wants the body and the trailers.
  virtual bool on_head(unsigned status, std::string_view head) = 0;
  /// The next bytes of the body, without their framing. An error fails the request.
  virtual error on_data(std::string_view bytes) = 0;
  virtual error on_trailer(std::string_view /*name*/, std::string_view /*value*/) { return {}; }
  /// After `on_head`: the body is a stream of events or of gRPC's messages. Returns whether it wants those,
  /// in place of the body.
  virtual bool on_stream_start() { return false; }
  virtual error on_event(const event& /*latest*/) { return {}; }
  virtual void on_grpc_status(grpc_status /*status*/, std::string_view /*detail*/) {}
  /// The body is whole. A sink that decodes it takes what it makes from `allowance`, and returns false if
  /// that ran out first. It is then asked again, and may be after it has returned true.
  virtual bool decode_body(std::size_t& /*allowance*/) { return true; }
  /// The body or the stream is whole, and is about to be counted. An error makes the response wrong.
  virtual error on_body_end() { return {}; }
  /// The response is whole, and has been counted. A request that fails gets no such call.
  virtual void on_end() = 0;
  /// The request has failed, so whatever has come of its response is of no use.
  virtual void on_failure() noexcept {}

 protected:
  ~response_sink() = default;
};

}  // namespace cowrk::wire
