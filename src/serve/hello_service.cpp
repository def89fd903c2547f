#include <array>

#include "serve/http_service.hpp"

namespace cowrk::serve {
namespace {

/// Larger replies are sent from where they are, not copied to each connection.
constexpr std::size_t copy_limit = 8192;

constexpr std::string_view greeting = "Hello, world\n";
/// Whole greetings of just over 1 MiB. A longer body is this piece again and again.
constexpr std::size_t longest_piece = 80660 * greeting.size();

class hello_service final : public http_service {
 public:
  explicit hello_service(const server_options& options)
      : http_service(options),
        body_size_(options.status == 204 || options.status == 304 ? 0 : options.body_size),
        piece_size_(std::min(body_size_, longest_piece)) {}

 private:
  /// The head, and the first piece of the body.
  std::string_view reply_to(const wire::request_summary& request, persistence after) {
    std::string& whole = replies_.at(static_cast<std::size_t>(after));
    if (whole.empty()) {
      whole = reply_head(options_.status, "text/plain", body_size_, after);
      const std::size_t size = whole.size() + piece_size_;
      while (whole.size() < size) whole += greeting;
      whole.resize(size);
    }
    return std::string_view(whole).substr(0, whole.size() - (request.method == "HEAD" ? piece_size_ : 0));
  }

  bool reply_at_once(const wire::request_summary& request, persistence after, std::string& output) override {
    if (options_.delay > duration::zero() || body_size_ > copy_limit) return false;
    output += reply_to(request, after);
    return true;
  }

  task<error> reply(io::socket& peer, const wire::request_summary& request, persistence after) override {
    const std::string_view bytes = reply_to(request, after);
    std::size_t left = request.method == "HEAD" ? 0 : body_size_ - piece_size_;
    if (options_.delay > duration::zero()) co_await peer.loop().sleep_for(options_.delay);
    error failure = co_await send_patiently(peer, bytes, options_.idle_timeout);
    while (!failure && left > 0) {
      const std::string_view piece = bytes.substr(bytes.size() - piece_size_, left);
      failure = co_await send_patiently(peer, piece, options_.idle_timeout);
      left -= piece.size();
    }
    co_return failure;
  }

  std::size_t body_size_;
  std::size_t piece_size_;
  std::array<std::string, 3> replies_;
};

}  // namespace

std::unique_ptr<service> make_hello_service(const server_options& options) {
  return std::make_unique<hello_service>(options);
}

}  // namespace cowrk::serve
