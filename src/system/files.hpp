#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "system/descriptor.hpp"
#include "system/output_claim.hpp"
#include "text/byte_source.hpp"

namespace cowrk {

/// The whole of a file. Throws a setup_error that names the path and the reason, also if an output has
/// claimed the file.
std::string read_file(const std::string& path);

/// The same in parts, for a file that is read only once. It may have any size.
byte_source open_file(const std::string& path);

/// `source` with an error for a reader that holds more than `read_file` would, or has nearly used up the
/// memory.
byte_source within_memory(byte_source source, std::string path);

/// From now on, a pipe that is read again gives what it gave the first time.
void keep_piped_input() noexcept;

/// The path of standard input for "-", and otherwise `path`.
inline std::string input_path(const std::string& path) { return path == "-" ? "/dev/stdin" : path; }

/// The same for every name of one file, and different once a regular file has changed.
std::string file_identity(const std::string& path);

/// As `read_file`, but a file that is already held is not read or held again.
std::shared_ptr<const std::string> read_shared_file(const std::string& path);

/// Writes everything or throws; `name` is what the message calls the destination.
void write_all(int fd, std::string_view bytes, std::string_view name);

/// Writes to standard output, after whatever a script has printed there.
void print_output(std::string_view text);

/// Keeps standard output for `print_output` alone: what scripts print then goes to standard error.
void reserve_standard_output();

/// Writes to standard error. A failure there has nowhere to be reported, so it is ignored.
void print_diagnostic(std::string_view text) noexcept;

/// Prints a warning, unless the same one has been printed already.
void warn_once(const std::string& warning);

/// A file that is checked when it is named, and later replaced whole or not at all.
/// "-" is standard output; a pipe or a device is written in place.
class output_file {
 public:
  /// Throws if the path cannot be written.
  explicit output_file(std::string path);

  /// Until it is first written, nothing may read the file. `owner` is the flag that names it.
  void claim(std::string owner);
  /// Whether something has tried to. Every write then fails.
  [[nodiscard]] bool is_an_input() const { return claim_ && claim_->is_an_input(); }

  [[nodiscard]] bool is_standard_output() const { return path_ == "-"; }

  /// False for a stream, where `replace` can only add.
  [[nodiscard]] bool can_be_rewritten() const { return !is_standard_output() && !in_place_; }

  void replace(std::string_view content);

  /// Adds whole records as they come. The first call empties the file.
  void append(std::string_view records);

 private:
  void end_claim();

  std::string path_;
  std::unique_ptr<output_claim> claim_;
  descriptor stream_;
  bool in_place_ = false;
};

}  // namespace cowrk
