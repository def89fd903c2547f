#include "sim/backlog_oracle.hpp"

#include <cmath>

#include "core/errors.hpp"

namespace cowrk::sim {
namespace {

/// A step and its transactions. It is empty for a scenario that has never begun.
using opening = std::pair<std::string, std::vector<std::string>>;

/// The share of the backlog that each opening should get.
std::map<opening, double> fair_shares(const trial& what, const history& past) {
  std::vector<std::vector<opening>> seen(what.scripts.size());
  for (const request_history& each : past.requests) {
    if (each.begins_iteration) seen[each.script].emplace_back(each.step, each.transactions);
  }
  double all_weights = 0;
  for (const script& each : what.scripts) all_weights += each.weight;
  std::map<opening, double> shares;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (seen[i].empty()) seen[i].emplace_back();
    for (const opening& each : seen[i])
      shares[each] += what.scripts[i].weight / all_weights / static_cast<double>(seen[i].size());
  }
  return shares;
}

}  // namespace

void check_division(const trial& what, const history& past, const std::vector<request_facts>& drawn) {
  if (drawn.size() != past.backlog.size())
    fail("the backlog is {}, but should be {}", drawn.size(), past.backlog.size());
  if (!what.by_scenario || drawn.empty()) return;
  const std::map<opening, double> shares = fair_shares(what, past);
  std::map<opening, double> counts;
  for (const request_facts& each : drawn) {
    const opening own(each.step, each.transactions);
    if (!shares.contains(own)) fail("a backlog went to '{}', with which no iteration began", each.step);
    ++counts[own];
  }
  // Whole arrivals can only come near a share, and a mix is right only over a few draws.
  const double leeway = what.scripts.size() == 1 ? 1 : 4;
  for (const auto& [own, share] : shares) {
    const double fair = share * static_cast<double>(drawn.size());
    if (std::abs(counts[own] - fair) > leeway)
      fail("'{}' got {} of the backlog, but should get about {}", own.first, counts[own], fair);
  }
}

}  // namespace cowrk::sim
