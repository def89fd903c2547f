#include "workloads/grpc/body_splicer.hpp"

#include <bit>

#include "core/big_endian.hpp"
#include "workloads/grpc/field_value.hpp"
#include "workloads/grpc/grpc_call.hpp"

namespace cowrk::grpc {

void body_splicer::render(std::string& body, const template_values& values) {
  json_.clear();
  template_.render(json_, values, holes_);
  if (!messages_.empty() && splice(body)) return;
  body = encode_body(method_, json_);
  ++parsed_calls_;
  // The first calls may have values that are not plain, so it tries again, ever more rarely.
  const bool is_time_to_learn = parsed_calls_ <= 16 || std::has_single_bit(parsed_calls_);
  if (!messages_.empty() || !is_time_to_learn || holes_.empty() || template_.has_raw_values()) return;
  messages_ = find_parts(method_, json_, holes_, body);
  if (std::string again; !splice(again) || again != body) messages_.clear();
}

bool body_splicer::splice(std::string& body) const {
  body.clear();
  for (const body_part& message : messages_) {
    const std::size_t start = body.append(5, '\0').size();
    if (!append_all(body, message.inner)) return false;
    store_big_endian(&body[start - 4], static_cast<std::uint32_t>(body.size() - start));
  }
  return true;
}

bool body_splicer::append_all(std::string& out, const std::vector<body_part>& parts) const {
  for (const body_part& part : parts) {
    out += part.bytes;
    if (part.is == body_part::kind::value && !fill_in(out, part)) return false;
    if (part.is != body_part::kind::nested) continue;
    const std::size_t start = out.size();
    if (!append_all(out, part.inner)) return false;
    std::string length;
    wire::append_varint(length, out.size() - start);
    out.insert(start, length);
  }
  return true;
}

/// The part's tag is at the end of `out`, and is taken off again if the field is left out.
bool body_splicer::fill_in(std::string& out, const body_part& part) const {
  const std::size_t from = holes_[part.first_hole].start - part.before;
  const std::string_view json(json_.data() + from, holes_[part.last_hole].end + part.after - from);
  const std::size_t start = out.size();
  const bool is_null = part.takes_null && json == "null";
  if (!is_null && !append_value(out, *part.field, json)) return false;
  const bool is_zero = out.find_first_not_of('\0', start) == std::string::npos;
  if (is_null || (is_zero && !part.field->has_presence)) out.resize(start - part.bytes.size());
  return true;
}

}  // namespace cowrk::grpc
