#include "core/buffer_reuse.hpp"

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/framing.hpp"
#include "support/streams.hpp"

namespace cowrk::buffer_reuse_test {

/// How often it allocates when it reads the same bytes a second time.
template <class Reader>
std::uint64_t allocations_on_reuse(Reader& reader, std::string_view bytes) {
  const test::pieces all = test::cut_every(bytes, 1000);
  std::uint64_t before = 0;
  int found = 0;
  for (int round = 0; round < 2; ++round) {
    before = test::allocations();
    for (std::string_view input : all) found += *reader.read(input) ? 1 : 0;
    reader.drop_current();
  }
  const std::uint64_t made = test::allocations() - before;
  CHECK(found == 2);
  return made;
}

TEST_CASE("buffers: events and messages of ordinary size allocate only once") {
  const std::string content(GENERATE(100, 60'000), 'x');
  wire::event_reader events;
  CHECK(allocations_on_reuse(events, "data: " + content + "\n\n") == 0);

  const bool is_compressed = GENERATE(false, true);
  wire::message_deflater deflater({.keeps_context = false});
  std::string frame;
  wire::append_frame(frame, wire::opcode::text, is_compressed ? deflater.deflate(content) : content, {},
                     is_compressed);
  wire::websocket_reader messages;
  messages.inflater = std::make_unique<wire::message_inflater>();
  CHECK(allocations_on_reuse(messages, frame) == 0);
}

TEST_CASE("buffers: a response that has failed is let go") {
  test::kept_response kept;
  kept.on_head(200, "HTTP/1.1 200 OK\r\n");
  kept.on_data(std::string(1'000'000, 'x'));
  kept.on_failure();
  CHECK(kept.body.capacity() <= most_kept_capacity);
}

}  // namespace cowrk::buffer_reuse_test
