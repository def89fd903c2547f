// The model server's side of an HTTP/1.1 or echo connection. It shares no parser with the engine.

#include <fmt/format.h>

#include "sim/model_server.hpp"
#include "text/strings.hpp"

namespace cowrk::sim {
namespace {

class ordered_peer final : public peer {
 public:
  ordered_peer(model_server& server, link& client) : server_(server), client_(client), net_(server.net) {
    watch_idleness();
  }

  void on_offered(std::string_view bytes) override {
    if (parsed_ != stream_.size()) return;
    net_.note(event_kind::offered, client_.id, number_of(bytes));
  }

  void on_written(std::string_view bytes) override {
    stream_ += bytes;
    while (parsed_ < stream_.size()) {
      const std::string_view rest = std::string_view(stream_).substr(parsed_);
      if (!has_begun_) {
        // Until its number has come, a request cannot be told from another.
        if (rest.find(is_echo() ? " " : "\r\n") == std::string_view::npos) return;
        requests_.push_back({number_of(rest), parsed_});
        has_begun_ = true;
      }
      const std::size_t size = size_of(rest);
      if (size > rest.size()) return;
      requests_.back().end = parsed_ += size;
      has_begun_ = false;
    }
  }

  void on_arrival() override {
    for (; seen_ < requests_.size() && requests_[seen_].start < client_.arrived(); ++seen_)
      net_.note(event_kind::server_read, client_.id, requests_[seen_].number);
    work_on_next();
  }

 private:
  struct request {
    std::uint64_t number;
    std::size_t start;
    std::size_t end = SIZE_MAX;
  };

  [[nodiscard]] bool is_echo() const { return server_.habits.speaks == protocol::echo; }

  [[nodiscard]] std::uint64_t number_of(std::string_view text) const {
    if (!is_echo()) take_until(text, ' ');
    return number_in(take_until(text, ' '));
  }

  [[nodiscard]] std::size_t size_of(std::string_view text) const {
    if (is_echo()) return server_.habits.message_size;
    const std::size_t blank_line = text.find("\r\n\r\n");
    if (blank_line == std::string_view::npos) return SIZE_MAX;
    constexpr std::string_view name = "Content-Length: ";
    const std::size_t field = text.substr(0, blank_line).find(name);
    if (field == std::string_view::npos) return blank_line + 4;
    text.remove_prefix(field + name.size());
    return blank_line + 4 + parse_number<std::size_t>(take_until(text, '\r')).value_or(0);
  }

  void work_on_next() {
    if (is_working_ || answered_ == requests_.size() || requests_[answered_].end > client_.arrived()) return;
    is_working_ = true;
    if (const time_point when = server_.answer_time(); when != never) net_.at(when, [this] { answer(); });
  }

  void answer() {
    const request& asked = requests_[answered_++];
    const server_habits& habits = server_.habits;
    const reply said = is_echo() ? reply{} : server_.pick_reply(asked.number);
    if (said.is_stream) {
      open_stream(asked.number);
      return;
    }
    const bool closes = !is_echo() && net_.chance(habits.announced_close);
    const bool ends_at_close = closes && said.status != 304 && net_.chance(habits.odd_framing);
    const std::string text = is_echo() ? stream_.substr(asked.start, asked.end - asked.start)
                                       : http_reply(asked.number, said, closes, ends_at_close);
    const link::mark first{1, event_kind::first_byte_read, asked.number};
    std::vector marks{first};
    if (!said.location.empty()) marks.push_back({1, event_kind::location_read, asked.number, said.leads_to});
    if (said.has_value) marks.push_back({1, event_kind::value_read, asked.number});
    const link::mark last{text.size(), closes ? event_kind::last_answer_read : event_kind::answer_read,
                          asked.number, said.status};

    if (!ends_at_close && net_.chance(habits.drop)) {
      if (net_.chance(0.5)) client_.write(text.substr(0, 1 + net_.random() % (text.size() - 1)), {first});
      server_.drop(client_);
    } else if (ends_at_close) {
      client_.write(text, marks);
      client_.close(last);
    } else {
      marks.push_back(last);
      client_.write(text, marks);
      after_answer(closes);
    }
  }

  void after_answer(bool has_announced_close) {
    const bool closes = has_announced_close || net_.chance(server_.habits.unannounced_close);
    if (closes) net_.after(net_.between({}, 4 * net_.conditions.delay), [this] { close(); });
    is_working_ = closes;
    work_on_next();
    watch_idleness();
  }

  void open_stream(std::uint64_t number) {
    const std::string_view head =
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    client_.write(head,
                  {{1, event_kind::first_byte_read, number}, {head.size(), event_kind::piece_read, number}});
    go_on_later(number, stream_script(net_, server_.habits.streams));
  }

  void go_on_later(std::uint64_t number, stream_script script) {
    const time_point when = server_.answer_time();
    if (when != never && client_.can_write())
      net_.at(when, [this, number, script] { go_on(number, script); });
  }

  void go_on(std::uint64_t number, stream_script script) {
    if (const std::optional<piece> next = script.next(net_)) {
      const std::string_view text = text_of(*next);
      client_.write_whole(fmt::format("{:x}\r\n{}\r\n", text.size(), text),
                          {0, event_kind::piece_read, number, static_cast<std::uint64_t>(*next)});
      go_on_later(number, script);
    } else if (script.is_cut()) {
      server_.drop(client_);
    } else {
      client_.write_whole("0\r\n\r\n", {0, event_kind::answer_read, number, 200});
      after_answer(false);
    }
  }

  /// As a kernel does, it resets a connection that is closed with unread bytes.
  void close() { answered_ < seen_ ? client_.reset() : client_.close(); }

  std::string http_reply(std::uint64_t number, const reply& said, bool closes, bool ends_at_close) {
    const std::string body(server_.pick_body_size(), 'x');
    std::string head = net_.chance(server_.habits.odd_framing) ? "HTTP/1.1 103 Early Hints\r\n\r\n" : "";
    head += fmt::format("HTTP/1.1 {} Status\r\nX-Id: {}\r\n{}", said.status, answered_,
                        closes ? "Connection: close\r\n" : "");
    if (!said.location.empty()) head += fmt::format("Location: {}\r\n", said.location);
    if (said.has_value) head += fmt::format("X-Value: {}\r\n", number);
    if (said.status == 304) return head + "\r\n";
    if (ends_at_close) return head + "\r\n" + body;
    if (body.empty() || !net_.chance(server_.habits.odd_framing))
      return head + fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
    return head + fmt::format("Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n", body.size(), body);
  }

  void watch_idleness() {
    const auto is_idle = [this, before = client_.arrived(), answered = answered_] {
      return !is_working_ && answered_ == answered && answered_ == seen_ && client_.arrived() == before;
    };
    server_.watch_idleness(is_idle, [this] { net_.chance(0.3) ? client_.half_close() : client_.close(); });
  }

  model_server& server_;
  link& client_;
  network& net_;
  std::string stream_;
  std::size_t parsed_ = 0;
  bool has_begun_ = false;
  std::deque<request> requests_;
  std::size_t seen_ = 0;
  std::size_t answered_ = 0;
  bool is_working_ = false;
};

}  // namespace

std::unique_ptr<peer> make_ordered_peer(model_server& server, link& client) {
  return std::make_unique<ordered_peer>(server, client);
}

}  // namespace cowrk::sim
