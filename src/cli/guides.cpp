#include "cli/guides.hpp"

namespace cowrk::cli {

guide load_guide() {
  return {
      "cowrk sends requests to a server, and reports how many were answered, how fast, and how many failed. "
      "It speaks HTTP/1.1, HTTP/2, HTTP/3, WebSocket, gRPC and plain TCP, and it runs the command lines and "
      "Lua scripts of wrk and wrk2. By default, each connection sends its next request as soon as the last "
      "one is answered. With --rate, requests fall due on a schedule, and latency counts from the due time, "
      "so that a server which stalls cannot hide the wait.",
      {{"Load a server from 100 connections for 10 seconds:",
        "cowrk -t2 -c100 -d10s -L http://127.0.0.1:8080/"},
       {"Send 5,000 requests a second, and fail if they are slow:",
        "cowrk -c100 -R5k --check 'p99<20ms' http://127.0.0.1:8080/"},
       {"Find the highest rate at which the check passes:",
        "cowrk --find-rate --check 'p99<20ms' http://127.0.0.1:8080/"},
       {"Try cowrk on a server of its own:", "cowrk --self"}},
      {{0,
        "The checks passed. Without checks: the run ended, also by a signal, whatever its request errors."},
       {1,
        "The usage, set-up, script or certificate was bad, a signal came before any load was sent, the "
        "server under test ended, or an "
        "output could not be written."},
       {3,
        "A check failed, --abort-if held, a run with checks ended early, or no rate passed. It outranks 4."},
       {4, "No request got a response, and no stream was alive at the end."}},
      {{"connections", "Connections, over all threads (10)"},
       {"threads", "Threads (2)"},
       {"duration", "Length of the run (10s)"},
       {"requests", "Send exactly this many requests"},
       {"rate", "Send this many requests a second"},
       {"header", "Add a header"},
       {"body", "The body"},
       {"script", "A Lua script for wrk, or a C++ scenario"},
       {"latency", "Print the latency distribution"},
       {"check", "Exit 3 unless these hold: 'p99<20ms,errors=0'"},
       {"json", "Write the result file"},
       {"self", "Load a built-in server, in place of a URL"}}};
}

guide versus_guide() {
  return {
      "cowrk versus tells whether a new build of a server is slower than an old one, even on a noisy "
      "machine. "
      "It starts both, sends the same load to each in short slices, and restarts them between rounds. It "
      "stops "
      "as soon as it can tell. It takes the flags and the workloads of a run.",
      {{"Fail if the new build is more than 5% slower:",
        "cowrk versus --old './old --port {{port}}' --new './new --port {{port}}' /items"},
       {"Fail if it takes 2% more CPU time at 1,000 requests a second:",
        "cowrk versus --old './old {{port}}' --new './new {{port}}' -R1k --max-regression cpu=2%"}},
      {{0, "The new build is within its limits."},
       {1, "The usage or the set-up was bad, a server failed, or an output could not be written."},
       {3, "The new build is slower, has more bad outcomes, or has failed a check."},
       {5, "It could not tell in the time that it had."}},
      {{"old", "The old server's command, or its URL"},
       {"new", "The same for the new one"},
       {"max-regression", "5%, or by figure: cpu=2%,p99=10%"},
       {"duration", "The most that it may take (60s)"},
       {"connections", "Connections, over all threads (10)"},
       {"rate", "Send this many requests a second"},
       {"warmup", "Load each new server for this long first"},
       {"json", "Write the result file"},
       {"markdown", "Write a summary for a pull request"},
       {"html", "Write a page that draws the pairs"}}};
}

guide compare_guide() {
  return {
      "cowrk compare reads two result files, as --json writes them, and prints how the throughput, the "
      "latency and the errors changed from the first to the second.",
      {{"Fail if the new build is more than 5% worse:",
        "cowrk compare old.json new.json --max-regression 5%"}},
      {{0, "The results were compared."},
       {1, "The usage or a file was bad."},
       {3, "A figure got worse by more than --max-regression."},
       {5, "A figure is over that limit, but noise could explain it."}},
      {{"max-regression", " Exit 3 if a figure got worse by more"},
       {"markdown", "Print Markdown"},
       {"html", "Also write a page with both results"}}};
}

guide report_guide() {
  return {"cowrk report reads result files, as --json writes them, and shows them without another run.",
          {{"Make a page of a stored run:", "cowrk report run.json --html run.html"}},
          {{0, "The results were shown."}, {1, "The usage or a file was bad."}},
          {{"latency", "Print the latency distribution"},
           {"details", "Print statuses, error causes and timings"},
           {"html", "Write a report as one page"}}};
}

guide merge_guide() {
  return {
      "cowrk merge joins the result files of processes that each sent a part of one load with --shard. "
      "It adds up their counts and histograms, and judges their checks again on the whole.",
      {{"Join two shards:", "cowrk merge 1.json 2.json --json all.json"}},
      {{0, "The shards were merged."},
       {1, "The usage or a file was bad, the shards do not belong together, or an error ended one."},
       {3, "A check failed, or a shard did."},
       {4, "No request got a response."}},
      {{"json", "Write the merged result file"},
       {"check", "Exit 3 unless these hold: 'p99<20ms,errors=0'"},
       {"allow-missing", "Merge what there is if shards are missing"}}};
}

guide import_guide() {
  return {
      "cowrk import reads curl commands, a browser's HAR file or an access log, and prints a test file "
      "that sends the same requests. Run that file with cowrk --config.",
      {{"Import what a browser recorded:", "cowrk import har visit.har > test.toml"},
       {"Import an access log:", "cowrk import log access.log --url http://127.0.0.1:8080 > test.toml"}},
      {{0, "The test file was printed."}, {1, "The usage or the file was bad."}},
      {{"origin", "For har: also keep the requests to this origin"},
       {"scenario", "For curl and har: print a C++ scenario instead"},
       {"url", "For log: the server to send to"},
       {"host", "For log: keep only this virtual host"}}};
}

guide serve_guide() {
  return {
      "cowrk-serve runs a server to try cowrk against: a TCP echo, a fixed HTTP reply, a folder of "
      "files, a WebSocket echo, or an event stream in the format of language-model servers. It serves "
      "until it gets SIGINT or SIGTERM.",
      {{"Answer every request after 5 ms:", "cowrk-serve hello --delay 5ms"},
       {"Serve this folder on another port:", "cowrk-serve files . --listen 127.0.0.1:9000"}},
      {{0, "A signal ended it."}, {1, "The usage was bad, or it could not listen."}},
      {{"listen", "Where to listen (127.0.0.1:8080)"},
       {"threads", "Threads (1)"},
       {"body-size", "hello: bytes in the body (13)"},
       {"delay", "Wait this long before each reply"},
       {"executor", "auto, uring, epoll and others"}}};
}

}  // namespace cowrk::cli
