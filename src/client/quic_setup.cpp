#include "client/quic_setup.hpp"

#include "client/udp_setup.hpp"
#include "wire/http3/session.hpp"

namespace cowrk::client {
namespace {

struct no_streams final : wire::stream_listener {
  void on_first_byte(wire::request_stream& /*stream*/) override {}
  void on_answered(wire::request_stream& /*stream*/) override {}
  void on_closed(wire::request_stream& /*stream*/) override {}
};

}  // namespace

std::unique_ptr<wire::quic_client> make_quic_client(const options& run) {
  const net::tls_options& tls = run.network.tls;
  if (!tls.version.empty() && tls.version != "1.3") fail("--tls-version: HTTP/3 has only TLS 1.3");
  return wire::make_quic_client({tls.verify != net::verification::never, tls.resume, run.zero_rtt,
                                 tls.ca_file, tls.certificate_file, tls.key_file,
                                 net::split_tls_list(tls.ciphers), net::split_tls_list(tls.groups)});
}

task<result<io::datagram_socket>> open_quic_socket(io::executor& loop, const net::address& remote,
                                                   io::address_view local) {
  result<io::datagram_socket> socket = co_await open_udp_socket(loop, remote, local);
  if (socket) socket->forbid_fragments();
  co_return socket;
}

task<int> probe_quic(io::executor& loop, const net::address& remote, io::address_view local,
                     time_point deadline) {
  result<io::datagram_socket> socket = co_await open_quic_socket(loop, remote, local);
  if (!socket) co_return errno;
  const std::unique_ptr<wire::quic_client> client = wire::make_quic_client({});
  no_streams nobody;
  wire::quic_resumption none;
  const wire::h3_session session(nobody, *client, {}, none, loop.now());
  wire::quic_connection& quic = session.quic();
  while (true) {
    for (wire::quic_datagrams next = quic.produce(loop.now()); !next.bytes.empty();
         next = quic.produce(loop.now()))
      socket->send_now(next.bytes);
    io::datagram_recv_awaitable answer = socket->recv(std::min(deadline, quic.next_timer()));
    const result<io::datagram_batch> batch = co_await answer;
    if (batch) {
      batch->for_each(
          [&](std::string_view bytes, io::address_view /*from*/) { quic.receive(bytes, loop.now()); });
      if (const std::string_view last = quic.close(loop.now()); !last.empty()) socket->send_now(last);
    }
    if (answer.error_number() != ETIME || loop.now() >= deadline) co_return answer.error_number();
  }
}

}  // namespace cowrk::client
