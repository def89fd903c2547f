#pragma once

#include <map>

#include "importers/importers.hpp"
#include "workloads/flow/definition.hpp"

namespace cowrk::importers {

/// A recorded request whose texts are templates.
struct linked_step {
  std::string url;
  /// Each is "Name: value".
  std::vector<std::string> headers;
  /// Nothing if it has none, or no text.
  std::optional<std::string> body;
  std::vector<flows::capture_definition> captures;
};

struct linked_flow {
  /// One for each request.
  std::vector<linked_step> steps;
  /// Says what was linked, and never its value.
  std::vector<std::string> notes;
  /// Where something that looks like a credential is left, and in how many requests.
  std::map<std::string, std::size_t> unlinked;

  /// Such as "GET /items/{{id}}".
  [[nodiscard]] std::string name_of(const recording& test, std::size_t step) const;
};

/// Puts a placeholder wherever a request holds a value that an earlier response gave, and gives that response
/// the capture.
linked_flow link_requests(const recording& test);

}  // namespace cowrk::importers
