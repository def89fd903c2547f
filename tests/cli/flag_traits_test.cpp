// Each test walks all flags, so that a new one is covered by its declaration alone.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "cli/complete_arguments.hpp"
#include "cli/given_files.hpp"
#include "cli/load_flags.hpp"
#include "cli/read_outputs.hpp"
#include "cli/test_file.hpp"
#include "support/catch.hpp"
#include "text/strings.hpp"

namespace cowrk::flag_traits_test {

using cli::file_role;
using cli::flag;
using cli::secret_kind;
using words = std::vector<std::string>;

/// Nothing is sent to it.
constexpr const char* some_url = "http://127.0.0.1:1/";

cli::arguments parse(const words& line) { return {cli::load_command(), line}; }

std::string spelled(const flag& entry, std::string_view value = "1") {
  return entry.value_name.empty() ? fmt::format("--{}", entry.name)
                                  : fmt::format("--{}={}", entry.name, value);
}

/// A value whose secret is "hush".
std::string with_secret(secret_kind kind) {
  switch (kind) {
    case secret_kind::none: break;
    case secret_kind::login: return "hush:hush";
    case secret_kind::header:
    case secret_kind::expected_header: return "X-Id: hush";
    case secret_kind::form_part: return "id=hush";
    case secret_kind::body:
    case secret_kind::opaque:
    case secret_kind::whole: return "hush";
    case secret_kind::in_text: return R"({"password":"hush"})";
    case secret_kind::in_conditions: return "GET /?key=hush.p99<1s";
    case secret_kind::command: return "./app --key hush";
    case secret_kind::in_address: return "hush:hush@127.0.0.1:1";
  }
  return "http://hush:hush@127.0.0.1:1/?token=hush";
}

/// A value that makes the flag read `path`. Empty if it reads no file.
std::string reading(const flag& entry, const std::string& path) {
  if (entry.file == file_role::read_after_at) return "@" + path;
  if (entry.file == file_role::read_into_form) return "part=@" + path;
  return entry.file == file_role::read ? path : "";
}

struct scratch_file {
  explicit scratch_file(std::string_view suffix, std::string_view text)
      : path(std::filesystem::temp_directory_path() / fmt::format("cowrk-traits-{}{}", getpid(), suffix)) {
    std::ofstream(path) << text;
  }
  scratch_file(const scratch_file&) = delete;
  scratch_file& operator=(const scratch_file&) = delete;
  ~scratch_file() { ::unlink(path.c_str()); }

  std::string path;
};

TEST_CASE("no flag's secret reaches a result") {
  for (const flag* entry : cli::load_command().all_flags()) {
    if (entry->value_name.empty() || entry->name == "sweep") continue;
    const std::string name(entry->name);
    const std::string value = with_secret(entry->secret);
    const std::string word = spelled(*entry, value);

    words shown = cli::mask_command_line({"cowrk", word, fmt::format("--sweep={}={}", name, value)});
    engine::plan plan;
    plan.body = std::make_shared<const std::string>();
    const auto settings = cli::describe_settings(parse({word}), plan);
    if (entry->shapes_load()) CHECK(settings.contains(name));
    for (const auto& setting : settings) shown.push_back(setting.second);

    metrics::run_result stored;
    stored.origin.command_line = {"cowrk", word};
    stored.settings[name] = value;
    stored.variant = {{name, value}};
    cli::mask_stored_command(stored);
    shown.insert(shown.end(),
                 {stored.origin.command_line[1], stored.settings[name], stored.variant[0].second});

    const std::string all = join(shown, " ");
    INFO(all);
    CHECK(all.find("hush") == std::string::npos);
  }
}

TEST_CASE("a flag whose value is named like a secret declares one") {
  for (const flag* entry : cli::load_command().all_flags()) {
    INFO(entry->name);
    for (const std::string_view hint :
         {"PASSWORD", "SECRET", "TOKEN", "VALUE", "TEXT", "URL", "CONDITIONS"}) {
      if (entry->value_name.find(hint) != std::string_view::npos) CHECK(entry->secret != secret_kind::none);
    }
  }
}

TEST_CASE("a flag that puts a secret into a request says that it sends one") {
  for (const flag* entry : cli::load_command().all_flags()) {
    INFO(entry->name);
    // Expectations, checks and commands stay here, and a proxy's address goes to no server.
    const bool is_sent = entry->secret != secret_kind::none && entry->secret != secret_kind::in_text &&
                         entry->secret != secret_kind::expected_header &&
                         entry->secret != secret_kind::in_conditions &&
                         entry->secret != secret_kind::in_address && entry->secret != secret_kind::command;
    if (is_sent || entry->has(cli::topic::body)) CHECK(entry->sent != cli::sends::nothing_private);
  }
}

TEST_CASE("a flag that names a file has a role") {
  for (const cli::command* syntax : cli::cowrk_family()) {
    for (const flag* entry : syntax->all_flags()) {
      INFO(entry->name);
      const bool names_file =
          entry->value_name == "FILE" || entry->help.find("@FILE") != std::string_view::npos;
      CHECK(names_file == (entry->file != file_role::none));
    }
  }
}

TEST_CASE("no file that is written may be one that is read, or another that is written") {
  const scratch_file input(".txt", "");
  const std::vector<const flag*> all = cli::load_command().all_flags();
  for (const flag* writer : all) {
    if (writer->file != file_role::written) continue;
    const std::string output = spelled(*writer, input.path);
    CHECK(cli::files_written(parse({output})) == cli::named_files{{std::string(writer->name), input.path}});
    for (const flag* other : all) {
      if (other != writer && other->file == file_role::written)
        CHECK_REFUSED(cli::open_outputs(parse({output, spelled(*other, input.path)})), "both name");
      const std::string value = reading(*other, input.path);
      if (value.empty()) continue;
      const std::string expected = fmt::format("--{} and --{} both name", writer->name, other->name);
      CHECK_REFUSED(cli::open_outputs(parse({output, spelled(*other, value)})), expected);
      CHECK_REFUSED(cli::open_outputs(parse({output, fmt::format("--sweep={}={}", other->name, value)})),
                    expected);
    }
  }
}

TEST_CASE("the files that are read are those that count") {
  const cli::arguments given = parse({"--data=old", "--data=new", "--targets=-", "--proto=a", "--proto=b",
                                      "--import-path=c", "-Fa=text", "-Fb=<d;type=text/plain", "-Fc=@\"e;f\"",
                                      "-HA: @g", "--json=h", "--sweep=cert=off,i"});
  CHECK(cli::files_read(given) == cli::named_files{{"form", "d"},
                                                   {"form", "e;f"},
                                                   {"targets", "/dev/stdin"},
                                                   {"data", "new"},
                                                   {"proto", "a"},
                                                   {"proto", "b"},
                                                   {"cert", "i"}});
}

TEST_CASE("a file of headers is still guarded once its lines have taken its place") {
  const scratch_file headers(".txt", "A: b\n");
  const scratch_file test(".toml", fmt::format("header = ['@{}']\n", headers.path));
  for (const std::string& word : {"-H@" + headers.path, "--config=" + test.path}) {
    cli::arguments given = parse({word, "--json", headers.path});
    cli::complete_arguments(given);
    CHECK(given.all("header") == words{"A: b"});
    CHECK_REFUSED(cli::open_outputs(given), "--json and --header both name");
  }
}

TEST_CASE("every path in a test file is relative to that file") {
  for (const flag* entry : cli::load_command().all_flags()) {
    if (entry->file == file_role::none || entry->has(cli::barred::in_test_file)) continue;
    const auto naming = [&](const std::string& path) {
      return entry->value_name == "FILE" ? path : reading(*entry, path);
    };
    const cli::test_file test(source_of(fmt::format("{} = '{}'\n", entry->name, naming("a"))),
                              "folder/test.toml");
    CHECK(test.settings.front().values == words{naming("folder/a")});
  }
}

TEST_CASE("every conflict names a real flag, and is refused in both orders") {
  for (const flag* entry : cli::load_command().all_flags()) {
    for (const cli::conflict& rule : entry->conflicts) {
      for (const std::string_view name : rule.with) {
        const flag* other = cli::load_command().find(name);
        INFO(name);
        REQUIRE(other != nullptr);
        const std::string expected =
            fmt::format("--{} cannot be used with --{}: {}", entry->name, name, rule.reason);
        CHECK_REFUSED(cli::read_plan(parse({spelled(*entry), spelled(*other), some_url})), expected);
        CHECK_REFUSED(cli::read_plan(parse({spelled(*other), spelled(*entry), some_url})), expected);
      }
    }
  }
}

TEST_CASE("a typed flag replaces those of a test file that decide the same") {
  const std::vector<const flag*> all = cli::load_command().all_flags();
  for (const flag* stored : all) {
    if (stored->has(cli::topic::none)) continue;
    const scratch_file test(
        ".toml", fmt::format("{} = {}\n", stored->name, stored->value_name.empty() ? "true" : "1"));
    for (const flag* typed : all) {
      if (typed == stored || typed->has(cli::topic::none)) continue;
      cli::arguments given = parse({"--config", test.path, spelled(*typed)});
      cli::complete_arguments(given);
      CHECK(given.has(stored->name) == (typed->decides != stored->decides));
    }
  }
}

TEST_CASE("shards may differ only in what suits each machine") {
  CHECK(cli::per_machine_settings() ==
        words{"threads", "bind", "executor", "queue-depth", "recv-buffer", "recv", "sqpoll", "pin"});
}

}  // namespace cowrk::flag_traits_test
