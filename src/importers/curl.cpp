// Works out what a script of curl commands would send.

#include <filesystem>
#include <span>

#include "core/errors.hpp"
#include "importers/curl_cookies.hpp"
#include "importers/curl_request.hpp"
#include "importers/curl_settings.hpp"
#include "importers/curl_urls.hpp"
#include "importers/importers.hpp"
#include "importers/shell_output.hpp"
#include "wire/redirects.hpp"
#include "workloads/targets/body.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::importers {
namespace {

/// Without a prompt that was copied along, or a word that only runs the rest.
std::span<const std::string> words_of(const shell_command& command) {
  std::span<const std::string> words = command.words;
  while (words.size() > 1 &&
         equals_any_ignoring_case(words.front(), {"$", "time", "sudo", "command", "exec"}))
    words = words.subspan(1);
  return words;
}

bool is_curl(const shell_command& command) {
  return !command.words.empty() && names_curl(words_of(command).front());
}

[[noreturn]] void refuse_expansion() {
  fail(
      "a shell would expand a $, a `, a %, a * or braces here, and cowrk runs nothing; write the value "
      "itself, or put it in single quotes. A variable that is exported becomes {{{{env:NAME}}}} in a test "
      "file's header or body");
}

/// Only the options that put their value into the request as it is can leave a variable to the run.
void require_known_values(const curl_arguments& given) {
  for (const curl_argument& each : given.all) {
    if (each.value.find('\0') != std::string::npos)
      fail("a shell would cut the value of --{} at its zero byte; put it in a file", each.name);
    const bool takes_variables =
        each.handling == curl_handling::harmless ||
        (each.name == "cookie" && each.value.find('=') != std::string::npos) ||
        equals_any_ignoring_case(each.name, {"header", "oauth2-bearer", "user-agent", "referer", "data",
                                             "data-ascii", "data-raw", "data-binary", "json", "output"});
    if (!takes_variables && has_variable(each.value)) {
      fail(
          "a shell would expand a $ in the value of --{}; write the value itself, or set the variable in the "
          "script",
          each.name);
    }
  }
}

/// Refuses what would send something else than a run does after a redirect.
void check_redirects(const curl_arguments& given, const recorded_request& request, bool is_upload,
                     recording& test) {
  for (const std::string_view name : {"post301", "post302", "post303"}) {
    if (given.has(name) && request.method == "POST") refuse_curl_option(name, "a run goes on with a GET");
  }
  if (given.last("referer").ends_with(";auto")) refuse_curl_option("referer", "take its ;auto out");
  const auto is_login = [](const auto& field) { return wire::carries_login(field.first); };
  if (given.has("location-trusted") && std::ranges::any_of(request.fields, is_login))
    refuse_curl_option("location-trusted", "a run sends no credentials to another origin; write -L");
  if (given.last("request") == "POST" && !given.has("follow"))
    test.note_once("after a 301 or a 302 a POST becomes a GET, as in a browser, even with -X");
  const bool has_data = !is_upload && (request.body || !request.body_file.empty() || !request.form.empty());
  if (has_data && request.method != "POST") {
    test.note_once(fmt::format(
        "after a 301 or a 302 the test sends the body of a {} again, where curl drops it", request.method));
  }
  if (given.has("request") && !equals_any_ignoring_case(request.method, {"GET", "HEAD", "POST"}))
    test.note_once("after a 303 the test goes on with a GET, where curl keeps the method of -X");
}

class curl_script {
 public:
  curl_script(std::string_view name, bool for_scenario)
      : name_(name), for_scenario_(for_scenario), files_(name != "/dev/stdin") {}

  recording read(std::string_view text) {
    for (const shell_pipeline& pipeline : split_commands(text, name_)) {
      const bool has_curl = std::ranges::any_of(pipeline, is_curl);
      for (const shell_command& command : pipeline) {
        try {
          read_command(command, has_curl);
        } catch (const setup_error& problem) {
          fail("{}:{}: {}", name_, command.line, problem.what());
        }
      }
    }
    if (test_.requests.empty()) fail("{}: it holds no curl command", name_);
    for (const auto& [flag, value] : settings_) {
      const bool is_file = equals_any_ignoring_case(flag, {"cacert", "cert", "key"});
      if (!value.empty()) test_.settings.emplace_back(flag, is_file ? path_for_test(value) : value);
    }
    for (const std::string& path : files_.copied())
      test_.notes.push_back(fmt::format("the content of {} is copied into the test", quote(path)));
    if (for_scenario_ && !test_.settings.empty())
      test_.note_once("run the scenario with the flags on its first line, which stand for curl's options");
    test_.choose_url();
    return std::move(test_);
  }

 private:
  void read_command(const shell_command& command, bool is_beside_curl) {
    for (const std::string& path : command.read) {
      if (files_.is_written(path))
        fail("an earlier command writes {}; give it to curl as @FILE", quote(path));
      files_.add_copied(path);
    }
    if (is_curl(command)) {
      read_curl(command);
    } else if (!command.words.empty()) {
      pass_over(command, is_beside_curl);
    }
    for (const std::string& path : command.written) files_.write(path, std::nullopt);
    shell_command unredirected = command;
    unredirected.redirects_output = false;
    if (shell_input output = output_of(unredirected); output.from == input_kind::text)
      files_.write(command.output_file, std::move(output.value));
  }

  /// Only what cannot change the requests may stand in the script.
  void pass_over(const shell_command& command, bool is_beside_curl) {
    const std::span<const std::string> words = words_of(command);
    const std::string& program = words.front();
    if (program.starts_with("```")) return;
    if (program == "tee") {
      for (const std::string& path : words.subspan(1)) files_.write(path, std::nullopt);
    }
    // printf -v sets a variable.
    const std::string_view first = words.size() > 1 ? std::string_view(words[1]) : "";
    if (equals_any_ignoring_case(program, {"echo", "@echo", "cat", "true", ":", "sleep", "wait", "pause"}) ||
        (program == "printf" && first != "-v") || (program == "set" && first.starts_with('-')) ||
        (is_beside_curl && !may_run_curl(command)))
      return;
    if (command.has_expansion &&
        (program.empty() || program == "export" || program.find('=') != std::string::npos))
      refuse_expansion();
    // The rest of the word may be a secret.
    fail(
        "{} is no curl command, and might change what curl sends; take it out. If it is part of the command "
        "before it, keep a URL with & in quotes, and end a line that goes on with \\ or ^",
        quote(program.substr(0, program.find_first_of("=: "))));
  }

  void read_curl(const shell_command& command) {
    if (command.has_expansion) refuse_expansion();
    if (command.is_fallback) fail("this command runs only if another fails; import it apart");
    files_.set_input(command.input);
    for (const curl_arguments& given : read_curl_arguments(words_of(command).subspan(1))) {
      require_known_values(given);
      const std::size_t first = test_.requests.size();
      read_group(given);
      cookies_.end_group(given);
      add_saved_files(given, std::span(test_.requests).subspan(first));
    }
    cookies_.end_command();
  }

  void add_saved_files(const curl_arguments& given, std::span<const recorded_request> requests) {
    for (const std::string_view name :
         {"dump-header", "cookie-jar", "etag-save", "trace", "trace-ascii", "stderr"}) {
      for (const std::string& path : given.values(name)) files_.write(path, std::nullopt);
    }
    const std::filesystem::path folder = given.last("output-dir");
    for (const std::string& path : given.values("output"))
      files_.write((folder / path).string(), std::nullopt);
    if (!given.has("remote-name") && !given.has("remote-name-all")) return;
    for (const recorded_request& request : requests) {
      const std::filesystem::path place = request.url.substr(0, request.url.find('?'));
      files_.write((folder / place.filename()).string(), std::nullopt);
    }
  }

  std::vector<std::string> expanded(const curl_arguments& given, const std::string& typed) {
    if (given.has("globoff")) return {typed};
    const std::optional<std::vector<std::string>> all = expand_patterns(typed);
    if (!all) {
      test_.note_once(
          "curl would refuse the brackets or braces in a URL; the test sends them, as curl does with -g");
    } else if (typed.find('{') != std::string::npos && all->front().find('{') == std::string::npos) {
      test_.note_once("curl takes braces in a URL for a list, and so does the test; add -g to send them");
    }
    return all.value_or(std::vector{typed});
  }

  void read_group(curl_arguments given) {
    const std::vector<std::string> urls = given.values("url");
    if (urls.empty()) fail("this command has no URL");
    // Each -T belongs to the URL of the same rank.
    std::vector<std::string> uploads = given.values("upload-file");
    uploads.resize(urls.size());
    // The options are searched for each URL, so those that may come once for each are set aside.
    std::erase_if(given.all, [](const curl_argument& each) {
      return each.handling == curl_handling::harmless || each.name == "url" || each.name == "output" ||
             each.name == "upload-file";
    });
    curl_request maker(given, files_, test_, for_scenario_);
    for (std::size_t i = 0; i < urls.size(); ++i) {
      if (urls[i].starts_with('@'))
        fail("a file of URLs cannot be imported; give it to the run as --targets");
      const std::vector<std::string> places = expanded(given, urls[i]);
      const std::vector<std::string> sources = expanded(given, uploads[i]);
      for (const std::string& upload : sources) {
        const recorded_request request = maker.make(upload);
        for (const std::string& place : places) {
          add_request(given, maker, request, curl_url(given, place, maker.query(), upload));
          if (test_.requests.back().redirects > 0)
            check_redirects(given, test_.requests.back(), !upload.empty(), test_);
          if (places.size() > 1 || sources.size() > 1) ++copies_;
          count_copy(test_.requests.back());
        }
      }
    }
  }

  /// Each request has a copy of its command's headers and body.
  void count_copy(const recorded_request& request) {
    copied_bytes_ += request.url.size() + (request.body ? request.body->size() : 0);
    for (const auto& [name, value] : request.fields) copied_bytes_ += name.size() + value.size();
    for (const std::string& part : request.form) copied_bytes_ += part.size();
    require_small_expansion(copies_, copied_bytes_);
  }

  void add_request(const curl_arguments& given, const curl_request& maker, recorded_request request,
                   const net::url& url) {
    run_settings settings = connection_settings(given, url, test_);
    request.url = fmt::format("{}://{}{}", url.scheme, url.scoped_authority(), url.target);
    request.redirects = redirects_of(given);
    if (!url.credentials.empty())
      maker.imply(request, "Authorization", wire::basic_credentials(url.credentials));
    if (!settings["proxy"].empty() && !url.secure() && settings["http2"].empty())
      maker.imply(request, "Proxy-Connection", "Keep-Alive");
    cookies_.add_to(request, given, url);
    if (!for_scenario_) {
      if (targets::method_named(request.method) != request.method)
        fail("a test sends its methods in capitals, and curl would send {} as it is", quote(request.method));
      if (request.redirects > 0 && request.redirects != wire::most_redirects)
        test_.note_once(
            fmt::format("left out --max-redirs; a run follows up to {} redirects", wire::most_redirects));
      settings["follow-redirects"] = request.redirects > 0 ? "true" : "";
      if (request.redirects > 0) settings["redirect-cookies"] = has_cookie_engine(given) ? "true" : "";
    }
    check_variables(request);
    for (const auto& [flag, value] : settings) agree_on(flag, value);
    test_.add(std::move(request));
  }

  void check_variables(const recorded_request& request) {
    const bool is_in_body = request.body && has_variable(*request.body);
    if (!is_in_body &&
        std::ranges::none_of(request.fields, [](const auto& field) { return has_variable(field.second); }))
      return;
    if (for_scenario_ ||
        (is_in_body && (targets::is_binary(*request.body) || valid_utf8(*request.body) != *request.body)))
      refuse_expansion();
    test_.has_variables = true;
    test_.note_once(
        "the test takes the script's variables from its environment, so export them for the run too");
  }

  /// A setting applies to the whole test, so it must not change what another command would do.
  void agree_on(const std::string& flag, const std::string& value) {
    if (settings_.try_emplace(flag, value).first->second == value) return;
    if (flag == "insecure")
      fail(
          "only some of the commands have -k, and a test verifies all certificates or none; import them "
          "apart");
    fail("a test has one {}, and an earlier request needs another; import them apart{}", flag,
         flag.find("redirect") != std::string::npos ? ", or add --scenario" : "");
  }

  std::string_view name_;
  bool for_scenario_;
  recording test_;
  curl_files files_;
  curl_cookies cookies_{test_, files_, for_scenario_};
  run_settings settings_;
  std::size_t copies_ = 0;
  std::size_t copied_bytes_ = 0;
};

}  // namespace

recording read_curl_commands(std::string_view text, std::string_view name, bool for_scenario) {
  return curl_script(name, for_scenario).read(text);
}

}  // namespace cowrk::importers
