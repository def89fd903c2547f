#include "system/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <span>
#include <utility>

#include "core/errors.hpp"
#include "core/shared_values.hpp"
#include "system/interrupt.hpp"
#include "system/memory.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

int output_descriptor = STDOUT_FILENO;

[[noreturn]] void cannot_write(std::string_view name, int number) {
  fail("cannot write {}: {}", name, describe_errno(number));
}

/// After an interrupt, a reader gets this many pauses in a row before it is given up.
constexpr int pause_ms = 20;
constexpr int pauses_after_interrupt = 50;

/// Whether a write can block for as long as some reader likes.
bool feeds_a_reader(int fd) noexcept {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
         (::fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool await_room(int fd) noexcept {
  pollfd room{fd, POLLOUT, 0};
  for (int pauses = 0; pauses < pauses_after_interrupt; pauses += interrupted ? 1 : 0) {
    const int ready = ::poll(&room, 1, pause_ms);
    if (ready > 0 || (ready < 0 && errno != EINTR)) return true;
  }
  return false;
}

int write_fully(int fd, std::string_view bytes) noexcept {
  // A pipe with any room takes PIPE_BUF bytes without blocking.
  const bool in_pieces = feeds_a_reader(fd);
  for (bool waits = in_pieces; !bytes.empty();) {
    if (waits && !await_room(fd)) return EINTR;
    const std::string_view piece = in_pieces ? bytes.substr(0, PIPE_BUF) : bytes;
    const ssize_t written = ::write(fd, piece.data(), piece.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      waits = true;
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

descriptor open_for_writing(const std::string& path, int flags, std::string_view name) {
  for (int pauses = 0; pauses < pauses_after_interrupt; pauses += interrupted ? 1 : 0) {
    descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK | flags, 0666));
    if (file) return file;
    // A FIFO that has no reader yet is waited for.
    const int number = errno;
    struct stat status{};
    if (number != ENXIO || ::stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode))
      cannot_write(name, number);
    ::poll(nullptr, 0, pause_ms);
  }
  cannot_write(name, EINTR);
}

void make_room(std::string& content, std::size_t size, const std::string& path) {
  if (size > INT_MAX) fail("cannot read {}: it is larger than 2 GiB", quote(path));
  if (size <= content.capacity()) return;
  size = std::max(size, 2 * content.capacity());
  require_memory(static_cast<double>(size), fmt::format("cannot read {}: it", quote(path)));
  content.reserve(size);
}

std::string draft_path(const std::string& path) { return fmt::format("{}.{}.part", path, getpid()); }

std::atomic<bool> keeps_piped_input = false;

class input_file {
 public:
  explicit input_file(std::string path)
      : path_(std::move(path)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_) cannot_read(errno);
    struct stat status{};
    if (::fstat(file_.get(), &status) != 0) cannot_read(errno);
    if (S_ISDIR(status.st_mode)) cannot_read(EISDIR);
    if (S_ISREG(status.st_mode)) stated_size_ = static_cast<std::size_t>(status.st_size);
  }

  /// Zero unless it is a regular file.
  [[nodiscard]] std::size_t stated_size() const { return stated_size_; }

  /// What it has put into `room`, which is nothing only at the end.
  std::string_view read(std::span<char> room) {
    while (!has_ended_) {
      const ssize_t count = ::read(file_.get(), room.data(), room.size());
      if (count < 0 && errno != EINTR) cannot_read(errno);
      has_ended_ = count == 0;
      if (count > 0) return {room.data(), static_cast<std::size_t>(count)};
    }
    return {};
  }

 private:
  [[noreturn]] void cannot_read(int number) const {
    fail("cannot read {}: {}", quote(path_), describe_errno(number));
  }

  std::string path_;
  descriptor file_;
  std::size_t stated_size_ = 0;
  /// A terminal would wait for more if it were read again.
  bool has_ended_ = false;
};

std::string read_whole(const std::string& path) {
  input_file file(path);
  std::string content;
  make_room(content, file.stated_size(), path);
  std::array<char, 16384> block{};
  for (std::string_view part = file.read(block); !part.empty(); part = file.read(block)) {
    make_room(content, content.size() + part.size(), path);
    content += part;
  }
  return content;
}

}  // namespace

void keep_piped_input() noexcept { keeps_piped_input = true; }

std::string read_file(const std::string& path) {
  require_unclaimed(path);
  struct stat status{};
  if (!keeps_piped_input || ::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode))
    return read_whole(path);
  static std::mutex mutex;
  static std::map<std::string, std::string> piped;
  const std::lock_guard lock(mutex);
  const std::string identity = file_identity(path);
  if (!piped.contains(identity)) piped[identity] = read_whole(path);
  return piped[identity];
}

byte_source open_file(const std::string& path) {
  require_unclaimed(path);
  const auto read_part = [file = std::make_shared<input_file>(path)](std::string& into) {
    const std::size_t before = into.size();
    into.resize(before + source_part_size);
    into.resize(before + file->read(std::span(into).subspan(before)).size());
    return into.size() > before;
  };
  return within_memory(read_part, path);
}

byte_source within_memory(byte_source source, std::string path) {
  return [source = std::move(source), path = std::move(path),
          unchecked = std::size_t{0}](std::string& into) mutable {
    const std::size_t before = into.size();
    make_room(into, before + source_part_size, path);
    const bool has_more = source(into);
    // What is made of the input takes memory too, but seldom more than twice its size.
    constexpr std::size_t check_period = std::size_t{32} << 20U;
    unchecked += into.size() - before;
    if (unchecked >= check_period) {
      require_memory(2 * static_cast<double>(std::exchange(unchecked, 0)),
                     fmt::format("cannot read {}: its next part", quote(path)));
    }
    return has_more;
  };
}

std::string file_identity(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return path;
  if (!S_ISREG(status.st_mode)) return fmt::format("{}:{}", status.st_dev, status.st_ino);
  return fmt::format("{}:{} {} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

std::shared_ptr<const std::string> read_shared_file(const std::string& path) {
  static shared_values<std::string> files;
  return files.get(file_identity(path), [&] { return read_file(path); });
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  if (const int number = write_fully(fd, bytes)) cannot_write(name, number);
}

void print_output(std::string_view text) {
  if (std::fflush(stdout) != 0) cannot_write("standard output", errno);
  write_all(output_descriptor, text, "standard output");
}

void reserve_standard_output() {
  if (output_descriptor != STDOUT_FILENO) return;
  output_descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

void print_diagnostic(std::string_view text) noexcept { write_fully(STDERR_FILENO, text); }

void warn_once(const std::string& warning) {
  static std::mutex mutex;
  static std::set<std::string> printed;
  const std::lock_guard lock(mutex);
  if (printed.insert(warning).second) print_diagnostic(fmt::format("warning: {}\n", printable(warning)));
}

output_file::output_file(std::string path) : path_(std::move(path)) {
  if (is_standard_output()) return;
  if (path_.empty()) fail("the file name is empty");
  struct stat status{};
  if (::stat(path_.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) cannot_write(quote(path_), EISDIR);
    if (::access(path_.c_str(), W_OK) != 0) cannot_write(quote(path_), errno);
    in_place_ = !S_ISREG(status.st_mode) || path_.starts_with("/dev/std") || path_.starts_with("/dev/fd/");
    if (in_place_) return;
    // Renaming over a symbolic link would replace the link, not the file.
    std::array<char, PATH_MAX> target{};
    if (::realpath(path_.c_str(), target.data()) != nullptr) path_ = target.data();
  }
  const interrupts_blocked until_draft_is_gone;
  open_for_writing(draft_path(path_), O_CREAT | O_EXCL, quote(path_));
  ::unlink(draft_path(path_).c_str());
}

void output_file::claim(std::string owner) {
  if (!is_standard_output()) claim_ = std::make_unique<output_claim>(std::move(owner), path_);
}

void output_file::end_claim() {
  if (is_an_input()) claim_->refuse();
  claim_.reset();
}

void output_file::replace(std::string_view content) {
  end_claim();
  if (!can_be_rewritten()) {
    append(content);
    return;
  }
  const interrupts_blocked until_draft_is_gone;
  const std::string draft = draft_path(path_);
  const descriptor file = open_for_writing(draft, O_CREAT | O_EXCL, quote(path_));
  struct stat old{};
  if (::stat(path_.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & 0777U);
  int number = write_fully(file.get(), content);
  if (number == 0 && (::fsync(file.get()) != 0 || std::rename(draft.c_str(), path_.c_str()) != 0))
    number = errno;
  if (number == 0) return;
  ::unlink(draft.c_str());
  cannot_write(quote(path_), number);
}

void output_file::append(std::string_view records) {
  end_claim();
  if (is_standard_output()) {
    print_output(records);
    return;
  }
  if (!stream_) stream_ = open_for_writing(path_, in_place_ ? O_APPEND : O_CREAT | O_TRUNC, quote(path_));
  const off_t whole_records = ::lseek(stream_.get(), 0, SEEK_CUR);
  if (const int number = write_fully(stream_.get(), records)) {
    if (!in_place_) [[maybe_unused]]
      const int ignored = ::ftruncate(stream_.get(), whole_records);
    cannot_write(quote(path_), number);
  }
}

}  // namespace cowrk
