#include "app/exit_code.hpp"
#include "cli/commands.hpp"
#include "cli/common_flags.hpp"
#include "cli/guides.hpp"
#include "cli/manual.hpp"
#include "serve/server.hpp"
#include "system/files.hpp"
#include "system/interrupt.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cowrk::cli {
namespace {

const command& serve_syntax() {
  static const command syntax{
      "cowrk-serve",
      "reference servers that run on every executor of cowrk",
      {"echo [FLAGS]", "hello [FLAGS]", "files DIR [FLAGS]", "ws [FLAGS]", "events [FLAGS]"},
      {{"Every server",
        {{"listen", 0, "HOST:PORT", "Where to listen (127.0.0.1:8080); port 0 takes a free one"},
         {"threads", 't', "N", "Threads in each process, sharing the port (1)"},
         {"processes", 0, "N", "Processes, sharing the port (1)"},
         {"thread-per-connection", 0, "", "Give each connection a thread with the blocking executor"},
         {"idle-timeout", 0, "TIME", "Drop a client that takes this long over a request or a read (60s)"}}},
       {"hello, files and events",
        {{"close", 0, "", "Close the connection after each reply"},
         {"body-size", 0, "SIZE", "hello: bytes in the body (13)"},
         {"delay", 0, "TIME", "hello: wait this long before each reply; events: before the first token"},
         {"gap", 0, "TIME", "events: the time between two tokens (20ms)"},
         {"tokens", 0, "N", "events: tokens in each stream (16); 0 never ends it"},
         {"status", 0, "CODE", "hello: the status (200)"},
         {"file-io", 0, "sync|ring",
          "files: sendfile, or open, statx, splice and close through the executor (sync)"}}},
       executor_flags(),
       manual_flags()},
      serve_guide(),
      {"echo", "hello", "files", "ws", "events"}};
  return syntax;
}

void read_service(const arguments& given, serve::server_options& options) {
  const std::vector<std::string_view>& names = serve_syntax().verbs;
  const auto name =
      std::find(names.begin(), names.end(), given.operands.empty() ? "" : given.operands.front());
  if (name == names.end())
    fail("name the server: echo, hello, files DIR, ws or events; --help lists the flags");
  options.kind = static_cast<serve::service_kind>(name - names.begin());
  const bool files = options.kind == serve::service_kind::files;
  if (files && given.operands.size() < 2) fail("files needs the directory to serve");
  if (given.operands.size() > (files ? 2U : 1U)) fail("unexpected argument {}", quote(given.operands.back()));
  if (files) options.root = given.operands[1];

  const bool hello = options.kind == serve::service_kind::hello;
  const bool events = options.kind == serve::service_kind::events;
  for (const std::string_view flag_name : {"body-size", "status"})
    given.require_for(flag_name, hello, "the hello server");
  for (const std::string_view flag_name : {"gap", "tokens"})
    given.require_for(flag_name, events, "the events server");
  given.require_for("delay", hello || events, "the hello server, or the events server");
  given.require_for("file-io", files, "the files server");
  given.require_for("close", hello || files || events, "the hello or files server, or the events server");
  given.read("gap", options.gap, parse_duration);
  given.read("tokens", options.tokens, parse_count);
  given.read("body-size", options.body_size, size_between{0, std::uint64_t{1} << 30U});
  given.read("delay", options.delay, parse_duration);
  given.read("status", options.status,
             [](std::string_view text) { return static_cast<int>(count_between{200, 999}(text)); });
  options.ring_file_io = given.choice("file-io", {"sync", "ring"}) == 1;
  options.close_after_reply = given.has("close");
}

}  // namespace

int serve_command(const std::vector<std::string>& words) {
  arguments given(serve_syntax(), words);
  if (answer_manual_flags(serve_syntax(), given)) return app::exit_success;

  serve::server_options options;
  read_service(given, options);
  given.read("listen", options.listen, [](const std::string& text) {
    const bool port_only = text.starts_with(':') || text.find(':') == std::string::npos;
    return net::parse_host_port(
        port_only ? fmt::format("127.0.0.1:{}", text.substr(text.starts_with(':') ? 1 : 0)) : text);
  });
  given.read("threads", options.threads, count_between{1, 1024});
  given.read("processes", options.processes, count_between{1, 1024});
  given.read("idle-timeout", options.idle_timeout, parse_positive_duration);
  options.thread_per_connection = given.has("thread-per-connection");
  if (options.thread_per_connection && !given.has("executor") && !given.has("uring"))
    given.flags["executor"] = {"blocking"};
  options.executor = read_executor(given, options.threads * options.processes);
  if (options.executor.kind == io::executor_kind::xdp)
    fail("--executor xdp is for clients only; choose uring, epoll, poll, select or blocking");
  given.require_for("thread-per-connection", options.executor.kind == io::executor_kind::blocking,
                    "--executor blocking");
  options.pin = read_pinning(given);

  serve::server server(options);
  defer_interrupts();
  print_output(fmt::format("listening on {}\n", server.address().text()));
  server.run(interrupted);
  return app::exit_success;
}

}  // namespace cowrk::cli
