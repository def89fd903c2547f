#pragma once

#include <cowrk/result.hpp>

#include <utility>

namespace cowrk {

/// Sets a flag for as long as it lives. Throws a setup_error with `misuse` if the flag is set already.
class in_use {
 public:
  in_use(bool& flag, const char* misuse) : flag_(flag) {
    if (std::exchange(flag, true)) throw setup_error(misuse);
  }
  in_use(const in_use&) = delete;
  in_use& operator=(const in_use&) = delete;
  ~in_use() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace cowrk
