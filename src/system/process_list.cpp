#include "system/process_list.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "text/strings.hpp"

namespace cowrk {

numbered_entries::numbered_entries(const char* folder) noexcept
    : folder_(::open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

std::optional<int> numbered_entries::next() noexcept {
  while (true) {
    if (read_ == size_) {
      const ssize_t got = ::getdents64(folder_.get(), buffer_.data(), buffer_.size());
      if (got <= 0) return std::nullopt;
      read_ = 0;
      size_ = static_cast<std::size_t>(got);
    }
    const auto* entry = reinterpret_cast<const dirent64*>(buffer_.data() + read_);
    read_ += entry->d_reclen;
    if (const std::optional<int> number = parse_number<int>(static_cast<const char*>(entry->d_name)))
      return number;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): fmt throws for a bad format, and this one is checked when built.
std::optional<process_stat> stat_of(pid_t process) noexcept {
  std::array<char, 32> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/stat", process);
  const descriptor file(::open(path.data(), O_RDONLY | O_CLOEXEC));
  std::array<char, 2048> buffer{};
  const ssize_t size = file ? ::read(file.get(), buffer.data(), buffer.size()) : 0;
  if (size <= 0) return std::nullopt;

  // The name before the third field may itself hold spaces and brackets.
  std::string_view text(buffer.data(), static_cast<std::size_t>(size));
  text.remove_prefix(std::min(text.rfind(')') + 2, text.size()));
  const bool is_zombie = text.starts_with('Z') || text.starts_with('X');
  // By their numbers in proc(5).
  std::array<std::int64_t, 34> fields{};
  for (std::size_t i = 3; i < fields.size(); ++i)
    fields[i] = parse_number<std::int64_t>(take_until(text, ' ')).value_or(0);
  return process_stat{
      .parent = static_cast<pid_t>(fields[4]),
      // A first thread that ends before the others is a zombie too.
      .has_ended = is_zombie && fields[20] <= 1,
      .discards_children = (static_cast<std::uint64_t>(fields[33]) >> (SIGCHLD - 1U) & 1U) != 0,
      .children_cpu = duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK) * (fields[16] + fields[17])};
}

}  // namespace cowrk
