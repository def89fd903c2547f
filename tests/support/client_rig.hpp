#pragma once

#include "client/channel.hpp"
#include "sim/executor.hpp"
#include "wire/request_writer.hpp"
#include "wire/response_buffer.hpp"

namespace cowrk::test {

/// What a scripted server knows of one connection.
struct conversation {
  sim::link& client;
  /// All that the client has sent, whether or not it has arrived yet.
  std::string sent;
  /// For the script's own use.
  std::size_t handled = 0;

  [[nodiscard]] std::string_view arrived() const {
    return std::string_view(sent).substr(0, client.arrived());
  }
};

class scripted_host final : public sim::host {
 public:
  greeting on_connect() override { return answer; }
  std::unique_ptr<sim::peer> accept(sim::link& client) override {
    return std::make_unique<scripted_peer>(*this, conversations.emplace_back(conversation{client}));
  }

  greeting answer = greeting::accept;
  /// Called whenever bytes arrive.
  std::function<void(conversation&)> script = [](conversation& /*with*/) {};
  std::deque<conversation> conversations;

 private:
  struct scripted_peer final : sim::peer {
    scripted_peer(scripted_host& owner, conversation& own) : server(owner), with(own) {}
    void on_written(std::string_view bytes) override { with.sent += bytes; }
    void on_arrival() override { server.script(with); }

    scripted_host& server;
    conversation& with;
  };
};

/// Keeps each whole response as "STATUS BODY".
class response_log final : public client::response_sinks, private wire::response_buffer {
 public:
  wire::response_sink& at(std::size_t /*position*/) override { return *this; }
  std::vector<std::string> seen;

 private:
  void on_end() override { seen.push_back(std::to_string(status) + ' ' + body); }
};

/// What a channel or a tracker needs, on a simulated network that takes no time, and without a worker.
struct client_rig {
  explicit client_rig(bool paced = false) : ledger(UINT64_MAX, false, paced) {
    auto host = std::make_unique<scripted_host>();
    server = host.get();
    loop.net.hosts.push_back(std::move(host));
  }

  void add(std::string_view method, std::string_view target = "/", const wire::field_list& fields = {},
           std::string_view body = {}) {
    wire::request_writer writer(batch, method);
    writer.end_target(target);
    for (const auto& [name, value] : fields) writer.add_field(name, value);
    body.empty() ? writer.finish() : writer.finish(body);
  }

  /// Sends the batch that many times, one after the other.
  task<> send(client::channel& through, int times = 1, client::response_sinks* sinks = nullptr) {
    client::request_tracker tracker(context);
    tracker.sinks = sinks;
    tracker.retries_connect = retries_connect;
    for (int i = 0; i < times; ++i) {
      tracker.open({}, batch, batch.requests.size());
      co_await through.exchange(tracker);
      tracker.close();
    }
  }

  /// Runs the spawned tasks for a minute of virtual time.
  metrics::run_result run() {
    const auto stopper = [this]() -> task<> {
      co_await loop.sleep_for(std::chrono::minutes(1));
      ledger.close(loop.now());
      loop.stop();
    };
    loop.spawn(stopper());
    loop.run();
    return figures();
  }

  metrics::run_result figures() {
    ledger.counted().cut_slice(0, 1);
    return ledger.counted().take_result();
  }

  sim::executor loop{{}, 1, {.delay = {}}, false};
  scripted_host* server;
  client::options options;
  client::ledger ledger;
  client::context context{loop, options, ledger};
  client::route route{net::parse_url("http://127.0.0.1:8000"), net::resolve("127.0.0.1", "8000")};
  wire::request_batch batch;
  bool retries_connect = true;
};

/// sent, responses, failed, unfinished, unsent and resent.
inline std::vector<std::uint64_t> counts_of(const metrics::tally& figures) {
  const metrics::request_counts& of = figures.requests;
  return {of.sent, of.responses, of.failed, of.unfinished, of.unsent, of.resent};
}

using counts = std::vector<std::uint64_t>;
using causes = decltype(metrics::error_counts::causes);

}  // namespace cowrk::test
