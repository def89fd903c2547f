// The model server's side of an HTTP/2 connection. It uses nghttp2 only to unpack header blocks.

#include <nghttp2/nghttp2.h>

#include "core/assert.hpp"
#include "sim/http2_frames.hpp"
#include "sim/model_server.hpp"

namespace cowrk::sim {
namespace {

/// The client gives a request up after five refusals, which a test of its own covers.
constexpr int most_refusals = 3;

class http2_peer final : public peer {
 public:
  http2_peer(model_server& server, link& client) : server_(server), client_(client), net_(server.net) {
    COWRK_ASSERT(nghttp2_hd_inflate_new(&inflater_) == 0);
  }
  http2_peer(const http2_peer&) = delete;
  http2_peer& operator=(const http2_peer&) = delete;
  ~http2_peer() override { nghttp2_hd_inflate_del(inflater_); }

  void on_written(std::string_view bytes) override {
    stream_ += bytes;
    while (stream_.size() >= parsed_ + h2::frame_head_size) {
      const std::string_view rest = std::string_view(stream_).substr(parsed_);
      const std::size_t size = h2::from_big_endian(rest.substr(0, 3));
      if (rest.size() < h2::frame_head_size + size) return;
      frame next{parsed_ += h2::frame_head_size + size, static_cast<h2::frame_type>(rest[3]),
                 (static_cast<unsigned char>(rest[4]) & h2::end_stream) != 0,
                 h2::from_big_endian(rest.substr(5, 4))};
      if (next.type == h2::headers) {
        next.request = number_in(path_in(rest.substr(h2::frame_head_size, size)));
        net_.note(event_kind::offered, client_.id, next.request, next.stream);
      }
      frames_.push_back(next);
    }
  }

  void on_arrival() override {
    for (; !frames_.empty() && frames_.front().end <= client_.arrived(); frames_.pop_front())
      handle(frames_.front());
  }

 private:
  struct frame {
    std::size_t end;
    h2::frame_type type;
    bool ends_stream;
    std::uint32_t stream;
    std::uint64_t request = 0;
  };

  std::string path_in(std::string_view block) {
    std::string path;
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      const auto used = nghttp2_hd_inflate_hd2(
          inflater_, &field, &flags, reinterpret_cast<const std::uint8_t*>(block.data()), block.size(), 1);
      COWRK_ASSERT(used >= 0);
      block.remove_prefix(static_cast<std::size_t>(used));
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0 &&
          std::string(field.name, field.name + field.namelen) == ":path")
        path.assign(field.value, field.value + field.valuelen);
    }
    nghttp2_hd_inflate_end_headers(inflater_);
    return path;
  }

  void handle(const frame& next) {
    if (!std::exchange(has_greeted_, true)) {
      const std::string greeting = h2::greeting(server_.habits.stream_limit);
      client_.write(
          greeting + h2::frame(h2::settings, h2::acknowledges, 0),
          {{h2::frame_head_size + h2::from_big_endian(greeting.substr(0, 3)), event_kind::settings_read}});
      watch_idleness();
    }
    if (next.type == h2::rst_stream) open_.erase(next.stream);
    if (next.type == h2::headers && !is_leaving_) begin(next);
    if (!next.ends_stream || !open_.contains(next.stream)) return;
    if (const time_point when = server_.answer_time(); when != never)
      net_.at(when, [this, id = next.stream] { answer(id); });
  }

  void begin(const frame& head) {
    last_stream_ = head.stream;
    if (net_.chance(server_.habits.refused_stream) && ++server_.refusals[head.request] <= most_refusals) {
      send(h2::reset_frame(head.stream, h2::refused_stream), event_kind::refusal_read, head.request);
      return;
    }
    open_[head.stream] = head.request;
    net_.note(event_kind::server_read, client_.id, head.request);
  }

  void send(const std::string& frames, event_kind what, std::uint64_t request, std::uint64_t value = 0) {
    client_.write(frames, {{frames.size(), what, request, value}});
  }

  void answer(std::uint32_t stream) {
    const auto found = open_.find(stream);
    if (found == open_.end()) return;
    const std::uint64_t request = found->second;
    open_.erase(found);
    const server_habits& habits = server_.habits;
    if (net_.chance(habits.drop)) {
      server_.drop(client_);
      return;
    }
    if (net_.chance(habits.reset_stream)) {
      send(h2::reset_frame(stream, h2::internal_error), event_kind::stream_reset_read, request);
    } else {
      const reply said = server_.pick_reply(request);
      said.is_stream ? open_stream(stream, request) : respond(stream, request, said);
      if (net_.chance(habits.announced_close)) leave();
    }
    after_answer();
  }

  void after_answer() {
    if (net_.chance(server_.habits.new_stream_limit)) change_stream_limit();
    if (is_leaving_ && open_.empty()) client_.close();
    watch_idleness();
  }

  void open_stream(std::uint32_t stream, std::uint64_t request) {
    open_[stream] = request;
    const std::string head = h2::head_frame(stream, 200, 0, "content-type", "text/event-stream");
    client_.write(head, {{h2::status_size, event_kind::first_byte_read, request},
                         {head.size(), event_kind::piece_read, request}});
    go_on_later(stream, stream_script(net_, server_.habits.streams));
  }

  void go_on_later(std::uint32_t stream, stream_script script) {
    const time_point when = server_.answer_time();
    if (when != never && client_.can_write())
      net_.at(when, [this, stream, script] { go_on(stream, script); });
  }

  void go_on(std::uint32_t stream, stream_script script) {
    if (!open_.contains(stream)) return;
    const std::uint64_t request = open_[stream];
    if (const std::optional<piece> next = script.next(net_)) {
      client_.write_whole(h2::frame(h2::data, 0, stream, text_of(*next)),
                          {0, event_kind::piece_read, request, static_cast<std::uint64_t>(*next)});
      go_on_later(stream, script);
      return;
    }
    open_.erase(stream);
    if (!script.is_cut()) {
      send(h2::frame(h2::data, h2::end_stream, stream), event_kind::answer_read, request, 200);
    } else if (net_.chance(0.7)) {
      send(h2::reset_frame(stream, h2::internal_error), event_kind::stream_reset_read, request);
    } else {
      server_.drop(client_);
    }
    after_answer();
  }

  void respond(std::uint32_t stream, std::uint64_t request, const reply& said) {
    const unsigned status = said.status;
    std::size_t left = status == 304 ? 0 : server_.pick_body_size();
    if (net_.chance(server_.habits.odd_framing))
      send(h2::status_frame(stream, 103, 0), event_kind::first_byte_read, request);
    const unsigned flags = left == 0 ? h2::end_stream : 0;
    std::string frames = said.location.empty()
                             ? h2::status_frame(stream, status, flags)
                             : h2::head_frame(stream, status, flags, "location", said.location);
    if (said.has_value) frames = h2::head_frame(stream, status, flags, "x-value", std::to_string(request));
    std::vector<link::mark> marks{{h2::status_size, event_kind::first_byte_read, request}};
    if (said.has_value) marks.push_back({frames.size(), event_kind::value_read, request});
    if (!said.location.empty())
      marks.push_back({frames.size(), event_kind::location_read, request, said.leads_to});
    while (left > 0) {
      const std::size_t size = std::min<std::size_t>(left, 16384);
      left -= size;
      frames += h2::frame(h2::data, left == 0 ? h2::end_stream : 0, stream, std::string(size, 'x'));
    }
    marks.push_back({frames.size(), event_kind::answer_read, request, status});
    client_.write(frames, marks);
  }

  void change_stream_limit() {
    const auto limit = static_cast<std::uint32_t>(net_.random() % 4);
    client_.write(h2::stream_limit_frame(limit));
    if (limit > 0) return;
    net_.after(net_.between({}, server_.habits.longest_stall),
               [this] { client_.write(h2::stream_limit_frame(2)); });
  }

  void leave() {
    if (!std::exchange(is_leaving_, true))
      send(h2::goaway_frame(last_stream_), event_kind::goaway_read, 0, last_stream_);
  }

  void watch_idleness() {
    server_.watch_idleness([this, before = last_stream_] { return open_.empty() && last_stream_ == before; },
                           [this] {
                             if (net_.chance(0.7)) leave();
                             client_.close();
                           });
  }

  model_server& server_;
  link& client_;
  network& net_;
  nghttp2_hd_inflater* inflater_ = nullptr;
  std::string stream_;
  std::size_t parsed_ = h2::preface_size;
  std::deque<frame> frames_;
  std::map<std::uint32_t, std::uint64_t> open_;
  std::uint32_t last_stream_ = 0;
  bool has_greeted_ = false;
  bool is_leaving_ = false;
};

}  // namespace

std::unique_ptr<peer> make_http2_peer(model_server& server, link& client) {
  return std::make_unique<http2_peer>(server, client);
}

}  // namespace cowrk::sim
