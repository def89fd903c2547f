#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/options.hpp"
#include "workloads/targets/target.hpp"

// Flows as a test file has them. Times and weights are still text, since a variable may give them.
namespace cowrk::flows {

/// Over all flows of a file.
inline constexpr std::size_t most_steps = 2000;

/// How often a step runs.
enum class scope : std::uint8_t { iteration, user, run };

struct capture_definition {
  enum class source : std::uint8_t { body, json, header, cookie, form };
  enum class coding : std::uint8_t { none, url, html };

  std::string name;
  std::size_t line = 0;
  source from = source::body;
  /// The JSON Pointer, or the name of the header, the cookie or the field.
  std::string key;
  /// If not empty, it picks a part of what the source gives.
  std::string regex;
  /// The escapes that are undone.
  coding escapes = coding::none;

  /// The source's key in a test file.
  [[nodiscard]] std::string_view source_name() const {
    return std::array{"", "json", "header", "cookie", "form"}.at(static_cast<std::size_t>(from));
  }
};

struct until_definition {
  /// Pairs of a flag's name, such as "expect-json", and its value.
  wire::field_list conditions;
  std::string every = "1s";
  std::string limit;
};

struct step_definition {
  targets::target request;
  /// Of its keys.
  std::map<std::string, std::size_t, std::less<>> lines;
  scope once = scope::iteration;
  std::vector<capture_definition> captures;
  std::optional<until_definition> until;
  client::reply_kind replies = client::reply_kind::whole;
  std::optional<bool> follows_redirects;
  bool clears_cookies = false;
  // Each of these is empty if it is not given.
  std::string grpc_method;
  std::string renew_on;
  std::string think;
  std::string timeout;

  /// The step's own line, if it has no such key.
  [[nodiscard]] std::size_t line_of(std::string_view key) const {
    const auto found = lines.find(key);
    return found != lines.end() ? found->second : request.line;
  }
};

struct flow_definition {
  std::string name;
  std::string weight = "1";
  std::size_t line = 0;
  std::vector<step_definition> steps;
};

struct flow_file {
  std::string path;
  /// They come first in every flow, which all share their captures.
  std::vector<step_definition> common;
  std::vector<flow_definition> flows;

  /// Of all flows.
  [[nodiscard]] std::vector<const step_definition*> steps() const {
    std::vector<const step_definition*> all;
    all.reserve(common.size());
    for (const step_definition& each : common) all.push_back(&each);
    for (const flow_definition& flow : flows) {
      for (const step_definition& each : flow.steps) all.push_back(&each);
    }
    return all;
  }
};

}  // namespace cowrk::flows
