#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace cowrk {

/// Why an operation failed. Resets and timeouts are data in a load test, so they are values.
class error {
 public:
  /// No error.
  constexpr error() noexcept = default;
  /// `cause` must live as long as the program: pass a string literal.
  constexpr explicit error(const char* cause) noexcept : cause_(cause) {}

  /// True if something failed.
  constexpr explicit operator bool() const noexcept { return cause_ != nullptr; }
  /// The name that reports count it under, such as "connection_reset". Empty if nothing failed.
  [[nodiscard]] constexpr std::string_view cause() const noexcept { return cause_ != nullptr ? cause_ : ""; }

  friend constexpr bool operator==(error a, error b) noexcept {
    return a.cause_ != nullptr && b.cause_ != nullptr ? a.cause() == b.cause() : !a && !b;
  }

 private:
  const char* cause_ = nullptr;
};

namespace errors {
inline constexpr error timeout{"timeout"};
inline constexpr error connection_closed{"connection_closed"};
inline constexpr error connection_refused{"connection_refused"};
inline constexpr error connection_reset{"connection_reset"};
}  // namespace errors

/// A value, or the error that prevented it.
template <class T>
class [[nodiscard]] result {
 public:
  result() = default;
  result(T value) : value_(std::move(value)) {}
  result(cowrk::error failure) : error_(failure) {}

  /// True if there is a value.
  explicit operator bool() const noexcept { return !error_; }
  [[nodiscard]] cowrk::error error() const noexcept { return error_; }

  /// The value; after a failure, an empty one.
  T& operator*() noexcept { return value_; }
  const T& operator*() const noexcept { return value_; }
  T* operator->() noexcept { return &value_; }
  const T* operator->() const noexcept { return &value_; }

 private:
  T value_{};
  cowrk::error error_;
};

/// Thrown for bad input and failed set-up. The message names the cause.
class setup_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cowrk
