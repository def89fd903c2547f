#include "fuzz/h2_differential.hpp"

#include <fmt/ranges.h>

#include <deque>
#include <map>
#include <set>
#include <stdexcept>

#include "fuzz/h2_oracle.hpp"
#include "fuzz/h2_script.hpp"
#include "support/h2_frames.hpp"
#include "wire/http2/session.hpp"

namespace cowrk::test {
namespace {

/// A stream that writes down all that it is told.
struct noted_stream final : wire::request_stream, wire::response_sink {
  bool on_head(unsigned /*status*/, std::string_view head) override {
    notes += head;
    return wants_body;
  }
  error on_data(std::string_view bytes) override { return note(bytes); }
  error on_trailer(std::string_view name, std::string_view value) override {
    return note(fmt::format("[{}: {}]", name, value));
  }
  void on_end() override {}
  error note(std::string_view text) {
    notes += text;
    return gives_up ? error("unwanted") : error{};
  }

  bool wants_body = false;
  bool gives_up = false;
  std::string notes;
  std::string ending;
};

/// What a server makes of a client's output.
class request_notes {
 public:
  void read(std::string_view output) {
    if (!std::exchange(has_preface_, true)) output.remove_prefix(24);
    while (!output.empty()) {
      const wire::h2::frame_head head = wire::h2::load_frame_head(output);
      if (head.size > h2::largest_frame) throw std::logic_error("a frame is too large");
      read_frame(head, output.substr(9, head.size));
      output.remove_prefix(9 + head.size);
    }
  }
  /// The inflater then demands that the client's next block heeds it.
  void limit_table(std::size_t size) { nghttp2_hd_inflate_change_table_size(inflater_.get(), size); }

  std::map<std::uint32_t, std::string> heads;
  std::map<std::uint32_t, std::size_t> body_sizes;
  std::string acks;
  std::uint64_t goaway_code = 0;

 private:
  void read_frame(const wire::h2::frame_head& head, std::string_view payload) {
    const auto type = static_cast<unsigned>(head.type);
    if (type == h2::data && head.size > 0) body_sizes[head.stream] += head.size;
    if ((type == h2::ping || type == h2::settings) && head.has(1))
      acks += fmt::format("{} {};", type, payload);
    if (type == h2::goaway) goaway_code = from_big_endian(payload.substr(4, 4));
    if (type <= h2::headers && head.has(h2::end_stream)) heads[head.stream] += "(end)";
    if (type != h2::headers && type != h2::continuation) return;
    for (int flags = NGHTTP2_HD_INFLATE_EMIT; (flags & NGHTTP2_HD_INFLATE_EMIT) != 0;) {
      nghttp2_nv field{};
      const ssize_t used = nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags,
                                                  reinterpret_cast<const std::uint8_t*>(payload.data()),
                                                  payload.size(), head.has(h2::end_headers) ? 1 : 0);
      if (used < 0) throw std::logic_error("a request's fields cannot be decoded");
      payload.remove_prefix(used);
      if ((flags & NGHTTP2_HD_INFLATE_FINAL) != 0) nghttp2_hd_inflate_end_headers(inflater_.get());
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
      heads[head.stream].append(field.name, field.name + field.namelen).append(": ");
      heads[head.stream].append(field.value, field.value + field.valuelen) += '\n';
    }
  }
  static nghttp2_hd_inflater* new_inflater() {
    nghttp2_hd_inflater* made = nullptr;
    if (nghttp2_hd_inflate_new(&made) != 0) throw std::bad_alloc();
    return made;
  }

  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_{new_inflater(),
                                                                                 nghttp2_hd_inflate_del};
  bool has_preface_ = false;
};

template <class Session>
struct observed final : wire::stream_listener {
  void submit(const wire::request_batch& batch, unsigned habits) {
    noted_stream& stream = streams.emplace_back();
    stream.sink = (habits & 1U) != 0 ? &stream : nullptr;
    stream.wants_body = (habits & 6U) != 0;
    stream.gives_up = habits == 15;
    session.submit(stream, batch, batch.requests.front());
  }
  void receive(std::string_view input) {
    // A copy, so that ASan sees any look beyond it, or at it later.
    const std::vector<char> copy(input.begin(), input.end());
    if (!failure) end_on(session.receive({copy.data(), copy.size()}));
  }
  void send() {
    for (bool has_more = true; has_more && !failure; has_more = session.has_output()) {
      std::string output;
      const error over = session.produce(output);
      sent.read(output);
      end_on(over);
    }
  }
  void end_on(error cause) {
    failure = cause;
    if (cause) session.fail_all(cause);
  }

  void on_first_byte(wire::request_stream& stream) override {
    static_cast<noted_stream&>(stream).notes += "(first)";
  }
  void on_answered(wire::request_stream& stream) override {
    static_cast<noted_stream&>(stream).notes +=
        fmt::format("(answered {} {} {} {})", stream.status, stream.body_size,
                    stream.grpc.outcome(stream.status, false).cause.cause(), stream.grpc.detail());
  }
  void on_closed(wire::request_stream& stream) override {
    static_cast<noted_stream&>(stream).ending =
        stream.answered ? "answered"
                        : fmt::format("{}{}", stream.refused ? "refused: " : "", stream.problem.cause());
  }

  std::deque<noted_stream> streams;
  Session session{*this, false};
  request_notes sent;
  error failure;
};

/// The library ignores such a frame on a closed stream.
bool has_too_much_padding(std::string_view frame) {
  const std::string_view payload = frame.substr(9);
  return frame[3] == h2::data && (frame[4] & h2::padded) != 0 && payload.size() <= h2::largest_frame &&
         from_big_endian(payload.substr(0, 1)) >= payload.size();
}

/// The library heeds only the last value of a setting in a frame, and checks two that cowrk has no use for.
bool has_settings_read_otherwise(std::string_view frame) {
  if (frame[3] != h2::settings || frame.size() % 6 != 3) return false;
  std::set<std::uint64_t> names{NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 9};
  for (frame.remove_prefix(9); !frame.empty(); frame.remove_prefix(6)) {
    if (!names.insert(from_big_endian(frame.substr(0, 2))).second) return true;
  }
  return false;
}

class comparison {
 public:
  explicit comparison(std::string_view input) : script_(input) {}

  std::vector<std::string> play() {
    send_and_compare();
    serve({script_.settings_frame(), h2::frame(h2::settings, 0, 0, ""), h2::frame(h2::settings, 1, 0, "")});
    while (!script_.is_over() && !ours_.failure && !has_parted_) step();
    catch_up();
    std::vector<std::string> endings;
    endings.reserve(ours_.streams.size());
    for (const noted_stream& stream : ours_.streams) endings.push_back(stream.ending);
    return endings;
  }

 private:
  void step() {
    const std::vector<std::size_t> open = open_streams();
    if (open.empty() || script_.one_in(6)) {
      catch_up();
      submit();
      return;
    }
    const std::size_t index = script_.one_in(16) ? script_.below(256) % ours_.streams.size()
                                                 : open[script_.below(256) % open.size()];
    if (!script_.one_in(64)) {
      const noted_stream& stream = theirs_.streams[index];
      serve(script_.server_frames(static_cast<unsigned>(stream.id), stream.has_head));
      return;
    }
    catch_up();
    if (script_.one_in(4)) {
      ours_.session.say_goodbye();
      theirs_.session.say_goodbye();
    } else if (ours_.streams[index].linked()) {
      ours_.session.cancel(ours_.streams[index]);
      theirs_.session.cancel(theirs_.streams[index]);
    }
    send_and_compare();
  }

  [[nodiscard]] std::vector<std::size_t> open_streams() const {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < theirs_.streams.size(); ++i) {
      if (theirs_.streams[i].linked()) open.push_back(i);
    }
    return open;
  }
  [[nodiscard]] bool is_uploading() const {
    return std::ranges::any_of(theirs_.streams, [](const noted_stream& stream) {
      return stream.linked() && !stream.unsent_piece.empty();
    });
  }

  /// Two uploads would share the connection's window, in an order that is each session's own choice.
  void submit() {
    wire::request_batch& batch = batches_.emplace_back();
    script_.write_request(batch, !is_uploading());
    const unsigned habits = script_.below(16);
    if (ours_.failure || !ours_.session.accepts_streams() || ours_.session.room() == 0) return;
    ours_.submit(batch, habits);
    theirs_.submit(batch, habits);
    send_and_compare();
  }

  /// The library acts on a frame only when it next sends, so it sends after each. cowrk's session gets the
  /// same cuts, but often several frames in one piece.
  void serve(const std::vector<std::string>& frames) {
    for (const std::string& frame : frames) {
      if (theirs_.failure || has_parted_) return;
      if (has_settings_read_otherwise(frame)) continue;
      const bool was_uploading = is_uploading();
      last_frame_ = frame;
      if (has_too_much_padding(frame) && !is_in_block_) {
        catch_up();
        part_with(frame, NGHTTP2_PROTOCOL_ERROR);
        return;
      }
      note_table_limits(frame);
      serve_in_pieces(frame);
      const wire::h2::frame_head head = wire::h2::load_frame_head(frame);
      is_in_block_ = (frame[3] == h2::headers || frame[3] == h2::continuation) && !head.has(h2::end_headers);
      // The library finds a fault in a Huffman string as it comes, and cowrk once the field is whole. So it
      // may first have reset the stream for a malformed field.
      if (theirs_.sent.goaway_code == NGHTTP2_COMPRESSION_ERROR) {
        ours_.receive(std::exchange(unread_, {}));
        if (is_in_block_) ours_.receive(h2::frame(h2::continuation, h2::end_headers, head.stream, ""));
        if (ours_.streams[head.stream / 2].ending == "h2_stream_protocol_error") {
          part_with("", NGHTTP2_COMPRESSION_ERROR);
          return;
        }
      }
      if (was_uploading || theirs_.failure || script_.one_in(2)) catch_up();
    }
  }

  /// Where the two differ on purpose, the play ends, and cowrk must end the connection with that code.
  void part_with(std::string_view frame, std::uint64_t code) {
    has_parted_ = true;
    const bool has_nothing_to_read_for =
        !ours_.session.accepts_streams() && ours_.session.open_streams() == 0;
    ours_.receive(frame);
    ours_.send();
    if (!has_nothing_to_read_for) require_same("GOAWAY", ours_.sent.goaway_code, code);
  }

  void serve_in_pieces(std::string_view frame) {
    std::size_t given = 0;
    std::size_t cut = 0;
    for (bool is_cut = script_.one_in(2); is_cut && frame.size() - cut > 1; is_cut = !script_.one_in(3)) {
      const std::size_t size = 1 + script_.below(256) % (frame.size() - cut - 1);
      ours_.receive(std::exchange(unread_, {}).append(frame.substr(cut, size)));
      cut += size;
      // Some releases of the library count a CONTINUATION frame once for each piece of its head.
      if (cut < 9) continue;
      theirs_.receive(frame.substr(given, cut - given));
      theirs_.send();
      given = cut;
    }
    unread_ += frame.substr(cut);
    theirs_.receive(frame.substr(given));
    theirs_.send();
  }

  void note_table_limits(std::string_view frame) {
    if (frame[3] != h2::settings) return;
    for (frame.remove_prefix(9); frame.size() >= 6; frame.remove_prefix(6)) {
      if (from_big_endian(frame.substr(0, 2)) != 1) continue;
      ours_.sent.limit_table(from_big_endian(frame.substr(2, 4)));
      theirs_.sent.limit_table(from_big_endian(frame.substr(2, 4)));
    }
  }

  void catch_up() {
    if (has_parted_) return;
    ours_.receive(std::exchange(unread_, {}));
    send_and_compare();
  }

  void send_and_compare() {
    ours_.send();
    theirs_.send();
    require_same("failure", ours_.failure.cause(), theirs_.failure.cause());
    for (std::size_t i = 0; i < ours_.streams.size(); ++i) {
      require_same("response", ours_.streams[i].notes, theirs_.streams[i].notes);
      require_same("ending", ours_.streams[i].ending, theirs_.streams[i].ending);
    }
    require_same("GOAWAY", ours_.sent.goaway_code, theirs_.sent.goaway_code);
    if (ours_.failure) return;
    require_same("room", ours_.session.room(), theirs_.session.room());
    require_same("openness", ours_.session.accepts_streams(), theirs_.session.accepts_streams());
    require_same("requests", ours_.sent.heads, theirs_.sent.heads);
    require_same("uploads", ours_.sent.body_sizes, theirs_.sent.body_sizes);
    require_same("acks", ours_.sent.acks, theirs_.sent.acks);
  }

  template <class Value>
  void require_same(std::string_view what, const Value& ours, const Value& theirs) const {
    if (ours == theirs) return;
    throw std::logic_error(
        fmt::format("{}: cowrk has {}, and libnghttp2 has {}, after the frame {:02x}", what, ours, theirs,
                    fmt::join(std::vector<unsigned char>(last_frame_.begin(), last_frame_.end()), "")));
  }

  h2_script script_;
  std::deque<wire::request_batch> batches_;
  observed<wire::h2_session> ours_;
  observed<h2_oracle> theirs_;
  /// What the library has been given, and cowrk's session has not yet.
  std::string unread_;
  std::string last_frame_;
  bool is_in_block_ = false;
  bool has_parted_ = false;
};

}  // namespace

std::vector<std::string> compare_h2_sessions(std::string_view input) { return comparison(input).play(); }

}  // namespace cowrk::test
