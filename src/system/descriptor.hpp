#pragma once

#include <unistd.h>

#include <cstdint>
#include <utility>

namespace cowrk {

/// Owns a file descriptor.
class descriptor {
 public:
  descriptor() noexcept = default;
  explicit descriptor(int fd) noexcept : fd_(fd) {}
  descriptor(descriptor&& other) noexcept : fd_(other.release()) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  explicit operator bool() const noexcept { return fd_ >= 0; }
  [[nodiscard]] int get() const noexcept { return fd_; }
  int release() noexcept { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

/// Raises the soft descriptor limit to the hard one, and returns it.
std::uint64_t raise_descriptor_limit();

/// Opens /dev/null on any of 0, 1 and 2 that is closed. A socket would otherwise take that number, and be
/// sent what is printed.
void fill_standard_descriptors() noexcept;

}  // namespace cowrk
