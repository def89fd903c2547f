#pragma once

#include <nghttp3/nghttp3.h>
#include <ngtcp2/ngtcp2.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include <list>

#include "modules/quic/tls.hpp"

namespace cowrk::quic {

/// HTTP/3 on the streams of one QUIC connection. A function that returns a number gives zero, or nghttp3's
/// error.
class http3_streams {
 public:
  /// Stream data that is ready to go.
  struct output {
    std::int64_t stream = -1;
    int is_last = 0;
    std::size_t count = 0;
    std::array<nghttp3_vec, 16> pieces;
  };

  http3_streams(ngtcp2_conn* transport, wire::quic_listener& listener, const wire::quic_allocator& memory);
  http3_streams(const http3_streams&) = delete;
  http3_streams& operator=(const http3_streams&) = delete;
  ~http3_streams() = default;

  /// Opens the streams for control and for QPACK.
  int start();
  [[nodiscard]] int submit(std::int64_t stream, std::span<const wire::field_view> fields,
                           bool has_body) const;
  int receive(std::int64_t stream, std::span<const std::uint8_t> bytes, bool is_last);
  int next_output(output& into);
  int on_close(std::int64_t stream, std::uint64_t code);

  /// For the calls that only pass a fact on.
  [[nodiscard]] nghttp3_conn* get() const noexcept { return http_.get(); }

 private:
  struct callbacks;
  class padded_fields;

  struct stream_state {
    std::string head;
    /// Copies of the body, from the first byte that is not acknowledged. A lost packet is made again from
    /// these, perhaps after the request's owner has gone.
    std::list<std::string> body;
    std::uint64_t acknowledged = 0;
  };

  void give_credit(std::int64_t stream, std::size_t bytes);

  ngtcp2_conn* transport_;
  wire::quic_listener& listener_;
  nghttp3_mem memory_;
  boost::unordered_flat_map<std::int64_t, stream_state> streams_;
  owned<nghttp3_conn*> http_{nullptr, nghttp3_conn_del};
};

inline void check_allocation(int returned) {
  if (returned != 0) throw std::bad_alloc();
}

}  // namespace cowrk::quic
