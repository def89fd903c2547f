#pragma once

#include <cowrk/random.hpp>

#include <fmt/format.h>

#include <array>
#include <string>
#include <vector>

namespace bare {

enum class style : std::uint8_t { fixed, api, chunked };

/// A JSON document of about `size` bytes, on one line.
inline std::string json_body(cowrk::random_source& random, std::size_t size) {
  std::string body = fmt::format(R"({{"id":{},"items":[)", random() % 1'000'000'000);
  while (body.size() + 90 < size) {
    body += fmt::format(R"({{"sku":"{:08x}","price":{}.{:02},"in_stock":{}}},)", random() % (1U << 30U),
                        random() % 500, random() % 100, random() % 2 == 0);
  }
  return body + R"({}],"state":"ok"})";
}

/// From 7 to 19 fields of the kinds that APIs send. The one that frames the body comes on top.
inline std::string api_fields(cowrk::random_source& random) {
  std::string fields = fmt::format(
      "Date: Tue, 01 Jan 2030 00:00:{:02} GMT\r\nServer: bare\r\nContent-Type: application/json; "
      "charset=utf-8\r\n"
      "ETag: W/\"{:x}\"\r\nCache-Control: private, no-cache\r\nX-Request-Id: {:016x}{:016x}\r\n"
      "Set-Cookie: session={:0{}x}; Path=/; HttpOnly; SameSite=Lax\r\n",
      random() % 60, random() >> (random() % 32), random(), random(), random(), 16 + random() % 64);
  const std::array optional{
      std::string("Connection: keep-alive"),
      std::string("Vary: Accept-Encoding, Origin"),
      std::string("Strict-Transport-Security: max-age=31536000; includeSubDomains"),
      std::string("X-Content-Type-Options: nosniff"),
      std::string("X-Frame-Options: DENY"),
      std::string("Content-Security-Policy: default-src 'none'"),
      std::string("Content-Language: en"),
      std::string("Referrer-Policy: no-referrer"),
      std::string("Access-Control-Allow-Origin: *"),
      fmt::format("X-RateLimit-Remaining: {}", random() % 5000),
      fmt::format("Server-Timing: db;dur={}", random() % 200),
      fmt::format("Traceparent: 00-{:016x}{:016x}-{:016x}-01", random(), random(), random())};
  for (std::size_t i = 0, count = random() % (optional.size() + 1); i < count; ++i)
    fields += optional.at(i) + "\r\n";
  return fields;
}

inline std::string make_reply(cowrk::random_source& random, style kind, std::size_t body_size) {
  if (kind == style::fixed) {
    return fmt::format(
        "HTTP/1.1 200 OK\r\nServer: bare\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\r\n{}",
        body_size, std::string(body_size, 'x'));
  }
  const std::string body = json_body(random, body_size);
  std::string reply = "HTTP/1.1 200 OK\r\n" + api_fields(random);
  if (kind == style::api) return reply + fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
  reply += "Transfer-Encoding: chunked\r\n\r\n";
  for (std::string_view rest = body; !rest.empty();) {
    const std::string_view chunk = rest.substr(0, 100 + random() % body.size());
    reply += fmt::format("{:x}\r\n{}\r\n", chunk.size(), chunk);
    rest.remove_prefix(chunk.size());
  }
  return reply + "0\r\n\r\n";
}

/// Replies that are made beforehand, and handed out in turn.
class reply_ring {
 public:
  reply_ring(style kind, std::size_t smallest_body, std::size_t largest_body) {
    cowrk::random_source random(1);
    // Enough that a CPU cannot learn their order.
    for (std::size_t left = kind == style::fixed ? 1 + 65536 / (largest_body + 100) : 4093; left > 0;
         --left) {
      text_ += make_reply(random, kind, smallest_body + random() % (largest_body - smallest_body + 1));
      ends_.push_back(text_.size());
    }
  }

  /// Up to `count` replies in one piece. Takes their number off `count`.
  std::string_view take(std::size_t& count) {
    if (next_ + count >= ends_.size()) next_ = 0;
    const std::size_t taken = std::min(count, ends_.size() - 1);
    const std::size_t start = ends_[next_];
    count -= taken;
    next_ += taken;
    return std::string_view(text_).substr(start, ends_[next_] - start);
  }

 private:
  std::string text_;
  std::vector<std::size_t> ends_{0};
  std::size_t next_ = 0;
};

}  // namespace bare
