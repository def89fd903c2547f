#pragma once

namespace cowrk {

/// A member, or the head, of a circular intrusive list. It leaves the list when it is destroyed.
class list_link {
 public:
  list_link() noexcept = default;
  list_link(const list_link&) = delete;
  list_link& operator=(const list_link&) = delete;
  ~list_link() { unlink(); }

  [[nodiscard]] bool linked() const noexcept { return next_ != this; }
  [[nodiscard]] list_link* next() const noexcept { return next_; }
  [[nodiscard]] list_link* previous() const noexcept { return previous_; }

  /// Puts `member` just before this link, which for a head is the end of its list.
  void push_back(list_link& member) noexcept {
    member.previous_ = previous_;
    member.next_ = this;
    previous_->next_ = &member;
    previous_ = &member;
  }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  list_link* previous_ = this;
  list_link* next_ = this;
};

}  // namespace cowrk
