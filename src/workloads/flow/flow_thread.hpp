#pragma once

#include "core/buffer_reuse.hpp"
#include "io/executor.hpp"
#include "workloads/flow/observer.hpp"
#include "workloads/flow/shared_logins.hpp"

namespace cowrk::flows {

/// What a step's captures have found in a response so far.
struct findings {
  void reset(std::size_t captures) {
    if (values.size() < captures) values.resize(captures);
    for (std::size_t i = 0; i < captures; ++i) clear_for_reuse(values[i].text);
    problem.clear();
  }

  /// One for each capture. It is empty until that is found.
  std::vector<own_value> values;
  /// Why a page could not be read.
  std::string problem;
};

/// What the users of one thread share.
struct flow_thread {
  /// A request that varies is held at most while it is out, so that users who think cost no memory for it.
  std::unique_ptr<filled_request> borrow(const step& of) {
    std::vector<std::unique_ptr<filled_request>>& own = spare[of.index];
    if (own.empty()) return std::make_unique<filled_request>(filled_request{of.request.blank().request});
    std::unique_ptr<filled_request> last = std::move(own.back());
    own.pop_back();
    return last;
  }
  void give_back(const step& of, std::unique_ptr<filled_request> used) {
    constexpr std::size_t most_spare = 256;
    if (spare[of.index].size() < most_spare) spare[of.index].push_back(std::move(used));
  }

  const program& flows;
  shared_logins& shared;
  /// May be null.
  observer* watcher;
  /// {{seq}} counts from this on, through the numbers of `part`.
  std::uint64_t first_number;
  engine::partition part;
  /// Those that the earlier runs have sent to a model.
  std::uint64_t numbers_before = 0;
  std::uint64_t numbers_taken = 0;

  /// By step: its index in this thread's figures, once it has one.
  std::vector<metrics::step_index> indexes;
  std::vector<std::vector<std::unique_ptr<filled_request>>> spare{flows.steps.size()};
  findings found;
  /// How much more of each user's first secrets the filter may learn as they come.
  std::size_t room_for_secrets = std::size_t{1} << 20U;

  /// One user at a time waits for its turn to renew a shared login, and the thread's others wait for that
  /// one.
  bool is_renewing = false;
  io::condition renewed;
};

}  // namespace cowrk::flows
