#include "modules/quic/http3_streams.hpp"

#include <boost/container/small_vector.hpp>

#include "modules/quic/error_names.hpp"
#include "modules/quic/padded_fields.hpp"
#include "modules/quic/versions.hpp"

namespace cowrk::quic {
namespace {

std::string_view text_of(nghttp3_rcbuf* buffer) {
  const nghttp3_vec bytes = nghttp3_rcbuf_get_buf(buffer);
  return {reinterpret_cast<const char*>(bytes.base), bytes.len};
}

/// nghttp3 only reads what it is given, although its types do not say so.
std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

}  // namespace

struct http3_streams::callbacks {
  static http3_streams& self(void* context) { return *static_cast<http3_streams*>(context); }

  static int on_field(nghttp3_conn* /*http*/, std::int64_t id, std::int32_t /*token*/, nghttp3_rcbuf* name,
                      nghttp3_rcbuf* value, std::uint8_t /*flags*/, void* context, void* /*own*/) {
    self(context).listener_.on_field(id, self(context).streams_[id].head, {text_of(name), text_of(value)});
    return 0;
  }

  static int on_end_of_fields(nghttp3_conn* /*http*/, std::int64_t id, int /*is_last*/, void* context,
                              void* /*own*/) {
    self(context).listener_.on_end_of_fields(id, self(context).streams_[id].head);
    return 0;
  }

  static int on_data(nghttp3_conn* /*http*/, std::int64_t id, const std::uint8_t* data, std::size_t size,
                     void* context, void* /*own*/) {
    self(context).give_credit(id, size);
    self(context).listener_.on_data(id, {reinterpret_cast<const char*>(data), size});
    return 0;
  }

  static int on_consumed(nghttp3_conn* /*http*/, std::int64_t id, std::size_t size, void* context,
                         void* /*own*/) {
    self(context).give_credit(id, size);
    return 0;
  }

  static int on_end(nghttp3_conn* /*http*/, std::int64_t id, void* context, void* /*own*/) {
    self(context).listener_.on_end(id);
    return 0;
  }

  static int on_reset_wanted(nghttp3_conn* /*http*/, std::int64_t id, std::uint64_t code, void* context,
                             void* /*own*/) {
    reset_stream(self(context).transport_, id, code);
    return 0;
  }

  static int on_goaway(nghttp3_conn* /*http*/, std::int64_t first_refused, void* context) {
    self(context).listener_.on_goaway(first_refused);
    return 0;
  }

  static nghttp3_ssize read_body(nghttp3_conn* /*http*/, std::int64_t id, nghttp3_vec* pieces,
                                 std::size_t /*room*/, std::uint32_t* flags, void* context, void* /*own*/) {
    std::string next;
    if (self(context).listener_.read_body(id, next)) *flags |= NGHTTP3_DATA_FLAG_EOF;
    // The request has been given up, and its stream is being reset.
    if (next.empty()) return NGHTTP3_ERR_WOULDBLOCK;
    const std::string& kept = self(context).streams_[id].body.emplace_back(std::move(next));
    pieces[0] = {bytes_of(kept), kept.size()};
    return 1;
  }

  static int on_acknowledged(nghttp3_conn* /*http*/, std::int64_t id, std::uint64_t size, void* context,
                             void* /*own*/) {
    stream_state& stream = self(context).streams_[id];
    for (stream.acknowledged += size;
         !stream.body.empty() && stream.body.front().size() <= stream.acknowledged; stream.body.pop_front())
      stream.acknowledged -= stream.body.front().size();
    return 0;
  }
};

class http3_streams::padded_fields final : padded_field_listener {
 public:
  padded_fields(http3_streams& owner, std::int64_t stream) : owner_(owner), stream_(stream) {}

 private:
  void on_padded_field(wire::field_view field) override {
    owner_.listener_.on_field(stream_, owner_.streams_[stream_].head, field);
  }

  http3_streams& owner_;
  std::int64_t stream_;
};

http3_streams::http3_streams(ngtcp2_conn* transport, wire::quic_listener& listener,
                             const wire::quic_allocator& memory)
    : transport_(transport),
      listener_(listener),
      memory_{nullptr, memory.allocate, memory.release, memory.allocate_zeroed, memory.resize} {
  nghttp3_callbacks events{};
  events.recv_header = events.recv_trailer = callbacks::on_field;
  events.end_headers = callbacks::on_end_of_fields;
  events.recv_data = callbacks::on_data;
  events.deferred_consume = callbacks::on_consumed;
  events.end_stream = callbacks::on_end;
  events.stop_sending = events.reset_stream = callbacks::on_reset_wanted;
  events.shutdown = callbacks::on_goaway;
  events.acked_stream_data = callbacks::on_acknowledged;
  nghttp3_settings settings{};
  nghttp3_settings_default(&settings);
  // No response has to wait for the table, since no stream may block.
  settings.qpack_max_dtable_capacity = 4096;
  settings.qpack_blocked_streams = 0;
  nghttp3_conn* made = nullptr;
  check_allocation(nghttp3_conn_client_new(&made, &events, &settings, &memory_, this));
  http_.reset(made);
}

int http3_streams::start() {
  std::array<std::int64_t, 3> own{};
  for (std::int64_t& id : own) {
    if (ngtcp2_conn_open_uni_stream(transport_, &id, nullptr) != 0)
      return NGHTTP3_ERR_H3_STREAM_CREATION_ERROR;
  }
  const int failure = nghttp3_conn_bind_control_stream(get(), own[0]);
  return failure != 0 ? failure : nghttp3_conn_bind_qpack_streams(get(), own[1], own[2]);
}

int http3_streams::submit(std::int64_t stream, std::span<const wire::field_view> fields,
                          bool has_body) const {
  boost::container::small_vector<nghttp3_nv, 32> list;
  for (const auto& [name, value] : fields)
    list.push_back({bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP3_NV_FLAG_NONE});
  const nghttp3_data_reader body{callbacks::read_body};
  return nghttp3_conn_submit_request(get(), stream, list.data(), list.size(), has_body ? &body : nullptr,
                                     nullptr);
}

int http3_streams::receive(std::int64_t stream, std::span<const std::uint8_t> bytes, bool is_last) {
  const padded_fields rescued(*this, stream);
  const nghttp3_ssize framing =
      nghttp3_conn_read_stream(get(), stream, bytes.data(), bytes.size(), is_last ? 1 : 0);
  if (framing < 0) return static_cast<int>(framing);
  give_credit(stream, static_cast<std::size_t>(framing));
  return 0;
}

/// Responses are counted as they come, so there is no reason to make the server wait.
void http3_streams::give_credit(std::int64_t stream, std::size_t bytes) {
  ngtcp2_conn_extend_max_stream_offset(transport_, stream, bytes);
  ngtcp2_conn_extend_max_offset(transport_, bytes);
}

int http3_streams::next_output(output& into) {
  if (ngtcp2_conn_get_max_data_left(transport_) == 0) return 0;
  const nghttp3_ssize count =
      nghttp3_conn_writev_stream(get(), &into.stream, &into.is_last, into.pieces.data(), into.pieces.size());
  into.count = static_cast<std::size_t>(std::max<nghttp3_ssize>(count, 0));
  return static_cast<int>(std::min<nghttp3_ssize>(count, 0));
}

int http3_streams::on_close(std::int64_t stream, std::uint64_t code) {
  listener_.on_close(stream, http3_error_name(code), code == NGHTTP3_H3_REQUEST_REJECTED);
  const int failure = nghttp3_conn_close_stream(get(), stream, code);
  streams_.erase(stream);
  return failure == NGHTTP3_ERR_STREAM_NOT_FOUND ? 0 : failure;
}

}  // namespace cowrk::quic
