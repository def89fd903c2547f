#include "modules/protobuf/json_mapping.hpp"

#include <fmt/ranges.h>
#include <google/protobuf/util/type_resolver.h>

#include "core/errors.hpp"
#include "modules/protobuf/rewriter.hpp"
#include "wire/grpc/opaque_any.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {
namespace {

/// Gives the library its types, for one message. An unknown one gets a stand-in.
class type_resolver final : public pb::util::TypeResolver {
 public:
  type_resolver(const linked_types& types, const any_types* others) : used_{&types}, others_(others) {}

  std::optional<std::string> first_unknown;

 private:
  using status = decltype(std::declval<TypeResolver>().ResolveEnumType({}, nullptr));

  status ResolveMessageType(const std::string& url, pb::Type* into) override {
    const std::string_view name = wire::type_name_in(url);
    if (const pb::Type* type = find(name)) {
      *into = *type;
      return {};
    }
    if (!first_unknown) first_unknown = name;
    into->set_name(std::string(name));
    into->set_syntax(pb::SYNTAX_PROTO3);
    pb::Field& mark = *into->add_fields();
    mark.set_number(1);
    mark.set_name(std::string(wire::opaque_any_member));
    mark.set_json_name(mark.name());
    mark.set_kind(pb::Field::TYPE_STRING);
    mark.set_cardinality(pb::Field::CARDINALITY_OPTIONAL);
    return {};
  }

  /// Only a field names an enum, so it was linked with that field's message.
  status ResolveEnumType(const std::string& url, pb::Enum* into) override {
    for (const linked_types* types : used_) {
      if (const pb::Enum* found = types->enumeration(wire::type_name_in(url))) *into = *found;
    }
    return {};
  }

  const pb::Type* find(std::string_view name) {
    for (const linked_types* types : used_) {
      if (const pb::Type* found = types->message(name)) return found;
    }
    const linked_types* more = others_ != nullptr ? others_->find(name) : nullptr;
    return more != nullptr ? &used_.emplace_back(more)->root() : nullptr;
  }

  std::vector<const linked_types*> used_;
  const any_types* others_;
};

}  // namespace

std::string from_json(std::string_view json, const linked_types& types, const any_types* others) {
  type_resolver resolver(types, others);
  const pb::Type& root = types.root();
  std::string bytes;
  const auto status = pb::util::JsonToBinaryString(&resolver, url_of(root.name()), std::string(json), &bytes);
  if (resolver.first_unknown && others != nullptr) others->refuse(*resolver.first_unknown);
  std::string reason(status.message());
  if (status.ok()) {
    rewriter plain(rewriter::toward::wire, others);
    if (std::optional<std::string> message = plain.rewrite(bytes, types)) return std::move(*message);
    reason = plain.absent_field.empty() ? "it is nested too deep, or is not UTF-8"
                                        : "it lacks " + plain.absent_field;
  }
  std::vector<std::string_view> fields;
  for (const pb::Field& field : root.fields()) fields.emplace_back(field.name());
  // Further lines quote the JSON, which may hold a secret.
  fail("it is no {} ({}); that has the fields: {}", root.name(), reason.substr(0, reason.find('\n')),
       fmt::join(fields, ", "));
}

std::optional<std::string> to_json(std::string_view message, const linked_types& types,
                                   const any_types* others) {
  const std::optional<std::string> bytes = rewriter(rewriter::toward::json, others).rewrite(message, types);
  if (!bytes) return std::nullopt;
  type_resolver resolver(types, others);
  std::string json;
  const auto status =
      pb::util::BinaryToJsonString(&resolver, url_of(types.root().name()), *bytes, &json, print_options());
  return status.ok() ? std::optional(std::move(json)) : std::nullopt;
}

}  // namespace cowrk::protobuf
