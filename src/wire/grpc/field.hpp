#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace cowrk::wire {

/// A field of a request, as far as it must be known to write a value without the library.
struct grpc_field {
  /// With the numbers that Protocol Buffers gives them.
  enum class type : std::uint8_t {
    float64 = 1,
    float32,
    int64,
    uint64,
    int32,
    fixed64,
    fixed32,
    boolean,
    string,
    group,
    message,
    bytes,
    uint32,
    enumeration,
    sfixed32,
    sfixed64,
    sint32,
    sint64,
  };
  enum class shape : std::uint8_t {
    single,
    list,
    packed_list,
    /// A list of messages with a `key` and a `value`, which JSON has as one object.
    map,
    /// A message with only a `value`, which JSON has bare.
    wrapper,
  };

  std::uint32_t number = 0;
  type holds = type::message;
  shape is = shape::single;
  /// Whether a zero is written, and not left out.
  bool has_presence = false;
  /// Whether a null in the JSON leaves it out.
  bool takes_null = false;
  /// The full name of the type, if it holds a message.
  std::string message_type;
  /// An enum's values, by their JSON: both the name in quotes, and the number.
  std::map<std::string, std::int32_t, std::less<>> choices;
};

}  // namespace cowrk::wire
