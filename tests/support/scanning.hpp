#pragma once

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "wire/http1/chunk_reader.hpp"
#include "wire/http1/response_reader.hpp"
#include "wire/http1/scanner.hpp"

// Holds the scanner to the verdicts of the reference parsers.
namespace cowrk::test {

/// Whether every scanner makes the same of the head that starts `input`, and the reference parser too, if
/// they take it. `taken` counts those heads.
inline bool scanners_agree(std::string_view input, bool head_request, std::size_t& taken) {
  wire::head_verdict verdict;
  const std::size_t size = wire::head_scanners().front()(input, head_request, verdict);
  for (const wire::head_scanner other : wire::head_scanners()) {
    wire::head_verdict own;
    if (other(input, head_request, own) != size || own != verdict) return false;
  }
  if (size == 0) return true;
  ++taken;
  using progress = wire::response_reader::progress;
  wire::response_reader reference(nullptr);
  std::string_view all_but_one = input.substr(0, size - 1);
  std::string_view last = input.substr(size - 1, 1);
  if (reference.read(all_but_one, head_request, nullptr) != progress::incomplete ||
      reference.head().status != 0)
    return false;
  return reference.read(last, head_request, nullptr) != progress::malformed && reference.head() == verdict;
}

/// The same for a chunked body, against our own reader and Beast's.
inline bool chunk_readers_agree(std::string_view input) {
  const std::size_t size = wire::scan_chunks(input);
  if (size == 0) return true;
  std::string_view rest = input;
  const result<bool> ended = wire::chunk_reader().read(rest, nullptr);

  boost::beast::http::response_parser<boost::beast::http::string_body> beast;
  beast.eager(true);
  const std::string whole =
      std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n").append(input.substr(0, size));
  boost::beast::error_code problem;
  const std::size_t used = beast.put(boost::asio::buffer(whole), problem);
  return *ended && input.size() - rest.size() == size && beast.is_done() && used == whole.size();
}

}  // namespace cowrk::test
