#include "serve/service.hpp"

namespace cowrk::serve {
namespace {

class echo_service final : public service {
 public:
  explicit echo_service(duration patience) : patience_(patience) {}

  // Nothing is read until the last bytes are sent, so a peer that does not read is slowed down by TCP itself.
  task<> serve(io::socket peer) override {
    for (error failure; !failure;) {
      const result<io::lease> received = co_await peer.recv(peer.loop().woke_at() + patience_);
      if (!received) break;
      failure = co_await send_patiently(peer, received->bytes(), patience_);
    }
  }

 private:
  duration patience_;
};

}  // namespace

std::unique_ptr<service> make_echo_service(const server_options& options) {
  return std::make_unique<echo_service>(options.idle_timeout);
}

}  // namespace cowrk::serve
