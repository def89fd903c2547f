#pragma once

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include <span>

#include "io/socket.hpp"

// File operations: on the ring under io_uring, and plain system calls under the other executors.
namespace cowrk::io {

/// An awaitable that carries its operation's arguments.
template <class Awaitable>
class [[nodiscard]] file_awaitable : public Awaitable {
 public:
  file_awaitable(executor& loop, op_code code, const file_arguments& arguments, std::size_t size = 0) noexcept
      : Awaitable(loop, code, nullptr, never, &arguments_, size), arguments_(arguments) {}

 private:
  file_arguments arguments_;
};

/// openat2. `path` and `how` must outlive the await.
inline file_awaitable<descriptor_awaitable> open(executor& loop, int directory, const char* path,
                                                 open_how& how) {
  return {loop, op_code::open, {.fd = directory, .path = path, .memory = &how}};
}

/// Fills in the type and size of an open file.
inline file_awaitable<io_awaitable> statx(executor& loop, int fd, struct statx& status) {
  return {loop, op_code::statx, {.fd = fd, .path = "", .memory = &status}};
}

inline file_awaitable<count_awaitable> read(executor& loop, int fd, std::span<char> into,
                                            std::int64_t offset) {
  return {loop, op_code::read, {.fd = fd, .offset = offset, .memory = into.data()}, into.size()};
}

/// One end must be a pipe. `offset` is the position in `from`, or -1 if that is the pipe.
/// A full socket gives the error `would_block`: await its `writable` and try again.
inline file_awaitable<count_awaitable> splice(executor& loop, int from, std::int64_t offset, int to,
                                              std::size_t size) {
  return {loop, op_code::splice, {.fd = from, .destination = to, .offset = offset}, size};
}

}  // namespace cowrk::io
