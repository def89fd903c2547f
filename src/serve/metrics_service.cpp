#include "serve/http_service.hpp"
#include "text/strings.hpp"

namespace cowrk::serve {
namespace {

class metrics_service final : public http_service {
 public:
  using http_service::http_service;

 private:
  [[nodiscard]] std::string reply_to(const wire::request_summary& request, persistence after) const {
    const bool is_head = request.method == "HEAD";
    std::string_view target = request.target;
    if (take_until(target, '?') != "/metrics") return status_reply(404, is_head, after);
    if (request.method != "GET" && !is_head) return status_reply(405, false, after, "Allow: GET, HEAD\r\n");
    const std::string text = options_.metrics();
    return reply_head(200, "text/plain; version=0.0.4; charset=utf-8", text.size(), after) +
           (is_head ? "" : text);
  }

  task<error> reply(io::socket& peer, const wire::request_summary& request, persistence after) override {
    const std::string whole = reply_to(request, after);
    const error failure = co_await send_patiently(peer, whole, options_.idle_timeout);
    co_return failure;
  }
};

}  // namespace

std::unique_ptr<service> make_metrics_service(const server_options& options) {
  return std::make_unique<metrics_service>(options);
}

}  // namespace cowrk::serve
