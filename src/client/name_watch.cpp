#include "client/name_watch.hpp"

#include <algorithm>

#include "client/route.hpp"
#include "core/errors.hpp"
#include "io/off_thread.hpp"

namespace cowrk::client {
namespace {

using address_list = std::vector<net::address>;

/// Resolvers rotate their answers, so an address stays in use for as long as it is among them.
address_list choose_addresses(const options& run, const net::url& url, const address_list& in_use) {
  address_list answer = resolve_route(run, url).addresses;
  const auto holds = [](const address_list& list, const net::address& one) {
    return std::find(list.begin(), list.end(), one) != list.end();
  };
  if (answer.size() == 1) return answer;
  address_list chosen = in_use;
  std::erase_if(chosen, [&](const net::address& one) { return !holds(answer, one); });
  const bool wants_all = run.network.all_addresses;
  // Several are in use only because none of them connected.
  if (!wants_all && chosen.size() > 1) chosen.clear();
  for (const net::address& one : answer) {
    if ((wants_all || chosen.empty()) && !holds(chosen, one) && try_address(run, url, one) == 0)
      chosen.push_back(one);
  }
  // If nothing listens where the name points, the server's real clients fail too.
  if (chosen.empty())
    return std::is_permutation(answer.begin(), answer.end(), in_use.begin(), in_use.end()) ? in_use : answer;
  return chosen;
}

}  // namespace

name_watch::news name_watch::poll(const options& run, const route& to, time_point now, bool may_start) {
  const std::scoped_lock lock(guard_);
  if (due_ == never) due_ = now + period;
  if (lookup_.valid() && lookup_.wait_for(duration::zero()) == std::future_status::ready) {
    addresses_ = std::exchange(lookup_, {}).get();
    due_ = now + period;
  }
  if (!lookup_.valid() && may_start && now >= due_) {
    due_ = now + period;
    try {
      lookup_ =
          io::start_off_thread([run, url = to.url, in_use = addresses_.empty() ? to.addresses : addresses_] {
            try {
              return choose_addresses(run, url, in_use);
            } catch (const std::exception&) {
              // A resolver that fails says nothing about the server.
              return in_use;
            }
          });
    } catch (const std::system_error&) {
      // There is no thread to be had now, so the next period tries again.
      return {addresses_, false};
    }
  }
  return {addresses_, lookup_.valid()};
}

}  // namespace cowrk::client
