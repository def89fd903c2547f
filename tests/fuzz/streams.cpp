#include "fuzz/streams.hpp"

#include <cstdlib>

#include "support/streams.hpp"
#include "wire/grpc/reply.hpp"
#include "wire/model/model_event.hpp"
#include "wire/websocket/upgrade.hpp"

namespace cowrk::test {
namespace {

template <class Read>
void expect_alike_in_pieces(std::string_view input, Read read) {
  if (read({input}) != read(cut_every(input, 1 + input.size() % 7))) std::abort();
}

}  // namespace

void fuzz_events(std::string_view input) {
  expect_alike_in_pieces(input, read_events);
  expect_alike_in_pieces(input, read_json_objects);
  wire::event_reader reader;
  reader.takes_stray_lines = true;
  while (*reader.read(input)) {
    const result<wire::model_event> seen = wire::read_model_event(reader.current());
    for (const wire::choice_step& step : seen->choices) {
      if ((!step.text.empty() && !step.has_output()) || step.answer.pieces > step.answer.room) std::abort();
    }
  }
}

void fuzz_websocket(std::string_view input) {
  for (const bool from_client : {false, true})
    expect_alike_in_pieces(input, [&](const pieces& all) { return read_websocket(all, from_client, true); });

  std::string frame;
  wire::message_deflater deflater({.window_bits = 8 + static_cast<int>(input.size() % 8)});
  wire::append_frame(frame, wire::opcode::binary, deflater.deflate(input), input.size() * 2654435761U, true);
  if (read_websocket({frame}, true, true) != readings{"2|" + std::string(input)}) std::abort();

  const std::string request =
      wire::upgrade_request("GET / HTTP/1.1\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n", "key");
  const std::string head = fmt::format(
      "HTTP/1.1 101\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Accept: {}\r\n{}",
      wire::accept_key_for("key"), input);
  if (!wire::judge_upgrade(request, 101, head)->subprotocol.empty()) std::abort();
}

void fuzz_grpc(std::string_view input) {
  expect_alike_in_pieces(input, read_grpc);
  wire::grpc_reply reply;
  reply.reset(true);
  reply.on_field("content-type", "application/grpc");
  reply.on_field("grpc-status", "0");
  const bool is_right = !reply.on_data(input) && !reply.outcome(200, true).cause;
  if (is_right && read_grpc({input}).size() != 1) std::abort();
}

}  // namespace cowrk::test
