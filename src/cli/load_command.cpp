#include "cli/common_flags.hpp"
#include "cli/guides.hpp"
#include "cli/load_flags.hpp"
#include "cli/manual.hpp"

namespace cowrk::cli {
namespace {

constexpr effect shape = effect::load;
constexpr flag::form wrk = flag::from_wrk;

flag_group run_flags() {
  return {"The run",
          {{"config", 0, "FILE", "Read the test from this TOML file; the command line wins", file_role::read,
            barred::in_test_file},
           {"var", 0, "NAME=VALUE", "Fill in {{NAME}}, in place of the test file's [vars]", shape,
            flag::repeats, secret_kind::in_text, sends::its_secrets, filling::none, barred::in_test_file},
           {"threads", 't', "N", "Threads (2; 1 with -c1)", effect::machine, wrk},
           {"connections", 'c', "N", "Connections, over all threads (10)", shape, wrk, topic::users},
           {"users", 0, "TIME:N,...", "Ramp the users linearly to each number in turn, in place of -c", shape,
            flag::list, topic::users,
            conflict{{"connections", "streams", "connect-rate"},
                     "each user has a connection, from when it starts"},
            conflict{{"rate", "stages", "replay", "find-rate"}, "either the users or a rate sets the load"}},
           {"duration", 'd', "TIME", "Length of the run (10s)", shape, wrk},
           {"requests", 'n', "N", "Send exactly this many requests; only -d or --stages then limits the time",
            shape},
           {"timeout", 'T', "TIME", "When a request counts as timed out (2s)", shape, wrk},
           {"abort-on-timeout", 0, "", "Give a timed-out request up, instead of waiting on", shape},
           {"warmup", 0, "TIME", "Send load for this long before counting", shape},
           {"drain", 0, "TIME", "At the end, wait this long for what is in flight, and count it", shape},
           {"self", 0, "", "Load an embedded server on loopback, in place of a URL", barred::in_versus,
            barred::in_library, need::no_http3}}};
}

flag_group server_flags() {
  const conflict with_other_loads{{"self", "shard"}, "the figures are of one server, under this load alone"};
  return {"The server under test",
          {{"server", 0, "COMMAND",
            "Start the server, on the free port {{port}}, and measure it; the URL may be a path",
            barred::in_versus, secret_kind::command, filling::none, barred::in_test_file, barred::in_library,
            with_other_loads, conflict{{"watch"}, "a server that cowrk starts is measured anyway"}},
           {"start-timeout", 0, "TIME", "How long that server may take to answer (60s)"},
           {"watch", 0, "PID", "Measure the CPU time and memory of a server that is running",
            barred::in_versus, barred::in_test_file, with_other_loads}}};
}

flag_group pacing_flags() {
  return {
      "Open-loop load",
      {{"rate", 'R', "N",
        "Requests a second in total, or a minute as in 30/m; latency counts from the due time", shape, wrk,
        topic::rate},
       {"stages", 0, "TIME:RATE,...", "Ramp linearly to each rate in turn, from -R or from zero", shape,
        flag::list, topic::rate},
       {"arrival", 0, "uniform|poisson", "How arrivals are spaced (uniform)", shape, topic::arrivals,
        need::rate},
       {"dist", 'D', "fixed|exp", "The same, as wrk2's forks spell it", shape, topic::arrivals, need::rate},
       {"seed", 0, "N", "Seed of everything random; a new one each run by default", shape},
       {"connect-rate", 0, "N", "Open this many connections a second, and not all before the clock starts",
        barred::in_versus, shape},
       {"replay", 0, "SPEED", "Send each target once, at its recorded time; =2 is twice as fast", shape,
        flag::optional_value, topic::rate,
        conflict{{"rate", "stages", "arrival", "dist", "warmup", "pipeline", "order"},
                 "the targets' own times say what is sent, and when"}},
       {"find-rate", 0, "", "Search for the highest rate that passes the checks, starting at -R (100)",
        barred::in_versus, barred::in_library,
        conflict{{"stages", "replay", "requests", "sweep", "repeat", "shard", "start-at", "debug"},
                 "each probe is one whole run at one rate"},
        conflict{{"drain"}, "a probe is judged by what is answered within its own time"}}}};
}

flag_group request_flags() {
  return {
      "Requests",
      {{"header", 'H', "'NAME: VALUE'", "Add a header; @FILE adds those in a file, one on each line", shape,
        wrk, flag::repeats, flag::holds_commas, secret_kind::header, sends::its_secrets,
        file_role::read_after_at, filling::none, need::http_or_websocket_url},
       {"method", 'm', "METHOD", "GET, or POST if there is a body", shape, need::http_url, need::no_scenario},
       {"body", 'b', "TEXT", "The body; @FILE reads it from a file, and @- from standard input", shape,
        flag::holds_commas, secret_kind::body, sends::anything, file_role::read_after_at, filling::none,
        topic::body, need::no_echo_url, need::no_scenario, conflict{{"body-file"}, "a request has one body"}},
       {"body-file", 0, "FILE", "The body, from a file", shape, sends::anything, file_role::read, topic::body,
        need::no_echo_url, need::no_scenario},
       {"form", 'F', "NAME=VALUE", "Add a part to a multipart form; NAME=@FILE uploads a file", shape,
        flag::repeats, flag::holds_commas, secret_kind::form_part, sends::anything, file_role::read_into_form,
        filling::none, topic::body, brings::own_bodies, need::http_url, need::no_lua, need::no_scenario,
        conflict{{"body", "body-file"}, "a request has one body"}},
       {"follow-redirects", 0, "", "Follow up to ten redirects; the latency covers all hops", shape,
        need::http_url},
       {"redirect-cookies", 0, "", "Send the cookies that a redirect sets on its later hops", shape,
        sends::anything, need::http_url, need::no_scenario},
       {"auth", 'a', "USER:PASSWORD", "Basic authentication", secret_kind::login, sends::anything,
        need::http_or_websocket_url},
       {"message-size", 0, "SIZE", "Bytes in each TCP, UDP or WebSocket message (512)", shape,
        need::no_scenario}}};
}

flag_group stream_flags() {
  const conflict with_calls{{"grpc"}, "a call's messages are its events"};
  const conflict with_timestamps{{"kernel-timestamps"}, "a stream has no one last packet"};
  return {
      "Event streams, WebSocket and gRPC",
      {{"sse", 0, "", "Read each response as server-sent events; --timeout then limits silence", shape,
        brings::streams, need::http_url, with_calls, with_timestamps},
       {"llm", 0, "", "The same, and time the tokens of a language model's answer", shape, brings::streams,
        need::http_url, with_calls, with_timestamps},
       {"goodput", 0, "LIMITS", "Give the rate of streams that meet these: 'ttft<500ms,tpot<50ms'", shape,
        flag::repeats, flag::holds_commas},
       {"receive-only", 0, "", "Hold each WebSocket as a subscription, and count its messages as events",
        shape, brings::streams, need::websocket_url},
       {"ws-protocol", 0, "NAME", "Offer this WebSocket subprotocol; the server must choose one", shape,
        flag::repeats, secret_kind::opaque, sends::its_secrets, need::websocket_url},
       {"ws-deflate", 0, "", "Ask for WebSocket's permessage-deflate", shape, need::websocket_url},
       {"ws-binary", 0, "", "Send WebSocket messages as binary, even if they look like text", shape,
        need::websocket_url, need::no_scenario},
       {"ws-skip", 0, "TEXT", "Skip the server's messages with this text, or JSON value: /type=tick", shape,
        flag::repeats, flag::holds_commas, secret_kind::in_text, filling::constants},
       {"ws-id", 0, "POINTER", "Pair a reply with the message that has the same JSON value here: /id", shape,
        need::websocket_url, need::no_scenario, conflict{{"receive-only"}, "a subscription has no replies"},
        conflict{{"batch_latency"}, "the replies may come in any order"}},
       {"grpc", 0, "SERVICE/METHOD", "Call this gRPC method, with -b as JSON; --timeout is the deadline",
        shape, brings::streams, need::http_url,
        conflict{{"method", "form", "follow-redirects", "kernel-timestamps", "expect-status"},
                 "it is for plain HTTP; a call has -b as JSON, and only OK is right"}},
       {"proto", 0, "FILE", "Take the services from this .proto file, not from the server's reflection",
        shape, flag::repeats, file_role::read, need::grpc_calls},
       {"import-path", 0, "FILE", "Look in this folder for what a .proto file imports", flag::repeats,
        file_role::folder, need::grpc_calls},
       {"protoset", 0, "FILE", "Take the services from this descriptor set", shape, flag::repeats,
        file_role::read, need::grpc_calls}}};
}

flag_group model_flags() {
  const auto writing = [](std::string_view name, std::string_view value, std::string_view help) {
    return flag(name, 0, value, help, shape, brings::prompts, need::http_url, need::no_scenario,
                conflict{{"data", "targets", "form", "script"}, "cowrk then writes the requests itself"},
                conflict{{"self"}, "the embedded server counts no tokens"});
  };
  return {
      "Prompts for --llm",
      {writing("model", "NAME", "Write the requests, for this model; by default the one that the server has"),
       writing("input-tokens", "N[..N]", "Length of each prompt, by the server's count (1024)"),
       writing("output-tokens", "N[..N]", "Length of each answer (128)"),
       writing("shared-prefix", "N", "Put so many more tokens, always the same, in front of the prompt (0)"),
       writing("turns", "N", "Hold conversations of so many requests, with the model's replies (1)")}};
}

flag_group script_flags() {
  return {
      "Varying the requests",
      {{"script", 's', "FILE", "A Lua script for wrk, a C++ scenario (.cpp), or a built one (.so)", shape,
        wrk, file_role::read, sends::anything, brings::own_bodies},
       {"debug", 0, "", "Send one request, or run each flow or scenario once, and print the exchange",
        barred::in_versus},
       {"on-exception", 0, "stop|continue", "End the run when a scenario throws (stop), or count an error",
        shape},
       {"targets", 0, "FILE", "Send these: a list of URLs, vegeta's targets or CSV; - is standard input",
        shape, file_role::read, brings::own_bodies, need::http_url, need::no_lua, need::no_scenario},
       {"template", 0, "", "Refuse any name in double braces but {{seq}}, {{uuid}} and the like", shape,
        topic::placeholders, brings::own_bodies, need::no_echo_url, need::no_lua, need::no_scenario},
       {"no-template", 0, "", "Fill in no placeholder, and send body files byte for byte", shape,
        topic::placeholders, conflict{{"template"}, "give only one"}},
       {"data", 0, "FILE", "CSV or JSON rows for {{column}} placeholders, or for a scenario", shape,
        file_role::read, sends::anything, brings::own_bodies, need::no_lua},
       {"user-data", 0, "FILE", "The same, but each user of a flow keeps one row, which no other has", shape,
        file_role::read, sends::anything},
       {"order", 0, "sequential|random", "How targets and rows are taken (sequential)", shape, need::no_lua},
       {"encoding", 0, "NAME",
        "Of the text files that have no byte order mark, as iconv -l names it (UTF-8)"}}};
}

flag_group study_flags() {
  const conflict with_single_run{{"hdr-log", "shard", "start-at", "debug"}, "that is for a single run"};
  return {"Many runs, and many machines",
          {{"sweep", 0, "FLAG=A,B,...", "Run once with each value of a flag, or of url", barred::in_versus,
            flag::repeats, filling::none, barred::in_library, with_single_run},
           {"repeat", 0, "N", "Run each variant this many times, interleaved", barred::in_versus,
            barred::in_library, with_single_run},
           {"shard", 0, "I/N", "Send part I of N of the load, counted from 1", barred::in_versus},
           {"start-at", 0, "TIME", "Start then: Unix seconds, 2030-01-31T12:00:00Z, or 12:00:00",
            barred::in_versus}}};
}

flag_group connection_flags() {
  return {"Connections",
          {{"pipeline", 0, "N", "Send this many requests at a time", shape},
           {"requests-per-connection", 0, "N", "Reconnect after this many requests", shape, topic::reuse},
           {"no-keepalive", 0, "", "Use a new connection for each request", shape, topic::reuse,
            conflict{{"requests-per-connection"}, "it means one request a connection"}},
           {"http2", 0, "", "Speak HTTP/2", shape, need::http_url,
            conflict{{"http3"}, "choose one, or compare them with --sweep http-version=2,3"}},
           {"http3", 0, "", "Speak HTTP/3, over QUIC", shape, need::http_url},
           {"http-version", 0, "1.1|2|3", "The same choice as one flag, for --sweep", shape, need::http_url,
            conflict{{"http2", "http3"}, "give only one"}},
           {"streams", 0, "N", "Concurrent HTTP/2 or HTTP/3 streams on each connection (1)", shape},
           {"unix-socket", 0, "FILE", "Connect to this Unix socket", barred::in_versus, shape,
            file_role::socket, need::no_http3, need::no_udp_url,
            conflict{{"connect-to", "proxy", "bind", "ipv4", "ipv6", "all-addresses"},
                     "a Unix socket has no IP address"}},
           {"connect-to", 0, "HOST:PORT", "Connect here, whatever the URL says", barred::in_versus, shape},
           {"bind", 0, "ADDR,...", "Connect from these local addresses in turn, if one has too few ports",
            effect::machine, flag::list},
           {"ipv4", '4', "", "Use IPv4 only", shape, topic::ip_version,
            conflict{{"ipv6"}, "leave both out to allow either"}},
           {"ipv6", '6', "", "Use IPv6 only", shape, topic::ip_version},
           {"all-addresses", 0, "", "Spread the connections over every address of the host", shape},
           {"proxy", 0, "URL", "Go through this HTTP proxy: http://USER:PASSWORD@HOST:PORT",
            barred::in_versus, shape, secret_kind::in_address, need::no_http3, need::no_udp_url}}};
}

flag_group tls_flags() {
  flag_group group{
      "TLS",
      {{"verify", 0, "", "Verify the certificate even on loopback, or if nothing private is sent", shape,
        topic::verification},
       {"insecure", 'k', "", "Verify no certificate, even if something private is sent", shape,
        topic::verification, conflict{{"verify"}, "give only one"}},
       {"cacert", 0, "FILE", "Verify against these certificates", shape, file_role::read},
       {"cert", 0, "FILE", "Client certificate, as unencrypted PEM", shape, file_role::read, sends::anything},
       {"key", 0, "FILE", "Its key, unless it is in the same file", file_role::read},
       {"sni", 0, "NAME", "The name to send and to verify; an IP address is never sent", shape},
       {"tls-version", 0, "1.0|1.1|1.2|1.3", "Use only this version", shape},
       {"ciphers", 0, "LIST", "Offer only these suites, by IANA's or OpenSSL's names", shape},
       {"groups", 0, "LIST", "Offer only these groups for the key exchange, best first: X25519:P-256", shape},
       {"no-tls-resume", 0, "", "Make a full handshake on every reconnect", shape},
       {"zero-rtt", 0, "", "With HTTP/3, send requests as early data when a session is resumed", shape,
        conflict{{"no-tls-resume"}, "only a resumed session has early data"}}}};
  for (flag& each : group.flags) each.needs.push_back(need::no_udp_url);
  return group;
}

flag_group check_flags() {
  return {
      "Right answers, and gates",
      {{"expect-status", 0, "LIST", "Count any other status as an error: 200,404,3xx", shape, flag::repeats,
        flag::holds_commas, secret_kind::in_text, filling::constants, need::no_websocket_url,
        need::no_udp_url},
       {"expect-header", 0, "'NAME: VALUE'", "Count a response without this header as an error", shape,
        flag::repeats, flag::holds_commas, secret_kind::expected_header, filling::constants,
        need::no_udp_url},
       {"expect-body", 0, "TEXT", "Count a response without this text as an error", shape, flag::repeats,
        flag::holds_commas, secret_kind::in_text, filling::constants},
       {"expect-json", 0, "POINTER=VALUE", "Count a response without this JSON value as an error: /state=ok",
        shape, flag::repeats, flag::holds_commas, secret_kind::in_text, filling::constants},
       {"check", 0, "CONDITIONS", "Exit 3 unless these hold: 'p99<20ms,errors<0.1%,5xx=0,rps>5k'",
        flag::repeats, secret_kind::in_conditions, filling::variables},
       {"abort-if", 0, "CONDITIONS", "End the run, with exit 3, once one of these is true: 'errors>20%'",
        barred::in_versus, flag::repeats, secret_kind::in_conditions, filling::variables}}};
}

flag_group view_flags() {
  return {"The server's side",
          {{"group-by", 0, "KEY", "Give figures for each value of header:NAME, address or status",
            completions{"address|status|header:"}},
           {"server-timing", 0, "", "Keep a histogram of each metric of Server-Timing", need::http_url},
           {"scrape", 0, "URL", "Read the server's Prometheus metrics there, once an interval", flag::repeats,
            barred::in_versus, secret_kind::in_address, sends::its_secrets},
           {"scrape-metric", 0, "NAME,...", "Read only these; each may have labels: 'up{job=\"api\"}'",
            flag::repeats, flag::holds_commas, barred::in_versus, secret_kind::in_text}}};
}

flag_group output_flags() {
  return {
      "Results",
      {{"latency", 'L', "", "Print the latency distribution", wrk},
       {"u_latency", 'U', "", "With -R, also print latency from the send", wrk, need::rate},
       {"batch_latency", 'B', "", "Time each pipeline as a whole", shape, wrk},
       {"wrk-correction", 0, "", "Add wrk's synthetic samples after stalls", shape},
       {"kernel-timestamps", 0, "", "Also report latency between the packets, and what cowrk added", shape,
        need::no_websocket_url, need::no_udp_url, conflict{{"http2"}, "its streams share packets"},
        conflict{{"unix-socket"}, "the kernel stamps only TCP"}},
       {"details", 0, "", "Print statuses, error causes, timings, the slowest requests and failures"},
       {"json", 0, "FILE", "Write the result file; - prints it in place of the text", file_role::written},
       {"csv", 0, "FILE", "Write a row for each interval, or for each run of a sweep", barred::in_versus,
        file_role::written},
       {"hdr-log", 0, "FILE", "Write an HdrHistogram interval log", barred::in_versus, file_role::written},
       {"html", 0, "FILE", "Write a report as one page that needs no network", file_role::written},
       {"junit", 0, "FILE", "Write JUnit XML, with a test case for each check", file_role::written},
       {"markdown", 0, "FILE", "Write a summary in Markdown", file_role::written},
       {"log-requests", 0, "FILE", "Write a line of JSON for each request", barred::in_versus,
        file_role::written},
       {"prometheus", 0, "[HOST:]PORT", "Serve live figures at /metrics, on loopback unless a host is given",
        barred::in_versus},
       {"progress", 0, "TIME", "Print a plain line of progress this often"},
       {"interval", 0, "TIME", "Length of an interval (1s)", barred::in_versus},
       {"quiet", 'q', "", "Show no live progress"}}};
}

/// From curl, hey, ab, oha and vegeta.
std::map<std::string_view, std::string_view> habits() {
  std::map<std::string_view, std::string_view> all;
  const auto add = [&](std::initializer_list<std::string_view> spellings, std::string_view advice) {
    for (const std::string_view spelling : spellings) all[spelling] = advice;
  };
  add({"-X", "--request"}, "the method is -m or --method");
  add({"-z", "-duration"}, "the length of the run is -d or --duration");
  add({"-u", "--user"}, "basic authentication is -a or --auth");
  add({"-A", "--user-agent"}, "write -H 'User-Agent: NAME', or for basic authentication -a USER:PASSWORD");
  add({"-C", "--cookie"}, "write -H 'Cookie: NAME=VALUE'");
  add({"-p", "--data-raw", "--data-binary", "-body"}, "the body is -b TEXT or -b @FILE");
  add({"-x"}, "a proxy is --proxy URL");
  add({"-I", "--head"}, "write -m HEAD");
  add({"-o", "--output", "-output"}, "results go to --json, --csv or --html FILE");
  add({"-r", "--location", "--redirect", "-redirects"}, "write --follow-redirects");
  add({"--compressed"}, "write -H 'Accept-Encoding: gzip, br, zstd'");
  add({"--disable-keepalive", "-disable-keepalive", "-keepalive"},
      "to close each connection, write --no-keepalive");
  add({"--concurrency", "--workers", "-workers", "-max-workers", "-connections", "-max-connections"},
      "that is -c or --connections");
  add({"--no-tui", "--silent"}, "write -q or --quiet");
  add({"--latency-correction"}, "leave it out: with -R, latency always counts from the due time");
  add({"-h2", "-h2c", "-http2"}, "write --http2");
  add({"-host"}, "write -H 'Host: NAME'");
  add({"-cpus"}, "the number of threads is -t or --threads");
  add({"-rate", "-timeout", "-header", "-targets", "-connect-to", "-unix-socket", "-cert", "-key",
       "-insecure"},
      "write it with two dashes");
  add({"--call"}, "write --grpc package.Service/Method");
  add({"--url"}, "give the URL without a flag");
  return all;
}

}  // namespace

const command& load_command() {
  static const command syntax{
      "cowrk",
      "an HTTP and TCP load generator on io_uring",
      {"[FLAGS] URL [-- SCRIPT-ARGUMENTS]", "versus --old COMMAND --new COMMAND [FLAGS] [PATH]",
       "compare OLD.json NEW.json [--max-regression 5%] [--html FILE]", "report RESULT.json... [--html FILE]",
       "merge SHARD.json... [--json FILE]", "import curl|har|log FILE > test.toml"},
      {run_flags(), server_flags(), pacing_flags(), request_flags(), script_flags(), stream_flags(),
       model_flags(), connection_flags(), tls_flags(), check_flags(), view_flags(), output_flags(),
       study_flags(), executor_flags(), manual_flags()},
      load_guide(),
      {"versus", "compare", "report", "merge", "import"},
      habits(),
      cowrk_family};
  return syntax;
}

std::vector<const command*> cowrk_family() {
  return {&load_command(),  &versus_syntax(), &compare_syntax(),
          &report_syntax(), &merge_syntax(),  &import_syntax()};
}

}  // namespace cowrk::cli
