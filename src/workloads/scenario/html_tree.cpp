// Gumbo has no limits and no way to stop. It takes quadratic time on deep nesting, frees its tree by
// recursion, and fails an assertion on some malformed pages. So it gets all its memory from here, and a parse
// that has to end is left by a jump. Gumbo is C and has no state but that memory, so nothing is left behind.

#include "workloads/scenario/html_tree.hpp"

#include <dlfcn.h>

#include <csetjmp>
#include <memory_resource>
#include <span>

#include "core/clock.hpp"
#include "core/errors.hpp"
#include "system/modules.hpp"
#include "system/thread_usage.hpp"

namespace cowrk::scenarios {
namespace {

constexpr std::size_t most_parser_memory = std::size_t{256} << 20U;
/// For what is slow in other ways than by its depth, such as a tag with countless attributes.
constexpr std::chrono::seconds most_parser_time{1};

thread_local html_tree::parse* running_parse = nullptr;

}  // namespace

class html_tree::parse {
 public:
  enum class fault : std::uint8_t { none, too_deep, too_many_nodes, too_costly, malformed };

  /// Null after a fault.
  const GumboOutput* run(std::string_view page) {
    // Formatting elements are copied, but in no real page that often.
    const std::size_t room = std::min(page.size() + 64, most_nodes);
    nodes_ = {std::pmr::polymorphic_allocator<GumboNode>(&memory_).allocate(room), room};
    static auto* const parse_html = module_function<parse_html_function>("html", "cowrk_parse_html");
    const auto allocator = [](void* self, std::size_t size) {
      return static_cast<parse*>(self)->allocate(size);
    };
    running_parse = this;
    if (setjmp(exit_) != 0) return nullptr;
    const GumboOutput* const output = parse_html(page, allocator, this);
    running_parse = nullptr;
    return output;
  }

  [[noreturn]] void give_up(fault reason) noexcept {
    problem = reason;
    running_parse = nullptr;
    std::longjmp(exit_, 1);
  }

  fault problem = fault::none;

 private:
  void* allocate(std::size_t size) noexcept {
    allocated_ += size;
    const bool is_late = ++allocations_ % 256 == 0 && thread_cpu_time() - started_ > most_parser_time;
    if (is_late || allocated_ > most_parser_memory) give_up(fault::too_costly);
    void* const block = size == sizeof(GumboNode) ? next_node() : other_block(size);
    if (block == nullptr) give_up(fault::too_costly);
    return block;
  }

  void* other_block(std::size_t size) noexcept {
    try {
      return memory_.allocate(std::max<std::size_t>(size, 1), alignof(void*));
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  void* next_node() noexcept {
    // By now, a node that was made this long ago has its place in the tree.
    constexpr std::size_t lag = 8;
    if (node_count_ == nodes_.size()) give_up(fault::too_many_nodes);
    if (node_count_ >= lag && is_too_deep(nodes_[node_count_ - lag])) give_up(fault::too_deep);
    return new (&nodes_[node_count_++]) GumboNode{};
  }

  /// A block of a node's size may also be a text or a list, so a parent is followed only if it is one of
  /// ours.
  [[nodiscard]] bool is_too_deep(const GumboNode& node) const noexcept {
    const auto is_ours = [&](const GumboNode* candidate) {
      const auto offset =
          reinterpret_cast<std::uintptr_t>(candidate) - reinterpret_cast<std::uintptr_t>(nodes_.data());
      return offset % sizeof(GumboNode) == 0 && offset / sizeof(GumboNode) < node_count_;
    };
    std::size_t depth = 0;
    for (const GumboNode* above = node.parent; is_ours(above); above = above->parent) {
      if (++depth > deepest_nesting) return true;
    }
    return false;
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::span<GumboNode> nodes_;
  std::size_t node_count_ = 0;
  std::size_t allocations_ = 0;
  std::size_t allocated_ = 0;
  duration started_ = thread_cpu_time();
  std::jmp_buf exit_{};
};

html_tree::html_tree(std::string_view page) : parse_(std::make_unique<parse>()) {
  const GumboOutput* const output = parse_->run(page);
  switch (parse_->problem) {
    case parse::fault::none: break;
    case parse::fault::too_deep:
      fail("form_value: the page is nested more than {} elements deep; use between", deepest_nesting);
    case parse::fault::too_many_nodes: fail("form_value: the page has too many elements; use between");
    case parse::fault::too_costly:
      fail("form_value: the page takes too much time or memory to parse; use between");
    case parse::fault::malformed: fail("form_value: the page is too malformed to parse; use between");
  }
  root_ = output->root;
}

html_tree::~html_tree() = default;

}  // namespace cowrk::scenarios

/// Stands before the C library's function, which a failed `assert` calls. Distributions build Gumbo with its
/// assertions. Any other that fails goes on to the C library.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::used, gnu::visibility("default")]] void __assert_fail(const char* condition,
                                                                        const char* file, unsigned line,
                                                                        const char* function) noexcept {
  using namespace cowrk::scenarios;
  if (running_parse != nullptr) running_parse->give_up(html_tree::parse::fault::malformed);
  using handler = void(const char*, const char*, unsigned, const char*);
  if (auto* const usual = reinterpret_cast<handler*>(dlsym(RTLD_NEXT, "__assert_fail")))
    usual(condition, file, line, function);
  std::abort();
}
