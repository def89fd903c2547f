#include "client/websocket_connection.hpp"

#include <atomic>
#include <span>

#include "client/trace.hpp"
#include "core/big_endian.hpp"
#include "core/buffer_reuse.hpp"
#include "text/strings.hpp"
#include "wire/http1/response_reader.hpp"
#include "wire/response_buffer.hpp"
#include "wire/websocket/frame_layout.hpp"

namespace cowrk::client {
namespace {

/// A server that pings without reading gets no more pongs than this in one send.
constexpr unsigned most_queued_pongs = 256;
/// Stands for no close frame at all.
constexpr std::uint16_t abnormal_closure = 1006;

class kept_head final : public wire::response_buffer {
  void on_end() override {}
};

/// A thread's connections share one, which then stays in the cache.
wire::mask_supply& masks_for(const io::executor& loop) {
  static std::atomic<std::uint64_t> threads = 0;
  thread_local wire::mask_supply masks(static_cast<std::uint64_t>(loop.woke_at().time_since_epoch().count()) +
                                       (++threads << 40U));
  return masks;
}

}  // namespace

bool is_normal_closure(error cause) {
  return cause.cause() == "ws_close_1000" || cause.cause() == "ws_close_1005";
}

websocket_connection::websocket_connection(context& thread)
    : thread_(thread), stream_(thread.loop), masks_(masks_for(thread.loop)) {}

task<error> websocket_connection::upgrade(std::string opening, time_point deadline) {
  opening_ = std::make_shared<const std::string>(opening);
  std::string nonce;
  while (nonce.size() < 16) append_big_endian(nonce, masks_.next(), 4);
  opening = wire::upgrade_request(opening, to_base64(nonce));
  if (thread_.options.trace != tracing::off) print_trace("> ", opening);
  const time_point started = thread_.loop.now();
  stream_.count_writes_in(thread_.recorder_now().totals.bytes_written);
  error failure = co_await stream_.send(opening, deadline);
  if (!failure) failure = co_await read_answer(deadline);
  if (thread_.options.trace != tracing::off) print_trace("< ", head_);
  // What has come of a refusal's body may say why.
  if (thread_.options.trace != tracing::off && status_ >= 200 && !early_input_.empty())
    print_trace("< ", early_input_);

  const result<wire::websocket_terms> terms =
      failure ? failure : wire::judge_upgrade(opening, status_, head_);
  if (!terms) {
    stream_.close();
    co_return terms.error();
  }
  metrics::run_result& totals = thread_.recorder_now().totals;
  totals.upgrade_time.record(to_microseconds(thread_.loop.now() - started));
  totals.declined_deflate += terms->declined_deflate ? 1 : 0;
  if (const std::optional<wire::deflate_terms> deflate = terms->deflate) {
    deflater_ = std::make_unique<wire::message_deflater>(*deflate);
    reader_.inflater = std::make_unique<wire::message_inflater>();
  }
  subprotocol_ = terms->subprotocol;
  is_upgraded_ = true;
  co_return error{};
}

task<error> websocket_connection::read_answer(time_point deadline) {
  wire::response_reader reader;
  kept_head answer;
  for (bool is_whole = false; !is_whole;) {
    early_input_.clear();
    const error failure = co_await stream_.recv(early_input_, deadline);
    if (failure) co_return failure;
    thread_.recorder_now().totals.bytes_read += early_input_.size();
    std::string_view input = early_input_;
    // As after HEAD, so that the body of a refusal is not waited for.
    const auto state = reader.read(input, true, &answer);
    if (state == wire::response_reader::progress::malformed) co_return reader.problem();
    is_whole = state == wire::response_reader::progress::complete;
    early_input_ = std::string(input);
  }
  status_ = reader.head().status;
  head_ = std::move(answer.head);
  co_return error{};
}

void websocket_connection::start(websocket_listener& listener) {
  listener_ = &listener;
  std::string().swap(head_);
  thread_.loop.spawn(read_frames(shared_from_this()));
  const std::string input = std::exchange(early_input_, {});
  if (!input.empty()) absorb(input, thread_.loop.now());
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy keeps the connection alive.
task<> websocket_connection::read_frames(std::shared_ptr<websocket_connection> self) {
  net::stream& stream = self->stream_;
  if (stream.is_open()) stream.socket().set_working_set(self.get(), self->listener_);
  while (stream.is_open()) {
    if (self->reader_.is_behind()) [[unlikely]] {
      co_await self->caught_up_.wait(self->thread_.loop);
      continue;
    }
    if (stream.ended()) {
      self->end(stream.ended(), abnormal_closure);
      break;
    }
    const result<io::lease> received = co_await stream.socket().recv();
    if (!stream.is_open()) break;
    if (!received) {
      self->end(received.error(), abnormal_closure);
    } else if (const std::string_view input = stream.decode(*received); !input.empty()) {
      self->thread_.recorder_now().totals.bytes_read += input.size();
      self->absorb(input, self->thread_.loop.now());
    }
  }
}

/// A server's heartbeats may each take two reads. So behind another message, only one that takes long is a
/// sign that a reply is on its way.
void websocket_connection::note_part_of_message(time_point now) {
  unfinished_since_ = std::min(unfinished_since_, now);
  if (!has_heard_since_sending_ || now - unfinished_since_ >= std::chrono::seconds(1))
    thread_.ledger.note_progress();
}

void websocket_connection::absorb(std::string_view input, time_point now) {
  listener_->on_input(now);
  input = held_.followed_by(input);
  while ((!input.empty() || reader_.is_behind()) && is_open()) {
    const result<bool> is_whole = reader_.read(input, thread_.decoding.allowance());
    const wire::websocket_message& message = reader_.current();
    if (!is_whole) {
      end(is_whole.error(), wire::close_code_for(is_whole.error()));
    } else if (!*is_whole) {
      note_part_of_message(now);
      break;
    } else if (message.kind == wire::opcode::ping) {
      answer_ping(message.payload);
    } else if (message.kind == wire::opcode::close) {
      const std::uint16_t code = wire::close_code_of(message.payload);
      end(named_error(fmt::format("ws close {}", code)), code);
    } else if (message.kind != wire::opcode::pong) {
      unfinished_since_ = never;
      has_heard_since_sending_ = true;
      if (const error refusal = listener_->on_message(message, now)) end(refusal, wire::normal_closure);
    }
  }
  if (listener_ != nullptr) listener_->on_input_end();
  reader_.drop_current();
  held_.keep(input);
  if (!reader_.is_behind() || !is_open()) return;
  thread_.decoding.add(*this);
  listener_->on_decoding(true);
}

decoding_job::progress websocket_connection::decode_more() {
  listener_->on_decoding(false);
  absorb({}, thread_.loop.now());
  if (reader_.is_behind() && is_open()) return progress::keeps_place;
  caught_up_.notify_one();
  return progress::done;
}

void websocket_connection::answer_ping(std::string_view payload) {
  if (queued_pongs_ == most_queued_pongs) return;
  ++queued_pongs_;
  queue(wire::opcode::pong, payload);
  if (!std::exchange(has_pong_task_, true)) thread_.loop.spawn(send_pongs(shared_from_this()));
}

/// A failure needs no report: the reader meets the same broken connection.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy keeps the connection alive.
task<> websocket_connection::send_pongs(std::shared_ptr<websocket_connection> self) {
  co_await self->flush(never);
  self->has_pong_task_ = false;
}

void websocket_connection::queue(wire::opcode kind, std::string_view payload) {
  const bool is_message = kind < wire::opcode::close;
  const bool compresses = deflater_ && is_message;
  if (is_message) {
    has_queued_message_ = true;
    has_heard_since_sending_ = false;
  }
  wire::append_frame(queued_, kind, compresses ? deflater_->deflate(payload) : payload, masks_.next(),
                     compresses);
  if (compresses) deflater_->drop_output();
}

void websocket_connection::queue(wire::opcode kind, const wire::request_batch& batch, std::size_t first,
                                 std::size_t last) {
  const auto requests = std::span(batch.requests).subspan(first, last - first);
  if (requests.front().first_splice != requests.back().last_splice || deflater_) {
    for (const wire::request& request : requests) {
      spliced_text::reader pieces = batch.payload(request);
      const std::string_view piece = pieces.next();
      queue(kind, pieces.done() ? piece : std::string_view(joined(batch.payload(request))));
    }
    return;
  }
  // The payloads all lie in the batch's own text, so the room for their frames is made at once.
  has_queued_message_ = true;
  has_heard_since_sending_ = false;
  const std::size_t start = queued_.size();
  std::size_t end = start;
  for (const wire::request& request : requests)
    end += wire::frame_layout::size_of_frame(request.payload_end - request.payload_start, true);
  queued_.resize(end);
  const char* const text = batch.text.own.data();
  char* next = &queued_[start];
  for (const wire::request& request : requests) {
    const std::string_view payload(text + request.payload_start, text + request.payload_end);
    next = wire::frame_layout::write_frame(next, kind, payload, masks_.next(), false);
  }
}

task<error> websocket_connection::flush(time_point deadline) {
  while (is_flushing_) {
    const bool was_woken = co_await flushed_.wait(thread_.loop, deadline);
    if (!was_woken) co_return errors::timeout;
  }
  turn own(*this);
  while (is_open() && has_unsent()) {
    own.stage();
    if (stream_.is_held_back()) {
      const error failure = co_await stream_.wait_for_tls(deadline);
      if (failure) co_return failure;
    }
    const result<std::size_t> sent = co_await own.send_some(deadline);
    if (is_open() && !sent) co_return sent.error();
    own.advance(sent);
  }
  co_return is_open() ? error() : errors::connection_closed;
}

void websocket_connection::turn::stage() {
  if (self_.stream_.has_unsent()) return;
  self_.sending_.swap(self_.queued_);
  self_.queued_pongs_ = 0;
  self_.is_sending_message_ = std::exchange(self_.has_queued_message_, false);
  self_.queued_.clear();
  self_.stream_.count_writes_in(self_.thread_.recorder_now().totals.bytes_written);
  self_.stream_.stage(self_.sending_);
}

void websocket_connection::turn::advance(const result<std::size_t>& sent) {
  if (!self_.is_open() || !sent) return;
  self_.stream_.advance(*sent);
  if (!self_.stream_.has_unsent()) clear_for_reuse(self_.sending_);
  if (self_.is_sending_message_) self_.thread_.ledger.note_progress();
}

void websocket_connection::close(std::uint16_t code) {
  listener_ = nullptr;
  unlink();
  caught_up_.notify_one();
  if (!is_open()) return;
  if (is_upgraded_ && code != abnormal_closure && !stream_.has_unsent()) {
    queued_.clear();
    queue(wire::opcode::close, wire::close_payload(code));
    stream_.send_last(queued_);
  }
  stream_.close();
}

void websocket_connection::end(error cause, std::uint16_t code) {
  websocket_listener* const listener = listener_;
  close(code);
  listener->on_end(cause);
}

}  // namespace cowrk::client
