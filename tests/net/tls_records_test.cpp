#include <random>

#include "support/catch.hpp"
#include "support/tls_server.hpp"

namespace cowrk::tls_records_test {
namespace {

using namespace std::string_literals;

constexpr char alert = 21;
constexpr char handshake = 22;
constexpr char data = 23;
constexpr const char* usual_suite = "TLS_AES_128_GCM_SHA256";

void shake_hands(net::tls_client& client, test::tls_server& server) {
  client.start({"localhost", true});
  result<bool> done = client.handshake({});
  while (done && !*done) {
    server.read(client.take_output());
    REQUIRE(server.problem.empty());
    done = client.handshake(server.write());
  }
  REQUIRE(done);
  server.read(client.take_output());
}

struct connection {
  explicit connection(const std::string& suite = usual_suite, bool seals_own_records = true, int tickets = 2)
      : context({.ciphers = suite}), server(suite) {
    for (int i = 0; i < 16 && !seals_own_records; ++i) context.note_end_of_connection(1);
    SSL_set_num_tickets(server.get(), tickets);
    shake_hands(client, server);
    REQUIRE(client.seals_own_records() == (seals_own_records && suite.find("CCM") == std::string::npos));
  }

  /// What the server makes of it.
  std::string send(std::string_view text) {
    REQUIRE(client.encrypt(text));
    return server.read(client.take_output());
  }

  /// What the client makes of the server's `bytes`, when they come in pieces of that size.
  std::string receive(std::string_view bytes, std::size_t piece_size = SIZE_MAX) {
    std::string text;
    for (; !bytes.empty(); bytes.remove_prefix(std::min(piece_size, bytes.size())))
      text += client.decrypt(bytes.substr(0, piece_size));
    return text;
  }

  void exchange(const std::string& text) {
    CHECK(send(text) == text);
    CHECK(receive(server.write(text)) == text);
  }

  net::tls_context context;
  net::tls_client client{context};
  test::tls_server server;
};

std::string random_text(std::size_t size) {
  std::minstd_rand random(size + 1);
  std::string text(size, 0);
  // Many zeros, which padding consists of too.
  for (char& byte : text) byte = static_cast<char>(random() % 2 * random());
  return text;
}

/// Writes the server's records by hand.
struct forger {
  std::string record(std::string_view content, char type) {
    std::string bytes;
    key.seal(number++, content, type, bytes);
    return bytes;
  }

  net::record_key key;
  std::uint64_t number = 0;
};

struct reaction {
  std::string text;
  std::string cause;
  /// What the server learns.
  std::string alert;
};

/// What the client makes of those records, behind one good one. It must be what OpenSSL alone makes of them.
template <class Write>
reaction reaction_to(Write write) {
  const auto react = [&](bool seals_own_records, std::size_t piece_size) {
    connection link(usual_suite, seals_own_records, 0);
    forger pen{link.server.first_key()};
    const std::string first = pen.record("first ", data);
    reaction seen{.text = link.receive(first + write(pen, first), piece_size)};
    seen.cause = link.client.ended().cause();
    link.server.read(link.client.take_output());
    seen.alert = link.server.problem;
    return seen;
  };
  const reaction expected = react(false, SIZE_MAX);
  for (const std::size_t piece_size : {std::size_t{1}, std::size_t{7}, SIZE_MAX}) {
    const reaction seen = react(true, piece_size);
    CHECK(seen.text == expected.text);
    CHECK(seen.cause == expected.cause);
    CHECK(seen.alert == expected.alert);
  }
  return expected;
}

}  // namespace

TEST_CASE("TLS 1.3 carries data of any size both ways, in each suite, wherever it is cut") {
  connection link(GENERATE(as<std::string>{}, usual_suite, "TLS_AES_256_GCM_SHA384",
                           "TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_128_CCM_SHA256"));
  for (const std::size_t size : {1, 15, 16, 17, 1000, 16383, 16384, 16385, 70000}) {
    const std::string text = random_text(size);
    CHECK(link.send(text) == text);
    for (const std::size_t piece_size : {1, 4, 5, 6, 1460, 16384, 100000})
      CHECK(link.receive(link.server.write(text), piece_size) == text);
  }
  // The records' numbers then need a second byte.
  for (int i = 0; i < 300; ++i) link.exchange("ping");
  CHECK(!link.client.ended());
}

TEST_CASE("records are left to OpenSSL while connection after connection is short") {
  connection link;
  const auto reconnect = [&](int requests) {
    test::tls_server server(usual_suite, &link.server);
    shake_hands(link.client, server);
    for (int i = 0; i < requests; ++i) {
      REQUIRE(link.client.encrypt("ping"));
      CHECK(link.client.decrypt(server.write(server.read(link.client.take_output()))) == "ping");
    }
    return link.client.seals_own_records();
  };
  for (int i = 0; i < 16; ++i) CHECK(reconnect(99));
  CHECK(!reconnect(100));
  CHECK(reconnect(1));
}

TEST_CASE("keys are updated in mid-stream, again and again") {
  connection link(
      GENERATE(as<std::string>{}, usual_suite, "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"));
  for (const int kind : {SSL_KEY_UPDATE_REQUESTED, SSL_KEY_UPDATE_NOT_REQUESTED, SSL_KEY_UPDATE_REQUESTED}) {
    for (int i = 0; i < 3; ++i) link.exchange("ping");
    std::string bytes = link.server.write("old ");
    REQUIRE(SSL_key_update(link.server.get(), kind) == 1);
    bytes += link.server.write("new");
    CHECK(link.receive(bytes) == "old new");

    // A request for an update is answered by a record of its own, before the next data.
    REQUIRE(link.client.encrypt("x"));
    const std::string_view output = link.client.take_output();
    CHECK(output.size() == (kind == SSL_KEY_UPDATE_REQUESTED ? 27 + 23 : 23));
    CHECK(link.server.read(output) == "x");
  }
  link.exchange(random_text(40000));
}

TEST_CASE("a request for a certificate is answered, also after data and a key update") {
  connection link;
  link.exchange("ping");
  REQUIRE(SSL_key_update(link.server.get(), SSL_KEY_UPDATE_REQUESTED) == 1);
  link.receive(link.server.write("updated"));
  link.exchange("ping");
  SSL_set_verify(link.server.get(), SSL_VERIFY_PEER | SSL_VERIFY_POST_HANDSHAKE, nullptr);
  REQUIRE(SSL_verify_client_post_handshake(link.server.get()) == 1);
  CHECK(link.receive(link.server.write("behind it"), 3) == "behind it");
  REQUIRE(link.client.has_output());
  link.server.read(link.client.take_output());
  CHECK(link.server.problem.empty());
  // The server can ask again only once it has had the answer.
  CHECK(SSL_verify_client_post_handshake(link.server.get()) == 1);
  link.receive(link.server.write("again"));
  link.exchange("ping");
}

TEST_CASE("OpenSSL's own records are relayed wherever it cuts them") {
  net::traffic_secrets secrets;
  secrets.client.size = secrets.server.size = 32;
  const net::record_suite suite{EVP_aes_128_gcm(), EVP_sha256()};
  const std::vector<std::string> messages{random_text(16384), random_text(5000), "last"};
  forger openssl{{suite, secrets.client}};
  forger wire{{suite, secrets.client}};
  std::string written;
  std::string expected = wire.record("data", data);
  for (const std::string& message : messages) {
    written += openssl.record(message, handshake);
    expected += wire.record(message, handshake);
  }

  net::tls_records records(suite, secrets);
  std::string output;
  records.seal("data", output);
  const std::size_t piece_size = GENERATE(3, 4096, 30000);
  bool is_relayed = true;
  for (std::size_t done = 0; done < written.size(); done += piece_size)
    is_relayed = records.relay(written.substr(done, piece_size), output) && is_relayed;
  CHECK(is_relayed);
  CHECK(output == expected);
}

TEST_CASE("a ticket that comes behind data resumes the next connection") {
  connection link(usual_suite, true, 0);
  link.exchange("ping");
  REQUIRE(SSL_new_session_ticket(link.server.get()) == 1);
  link.exchange("ping");
  test::tls_server next(usual_suite, &link.server);
  shake_hands(link.client, next);
  CHECK(link.client.resumed());
  REQUIRE(link.client.encrypt("ping"));
  CHECK(next.read(link.client.take_output()) == "ping");
}

TEST_CASE("each side's closing alert is understood behind data") {
  connection link;
  link.exchange("ping");
  SECTION("the client's") {
    link.client.say_goodbye();
    link.server.read(link.client.take_output());
    CHECK(SSL_get_shutdown(link.server.get()) == SSL_RECEIVED_SHUTDOWN);
  }
  SECTION("the server's") {
    std::string bytes = link.server.write("last");
    SSL_shutdown(link.server.get());
    bytes += link.server.write();
    CHECK(link.receive(bytes) == "last");
    CHECK(link.client.ended() == errors::connection_closed);
  }
}

TEST_CASE("unusual records that are valid are read") {
  const auto is_read = [](auto write) {
    const reaction seen = reaction_to([&](forger& pen, const std::string& /*first*/) {
      const std::string unusual = write(pen);
      return unusual + pen.record(" last", data);
    });
    CHECK(seen.cause.empty());
    return seen.text;
  };
  CHECK(is_read([](forger& pen) { return pen.record("padded\0\x17\0\0"s, 0); }) == "first padded\0 last"s);
  CHECK(is_read([](forger& pen) { return pen.record("", data); }) == "first  last");
  CHECK(is_read([](forger& pen) {
          std::string update = pen.record("\x18\0"s, handshake);
          update += pen.record("\0\x01"s, handshake);
          update += pen.record("\0\x16\0"s, 0);
          pen.key.update();
          pen.number = 0;
          return update;
        }) == "first  last");
}

TEST_CASE("a broken record ends the connection as OpenSSL would, and none of it is given as data") {
  const auto is_refused = [](auto write) {
    const reaction seen = reaction_to([&](forger& pen, const std::string& first) {
      const std::string broken = write(pen, first);
      return broken + pen.record("last", data);
    });
    CHECK(seen.text == "first ");
    CHECK(seen.cause.starts_with("tls_"));
  };
  SECTION("a byte is changed") {
    // The length is left, since a longer record would be waited for.
    for (std::size_t index = 0; index < 26; index += index == 2 ? 3 : 1) {
      is_refused([&](forger& pen, const std::string&) {
        std::string bytes = pen.record("text", data);
        bytes.at(index) ^= 1;
        return bytes;
      });
    }
  }
  SECTION("it is a replay, with the number that OpenSSL expects") {
    is_refused([](forger&, const std::string& first) { return first; });
  }
  SECTION("one is left out") {
    is_refused([](forger& pen, const std::string&) { return pen.record("text", data).substr(0, 0); });
  }
  SECTION("it is too short or too long") {
    is_refused([](forger&, const std::string&) { return "\x17\x03\x03\0\0"s; });
    is_refused([](forger&, const std::string&) { return "\x17\x03\x03\0\x10"s + std::string(16, 'x'); });
    is_refused([](forger&, const std::string&) { return "\x17\x03\x03\xff\xff"s; });
    is_refused([](forger& pen, const std::string&) { return pen.record(std::string(16385, 'x'), data); });
  }
  SECTION("it is not encrypted") {
    is_refused([](forger&, const std::string&) { return "\x15\x03\x03\0\x02\x01\0"s; });
    is_refused([](forger&, const std::string&) { return "HTTP/1.1 400 Bad Request\r\n\r\n"s; });
  }
  SECTION("it has no type, or an unknown one") {
    is_refused([](forger& pen, const std::string&) { return pen.record("\0\0"s, 0); });
    is_refused([](forger& pen, const std::string&) { return pen.record("text", 99); });
  }
  SECTION("it is a fatal alert") {
    is_refused([](forger& pen, const std::string&) { return pen.record("\x02\x50", alert); });
  }
}

TEST_CASE("a ChangeCipherSpec after the handshake is refused, though OpenSSL 3.2 and later pass over one") {
  connection link;
  link.exchange("ping");
  CHECK(link.receive("\x14\x03\x03\0\x01\x01"s + link.server.write("text")).empty());
  CHECK(link.client.ended().cause().starts_with("tls_"));
}

TEST_CASE("data in the middle of a handshake's message is refused") {
  const std::size_t size = GENERATE(1, 2, 3, 4);
  const reaction seen = reaction_to([&](forger& pen, const std::string& /*first*/) {
    const std::string start = pen.record("\x18\0\0\x01"s.substr(0, size), handshake);
    return start + pen.record("text", data);
  });
  CHECK(seen.text == "first ");
  CHECK(seen.cause.starts_with("tls_"));
}

}  // namespace cowrk::tls_records_test
