#pragma once

#include <cowrk/http.hpp>
#include <cowrk/messages.hpp>
#include <cowrk/random.hpp>
#include <cowrk/stream.hpp>
#include <cowrk/task.hpp>
#include <cowrk/task_handle.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace cowrk {

namespace detail {
struct user_state;
struct timer_state;
struct data_cursor;
}  // namespace detail

/// A named part of a scenario, with a histogram and counters of its own. `user::step` gives it.
/// It holds for every user and thread.
enum class step_id : std::uint16_t {};

/// Times one exchange on a raw stream, which counts as one request.
/// If it is destroyed without `stop`, the request has failed. It must not outlive its user.
class step_timer {
 public:
  /// It counts nothing.
  step_timer() noexcept;
  step_timer(step_timer&& other) noexcept;
  step_timer& operator=(step_timer&& other) noexcept;
  ~step_timer();

  /// Counts a response, or with an error a failure by that cause. Later calls do nothing.
  void stop(error failure = {});

 private:
  friend class user;
  explicit step_timer(std::unique_ptr<detail::timer_state> state) noexcept;

  std::unique_ptr<detail::timer_state> state_;
};

/// Times any stretch of a scenario, pauses included, until `stop` or its own end. It is no request.
/// It has the outcomes of the requests of its task, and of the tasks that this starts meanwhile.
/// It must not outlive its user.
class [[nodiscard]] transaction {
 public:
  transaction(transaction&& other) noexcept;
  transaction& operator=(transaction&& other) noexcept;
  ~transaction() { stop(); }

  /// Later calls do nothing.
  void stop() noexcept;
  /// Leaves its time out of the figures.
  void discard() noexcept;

 private:
  friend class user;
  transaction(detail::user_state& owner, std::size_t index);

  detail::user_state* user_;
  std::size_t index_;
  std::uint64_t serial_;
  std::chrono::nanoseconds start_;
  bool began_in_warmup_;
};

/// A histogram of a scenario's own numbers. It must not outlive its user.
class metric {
 public:
  /// A whole number from 0 to 100 billion. Any other throws a `setup_error`.
  void record(double value);
  void record(std::integral auto value) { record(static_cast<double>(value)); }

 private:
  friend class user;
  metric(detail::user_state& owner, std::size_t index) noexcept : user_(&owner), index_(index) {}

  detail::user_state* user_;
  std::size_t index_;
};

/// A row of the --data file. It stays valid for the whole run.
class data_row {
 public:
  /// The cell in a column, named in any case. An unknown column throws a `setup_error`.
  std::string_view operator[](std::string_view column) const;
  /// The same by the column's place, counted from zero.
  std::string_view operator[](std::integral auto column) const {
    return cell(static_cast<std::size_t>(column));
  }

 private:
  friend class user;
  [[nodiscard]] std::string_view cell(std::size_t column) const;
  data_row(const detail::data_cursor& source, std::size_t index) : source_(&source), index_(index) {}

  const detail::data_cursor* source_;
  std::size_t index_;
};

/// One virtual user. It keeps its connection, cookies and random sequence from one iteration to the next.
/// A user stays on one thread. Requests that its tasks send side by side get a connection or a stream each.
class user {
 public:
  explicit user(detail::user_state& state) noexcept : state_(state) {}
  user(const user&) = delete;
  user& operator=(const user&) = delete;
  ~user() = default;

  /// Counted from zero, and unique across threads and machines.
  [[nodiscard]] std::uint64_t id() const noexcept;
  /// How many iterations this user has finished.
  [[nodiscard]] std::uint64_t iteration() const noexcept;
  /// The words that follow the URL on the command line.
  [[nodiscard]] const std::vector<std::string>& args() const noexcept;
  /// Seeded from --seed and the user's id.
  random_source& random() noexcept;
  /// The next row of --data. Rows are dealt out in turn to all users, and then again from the top.
  data_row next_row();
  /// False once no more requests may be sent, or --users has ramped this user down.
  bool running();

  /// This user's own T, which is made on first use and kept from one iteration to the next.
  template <class T>
  T& state() {
    std::shared_ptr<void>& slot = slot_for(typeid(T));
    if (!slot) slot = std::make_shared<T>();
    return *static_cast<T*>(slot.get());
  }

  step_id step(std::string_view name);
  /// Counts the outcome under that name, and returns it.
  bool check(std::string_view name, bool passed);
  cowrk::transaction transaction(std::string_view name);
  cowrk::metric metric(std::string_view name);

  /// Failures are counted and come back in the response; the next request reconnects.
  task<http::response> send(step_id step, const http::request& request);
  task<http::response> send(step_id step, http::request&& request);
  /// The same, with the step's name.
  task<http::response> send(std::string_view name, const http::request& request) {
    return send(step(name), request);
  }
  task<http::response> send(std::string_view name, http::request&& request) {
    return send(step(name), std::move(request));
  }
  /// The same, in no step.
  task<http::response> send(const http::request& request);
  task<http::response> send(http::request&& request);

  /// Sends them side by side, as a browser does: on up to six connections to each origin, or as HTTP/2
  /// streams. The responses come in the order asked. If -n ends among them, the rest have the error
  /// "not_sent", and the user's checks stop counting once it looks at one of those.
  task<std::vector<http::response>> send_all(step_id step, std::vector<http::request> requests);
  task<std::vector<http::response>> send_all(std::string_view name, std::vector<http::request> requests) {
    return send_all(step(name), std::move(requests));
  }
  task<std::vector<http::response>> send_all(std::vector<http::request> requests);

  /// Sends the request on a connection of its own, and returns once the event stream has opened, or failed
  /// to. The timeout limits silence.
  task<http::event_stream> events(step_id step, http::request request);
  task<http::event_stream> events(std::string_view name, http::request request) {
    return events(step(name), std::move(request));
  }
  /// The same for a model's answer, which is read and timed as with --llm. One that is not streamed opens no
  /// stream, and is the body of `head()`.
  task<http::event_stream> llm(step_id step, http::request request);
  task<http::event_stream> llm(std::string_view name, http::request request) {
    return llm(step(name), std::move(request));
  }

  /// Opens a WebSocket at a path or a ws:// URL, with this user's cookies and headers. That is one request.
  task<result<http::websocket>> websocket(std::string_view path);
  task<result<http::websocket>> websocket(step_id step, http::request request);

  /// Calls "package.Service/Method" on the run's server. This user's headers are the metadata. A stream of
  /// messages is a JSON array.
  task<http::grpc_reply> grpc(step_id step, std::string method, std::string json);
  task<http::grpc_reply> grpc(std::string_view name, std::string method, std::string json) {
    return grpc(step(name), std::move(method), std::move(json));
  }

  /// Adds a header to all of this user's later requests, in place of one from -H. An empty value takes it
  /// off.
  void set_header(std::string_view name, std::string_view value);

  /// The value of a cookie that the jar holds, or nothing.
  [[nodiscard]] std::string cookie(std::string_view name) const;
  /// Stores a cookie for the whole of the run's server.
  void set_cookie(std::string_view name, std::string_view value);
  void clear_cookies();

  /// Starts `work` beside the scenario. It may outlast the iteration, and so must all that it refers to.
  template <class T>
  task_handle<T> spawn(task<T> work) {
    return {std::move(work), [this](task<> whole) { return start_task(std::move(whole)); }};
  }

  /// A pause, which is in no latency.
  task<> think(std::chrono::nanoseconds time);
  task<> think(std::chrono::nanoseconds shortest, std::chrono::nanoseconds longest);
  /// A pause within an exchange: a running step timer goes on.
  task<> sleep(std::chrono::nanoseconds time) { return think(time); }

  /// Opens a stream to the run's server, or to another URL: tcp:// is plain, tls:// is TLS. A failure is
  /// counted.
  task<result<stream>> connect(std::string url = {});
  /// Starts timing. It is awaited because the run may have no requests left to give. If -n ends while
  /// another of the user's timers is running, this gives one that counts nothing, so that both can be sent.
  task<step_timer> start(step_id step);
  task<step_timer> start(std::string_view name) { return start(step(name)); }

 private:
  friend detail::user_state;
  std::shared_ptr<void>& slot_for(const std::type_info& type);
  std::shared_ptr<detail::task_claim> start_task(task<> work);

  detail::user_state& state_;
};

}  // namespace cowrk
