#pragma once

#include <cowrk/result.hpp>

#include <array>
#include <charconv>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cowrk::detail {
class http_client;
struct json_document;

template <class T>
concept number = std::is_arithmetic_v<T> && sizeof(T) > 1;

std::string digits_of(number auto value) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}
}  // namespace cowrk::detail

namespace cowrk::http {

/// A request, built step by step. It can be sent any number of times, by any user.
/// A method or header that could not be sent as one line throws a `setup_error`.
class request {
 public:
  /// `target` is a path on the run's server, or a whole URL. Spaces, controls and letters beyond ASCII are
  /// escaped.
  request(std::string_view method, std::string_view target);

  /// Adds a header. It replaces one of that name from -H.
  request& header(std::string_view name, std::string_view value) &;
  /// Adds an escaped parameter to the query.
  request& query(std::string_view name, std::string_view value) &;
  /// Adds a field to a form body.
  request& form(std::string_view name, std::string_view value) &;
  /// Adds a file to a form body, which becomes multipart.
  request& file(std::string_view name, std::string_view filename, std::string_view content,
                std::string_view content_type = "application/octet-stream") &;
  /// Sets a body of JSON text. `json_quote` makes a value safe to put in it.
  request& json(std::string text) &;
  request& body(std::string bytes, std::string_view content_type = {}) &;
  /// The hops belong to this request: its latency and its timeout cover them all.
  request& follow_redirects(unsigned at_most = 10) &;
  /// In place of --timeout.
  request& timeout(std::chrono::nanoseconds limit) &;
  /// Adds a status that is right for this request, or several, as in "200,3xx". Any other is an error.
  request& expect(int status) &;
  request& expect(std::string_view statuses) &;

  // The same with a number.
  request& header(std::string_view name, detail::number auto value) & {
    return header(name, detail::digits_of(value));
  }
  request& query(std::string_view name, detail::number auto value) & {
    return query(name, detail::digits_of(value));
  }
  request& form(std::string_view name, detail::number auto value) & {
    return form(name, detail::digits_of(value));
  }

  // The same for a request that has no name yet.
  request header(std::string_view name, std::string_view value) && { return std::move(header(name, value)); }
  request query(std::string_view name, std::string_view value) && { return std::move(query(name, value)); }
  request form(std::string_view name, std::string_view value) && { return std::move(form(name, value)); }
  request json(std::string text) && { return std::move(json(std::move(text))); }
  request body(std::string bytes, std::string_view content_type = {}) && {
    return std::move(body(std::move(bytes), content_type));
  }
  request follow_redirects(unsigned at_most = 10) && { return std::move(follow_redirects(at_most)); }
  request file(std::string_view name, std::string_view filename, std::string_view content,
               std::string_view content_type = "application/octet-stream") && {
    return std::move(file(name, filename, content, content_type));
  }
  request timeout(std::chrono::nanoseconds limit) && { return std::move(timeout(limit)); }
  request expect(int status) && { return std::move(expect(status)); }
  request expect(std::string_view statuses) && { return std::move(expect(statuses)); }
  request header(std::string_view name, detail::number auto value) && {
    return std::move(header(name, value));
  }
  request query(std::string_view name, detail::number auto value) && { return std::move(query(name, value)); }
  request form(std::string_view name, detail::number auto value) && { return std::move(form(name, value)); }

 private:
  friend detail::http_client;

  std::string method_;
  std::string target_;
  std::vector<std::pair<std::string, std::string>> headers_;
  std::optional<std::string> body_;
  std::string content_type_;
  unsigned redirects_ = 0;
  std::optional<std::chrono::nanoseconds> timeout_;
  /// Without them, the run's own apply.
  std::optional<std::string> statuses_;
};

inline request get(std::string_view target) { return {"GET", target}; }
inline request head(std::string_view target) { return {"HEAD", target}; }
inline request post(std::string_view target) { return {"POST", target}; }
inline request put(std::string_view target) { return {"PUT", target}; }
inline request patch(std::string_view target) { return {"PATCH", target}; }
inline request del(std::string_view target) { return {"DELETE", target}; }

/// `text` as a JSON string, with its quotes.
std::string json_quote(std::string_view text);
/// `text` escaped for one segment of a path.
std::string url_escape(std::string_view text);

/// A response, or the reason that there is none. It owns everything that it gives views of.
class response {
 public:
  /// Zero if there was no response.
  [[nodiscard]] int status() const noexcept { return read().status_; }
  /// Whether the status is 2xx and nothing failed.
  [[nodiscard]] bool ok() const noexcept { return !error() && status_ / 100 == 2; }
  /// A failure to connect, a reset, a timeout, a body that cannot be decoded. It has been counted.
  [[nodiscard]] cowrk::error error() const noexcept { return read().error_; }

  /// The first header of that name, in any case. Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
  /// Every value of the header, in order.
  [[nodiscard]] std::vector<std::string_view> headers(std::string_view name) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> headers() const;

  /// With chunks joined, and gzip, deflate, br and zstd decoded.
  [[nodiscard]] const std::string& body() const noexcept { return read().body_; }

  /// The JSON text of the value at a JSON Pointer such as "/items/0/id". Nothing if it is not there.
  /// Numbers keep the digits that the server wrote.
  [[nodiscard]] std::optional<std::string> json(std::string_view pointer) const;
  /// A string without its quotes, or any other value as JSON text. Empty if it is not there, or null.
  [[nodiscard]] std::string json_string(std::string_view pointer) const;
  /// The nearest double. Nothing if the value is not a number, or is outside a double's range.
  [[nodiscard]] std::optional<double> json_number(std::string_view pointer) const;
  /// The items of the array there, each as `json_string` gives it. Empty if there is no array.
  [[nodiscard]] std::vector<std::string> json_array(std::string_view pointer) const;

  /// The body's text between the first `before` and the next `after`. Empty if either is missing.
  [[nodiscard]] std::string_view between(std::string_view before, std::string_view after) const;
  /// The value of the HTML page's input, textarea or select with that name. Empty if there is none.
  /// Throws a setup_error if the page is too large or too deeply nested to parse.
  [[nodiscard]] std::string form_value(std::string_view name) const;

 private:
  friend detail::http_client;

  [[nodiscard]] const response& read() const noexcept {
    if (was_read_unsent_) *was_read_unsent_ = true;
    return *this;
  }

  int status_ = 0;
  cowrk::error error_;
  std::string head_;
  std::string body_;
  mutable std::shared_ptr<const detail::json_document> document_;
  /// Set if the request was never sent. What its user concludes from it says nothing of the server.
  std::shared_ptr<bool> was_read_unsent_;
};

}  // namespace cowrk::http
