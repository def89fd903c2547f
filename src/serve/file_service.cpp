#include <poll.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <array>

#include "io/file.hpp"
#include "net/listener.hpp"
#include "serve/file_paths.hpp"
#include "serve/http_service.hpp"
#include "text/percent_encoding.hpp"
#include "text/strings.hpp"

namespace cowrk::serve {
namespace {

/// The most that one call moves, so that a large file leaves the other connections their turn.
constexpr std::uint64_t piece_size = 1 << 20;

/// The kernel refuses any path that leaves the root, by "..", by a symbolic link or by a rename in between.
/// Without O_NONBLOCK, opening a FIFO would hang.
constexpr open_how beneath_root{O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0,
                                RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};

struct opened_file {
  descriptor file;
  error failure;
  unsigned mode = 0;
  std::uint64_t size = 0;
  /// The device and the inode.
  std::pair<std::uint64_t, std::uint64_t> identity;
};

struct pipe_ends {
  descriptor out;
  descriptor in;
  bool enlarged = false;
};

bool has_room(const io::socket& peer) {
  pollfd room{peer.fd(), POLLOUT, 0};
  return ::poll(&room, 1, 0) != 0;
}

int status_for(const opened_file& found) {
  if (found.failure == errors::out_of_descriptors) return 503;
  if (found.failure) return found.failure == system_error(EACCES) ? 403 : 404;
  if (S_ISDIR(found.mode)) return 301;
  return S_ISREG(found.mode) ? 200 : 404;
}

std::string location_of_directory(std::string_view path) {
  std::string location = "Location: /";
  while (!path.empty()) {
    append_percent_encoded(location, take_until(path, '/'));
    location += '/';
  }
  return location + "\r\n";
}

class file_service final : public http_service {
 public:
  explicit file_service(const server_options& options)
      : http_service(options),
        root_(::open(options.root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
        slots_(std::max<std::uint64_t>(raise_descriptor_limit() / 8 / options.threads, 1)) {
    if (root_ && open_now(".").file) return;
    const int number = errno;
    fail("cannot serve {}: {}", quote(options.root), describe_errno(number));
  }

 private:
  task<error> reply(io::socket& peer, const wire::request_summary& request, persistence after) override {
    const bool head_request = request.method == "HEAD";
    const std::optional<std::string> path = path_for(request.target);
    error failure;
    if (!path || (!head_request && request.method != "GET")) {
      const std::string refusal = status_reply(path ? 405 : 400, head_request, after, "Allow: GET, HEAD\r\n");
      failure = co_await send_patiently(peer, refusal, options_.idle_timeout);
      co_return failure;
    }
    while (taken_slots_ == slots_) co_await slot_freed_.wait(peer.loop());
    ++taken_slots_;
    failure = co_await send_file(peer, *path, head_request, after);
    free_slot();
    co_return failure;
  }

  void free_slot() {
    --taken_slots_;
    slot_freed_.notify_one();
  }

  /// Clients that do not read may keep half of the slots, and no more.
  [[nodiscard]] bool slots_are_scarce() const { return taken_slots_ > slots_ / 2; }

  /// Waits for the peer without a slot, so the caller must hold no descriptor.
  task<error> wait_aside(io::socket& peer) {
    free_slot();
    const error failure = co_await room_on(peer);
    while (taken_slots_ == slots_) co_await slot_freed_.wait(peer.loop());
    ++taken_slots_;
    co_return failure;
  }

  /// The same in the middle of a body: the file is closed, and then opened again.
  task<error> pause_download(io::socket& peer, const std::string& path, opened_file& found) {
    found.file = descriptor();
    const error failure = co_await wait_aside(peer);
    if (failure) co_return failure;
    opened_file again = open_now(path.c_str());
    // The rest of another file would pass for the rest of this one.
    if (again.failure || again.identity != found.identity) co_return errors::broken_pipe;
    found.file = std::move(again.file);
    co_return error{};
  }

  task<error> send_file(io::socket& peer, const std::string& path, bool head_request, persistence after) {
    // Even a head can block, behind earlier replies that were never read.
    if (slots_are_scarce() && !has_room(peer)) {
      const error stalled = co_await wait_aside(peer);
      if (stalled) co_return stalled;
    }
    opened_file found;
    if (options_.ring_file_io) {
      found = co_await open_on_ring(peer.loop(), path);
    } else {
      found = open_now(path.c_str());
    }
    const int status = status_for(found);
    const bool has_body = status == 200 && !head_request && found.size > 0;
    const std::string head = status == 200 ? reply_head(status, content_type_of(path), found.size, after)
                                           : status_reply(status, head_request, after,
                                                          status == 301 ? location_of_directory(path) : "");
    // Without the cork, each piece of a large file would end in a short segment of its own.
    const bool corked = has_body && found.size > 65536;
    if (corked) net::set_cork(peer.fd(), true);
    error failure = co_await send_patiently(peer, head, options_.idle_timeout, has_body);
    if (has_body && !failure) {
      task<error> body =
          options_.ring_file_io ? splice_body(peer, path, found) : sendfile_body(peer, path, found);
      failure = co_await body;
    }
    if (corked) net::set_cork(peer.fd(), false);
    if (options_.ring_file_io && found.file) co_await io::close(peer.loop(), std::move(found.file));
    co_return failure;
  }

  [[nodiscard]] opened_file open_now(const char* path) const {
    opened_file found{descriptor(
        static_cast<int>(syscall(SYS_openat2, root_.get(), path, &beneath_root, sizeof beneath_root)))};
    struct stat status{};
    if (!found.file || fstat(found.file.get(), &status) != 0) found.failure = system_error(errno);
    found.mode = status.st_mode;
    found.size = static_cast<std::uint64_t>(status.st_size);
    found.identity = {status.st_dev, status.st_ino};
    return found;
  }

  task<opened_file> open_on_ring(io::executor& loop, const std::string& path) {
    open_how how = beneath_root;
    result<descriptor> file = co_await io::open(loop, root_.get(), path.c_str(), how);
    opened_file found{std::move(*file), file.error()};
    struct statx status{};
    if (found.file) found.failure = co_await io::statx(loop, found.file.get(), status);
    found.mode = status.stx_mode;
    found.size = status.stx_size;
    found.identity = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino};
    co_return found;
  }

  io::io_awaitable room_on(io::socket& peer) const {
    return peer.writable(peer.loop().woke_at() + options_.idle_timeout);
  }

  task<error> sendfile_body(io::socket& peer, const std::string& path, opened_file& found) {
    error failure;
    for (off_t offset = 0; !failure && std::cmp_less(offset, found.size);) {
      const std::uint64_t left = found.size - static_cast<std::uint64_t>(offset);
      const ssize_t sent = ::sendfile(peer.fd(), found.file.get(), &offset, std::min(left, 4 * piece_size));
      // Zero means that the file shrank, and the promised length cannot be kept.
      if (sent == 0 || (sent < 0 && errno != EAGAIN)) co_return errors::broken_pipe;
      if (std::cmp_equal(sent, left)) break;
      if (slots_are_scarce()) {
        failure = co_await pause_download(peer, path, found);
      } else {
        failure = co_await room_on(peer);
      }
    }
    co_return failure;
  }

  task<error> splice_body(io::socket& peer, const std::string& path, opened_file& found) {
    pipe_ends pipe = take_pipe(found.size);
    if (!pipe.in) co_return errors::out_of_descriptors;
    std::uint64_t offset = 0;
    for (std::size_t in_pipe = 0; offset < found.size || in_pipe > 0;) {
      if (in_pipe == 0) {
        const result<std::size_t> filled =
            co_await io::splice(peer.loop(), found.file.get(), static_cast<std::int64_t>(offset),
                                pipe.in.get(), std::min(found.size - offset, piece_size));
        if (*filled == 0) co_return errors::broken_pipe;
        offset += in_pipe = *filled;
      }
      const result<std::size_t> sent =
          co_await io::splice(peer.loop(), pipe.out.get(), -1, peer.fd(), in_pipe);
      in_pipe -= *sent;
      error failure = sent.error();
      if (failure == errors::would_block && slots_are_scarce()) {
        pipe = {};
        offset -= std::exchange(in_pipe, 0);
        failure = co_await pause_download(peer, path, found);
        if (!failure) pipe = take_pipe(found.size);
        if (!failure && !pipe.in) failure = errors::out_of_descriptors;
      } else if (failure == errors::would_block) {
        failure = co_await room_on(peer);
      }
      if (failure) co_return failure;
    }
    // Only an empty pipe may be used again.
    spare_pipes_.push_back(std::move(pipe));
    co_return error{};
  }

  pipe_ends take_pipe(std::uint64_t for_bytes) {
    pipe_ends pipe;
    std::array<int, 2> ends{};
    if (!spare_pipes_.empty()) {
      pipe = std::move(spare_pipes_.back());
      spare_pipes_.pop_back();
    } else if (pipe2(ends.data(), O_CLOEXEC) == 0) {
      pipe = {descriptor(ends[0]), descriptor(ends[1])};
    }
    if (for_bytes > 65536 && !std::exchange(pipe.enlarged, true))
      fcntl(pipe.in.get(), F_SETPIPE_SZ, static_cast<int>(piece_size));
    return pipe;
  }

  descriptor root_;
  /// A reply holds up to three descriptors, so only some may be under way: connections need theirs too.
  std::uint64_t slots_;
  std::uint64_t taken_slots_ = 0;
  io::condition slot_freed_;
  std::vector<pipe_ends> spare_pipes_;
};

}  // namespace

std::unique_ptr<service> make_file_service(const server_options& options) {
  return std::make_unique<file_service>(options);
}

}  // namespace cowrk::serve
