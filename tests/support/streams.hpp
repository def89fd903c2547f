#pragma once

#include <fmt/format.h>

#include <vector>

#include "wire/events/event_reader.hpp"
#include "wire/events/json_splitter.hpp"
#include "wire/grpc/frames.hpp"
#include "wire/websocket/frames.hpp"

// What the readers of streams make of bytes that come in two or more pieces. An error is the last entry.
namespace cowrk::test {

using pieces = std::vector<std::string_view>;
using readings = std::vector<std::string>;

template <class Read, class Describe>
readings read_pieces(const pieces& all, Read read, Describe describe) {
  readings seen;
  for (const std::string_view piece : all) {
    // A copy that ends with the piece, so that a view which is kept for too long is noticed.
    const std::string own(piece);
    for (std::string_view input = own; !input.empty();) {
      const result<bool> is_whole = read(input);
      if (!is_whole) {
        seen.emplace_back(is_whole.error().cause());
        return seen;
      }
      if (*is_whole) seen.push_back(describe());
    }
  }
  return seen;
}

inline readings read_events(const pieces& all) {
  wire::event_reader reader;
  return read_pieces(
      all, [&](std::string_view& input) { return reader.read(input); },
      [&] {
        return fmt::format("{}|{}|{}", reader.current().type, reader.current().id, reader.current().data);
      });
}

inline readings read_json_objects(const pieces& all) {
  wire::json_splitter reader;
  return read_pieces(
      all, [&](std::string_view& input) { return reader.read(input); },
      [&] { return std::string(reader.current().data); });
}

inline readings read_websocket(const pieces& all, bool from_client = false, bool inflates = false) {
  wire::websocket_reader reader(from_client);
  if (inflates) reader.inflater = std::make_unique<wire::message_inflater>();
  return read_pieces(
      all, [&](std::string_view& input) { return reader.read(input); },
      [&] {
        return fmt::format("{}|{}", static_cast<int>(reader.current().kind), reader.current().payload);
      });
}

inline readings read_grpc(const pieces& all) {
  wire::grpc_reader reader;
  std::string message;
  return read_pieces(
      all, [&](std::string_view& input) { return reader.read(input, &message); },
      [&] { return fmt::format("{:d}|{}", reader.is_compressed(), std::exchange(message, {})); });
}

inline pieces cut_every(std::string_view whole, std::size_t size) {
  pieces all;
  for (std::size_t at = 0; at < whole.size(); at += size) all.push_back(whole.substr(at, size));
  return all;
}

}  // namespace cowrk::test
