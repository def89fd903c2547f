#include "workloads/grpc/field_value.hpp"

#include <bit>
#include <limits>

#include "text/byte_search.hpp"
#include "text/json_document.hpp"
#include "text/json_literal.hpp"
#include "text/strings.hpp"

namespace cowrk::grpc {
namespace {

using field_type = wire::grpc_field::type;

bool is_quoted(std::string_view json) {
  return json.size() >= 2 && json.front() == '"' && json.back() == '"';
}
std::string_view unquoted(std::string_view json) {
  return is_quoted(json) ? json.substr(1, json.size() - 2) : json;
}

void append_with_length(std::string& out, std::string_view bytes) {
  wire::append_varint(out, bytes.size());
  out += bytes;
}

bool append_text(std::string& out, std::string_view json) {
  if (!is_quoted(json)) return false;
  const std::string_view text = unquoted(json);
  if (!has_any(text, [](char c) { return c == '\\' || c == '"' || static_cast<signed char>(c) < ' '; })) {
    append_with_length(out, text);
    return true;
  }
  if (valid_utf8_size(text) != text.size() || contains_ignoring_case(text, "\\ud")) return false;
  thread_local detail::json_document document;
  document.parse(json);
  const auto whole = document.find("");
  if (whole) append_with_length(out, document.string_of(*whole));
  return whole.has_value();
}

bool append_bytes(std::string& out, std::string_view json) {
  const std::optional<std::string> bytes = from_base64(unquoted(json));
  if (!is_quoted(json) || !bytes || to_base64(*bytes) != unquoted(json)) return false;
  append_with_length(out, *bytes);
  return true;
}

void append_bits(std::string& out, wire::wire_type type, std::uint64_t bits) {
  if (type == wire::wire_type::varint) {
    wire::append_varint(out, bits);
    return;
  }
  for (int left = type == wire::wire_type::fixed32 ? 4 : 8; left > 0; --left, bits >>= 8U)
    out += static_cast<char>(bits);
}

/// A negative number is extended to 64 bits.
template <class Integer>
std::optional<std::uint64_t> integer_in(std::string_view digits) {
  const std::optional<Integer> number = parse_number<Integer>(digits);
  if (!number) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

std::optional<std::uint64_t> zigzag(std::optional<std::uint64_t> bits) {
  if (!bits) return std::nullopt;
  return *bits << 1U ^ (0 - (*bits >> 63U));
}

/// The library refuses a whole number that the type cannot hold exactly, which takes more digits than this.
template <class Real, class Bits>
std::optional<std::uint64_t> real_in(std::string_view digits) {
  const std::size_t whole_digits = std::min(digits.find('.'), digits.size());
  const std::optional<double> number = parse_number<double>(digits);
  if (!number || whole_digits > (digits.size() == whole_digits ? std::numeric_limits<Real>::digits10 : 30) ||
      digits.size() > 32 || first_of(digits, "eE") != digits.size() ||
      (*number == 0 && digits.front() == '-'))
    return std::nullopt;
  return std::bit_cast<Bits>(static_cast<Real>(*number));
}

std::optional<std::uint64_t> bits_in(const wire::grpc_field& field, std::string_view json) {
  if (field.holds == field_type::enumeration) {
    const auto found = field.choices.find(json);
    return found != field.choices.end() ? std::optional<std::uint64_t>(found->second) : std::nullopt;
  }
  if (field.holds == field_type::boolean)
    return json == "true" || json == "false" ? std::optional<std::uint64_t>(json == "true") : std::nullopt;
  const std::string_view digits = unquoted(json);
  if (!is_json_literal(digits) || digits == "-0") return std::nullopt;
  switch (field.holds) {
    case field_type::float64: return real_in<double, std::uint64_t>(digits);
    case field_type::float32: return real_in<float, std::uint32_t>(digits);
    case field_type::int64:
    case field_type::sfixed64: return integer_in<std::int64_t>(digits);
    case field_type::uint64:
    case field_type::fixed64: return integer_in<std::uint64_t>(digits);
    case field_type::int32:
    case field_type::sfixed32: return integer_in<std::int32_t>(digits);
    case field_type::uint32:
    case field_type::fixed32: return integer_in<std::uint32_t>(digits);
    case field_type::sint32: return zigzag(integer_in<std::int32_t>(digits));
    case field_type::sint64: return zigzag(integer_in<std::int64_t>(digits));
    default: return std::nullopt;
  }
}

}  // namespace

bool append_value(std::string& out, const wire::grpc_field& field, std::string_view json) {
  if (field.holds == field_type::string) return append_text(out, json);
  if (field.holds == field_type::bytes) return append_bytes(out, json);
  const std::optional<std::uint64_t> bits = bits_in(field, json);
  if (bits) append_bits(out, wire::wire_type_of(field.holds), *bits);
  return bits.has_value();
}

}  // namespace cowrk::grpc
