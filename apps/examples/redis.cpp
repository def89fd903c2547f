// Another protocol, on the raw stream:  cowrk -s redis.cpp -c50 -d10s tcp://127.0.0.1:6379 [DEPTH]
// Each iteration sends a pipeline of DEPTH commands, 16 by default: SETs, each followed by a GET of its key.
// It writes the keys cowrk:1 to cowrk:100000, and the low ones far more often, as real traffic does.
#include <cowrk/cowrk.hpp>

#include <fmt/compile.h>

#include <algorithm>
#include <array>

namespace {

struct command {
  cowrk::step_timer timer;
  /// Where its reply ends among those of the pipeline.
  std::size_t reply_end;
};

struct session {
  cowrk::stream redis;
  cowrk::zipf_distribution keys{1, 100'000};
  std::vector<command> pipeline;
  /// The pipeline's bytes, and the replies that are right.
  std::string requests;
  std::string replies;
};

/// A key's value is its number, so that it does not matter which user has set it last.
void add_set_and_get(session& to, std::int64_t key) {
  const fmt::format_int digits(key);
  const std::string_view value(digits.data(), digits.size());
  std::array<char, 160> text{};
  char* end = fmt::format_to(text.data(),
                             FMT_COMPILE("*3\r\n$3\r\nSET\r\n${0}\r\ncowrk:{2}\r\n${1}\r\n{2}\r\n"
                                         "*2\r\n$3\r\nGET\r\n${0}\r\ncowrk:{2}\r\n"),
                             value.size() + 6, value.size(), value);
  to.requests.append(text.data(), static_cast<std::size_t>(end - text.data()));
  end = fmt::format_to(text.data(), FMT_COMPILE("+OK\r\n${}\r\n{}\r\n"), value.size(), value);
  to.replies.append(text.data(), static_cast<std::size_t>(end - text.data()));
}

/// Stops each timer as its reply comes. From the first wrong one on, all fail.
cowrk::task<cowrk::error> take_replies(session& own, cowrk::error failure) {
  std::size_t matched = 0;
  for (command& each : own.pipeline) {
    while (matched < each.reply_end && !failure) {
      const auto input = co_await own.redis.recv_view();
      const std::string_view rest = std::string_view(own.replies).substr(matched);
      const char* const end = std::mismatch(input->begin(), input->end(), rest.begin(), rest.end()).first;
      matched += static_cast<std::size_t>(end - input->begin());
      failure = input.error();
      if (end != input->end()) failure = cowrk::error(*end == '-' ? "redis_error" : "wrong_reply");
    }
    each.timer.stop(matched < each.reply_end ? failure : cowrk::error());
  }
  own.pipeline.clear();
  co_return failure;
}

cowrk::task<> set_then_get(cowrk::user& u) {
  auto& own = u.state<session>();
  if (!own.redis.is_open()) {
    auto opened = co_await u.connect();
    if (!opened) co_return;
    own.redis = std::move(*opened);
  }
  const cowrk::step_id set = u.step("set");
  const cowrk::step_id get = u.step("get");
  const std::size_t depth = u.args().empty() ? 16 : std::stoul(u.args()[0]);

  own.requests.clear();
  own.replies.clear();
  while (own.pipeline.size() < depth && u.running()) {
    const std::size_t set_reply_end = own.replies.size() + std::string_view("+OK\r\n").size();
    add_set_and_get(own, own.keys(u.random()));
    cowrk::step_timer timer = co_await u.start(set);
    own.pipeline.push_back({std::move(timer), set_reply_end});
    timer = co_await u.start(get);
    own.pipeline.push_back({std::move(timer), own.replies.size()});
  }
  if (own.pipeline.empty()) co_return;

  cowrk::error failure = co_await own.redis.send_view(own.requests);
  failure = co_await take_replies(own, failure);
  // The replies that are still to come would be taken for those of the next pipeline.
  if (!u.check("got what was set", !failure)) own.redis.close();
}

}  // namespace

COWRK_SCENARIO(set_then_get);
