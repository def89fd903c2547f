#pragma once

#include <gumbo.h>

#include <memory>
#include <string_view>

namespace cowrk::scenarios {

/// What the module `html` exports. Nothing that `allocate` gives is freed.
using parse_html_function = const GumboOutput*(std::string_view page, GumboAllocatorFunction allocate,
                                               void* owner);

/// A page as Gumbo parses it, within limits, since the page comes from the server.
class html_tree {
 public:
  static constexpr std::size_t deepest_nesting = 512;
  static constexpr std::size_t most_nodes = 250'000;

  /// `page` is UTF-8. Throws a setup_error that names the limit that it passes.
  explicit html_tree(std::string_view page);
  html_tree(const html_tree&) = delete;
  html_tree& operator=(const html_tree&) = delete;
  ~html_tree();

  [[nodiscard]] const GumboNode& root() const noexcept { return *root_; }

  class parse;

 private:
  std::unique_ptr<parse> parse_;
  const GumboNode* root_;
};

}  // namespace cowrk::scenarios
