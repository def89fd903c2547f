#include "sim/flow_oracle.hpp"

#include <map>

#include "core/errors.hpp"

namespace cowrk::sim {
namespace {

/// What one user must send next.
class model_user {
 public:
  void require(const request_history& request) const {
    std::string target = next_;
    if (next_ != "/login") target += fmt::format("/{}", token_);
    if (next_ == "/read") target += fmt::format("/{}", id_);
    const bool repeats = next_ == refused_;
    if (request.target.substr(0, request.target.rfind('/')) != target || request.is_repeat != repeats ||
        request.begins_iteration != begins_) {
      fail("user {} sent {}, but should have sent {}{}{}", request.user, request.target, target,
           repeats ? " again" : "", begins_ ? " in a new iteration" : "");
    }
  }

  void go_on_after(const arrival_view& view) {
    const bool is_good = view.outcome == metrics::outcome::good;
    const bool was_login = next_ == "/login";
    if (was_login) has_login_ = is_good;
    // A value is the number of the request that it answers.
    if (is_good && next_ != "/read") (was_login ? token_ : id_) = view.request.number;
    begins_ = !view.is_renewal && (!is_good || next_ == "/read");
    if (view.is_renewal) {
      refused_ = std::exchange(next_, "/login");
    } else if (begins_) {
      refused_.clear();
      next_ = has_login_ ? "/create" : "/login";
    } else if (was_login) {
      next_ = refused_.empty() ? "/create" : refused_;
    } else {
      refused_.clear();
      next_ = "/read";
    }
  }

 private:
  std::string next_ = "/login";
  /// The step that is to be repeated, if any.
  std::string refused_;
  bool begins_ = true;
  bool has_login_ = false;
  std::uint64_t token_ = 0;
  std::uint64_t id_ = 0;
};

}  // namespace

void check_flow(const std::vector<arrival_view>& views) {
  std::map<std::int64_t, model_user> users;
  for (const arrival_view& view : views) {
    model_user& own = users[view.request.user];
    own.require(view.request);
    own.go_on_after(view);
  }
}

}  // namespace cowrk::sim
