#include "wire/response_reader.hpp"

#include <optional>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "wire/fields.hpp"
#include "wire/head_repair.hpp"
#include "wire/parser_base.hpp"

namespace cowrk::wire {
namespace {

constexpr error not_http{"not_http"};

class head_parser final : public parser_base<false> {
 public:
  head_parser() : parser_base(max_head_size) {}

  [[nodiscard]] head_verdict verdict(bool head_request) const {
    const bool bodiless = head_request || status_ / 100 == 1 || status_ == 204 || status_ == 304;
    head_verdict found{.status = status_, .keep_alive = keep_alive()};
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

  std::uint16_t status_ = 0;
};

class chunk_parser final : public parser_base<false> {
 public:
  // The real head may have come from the cache, so a stand-in puts the parser at the first chunk.
  chunk_parser() : parser_base(max_head_size) {
    error_code none;
    feed("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", none);
  }

  response_sink* sink = nullptr;
  error refusal;
  bool has_read_chunk = false;

 private:
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, text piece, error_code& /*problem*/) override {
    has_read_chunk = true;
    if (sink != nullptr && !refusal) refusal = sink->on_data({piece.data(), piece.size()});
    return piece.size();
  }

  // Before Boost 1.90, trailers come as fields. The stand-in's own field comes while there is no sink.
  void on_field_impl(field /*known*/, text name, text value, error_code& /*problem*/) override {
    if (sink != nullptr && !refusal)
      refusal = sink->on_trailer({name.data(), name.size()}, {value.data(), value.size()});
  }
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
  /// The start of a head or of a chunk line, until the rest comes.
  std::string partial;
  std::optional<chunk_parser> chunks;
};

response_reader::response_reader(head_cache& cache) : cache_(cache) {}
response_reader::~response_reader() = default;

response_reader::spill& response_reader::spilled() {
  if (!spill_) spill_ = std::make_unique<spill>();
  return *spill_;
}

void response_reader::reset() noexcept {
  state_ = state::idle;
  if (spill_) spill_->partial.clear();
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

  std::size_t size = cache_.match(input, head_request);
  if (size > 0) {
    head_ = cache_.verdict();
  } else {
    boost::beast::error_code problem;
    size = parse_head(input, head_request, head_, problem);
    if (size == 0) return gather_head(input, head_request, sink);
    if (head_.status / 100 != 1) cache_.remember(input.substr(0, size), head_request, head_);
  }
  accept_head(input.substr(0, size), sink);
  input.remove_prefix(size);
  return progress::complete;
}

response_reader::progress response_reader::gather_head(std::string_view& input, bool head_request,
                                                       response_sink* sink) {
  std::string& partial = spilled().partial;
  const std::size_t before = partial.size();
  partial += input;
  if (!std::string_view("HTTP/").starts_with(std::string_view(partial).substr(0, 5))) return refuse(not_http);

  const std::size_t size = find_head_end(partial, before < 2 ? 0 : before - 2);
  if ((size == 0 ? partial.size() : size) > max_head_size) return refuse(head_too_large);
  input.remove_prefix(size == 0 ? input.size() : size - before);
  if (size == 0) return progress::incomplete;

  partial.resize(size);
  boost::beast::error_code problem;
  if (parse_head(partial, head_request, head_, problem) != size) {
    partial = repaired_head(partial);
    if (parse_head(partial, head_request, head_, problem) == 0) return refuse(describe(problem));
  }
  accept_head(partial, sink);
  partial.clear();
  return progress::complete;
}

void response_reader::accept_head(std::string_view head, response_sink* sink) {
  if (head_.status / 100 == 1) return;
  delivers_body_ = sink != nullptr && sink->on_head(head_.status, head);
  state_ = head_.body == framing::chunked ? state::chunks : state::body;
  body_left_ = head_.body == framing::until_close ? UINT64_MAX : head_.content_length;
  if (state_ == state::chunks) spilled().chunks.emplace();
}

response_reader::progress response_reader::read_chunks(std::string_view& input, response_sink* sink) {
  std::string& partial = spill_->partial;
  chunk_parser* parser = &*spill_->chunks;  // NOLINT(bugprone-unchecked-optional-access): set with the state.
  bool resumes = !partial.empty();
  std::string_view rest = resumes ? std::string_view(partial.append(input)) : input;

  boost::beast::error_code problem;
  while (!rest.empty() && !problem && !parser->is_done()) {
    parser->sink = sink;
    rest.remove_prefix(parser->feed(rest, problem));
    if (parser->refusal) return refuse(parser->refusal);
    // Beast follows an open quote in an extension past the line's end, and may ask for more.
    if (problem != boost::beast::http::error::bad_chunk_extension && !chunk_parser::needs_more(problem))
      continue;
    std::string repaired = without_chunk_extension(rest, parser->has_read_chunk);
    if (repaired.empty()) break;
    // A parser that has failed cannot go on, but at a chunk's start a new one is in the same state.
    rest = partial = std::move(repaired);
    resumes = true;
    parser = &spill_->chunks.emplace();
    problem = {};
  }
  if (problem && !chunk_parser::needs_more(problem)) return refuse(describe(problem));
  if (parser->is_done()) {
    input.remove_prefix(input.size() - std::min(rest.size(), input.size()));
    reset();
    return progress::complete;
  }
  if (rest.size() > max_head_size) return refuse(error("chunk_line_too_large"));
  if (resumes) {
    partial.erase(0, partial.size() - rest.size());
  } else {
    partial = rest;
  }
  input = {};
  return progress::incomplete;
}

}  // namespace cowrk::wire
