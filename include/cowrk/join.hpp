#pragma once

#include <cowrk/event_loop.hpp>
#include <cowrk/result.hpp>

#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

// Tasks side by side. A task is cancelled by unwinding it from where it waits, so its destructors run.
// None of these returns while one of its tasks is still running.
namespace cowrk {
namespace detail {

task<> run_all(std::vector<task<>> parts);
/// Gives false if the time ran out.
task<bool> run_for(std::chrono::nanoseconds limit, task<> work);

template <class T>
using value_of = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

inline task<> keep_value(task<> work, std::optional<std::monostate>& value) {
  co_await work;
  value.emplace();
}

template <class... T, std::size_t... Index>
std::vector<task<>> keep_values(std::tuple<std::optional<value_of<T>>...>& values,
                                std::index_sequence<Index...> /*all*/, task<T>&... parts) {
  std::vector<task<>> all;
  (all.push_back(keep_value(std::move(parts), std::get<Index>(values))), ...);
  return all;
}

/// What `with_timeout` gives for a task of T.
template <class T>
struct timed : std::type_identity<result<T>> {};
template <class T>
struct timed<result<T>> : std::type_identity<result<T>> {};
template <>
struct timed<error> : std::type_identity<error> {};
template <>
struct timed<void> : std::type_identity<error> {};

}  // namespace detail

// NOLINTBEGIN(bugprone-unchecked-optional-access): a task that has ended has left its value.

/// Gives the values in the order asked. If a task throws, the others are cancelled, and then this throws.
template <class T>
task<std::vector<T>> when_all(std::vector<task<T>> parts) {
  std::vector<std::optional<T>> kept(parts.size());
  std::vector<task<>> all;
  all.reserve(parts.size());
  for (task<T>& part : parts) all.push_back(detail::keep_value(std::move(part), kept[all.size()]));
  co_await detail::run_all(std::move(all));
  std::vector<T> values;
  values.reserve(kept.size());
  for (std::optional<T>& value : kept) values.push_back(std::move(*value));
  co_return values;
}

inline task<> when_all(std::vector<task<>> parts) { return detail::run_all(std::move(parts)); }

/// The same for tasks of different types. One without a value gives a `std::monostate`.
template <class... T>
task<std::tuple<detail::value_of<T>...>> when_all(task<T>... parts) {
  std::tuple<std::optional<detail::value_of<T>>...> kept;
  task<> all = detail::run_all(detail::keep_values<T...>(kept, std::index_sequence_for<T...>(), parts...));
  co_await all;
  co_return std::apply(
      [](auto&... value) { return std::tuple<detail::value_of<T>...>(std::move(*value)...); }, kept);
}

/// Cancels `work` if it has not ended in time, and then gives `errors::timeout`.
/// A task of T gives a `result<T>`; one of a `result`, of an `error` or of nothing gives that or an `error`.
template <class T>
task<typename detail::timed<T>::type> with_timeout(std::chrono::nanoseconds limit, task<T> work) {
  std::optional<detail::value_of<T>> value;
  const bool has_ended = co_await detail::run_for(limit, detail::keep_value(std::move(work), value));
  if (!has_ended) co_return errors::timeout;
  if constexpr (std::is_void_v<T>) {
    co_return error();
  } else {
    co_return std::move(*value);
  }
}

// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace cowrk
