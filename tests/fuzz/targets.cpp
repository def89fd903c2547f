// libFuzzer targets for everything that cowrk parses or frames. COWRK_FUZZ names the one to run.
// Each may refuse its input with a setup_error; any other exception, or a broken property, is a fault.

#include <cmath>
#include <cstdlib>
#include <map>

#include "analysis/checks.hpp"
#include "analysis/comparison.hpp"
#include "analysis/shard_merge.hpp"
#include "analysis/tail/findings.hpp"
#include "app/scrape_log.hpp"
#include "cli/test_file.hpp"
#include "client/cookie_jar.hpp"
#include "core/errors.hpp"
#include "fuzz/h2_differential.hpp"
#include "fuzz/h2_sessions.hpp"
#include "fuzz/packets.hpp"
#include "fuzz/streams.hpp"
#include "importers/access_log.hpp"
#include "importers/flow/flow_writer.hpp"
#include "importers/importers.hpp"
#include "net/url.hpp"
#include "report/html_report.hpp"
#include "report/result_file.hpp"
#include "report/text_report.hpp"
#include "secrets/filter.hpp"
#include "serve/file_paths.hpp"
#include "support/framing.hpp"
#include "support/scanning.hpp"
#include "system/subprocess.hpp"
#include "text/decoding.hpp"
#include "text/secret_set.hpp"
#include "text/strings.hpp"
#include "text/text_template.hpp"
#include "text/units.hpp"
#include "wire/content_decoder.hpp"
#include "wire/request_text.hpp"
#include "wire/server_timing.hpp"
#include "workloads/targets/target_list.hpp"

namespace cowrk {
namespace {

void expect(bool holds) {
  if (!holds) std::abort();
}

template <class Action>
void may_refuse(Action action) {
  try {
    action();
  } catch (const setup_error& problem) {
    expect(*problem.what() != '\0');
  }
}

/// How soon a broken message is noticed may depend on the split; the whole ones before it may not.
void expect_same_messages(std::vector<std::string> a, std::vector<std::string> b,
                          bool (*is_refusal)(const std::string&)) {
  for (auto* seen : {&a, &b}) {
    if (!seen->empty() && is_refusal(seen->back())) seen->pop_back();
  }
  expect(a == b);
}

void fuzz_responses(std::string_view input) {
  const auto is_refusal = [](const std::string& seen) { return seen == "malformed"; };
  const auto piece_size = [&] { return 1 + input.size() % 7; };
  for (const bool keep : {true, false}) {
    const bool head_requests = input.size() % 5 == 0;
    expect_same_messages(test::read_responses(input, test::all_at_once, keep, head_requests),
                         test::read_responses(input, piece_size, keep, head_requests), is_refusal);
  }
  client::cookie_jar jar;
  wire::for_each_field(input, [&](std::string_view /*name*/, std::string_view value) {
    jar.store(value, {"a.test", "/"}, 0);
  });
  expect(jar.header_for({"a.test", "/"}, 0).find_first_of("\r\n") == std::string::npos);
}

void fuzz_scanner(std::string_view input) {
  std::size_t taken = 0;
  expect(test::scanners_agree(input, false, taken) && test::scanners_agree(input, true, taken));
  expect(test::chunk_readers_agree(input.substr(wire::find_head_end(input))));
  const auto piece_size = [&] { return 1 + input.size() * 7 % 200; };
  for (const bool keep : {true, false})
    expect(test::read_responses(input, piece_size, keep) ==
           test::read_responses(input, piece_size, keep, false, nullptr));
}

void fuzz_requests(std::string_view input) {
  const auto is_refusal = [](const std::string& seen) { return seen.find(' ') == std::string::npos; };
  expect_same_messages(test::read_requests(input, test::all_at_once),
                       test::read_requests(input, [&] { return 1 + input.size() % 7; }), is_refusal);
  if (const auto request = wire::view_request(input)) {
    expect(request->size() <= input.size() &&
           (!request->traits.chunked || wire::decode_chunks(request->body).size() <= request->body.size()));
    if (const auto path = serve::path_for(request->target))
      expect(!path->starts_with('/') && path->find('\0') == std::string::npos);
  }
}

void fuzz_urls(std::string_view input) {
  may_refuse([&] { net::parse_host_port(input); });
  may_refuse([&] {
    const net::url base = net::parse_url(take_until(input, '\n'));
    for (const net::url& url : {base, net::resolve_reference(base, input)}) {
      expect(url.target.starts_with('/') &&
             (url.target + url.authority).find_first_of(" \r\n") == std::string::npos);
      expect(net::parse_url(url.scheme + "://" + url.scoped_authority()).server == url.server);
    }
  });
}

void fuzz_units(std::string_view input) {
  may_refuse([&] { expect(parse_amount(input) >= 0); });
  may_refuse([&] { expect(parse_count(input) <= INT64_MAX); });
  may_refuse([&] { expect(parse_size(input) <= INT64_MAX); });
  may_refuse([&] { expect(parse_duration(input).count() >= 0); });
  may_refuse([&] { expect(parse_per_second(input) >= 0); });
  may_refuse([&] { expect(parse_share(input) >= 0); });
  may_refuse([&] { expect(!parse_cpu_list(input.substr(0, 64)).empty()); });
}

void fuzz_checks(std::string_view input) {
  may_refuse([&] {
    for (const metrics::check_verdict& verdict : analysis::apply_checks(analysis::parse_checks(input), {}))
      expect(!verdict.passed());
  });
}

void fuzz_templates(std::string_view input) {
  static const data_table data("a,b\n\"x \"\"y\"\"\nz\",1\n", "data", {});
  for (const auto where : {text_context::url, text_context::json, text_context::xml}) {
    may_refuse([&] {
      text_template text;
      text.append(input, where, where == text_context::xml ? placeholders::known : placeholders::all);
      std::vector<std::size_t> in_headers;
      text.bind(&data, in_headers);
      random_source random(1);
      std::string out;
      text.render(out, {1, 0, &data, random});
      const auto lines = [](std::string_view of) { return std::count(of.begin(), of.end(), '\n'); };
      expect(where == text_context::xml || input.find("raw:") != std::string_view::npos ||
             input.find("env:") != std::string_view::npos || lines(out) <= lines(text.text()));
    });
  }
}

void fuzz_data_files(std::string_view input) {
  for (const std::vector<std::string>& wanted : {std::vector<std::string>{}, {"a"}}) {
    may_refuse([&] {
      const data_table data(decode_text(std::string(input), "data"), "data", wanted);
      const std::string_view last = data.cell(data.size() - 1, wanted.empty() ? 0 : data.column("a"));
      expect(valid_utf8(last) == last);
    });
  }
  may_refuse([&] {
    for (const targets::target& entry :
         targets::parse_targets(decode_text(std::string(input), "targets"), "targets")) {
      expect((entry.method + entry.location).find_first_of("\r\n") == std::string::npos);
    }
  });
}

void fuzz_results(std::string_view input) {
  may_refuse([&] {
    const std::vector<metrics::run_result> runs = report::parse_results(input);
    expect(report::format_report(runs.front(), {true, true, true}).find("nan ") == std::string::npos ||
           input.find("nan") != std::string_view::npos);
    expect(report::format_html({{"", runs}}).find("<img") == std::string::npos);
    // Against itself nothing is worse. What is left fails a new run whatever the old one did.
    for (const std::string& found : analysis::compare(runs, runs, 0).regressions) {
      const auto says = [&](std::string_view text) { return found.find(text) != std::string::npos; };
      expect(says("got no response in") || says("no request got a response") || says("ended early"));
    }
    expect(analysis::explain_tail(runs.front()).size() <= 3);
    analysis::shard_merger merger;
    merger.add(runs.front(), "first");
    report::format_result(merger.finish(true));
  });
}

void fuzz_server_views(std::string_view input) {
  wire::for_each_server_timing(
      input, [](std::string_view name, double milliseconds) { expect(!name.empty() && milliseconds >= 0); });
  app::scrape_log log({{"served", "code=200"}, {"gc", ""}});
  double t_s = 0;
  for (const std::string_view page : split(input, '\f')) may_refuse([&] { log.add(t_s++, page); });
  for (const metrics::scraped_series& series : log.series("", t_s)) expect(std::isfinite(series.mean));
}

void fuzz_histograms(std::string_view input) {
  metrics::decode(input);
  metrics::decode(from_base64(input).value_or(""));
  metrics::histogram samples;
  for (; input.size() >= 3; input.remove_prefix(3)) {
    const auto byte = [&](std::size_t i) { return std::uint64_t{static_cast<unsigned char>(input[i])}; };
    samples.record(byte(0) << (byte(1) % 57), 1 + (byte(2) << (byte(1) % 40)));
  }
  std::optional<metrics::histogram> decoded = metrics::decode(metrics::encode(samples));
  expect(decoded && decoded->restore_exact(samples.min(), samples.max(), samples.sum()) &&
         decoded->buckets() == samples.buckets());
  expect(samples.percentile(50) <= samples.percentile(99) && samples.percentile(100) == samples.max());
}

/// The first byte picks the codings. Each split must give what the whole does.
void fuzz_bodies(std::string_view input) {
  secrets::mask_exchange(input, false);
  secret_set known;
  secrets::for_each_secret(input,
                           [&](std::string_view secret, bool /*is_credential*/) { known.add(secret); });
  expect(known.mask(input, {.is_reply = true}).size() <= input.size());
  metrics::failure_sample sample{
      .request = std::string(input), .head = std::string(input), .body = std::string(input)};
  secrets::mask_failure(sample);
  if (input.empty()) return;
  const char* codings =
      std::array{"gzip", "br", "zstd", "deflate,gzip"}.at(static_cast<unsigned char>(input[0]) % 4U);
  input.remove_prefix(1);
  std::size_t allowance = SIZE_MAX;
  wire::whole_decoder whole(codings, input);
  if (!whole.decode(allowance)) return;
  wire::content_decoder decoder(codings);
  std::string joined;
  const auto keep = [&](std::string_view plain) {
    joined += plain;
    return error{};
  };
  for (const char& byte : input) expect(!decoder.feed({&byte, 1}, allowance = 1, keep));
  while (decoder.is_behind()) expect(!decoder.feed({}, allowance = 1, keep));
  expect(!decoder.finish() && joined == whole.plain);
}

void fuzz_test_files(std::string_view input) {
  may_refuse([&] {
    const cli::test_file file(decoded_text(source_of(std::string(input)), "test"), "test");
    expect(file.targets || file.flows || !file.settings.empty());
  });
}

/// A recording may hold what a test refuses, such as a method in small letters, but never bad TOML.
void expect_toml(const std::function<void()>& read) {
  try {
    read();
  } catch (const setup_error& problem) {
    expect(std::string_view(problem.what()).find("Error while parsing") == std::string_view::npos);
  }
}

/// Whatever is imported must be a test file with as many targets.
void check_import(const std::function<importers::recording()>& read) {
  std::optional<importers::recording> test;
  may_refuse([&] { test = read(); });
  if (!test) return;
  may_refuse([&] { importers::format_scenario(*test); });
  const std::string text = importers::format_test_file(*test);
  expect_toml(
      [&] { expect(cli::test_file(source_of(text), "test").targets->size() == test->requests.size()); });
}

void fuzz_curl(std::string_view input) {
  // That sign would have files read.
  if (input.find('@') != std::string_view::npos) return;
  check_import([&] { return importers::read_curl_commands(input, "curl"); });
}

void fuzz_har(std::string_view input) {
  check_import([&] { return importers::read_har(input, "har", {}); });
  std::string text;
  may_refuse([&] {
    const importers::recording test = importers::read_har(input, "har", {}, true);
    text = importers::format_flow(test, importers::link_requests(test));
  });
  if (!text.empty()) expect_toml([&] { expect(cli::test_file(source_of(text), "test").flows != nullptr); });
}

void fuzz_logs(std::string_view input) {
  std::optional<importers::access_log> log;
  may_refuse([&] { log.emplace(source_of(std::string(input)), "log", importers::log_options()); });
  if (!log) return;
  std::string text;
  log->write_test_file("", [&](std::string_view part) { text += part; });
  const cli::test_file test(source_of(text), "test");
  expect(test.targets->size() == log->requests.size());
  for (std::size_t i = 0; i < log->requests.size(); ++i) {
    const std::string path = fill_constants((*test.targets)[i].location);
    expect(path.starts_with('/') && path == log->urls[log->requests[i].target]);
  }
}

using fuzz_target = void (*)(std::string_view);

fuzz_target chosen_target() {
  const std::map<std::string, fuzz_target> targets{
      {"responses", fuzz_responses},
      {"scanner", fuzz_scanner},
      {"bodies", fuzz_bodies},
      {"test_files", fuzz_test_files},
      {"curl", fuzz_curl},
      {"har", fuzz_har},
      {"logs", fuzz_logs},
      {"requests", fuzz_requests},
      {"urls", fuzz_urls},
      {"units", fuzz_units},
      {"checks", fuzz_checks},
      {"templates", fuzz_templates},
      {"data_files", fuzz_data_files},
      {"results", fuzz_results},
      {"server_views", fuzz_server_views},
      {"histograms", fuzz_histograms},
      {"events", test::fuzz_events},
      {"websocket", test::fuzz_websocket},
      {"packets", test::fuzz_packets},
      {"grpc", test::fuzz_grpc},
      {"h2_differential", [](std::string_view input) { test::compare_h2_sessions(input); }},
      {"h2_sessions", test::fuzz_h2_sessions}};
  return targets.at(environment("COWRK_FUZZ"));
}

}  // namespace
}  // namespace cowrk

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const cowrk::fuzz_target target = cowrk::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
