// Another protocol, on the raw stream:  cowrk -s redis.cpp -c50 -d10s tcp://127.0.0.1:6379
// It writes the keys cowrk:0, cowrk:1 and so on, one for each user.
#include <cowrk/cowrk.hpp>

#include <charconv>

namespace {

template <class... Words>
std::string command(const Words&... words) {
  const auto bulk = [](std::string_view word) { return fmt::format("${}\r\n{}\r\n", word.size(), word); };
  return (fmt::format("*{}\r\n", sizeof...(words)) + ... + bulk(words));
}

/// Reads a simple or a bulk string.
cowrk::task<cowrk::result<std::string>> read_reply(cowrk::stream& redis) {
  const auto line = co_await redis.recv_until("\r\n");
  if (!line) co_return line.error();
  if (line->starts_with('-')) co_return cowrk::error("redis_error");
  if (!line->starts_with('$')) co_return line->substr(1, line->size() - 3);

  std::size_t size = 0;
  const bool is_null = std::from_chars(line->data() + 1, line->data() + line->size(), size).ec != std::errc{};
  if (is_null) co_return std::string();
  const auto value = co_await redis.recv_exactly(size + 2);
  if (!value) co_return value.error();
  co_return value->substr(0, size);
}

cowrk::task<cowrk::result<std::string>> call(cowrk::user& u, cowrk::stream& redis, cowrk::step_id step,
                                             std::string request) {
  auto timer = co_await u.start(step);
  cowrk::result<std::string> reply = co_await redis.send(std::move(request));
  if (reply) reply = co_await read_reply(redis);
  timer.stop(reply.error());
  co_return reply;
}

cowrk::task<> set_then_get(cowrk::user& u) {
  const auto set = u.step("set");
  const auto get = u.step("get");
  const std::string key = fmt::format("cowrk:{}", u.id());

  auto redis = co_await u.connect();
  while (redis->is_open() && u.running()) {
    const std::string value = std::to_string(u.random()());
    const auto stored = co_await call(u, *redis, set, command("SET", key, value));
    if (!stored) co_return;
    const auto fetched = co_await call(u, *redis, get, command("GET", key));
    u.check("got what was set", *fetched == value);
  }
}

}  // namespace

COWRK_SCENARIO(set_then_get);
