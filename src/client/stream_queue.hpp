#pragma once

#include "io/executor.hpp"

namespace cowrk::client {

/// The users of a multiplexed channel that wait for a stream. They get one in the order that they asked.
class stream_queue {
 public:
  /// One user's place. Destroying it leaves the queue.
  class place : public list_link {
   public:
    explicit place(stream_queue& queue) : queue_(queue) { queue.waiting_.push_back(*this); }
    place(const place&) = delete;
    place& operator=(const place&) = delete;
    ~place() { queue_.admitted_count_ -= admitted_ ? 1 : 0; }

    /// Whether a stream is set aside for it.
    [[nodiscard]] bool is_admitted() const noexcept { return admitted_; }
    io::waiter wait(io::executor& loop, time_point deadline) { return signal_.wait(loop, deadline); }

   private:
    friend stream_queue;

    stream_queue& queue_;
    io::condition signal_;
    bool admitted_ = false;
  };

  [[nodiscard]] bool empty() const noexcept { return admitted_count_ == 0 && !waiting_.linked(); }
  /// Whether a user who has just come may take one of `free_streams`.
  [[nodiscard]] bool has_stream_to_spare(std::size_t free_streams) const noexcept {
    return free_streams > admitted_count_ && !waiting_.linked();
  }

  /// Admits and wakes the first users, as many as there are streams for. If there are fewer streams than
  /// before, the last that were admitted return to the front of the queue.
  void admit(std::size_t free_streams) {
    for (; admitted_count_ > free_streams; --admitted_count_)
      move(*admitted_.previous(), *waiting_.next(), false);
    for (; admitted_count_ < free_streams && waiting_.linked(); ++admitted_count_)
      move(*waiting_.next(), admitted_, true).signal_.notify_one();
  }

  /// Wakes every user without admitting it.
  void wake_all() {
    for (list_link* link = waiting_.next(); link != &waiting_; link = link->next())
      static_cast<place*>(link)->signal_.notify_one();
  }

 private:
  static place& move(list_link& link, list_link& before, bool admitted) {
    auto& moved = static_cast<place&>(link);
    moved.unlink();
    before.push_back(moved);
    moved.admitted_ = admitted;
    return moved;
  }

  list_link waiting_;
  list_link admitted_;
  std::size_t admitted_count_ = 0;
};

}  // namespace cowrk::client
