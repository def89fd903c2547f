#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace cowrk::io {

class buffer_owner {
 public:
  virtual void give_back(char* buffer) noexcept = 0;

 protected:
  ~buffer_owner() = default;
};

/// Received bytes, in memory that goes back to the executor when the lease ends.
class lease {
 public:
  lease() noexcept = default;
  lease(buffer_owner& owner, char* buffer, std::size_t size) noexcept
      : owner_(&owner), buffer_(buffer), size_(size) {}
  lease(lease&& other) noexcept
      : owner_(other.owner_),
        buffer_(std::exchange(other.buffer_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  lease& operator=(lease&& other) noexcept {
    reset();
    owner_ = other.owner_;
    buffer_ = std::exchange(other.buffer_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~lease() { reset(); }

  [[nodiscard]] std::string_view bytes() const noexcept { return {buffer_, buffer_ != nullptr ? size_ : 0}; }
  /// How many bytes arrived. After a discarding read this can be more than `bytes()` holds.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] char* data() const noexcept { return buffer_; }
  void resize(std::size_t size) noexcept { size_ = size; }

  [[gnu::always_inline]] void reset() noexcept {
    if (buffer_ != nullptr) owner_->give_back(std::exchange(buffer_, nullptr));
    size_ = 0;
  }

 private:
  buffer_owner* owner_ = nullptr;
  char* buffer_ = nullptr;
  std::size_t size_ = 0;
};

/// Heap buffers of one size. The last one returned is the next one lent, since it is still in the cache.
class buffer_pool final : public buffer_owner {
 public:
  explicit buffer_pool(std::size_t buffer_size) : buffer_size_(buffer_size) {}

  [[nodiscard]] std::size_t buffer_size() const noexcept { return buffer_size_; }

  lease take() {
    if (spare_.empty()) {
      // Not zeroed: pages that no response reaches then take no memory.
      all_.emplace_back(static_cast<char*>(::operator new(buffer_size_)));
      spare_.reserve(all_.capacity());
      return {*this, all_.back().get(), 0};
    }
    char* buffer = spare_.back();
    spare_.pop_back();
    return {*this, buffer, 0};
  }

  void give_back(char* buffer) noexcept override { spare_.push_back(buffer); }

 private:
  struct release {
    void operator()(char* buffer) const noexcept { ::operator delete(buffer); }
  };

  std::size_t buffer_size_;
  std::vector<std::unique_ptr<char, release>> all_;
  std::vector<char*> spare_;
};

}  // namespace cowrk::io
