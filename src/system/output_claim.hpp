#pragma once

#include <atomic>
#include <string>

namespace cowrk {

/// Whether both paths lead to one regular file, by whatever link or spelling.
bool is_same_regular_file(const std::string& a, const std::string& b);

/// While it lives, the file at that path is about to be replaced, and so may not be read as an input.
class output_claim {
 public:
  /// `owner` is the flag that names the output.
  output_claim(std::string owner, std::string path);
  output_claim(const output_claim&) = delete;
  output_claim& operator=(const output_claim&) = delete;
  ~output_claim();

  /// Whether something has tried to read it. It must then stay as it is.
  [[nodiscard]] bool is_an_input() const noexcept { return is_an_input_; }
  [[noreturn]] void refuse() const;

 private:
  friend void require_unclaimed(const std::string& path);

  std::string owner_;
  std::string path_;
  std::atomic<bool> is_an_input_ = false;
};

/// For a file that is about to be read. Throws a setup_error if an output would replace it.
void require_unclaimed(const std::string& path);

}  // namespace cowrk
