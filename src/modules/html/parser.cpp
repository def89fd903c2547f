#include "workloads/scenario/html_tree.hpp"

extern "C" cowrk::scenarios::parse_html_function cowrk_parse_html;

const GumboOutput* cowrk_parse_html(std::string_view page, GumboAllocatorFunction allocate, void* owner) {
  GumboOptions options = kGumboDefaultOptions;
  options.userdata = owner;
  options.allocator = allocate;
  options.deallocator = [](void* /*owner*/, void* /*block*/) {};
  // Each error copies the open elements. With none at all, Gumbo misreads what follows a repeated attribute.
  options.max_errors = 10'000;
  return gumbo_parse_with_options(&options, page.data(), page.size());
}
