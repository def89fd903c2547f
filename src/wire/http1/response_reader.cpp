#include "wire/http1/response_reader.hpp"

#include "core/buffer_reuse.hpp"
#include "core/errors.hpp"
#include "text/strings.hpp"
#include "wire/fields.hpp"
#include "wire/http1/chunk_reader.hpp"
#include "wire/http1/head_repair.hpp"
#include "wire/http1/parser_base.hpp"

namespace cowrk::wire {
namespace {

constexpr error not_http{"not_http"};

/// After 101 no other response comes, since the connection has left HTTP.
bool is_interim(unsigned status) { return status / 100 == 1 && status != 101; }

class head_parser final : public parser_base<false> {
 public:
  head_parser() : parser_base(max_head_size) {}

  [[nodiscard]] head_verdict verdict(bool head_request) const {
    const bool bodiless = head_request || status_ / 100 == 1 || status_ == 204 || status_ == 304;
    head_verdict found{.status = status_, .keep_alive = keep_alive()};
    // A 204 has no body, so one that it announces may or may not follow.
    const bool may_have_stray_body =
        status_ == 204 && !head_request && (chunked() || content_length().value_or(0) > 0);
    if (status_ == 101 || may_have_stray_body) found.keep_alive = false;
    if (bodiless) return found;
    if (chunked()) {
      found.body = framing::chunked;
    } else if (const auto length = content_length()) {
      // Halved at the top, so that sums with it cannot wrap. No run lasts long enough to tell.
      found.content_length = std::min<std::uint64_t>(*length, INT64_MAX);
    } else {
      found.body = framing::until_close;
    }
    return found;
  }

 private:
  void on_response_impl(int status, text /*reason*/, int /*version*/, error_code& /*problem*/) override {
    status_ = static_cast<std::uint16_t>(status);
  }

  void on_field_impl(field known, text /*name*/, text value, error_code& problem) override {
    // Beast would read "chunked, identity" up to the close, so every list goes to the repair.
    if (known == field::transfer_encoding && !equals_ignoring_case({value.data(), value.size()}, "chunked"))
      problem = boost::beast::http::error::bad_transfer_encoding;
  }

  std::uint16_t status_ = 0;
};

/// Returns the head's size, or zero if Beast does not take the start of `input` as a whole head.
std::size_t parse_head(std::string_view input, bool head_request, head_verdict& verdict,
                       boost::beast::error_code& problem) {
  head_parser parser;
  parser.skip(head_request);
  const std::size_t size = parser.feed(input, problem);
  if (problem || !parser.is_header_done() || size > max_head_size) return 0;
  verdict = parser.verdict(head_request);
  return size;
}

error describe(const boost::beast::error_code& problem) {
  return problem ? named_error("malformed " + problem.message()) : head_too_large;
}

}  // namespace

struct response_reader::spill {
  /// The start of a head, until the rest comes.
  std::string partial;
  chunk_reader chunks;
  std::uint64_t chunked_size = 0;
};

response_reader::response_reader(head_scanner scanner) : scanner_(scanner) {}
response_reader::~response_reader() = default;

response_reader::spill& response_reader::spilled() {
  if (!spill_) spill_ = std::make_unique<spill>();
  return *spill_;
}

void response_reader::reset() noexcept {
  state_ = state::idle;
  if (spill_) clear_for_reuse(spill_->partial);
}

response_reader::progress response_reader::refuse(error problem) noexcept {
  problem_ = problem;
  return progress::malformed;
}

response_reader::progress response_reader::skip(std::uint64_t count) noexcept {
  body_left_ -= count;
  if (body_left_ > 0) return progress::incomplete;
  state_ = state::idle;
  return progress::complete;
}

std::size_t response_reader::read_run(std::string_view& input, bool head_request, std::size_t most,
                                      const status_set& usual) {
  if (state_ != state::idle || scanner_ == nullptr) return 0;
  std::size_t count = 0;
  for (head_verdict next; count < most && !input.empty(); ++count) {
    const std::size_t head_size = scanner_(input, head_request, next);
    if (head_size == 0 || (count > 0 ? next.status != head_.status : !usual[next.status])) break;
    const std::string_view rest = input.substr(head_size);
    const bool chunked = next.body == framing::chunked;
    const std::uint64_t body_size = chunked ? scan_chunks(rest) : next.content_length;
    const bool is_whole = chunked ? body_size > 0 : body_size <= rest.size();
    if (count > 0 && !(is_whole && next.keep_alive)) break;
    head_ = next;
    input = rest;
    if (!is_whole || !next.keep_alive) {
      accept_head({}, nullptr);
      break;
    }
    input.remove_prefix(body_size);
    // The jump over a body defeats the processor's own prefetching.
    for (std::size_t ahead = 64; ahead < std::min<std::size_t>(input.size(), 512); ahead += 64)
      __builtin_prefetch(input.data() + ahead);
  }
  return count;
}

response_reader::whole_response response_reader::take_from_run(std::string_view& run,
                                                               bool head_request) const {
  head_verdict found;
  const std::string_view head = run.substr(0, scanner_(run, head_request, found));
  run.remove_prefix(head.size());
  const std::uint64_t size = found.body == framing::chunked ? scan_chunks(run) : found.content_length;
  run.remove_prefix(size);
  return {head, size};
}

std::uint64_t response_reader::body_size() const noexcept {
  if (head_.body == framing::chunked) return spill_->chunked_size;
  return head_.body == framing::until_close ? UINT64_MAX - body_left_ : head_.content_length;
}

response_reader::progress response_reader::read(std::string_view& input, bool head_request,
                                                response_sink* sink) {
  while (state_ == state::idle || state_ == state::head) {
    const progress head = read_head(input, head_request, sink);
    if (head != progress::complete) return head;
  }
  if (!delivers_body_) sink = nullptr;
  if (state_ == state::chunks) return read_chunks(input, sink);
  const std::string_view piece = input.substr(0, body_left_);
  input.remove_prefix(piece.size());
  if (sink != nullptr && !piece.empty()) {
    if (const error refusal = sink->on_data(piece)) return refuse(refusal);
  }
  return skip(piece.size());
}

response_reader::progress response_reader::read_head(std::string_view& input, bool head_request,
                                                     response_sink* sink) {
  if (spill_ && !spill_->partial.empty()) return gather_head(input, head_request, sink);
  // Some servers put a line break after a body.
  while (!input.empty() && (input.front() == '\r' || input.front() == '\n')) input.remove_prefix(1);
  if (input.empty()) return progress::incomplete;
  state_ = state::head;

  const std::size_t size = frame_head(input, head_request);
  if (size == 0) return gather_head(input, head_request, sink);
  accept_head(input.substr(0, size), sink);
  input.remove_prefix(size);
  return progress::complete;
}

/// Returns the size of the head that starts `input`, or zero if it is incomplete or needs repair.
std::size_t response_reader::frame_head(std::string_view input, bool head_request) {
  if (const std::size_t size = scanner_ != nullptr ? scanner_(input, head_request, head_) : 0) return size;
  boost::beast::error_code problem;
  return parse_head(input, head_request, head_, problem);
}

response_reader::progress response_reader::gather_head(std::string_view& input, bool head_request,
                                                       response_sink* sink) {
  std::string& partial = spilled().partial;
  const std::size_t before = partial.size();
  // What follows a whole head need not be copied.
  const std::size_t whole = find_head_end(input);
  partial += whole > 0 ? input.substr(0, whole) : input;
  const std::string_view start = std::string_view(partial).substr(0, 5);
  if (!equals_ignoring_case(start, std::string_view("HTTP/").substr(0, start.size())))
    return refuse(not_http);

  const std::size_t size = find_head_end(partial, before < 2 ? 0 : before - 2);
  if ((size == 0 ? partial.size() : size) > max_head_size) return refuse(head_too_large);
  input.remove_prefix(size == 0 ? input.size() : size - before);
  if (size == 0) return progress::incomplete;

  partial.resize(size);
  if (frame_head(partial, head_request) != size) {
    result<std::string> repaired = repaired_head(partial);
    if (!repaired) return refuse(repaired.error());
    partial = std::move(*repaired);
    boost::beast::error_code problem;
    if (parse_head(framing_head(partial, head_request), head_request, head_, problem) == 0)
      return refuse(describe(problem));
  }
  accept_head(partial, sink);
  clear_for_reuse(partial);
  return progress::complete;
}

void response_reader::accept_head(std::string_view head, response_sink* sink) {
  if (is_interim(head_.status)) return;
  delivers_body_ = sink != nullptr && sink->on_head(head_.status, head);
  state_ = head_.body == framing::chunked ? state::chunks : state::body;
  body_left_ = head_.body == framing::until_close ? UINT64_MAX : head_.content_length;
  if (state_ != state::chunks) return;
  spilled().chunks = {};
  spill_->chunked_size = 0;
}

response_reader::progress response_reader::read_chunks(std::string_view& input, response_sink* sink) {
  const std::size_t before = input.size();
  const result<bool> ended = spill_->chunks.read(input, sink);
  spill_->chunked_size += before - input.size();
  if (!ended) return refuse(ended.error());
  if (!*ended) return progress::incomplete;
  state_ = state::idle;
  return progress::complete;
}

}  // namespace cowrk::wire
