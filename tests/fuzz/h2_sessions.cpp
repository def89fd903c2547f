// Each step is a byte that chooses an action, and the bytes that the action takes.

#include "fuzz/h2_sessions.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "support/h2_frames.hpp"
#include "wire/http2/session.hpp"
#include "wire/request_writer.hpp"

namespace cowrk::test {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// A stream, and what it has been told.
struct watched_stream final : wire::request_stream, wire::response_sink {
  bool on_head(unsigned code, std::string_view head) override {
    require(!was_answered && !std::exchange(saw_head, true));
    require(code == status && code / 100 != 1 && head.starts_with("HTTP/2 "));
    return wants_body;
  }
  error on_data(std::string_view /*bytes*/) override { return take_part(); }
  error on_trailer(std::string_view /*name*/, std::string_view /*value*/) override { return take_part(); }
  void on_end() override { require(false); }

  error take_part() {
    require(saw_head && wants_body && !was_answered && !gave_up);
    gave_up = gives_up;
    return gives_up ? error("unwanted") : error{};
  }

  bool wants_body = false;
  bool gives_up = false;
  bool gave_up = false;
  bool saw_first_byte = false;
  bool saw_head = false;
  bool was_answered = false;
  bool was_closed = false;
};

/// A GET, and POSTs that do and do not fit the first flow-control window.
const wire::request_batch& sample_requests() {
  static const std::string body(70000, 'b');
  static const wire::request_batch batch = [] {
    wire::request_batch made;
    for (const std::size_t size : {0, 10, 70000}) {
      wire::request_writer writer(made, size == 0 ? "GET" : "POST");
      writer.end_target("/");
      writer.add_field("Host", "localhost");
      writer.finish(std::string_view(body).substr(0, size));
    }
    return made;
  }();
  return batch;
}

class session_player final : wire::stream_listener {
 public:
  explicit session_player(std::string_view steps) : steps_(steps) {}

  void play() {
    while (!steps_.empty() && !failure_) {
      step();
      // Freed at once, so that ASan sees any later use of a stream that has ended.
      std::erase_if(streams_, [](const auto& stream) { return stream->was_closed; });
      require(session_.open_streams() == streams_.size());
    }
    session_.fail_all(failure_ ? failure_ : error("closed"));
    require(session_.open_streams() == 0 && !session_.accepts_streams());
    require(
        std::all_of(streams_.begin(), streams_.end(), [](const auto& stream) { return stream->was_closed; }));
  }

 private:
  enum action : std::uint8_t { submit, send, frame, raw_bytes, cancel, goodbye, action_count };

  std::string_view take(std::size_t size) {
    const std::string_view taken = steps_.substr(0, size);
    steps_.remove_prefix(taken.size());
    return taken;
  }
  unsigned next() { return steps_.empty() ? 0 : static_cast<unsigned char>(take(1).front()); }

  void step() {
    switch (next() % action_count) {
      case submit: submit_request(next()); break;
      case send: send_output(); break;
      case frame: receive_frame(); break;
      case raw_bytes: failure_ = session_.receive(std::string(take(next()))); break;
      case cancel: cancel_stream(next()); break;
      default: session_.say_goodbye();
    }
  }

  void submit_request(unsigned choice) {
    if (!session_.accepts_streams()) return;
    watched_stream& stream = *streams_.emplace_back(std::make_unique<watched_stream>());
    if ((choice & 4U) != 0) stream.sink = &stream;
    stream.wants_body = (choice & 8U) != 0;
    stream.gives_up = (choice & 16U) != 0;
    session_.submit(stream, sample_requests(), sample_requests().requests[choice % 4 % 3]);
  }

  void cancel_stream(unsigned choice) {
    if (streams_.empty()) return;
    watched_stream& stream = *streams_[choice % streams_.size()];
    session_.cancel(stream);
    stream.was_closed = true;
  }

  void receive_frame() {
    const unsigned type = next();
    const unsigned flags = next();
    const unsigned stream = next();
    failure_ = session_.receive(h2::frame(type, flags, stream, take(next())));
  }

  /// The output is whole frames, and no request is in it twice.
  void send_output() {
    std::string output;
    failure_ = session_.produce(output);
    std::string_view rest = output;
    constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    if (rest.starts_with(preface)) rest.remove_prefix(preface.size());
    while (!rest.empty()) {
      const auto number = [&](std::size_t start, std::size_t size) {
        std::size_t value = 0;
        for (const char byte : rest.substr(start, size))
          value = value * 256 + static_cast<unsigned char>(byte);
        return value;
      };
      const std::size_t size = 9 + number(0, 3);
      require(size <= rest.size());
      if (number(3, 1) == h2::headers) require(sent_.insert(number(5, 4)).second);
      rest.remove_prefix(size);
    }
  }

  [[nodiscard]] bool was_sent(const wire::request_stream& stream) const {
    return sent_.contains(static_cast<std::size_t>(stream.id));
  }

  void on_first_byte(wire::request_stream& which) override {
    auto& stream = static_cast<watched_stream&>(which);
    require(!stream.was_closed && was_sent(stream));
    stream.saw_first_byte = true;
  }

  void on_answered(wire::request_stream& which) override {
    auto& stream = static_cast<watched_stream&>(which);
    require(!stream.was_closed && !std::exchange(stream.was_answered, true) && !stream.gave_up);
    require(stream.saw_first_byte && stream.status / 100 != 1 && stream.saw_head == (stream.sink != nullptr));
  }

  void on_closed(wire::request_stream& which) override {
    auto& stream = static_cast<watched_stream&>(which);
    require(!std::exchange(stream.was_closed, true) && stream.answered == stream.was_answered);
    require(stream.answered || stream.problem);
    // A request that the server has begun to answer must never be sent again.
    require(!stream.refused || !stream.saw_first_byte);
  }

  std::string_view steps_;
  std::vector<std::unique_ptr<watched_stream>> streams_;
  std::set<std::size_t> sent_;
  wire::h2_session session_{*this, false};
  error failure_;
};

}  // namespace

void fuzz_h2_sessions(std::string_view input) { session_player(input).play(); }

}  // namespace cowrk::test
