#include "wire/http1/request_reader.hpp"

#include <boost/beast/http/status.hpp>

#include <optional>

#include "text/strings.hpp"
#include "wire/http1/parser_base.hpp"

namespace cowrk::wire {
namespace {

namespace beast = boost::beast;

class request_parser final : public parser_base<true> {
 public:
  explicit request_parser(request_summary& summary) : parser_base(max_request_head_size), summary_(summary) {
    body_limit(max_request_body_size);
  }

  bool expects_continue = false;
  bool has_transfer_encoding = false;

 private:
  void on_request_impl(beast::http::verb /*verb*/, text method, text target, int version,
                       error_code& /*problem*/) override {
    summary_.method.assign(method.data(), method.size());
    summary_.target.assign(target.data(), target.size());
    summary_.old_version = version < 11;
  }

  void on_field_impl(field known, text /*name*/, text value, error_code& /*problem*/) override {
    if (known == field::expect) expects_continue = beast::iequals(value, "100-continue");
    if (known == field::transfer_encoding) has_transfer_encoding = true;
  }

  void on_header_impl(error_code& problem) override {
    // Without chunks, nothing says where such a body ends.
    if (has_transfer_encoding && !chunked()) problem = beast::http::error::bad_transfer_encoding;
  }

  request_summary& summary_;
};

int status_for(const beast::error_code& problem) {
  if (problem == beast::http::error::header_limit) return 431;
  return problem == beast::http::error::body_limit ? 413 : 400;
}

}  // namespace

struct request_reader::state {
  request_summary summary;
  std::optional<request_parser> parser;
  /// Bytes that the parser could not yet take.
  std::string partial;
  std::size_t head_size = 0;
};

request_reader::request_reader(request_cache& cache) : cache_(cache) {}
request_reader::~request_reader() = default;

bool request_reader::started() const noexcept { return state_ && state_->parser; }

request_reader::progress request_reader::read(std::string_view& input) {
  const bool fresh = !started();
  if (fresh) {
    while (input.starts_with('\r') || input.starts_with('\n')) input.remove_prefix(1);
    if (input.empty()) return progress::incomplete;
    if (!cache_.text.empty() && input.starts_with(cache_.text)) {
      input.remove_prefix(cache_.text.size());
      return progress::complete;
    }
    if (!state_) state_ = std::make_unique<state>();
    state_->head_size = 0;
  }
  std::optional<request_parser>& current = state_->parser;
  request_parser& parser = current ? *current : current.emplace(state_->summary);
  std::string& partial = state_->partial;
  std::string_view rest = partial.empty() ? input : std::string_view(partial.append(input));

  beast::error_code problem;
  while (!rest.empty() && !problem && !parser.is_done()) {
    const bool in_head = !parser.is_header_done();
    const std::size_t used = parser.feed(rest, problem);
    if (in_head) state_->head_size += used;
    rest.remove_prefix(used);
  }
  const std::size_t head_so_far = state_->head_size + (parser.is_header_done() ? 0 : rest.size());
  if (problem && !request_parser::needs_more(problem)) {
    refusal_ = status_for(problem);
  } else if (head_so_far > max_request_head_size ||
             (!parser.is_done() && rest.size() > max_request_head_size)) {
    refusal_ = 431;
  } else if (!parser.is_header_done() && rest.find("\n\n") != std::string_view::npos) {
    // Beast would wait for ever for the CRLFs of a head that has already ended.
    refusal_ = 400;
  }
  if (refusal_ != 0) return progress::refused;

  if (!parser.is_done()) {
    partial = std::string(rest);
    input = {};
    const bool asks = parser.is_header_done() && std::exchange(parser.expects_continue, false);
    return asks ? progress::expects_continue : progress::incomplete;
  }
  const std::size_t used = input.size() - std::min(rest.size(), input.size());
  state_->summary.keep_alive = parser.keep_alive();
  std::swap(cache_.summary, state_->summary);
  cache_.text = fresh && used == state_->head_size ? input.substr(0, used) : "";
  input.remove_prefix(used);
  partial.clear();
  state_->parser.reset();
  return progress::complete;
}

std::string_view reason_phrase(int status) {
  const beast::http::status known = beast::http::int_to_status(static_cast<unsigned>(status));
  if (known == beast::http::status::unknown) return "Status";
  const beast::string_view phrase = beast::http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

}  // namespace cowrk::wire
