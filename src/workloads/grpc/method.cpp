#include "workloads/grpc/method.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>

#include "core/errors.hpp"
#include "io/off_thread.hpp"
#include "system/files.hpp"
#include "text/strings.hpp"
#include "wire/parsed_json.hpp"
#include "workloads/grpc/grpc_call.hpp"

namespace cowrk::grpc {
namespace {

/// A server can name ever new types.
constexpr std::size_t most_lookups = 1000;
/// A look-up that fails is repeated, first at once, and then after pauses that double from a second.
constexpr unsigned prompt_tries = 3;
constexpr unsigned most_tries = 10;

/// Other text, such as a placeholder that has yet to be filled in, is not worth a question.
bool can_name_type(std::string_view text) {
  constexpr std::size_t longest = 1000;
  return !text.empty() && text.size() <= longest && std::ranges::all_of(text, is_in_full_name);
}

void list_types(const detail::json_document& document, detail::json_document::position value,
                std::vector<std::string>& types) {
  for (const auto item : document.items(value)) list_types(document, item, types);
  for (const auto& [name, member] : document.members(value)) {
    if (name == "@type" && document.is_string(member)) {
      const std::string url = document.string_of(member);
      if (url.find('/') != std::string::npos) types.emplace_back(wire::type_name_in(url));
    }
    list_types(document, member, types);
  }
}

std::vector<std::string> types_named_in(std::string_view json, bool is_stream) {
  std::vector<std::string> types;
  const auto add = [&](std::string_view message) {
    const wire::parsed_json parsed(message);
    if (const auto whole = parsed.document().find("")) list_types(parsed.document(), *whole, types);
  };
  if (!is_stream) {
    add(json);
    return types;
  }
  try {
    for (const std::string& message : split_messages(json)) add(message);
  } catch (const setup_error&) {
    // It is refused when it is encoded.
    return {};
  }
  return types;
}

class callable_method final : public wire::grpc_method {
 public:
  callable_method(std::unique_ptr<wire::described_method> described, wire::grpc_reflector ask)
      : grpc_method(*described), shared_(std::make_shared<shared_part>()) {
    shared_->described = std::move(described);
    shared_->ask = std::move(ask);
  }

 private:
  /// The threads that look types up may outlive the method.
  struct shared_part {
    bool learn(const std::string& type, bool warns) {
      const std::lock_guard one_at_a_time(asking);
      try {
        described->learn(type, ask);
        return true;
      } catch (const setup_error& problem) {
        if (warns)
          warn_once(fmt::format("the type {} could not be looked up: {}", quote(type), problem.what()));
        return false;
      }
    }

    std::unique_ptr<wire::described_method> described;
    wire::grpc_reflector ask;
    std::mutex asking;
  };

  struct inquiry {
    [[nodiscard]] bool is_under_way() const {
      return outcome.wait_for(duration{}) != std::future_status::ready;
    }

    wire::type_lookup outcome;
    bool holds_replies = true;
  };

  static bool learn_with_retries(const std::shared_ptr<shared_part>& shared, const std::string& type) {
    for (unsigned tries = 1; tries <= prompt_tries; ++tries) {
      if (shared->learn(type, tries == prompt_tries)) return true;
    }
    // Nobody waits for these, and they end with the method.
    io::start_off_thread([weak = std::weak_ptr(shared), type] {
      for (unsigned tries = prompt_tries; tries < most_tries; ++tries) {
        std::this_thread::sleep_for(std::chrono::seconds(1U << (tries - prompt_tries)));
        const std::shared_ptr<shared_part> alive = weak.lock();
        if (!alive || alive->learn(type, false)) return;
      }
    });
    return false;
  }

  [[nodiscard]] std::string encode(std::string_view json) const override {
    return shared_->described->encode(json);
  }

  [[nodiscard]] std::optional<wire::grpc_field> request_field(std::string_view type,
                                                              std::string_view member) const override {
    return shared_->described->request_field(type, member);
  }

  [[nodiscard]] std::optional<std::string> decode(std::string_view message) const override {
    std::optional<std::string> json = shared_->described->decode(message);
    if (!json || json->find("\\u") == std::string::npos) return json;
    // The library escapes "<", ">" and invisible characters for the sake of web pages.
    const wire::parsed_json parsed(*json);
    const auto whole = parsed.document().find("");
    return whole ? parsed.document().text_of(*whole) : json;
  }

  [[nodiscard]] wire::type_lookup look_up_for_request(std::string_view json) const override {
    if (!takes_any || !shared_->ask) return {};
    std::vector<std::string> types = types_named_in(json, takes_stream);
    std::erase_if(types, [&](const std::string& type) { return shared_->described->knows(type); });
    return look_up_first(types, false);
  }

  [[nodiscard]] wire::type_lookup look_up_for_reply(std::string_view message) const override {
    if (!gives_any || !shared_->ask) return {};
    return look_up_first(shared_->described->unknown_types_in(message), true);
  }

  void give_up_waiting() const override {
    const std::lock_guard lock(guard_);
    for (auto& [type, asked] : lookups_) {
      if (asked.is_under_way() && std::exchange(asked.holds_replies, false))
        warn_once(fmt::format(
            "the server's reflection did not describe {} in time, so replies are judged without it",
            quote(type)));
    }
  }

  /// The first of them that has yet to be answered.
  [[nodiscard]] wire::type_lookup look_up_first(const std::vector<std::string>& types,
                                                bool is_for_reply) const {
    for (const std::string& type : types) {
      const std::lock_guard lock(guard_);
      if (!lookups_.contains(type) && (lookups_.size() >= most_lookups || !can_name_type(type))) continue;
      inquiry& asked = lookups_[type];
      if (!asked.outcome.valid())
        asked.outcome =
            io::start_off_thread([shared = shared_, type] { return learn_with_retries(shared, type); });
      if (asked.is_under_way() && (asked.holds_replies || !is_for_reply)) return asked.outcome;
      // It was answered only just now, and may hold an Any of its own.
      if (!asked.is_under_way() && shared_->described->knows(type)) return asked.outcome;
    }
    return {};
  }

  std::shared_ptr<shared_part> shared_;
  mutable std::mutex guard_;
  mutable std::map<std::string, inquiry> lookups_;
};

}  // namespace

std::shared_ptr<const wire::grpc_method> make_method(std::unique_ptr<wire::described_method> described,
                                                     wire::grpc_reflector ask) {
  return std::make_shared<callable_method>(std::move(described), std::move(ask));
}

void look_up_types(const wire::grpc_method& method, std::string_view json) {
  for (wire::type_lookup lookup; (lookup = method.look_up_for_request(json)).valid();) {
    lookup.wait();
    fail_if_interrupted();
  }
}

task<> await_types(io::executor& loop, const wire::grpc_method& method, std::string_view json) {
  for (wire::type_lookup lookup; (lookup = method.look_up_for_request(json)).valid();)
    co_await io::await_outcome(loop, lookup, never);
}

void look_up_types(const wire::grpc_method& method, const text_template& json, const data_table* data) {
  if (!method.takes_any) return;
  const std::size_t rows = data != nullptr && json.has_columns() ? data->size() : 1;
  random_source random(0);
  std::string text;
  for (std::size_t row = 0; row < rows; ++row) {
    text.clear();
    json.render(text, {row + 1, row, data, random});
    look_up_types(method, text);
  }
}

}  // namespace cowrk::grpc
