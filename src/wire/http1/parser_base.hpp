#pragma once

#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include <string_view>

namespace cowrk::wire {

/// Beast's parser with every event ignored and its size limits lifted. Derived classes take what they need.
template <bool IsRequest>
class parser_base : public boost::beast::http::basic_parser<IsRequest> {
 public:
  using error_code = boost::beast::error_code;

  explicit parser_base(std::size_t head_limit) {
    this->header_limit(static_cast<std::uint32_t>(head_limit));
    this->body_limit(UINT64_MAX);
  }

  /// Returns how many bytes were consumed, which may be some even when `problem` is set.
  std::size_t feed(std::string_view input, error_code& problem) {
    // Before Boost 1.87, Beast asserts that a last chunk which it has begun comes back with all its five
    // bytes. Later ones consume its first line, and may need only two more.
    if (BOOST_VERSION < 108700 && within_chunk_line_ && input.size() < 5) {
      problem = boost::beast::http::error::need_more;
      return 0;
    }
    const std::size_t used = this->put(boost::asio::const_buffer(input.data(), input.size()), problem);
    within_chunk_line_ = this->is_header_done() && this->chunked() && needs_more(problem);
    return used;
  }

  static bool needs_more(const error_code& problem) {
    return problem == boost::beast::http::error::need_more;
  }

 protected:
  using text = boost::beast::string_view;
  using field = boost::beast::http::field;

  void on_request_impl(boost::beast::http::verb /*verb*/, text /*method*/, text /*target*/, int /*version*/,
                       error_code& /*problem*/) override {}
  void on_response_impl(int /*status*/, text /*reason*/, int /*version*/, error_code& /*problem*/) override {}
  void on_field_impl(field /*known*/, text /*name*/, text /*value*/, error_code& /*problem*/) override {}
  void on_header_impl(error_code& /*problem*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*problem*/) override {
  }
  std::size_t on_body_impl(text body, error_code& /*problem*/) override { return body.size(); }
  void on_chunk_header_impl(std::uint64_t /*size*/, text /*extensions*/, error_code& /*problem*/) override {}
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, text body, error_code& /*problem*/) override {
    return body.size();
  }
  void on_finish_impl(error_code& /*problem*/) override {}
  // Only Boost 1.90 and later declare this one, so it cannot say `override`.
  void on_trailer_field_impl(field known, text name, text value, error_code& problem) {
    on_field_impl(known, name, value, problem);
  }

 private:
  bool within_chunk_line_ = false;
};

}  // namespace cowrk::wire
