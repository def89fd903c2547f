#pragma once

#include "engine/plan.hpp"
#include "wire/model/model_event.hpp"

// Single requests to the run's server, before the clock starts.
namespace cowrk::model {

struct server_answer {
  /// Zero if none came.
  int status = 0;
  std::string body;
  /// Empty if the answer was right.
  std::string cause;
  wire::model_usage usage;

  /// For a message: what went wrong, and what the server said, without secrets.
  [[nodiscard]] std::string complaint() const;
};

/// Both go the way that the run's requests will, and throw a setup_error if the server cannot be reached.
server_answer fetch_page(const engine::plan& run, std::string_view target);
server_answer ask_model(const engine::plan& run, std::string_view body);

}  // namespace cowrk::model
