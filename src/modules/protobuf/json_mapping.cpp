#include "modules/protobuf/json_mapping.hpp"

#include <fmt/ranges.h>
#include <google/protobuf/util/type_resolver.h>

#include <cstdlib>
#include <utility>

#include "core/errors.hpp"
#include "modules/protobuf/rewriter.hpp"
#include "wire/grpc/opaque_any.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::protobuf {
namespace {

/// Gives the library its types, for one message. An unknown one gets a stand-in without fields.
class type_resolver : public pb::util::TypeResolver {
 public:
  type_resolver(const linked_types& types, const any_types* others) : used_{&types}, others_(others) {}

  std::optional<std::string> first_unknown;

 protected:
  using status = decltype(std::declval<TypeResolver>().ResolveEnumType({}, nullptr));

  status ResolveMessageType(const std::string& url, pb::Type* into) override {
    const std::string_view name = wire::type_name_in(url);
    if (const pb::Type* type = find(name)) {
      *into = *type;
      return {};
    }
    if (!first_unknown) first_unknown = name;
    into->set_name(std::string(name));
    return {};
  }

  /// Only a field names an enum, so it was linked with that field's message.
  status ResolveEnumType(const std::string& url, pb::Enum* into) override {
    for (const linked_types* types : used_) {
      if (const pb::Enum* found = types->enumeration(wire::type_name_in(url))) *into = *found;
    }
    return {};
  }

 private:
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

/// In an Any, other tools write these two types with a member "value", which the library does not always
/// take.
class request_resolver final : public type_resolver {
 public:
  using type_resolver::type_resolver;

 private:
  status ResolveMessageType(const std::string& url, pb::Type* into) override {
    status outcome = type_resolver::ResolveMessageType(url, into);
    const bool is_root = !std::exchange(has_given_root_, true);
    if (!library_takes_list_in_any && !is_root && into->name() == "google.protobuf.ListValue") {
      // As an ordinary message, it has the same JSON in an Any. Elsewhere the library goes by its URL.
      into->set_name("ListValue");
      into->mutable_fields(0)->set_json_name("value");
    }
    if (into->name() == "google.protobuf.Empty") {
      // The rewriter drops it again.
      pb::Field& value = *into->add_fields();
      value.set_number(1);
      value.set_name("value");
      value.set_json_name("value");
      value.set_kind(pb::Field::TYPE_MESSAGE);
      value.set_cardinality(pb::Field::CARDINALITY_OPTIONAL);
      value.set_type_url(url_of(into->name()));
    }
    return outcome;
  }

  bool has_given_root_ = false;
};

bool has_own_form(const linked_types& types) {
  return type_index::special_types().find(types.root().name()) != nullptr;
}

/// Appends the JSON of a message that `source` has rewritten, with the content of each Any put back.
bool print(const std::string& message, const linked_types& types, const rewriter& source, std::string& out) {
  type_resolver resolver(types, nullptr);
  std::string json;
  if (!pb::util::BinaryToJsonString(&resolver, url_of(types.root().name()), message, &json,
                                    print_options(!has_own_form(types)))
           .ok())
    return false;
  // The library prints nothing for a Value that has no kind.
  if (json.empty()) json = "null";
  std::size_t done = 0;
  for (std::size_t start = 0; (start = json.find(rewriter::mark(), done)) != std::string::npos;) {
    out.append(json, done, start - done) += '"';
    const char* position = json.c_str() + start + rewriter::mark().size();
    const rewriter::content_of_any& held = source.contents.at(std::strtoul(position, nullptr, 10));
    done = json.find('"', start) + 1;
    std::string content;
    if (held.types == nullptr) {
      out += fmt::format(R"(,"{}":"")", wire::opaque_any_member);
    } else if (!print(held.bytes, *held.types, source, content)) {
      return false;
    } else if (has_own_form(*held.types)) {
      out.append(R"(,"value":)").append(content);
    } else if (content != "{}") {
      out.append(",").append(content, 1, content.size() - 2);
    }
  }
  out.append(json, done);
  return true;
}

}  // namespace

std::string from_json(std::string_view json, const linked_types& types, const any_types* others) {
  request_resolver resolver(types, others);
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
  rewriter plain(rewriter::toward::json, others);
  const std::optional<std::string> bytes = plain.rewrite(message, types);
  std::string json;
  if (!bytes || !print(*bytes, types, plain, json)) return std::nullopt;
  return json;
}

}  // namespace cowrk::protobuf
