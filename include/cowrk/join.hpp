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
/// Gives the place of the first that ended.
task<std::size_t> run_any(std::vector<task<>> parts);
/// Gives false if the time ran out.
task<bool> run_for(std::chrono::nanoseconds limit, task<> work);

template <class... T, std::size_t... Index>
std::vector<task<>> keep_values(std::tuple<std::optional<value_of<T>>...>& values,
                                std::index_sequence<Index...> /*all*/, task<T>&... parts) {
  std::vector<task<>> all;
  (all.push_back(keep_value(std::move(parts), std::get<Index>(values))), ...);
  return all;
}

template <std::size_t Index = 0, class... T>
std::variant<T...> take_at(std::size_t place, std::tuple<std::optional<T>...>& values) {
  if constexpr (Index + 1 < sizeof...(T)) {
    if (place != Index) return take_at<Index + 1>(place, values);
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): that task has left its value.
  return std::variant<T...>(std::in_place_index<Index>, std::move(*std::get<Index>(values)));
}

template <class T>
std::vector<task<>> keep_values(std::vector<std::optional<value_of<T>>>& values,
                                std::vector<task<T>>& parts) {
  values = std::vector<std::optional<value_of<T>>>(parts.size());
  std::vector<task<>> all;
  all.reserve(parts.size());
  for (task<T>& part : parts) all.push_back(keep_value(std::move(part), values[all.size()]));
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
  std::vector<std::optional<T>> kept;
  task<> all = detail::run_all(detail::keep_values(kept, parts));
  co_await all;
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

/// Gives the value of the task that ends first, at that task's index, or throws any task's exception. The
/// others are cancelled. Of several receives only the winner takes anything, also if they are all ready.
template <class First, class... Rest>
task<std::variant<detail::value_of<First>, detail::value_of<Rest>...>> when_any(task<First> first,
                                                                                task<Rest>... rest) {
  std::tuple<std::optional<detail::value_of<First>>, std::optional<detail::value_of<Rest>>...> kept;
  task<std::size_t> any = detail::run_any(
      detail::keep_values<First, Rest...>(kept, std::index_sequence_for<First, Rest...>(), first, rest...));
  const std::size_t winner = co_await any;
  co_return detail::take_at(winner, kept);
}

/// The same for a list, which must not be empty. Gives the winner's index and its value.
template <class T>
task<std::pair<std::size_t, detail::value_of<T>>> when_any(std::vector<task<T>> parts) {
  std::vector<std::optional<detail::value_of<T>>> kept;
  task<std::size_t> any = detail::run_any(detail::keep_values(kept, parts));
  const std::size_t winner = co_await any;
  co_return std::pair<std::size_t, detail::value_of<T>>(winner, std::move(*kept[winner]));
}

/// Cancels `work` if it has not ended in time, and then gives `errors::timeout`.
/// A task of T gives a `result<T>`; one of a `result`, of an `error` or of nothing gives that or an `error`.
template <class T>
task<typename detail::timed<T>::type> with_timeout(std::chrono::nanoseconds limit, task<T> work) {
  static_assert(std::is_default_constructible_v<detail::value_of<T>>,
                "with_timeout needs a value that can be empty; let the task give a std::optional");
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
