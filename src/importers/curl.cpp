// Works out what a curl command would send.

#include <filesystem>
#include <map>
#include <set>

#include "core/errors.hpp"
#include "importers/importers.hpp"
#include "importers/shell_words.hpp"
#include "net/url.hpp"
#include "system/files.hpp"
#include "text/decoding.hpp"
#include "text/percent_encoding.hpp"
#include "text/text_template.hpp"
#include "workloads/targets/body.hpp"

namespace cowrk::importers {
namespace {

struct curl_option {
  std::string_view name;
  char letter = 0;
  bool has_value = false;
  /// The long flag that does the same for a whole test, if one does.
  std::string_view setting;
};

const std::vector<curl_option>& curl_options() {
  // clang-format off
  static const std::vector<curl_option> all{
      {"url", 0, true}, {"request", 'X', true}, {"get", 'G'}, {"head", 'I'}, {"globoff", 'g'}, {"path-as-is"},
      {"header", 'H', true}, {"user", 'u', true}, {"user-agent", 'A', true}, {"referer", 'e', true},
      {"cookie", 'b', true}, {"range", 'r', true}, {"oauth2-bearer", 0, true}, {"compressed"},
      {"data", 'd', true}, {"data-ascii", 0, true}, {"data-raw", 0, true}, {"data-binary", 0, true},
      {"data-urlencode", 0, true}, {"json", 0, true}, {"form", 'F', true}, {"form-string", 0, true},
      {"upload-file", 'T', true}, {"http2"}, {"insecure", 'k'},
      {"location", 'L', false, "follow-redirects"}, {"http2-prior-knowledge", 0, false, "http2"},
      {"http3", 0, false, "http3"}, {"http3-only", 0, false, "http3"},
      {"ipv4", '4', false, "ipv4"}, {"ipv6", '6', false, "ipv6"}, {"proxy", 'x', true, "proxy"},
      {"cacert", 0, true, "cacert"}, {"cert", 'E', true, "cert"}, {"key", 0, true, "key"},
      {"unix-socket", 0, true, "unix-socket"}, {"max-time", 'm', true, "timeout"},
      // These change nothing in the request.
      {"silent", 's'}, {"show-error", 'S'}, {"verbose", 'v'}, {"include", 'i'}, {"fail", 'f'},
      {"fail-with-body"}, {"progress-bar", '#'}, {"no-progress-meter"}, {"no-buffer", 'N'}, {"remote-name", 'O'},
      {"http1.1"}, {"basic"}, {"output", 'o', true}, {"write-out", 'w', true}, {"dump-header", 'D', true},
      {"cookie-jar", 'c', true}, {"retry", 0, true}, {"connect-timeout", 0, true}};
  // clang-format on
  return all;
}

const curl_option& option_named(std::string_view name, char letter) {
  for (const curl_option& option : curl_options()) {
    if (letter != 0 ? option.letter == letter : option.name == name) return option;
  }
  fail("curl's option {} cannot be imported; take it out",
       quote(letter != 0 ? std::string{'-', letter} : "--" + std::string(name)));
}

/// curl writes a space as "+" here.
std::string form_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if (c == ' ') encoded += '+';
    if (c != ' ') append_percent_encoded(encoded, {&c, 1});
  }
  return encoded;
}

/// Such as [1-9] or {a,b}.
bool is_pattern(std::string_view text) {
  const std::string_view inside = text.substr(0, text.find_first_of("]}"));
  if (text.starts_with('{')) return inside.find(',') != std::string_view::npos;
  return text.starts_with('[') && inside.find('-') != std::string_view::npos &&
         inside.find(':') > inside.find('-');
}

class curl_command {
 public:
  explicit curl_command(recording& into) : test_(into), is_first_(into.requests.empty()) {}

  void read(const std::vector<std::string>& words, std::size_t first) {
    for (std::size_t at = first; at < words.size(); ++at) {
      const std::string& word = words[at];
      const auto value_of = [&](const curl_option& option, std::string attached) {
        if (!option.has_value || !attached.empty()) return attached;
        if (++at == words.size()) fail("--{} has no value", option.name);
        return words[at];
      };
      if (word.starts_with("--")) {
        const curl_option& option = option_named(std::string_view(word).substr(2), 0);
        apply(option, value_of(option, ""));
      } else if (!word.starts_with('-')) {
        urls_.push_back(word);
      }
      for (std::size_t i = 1; word.starts_with('-') && word[1] != '-' && i < word.size(); ++i) {
        const curl_option& option = option_named("", word[i]);
        apply(option, value_of(option, option.has_value ? word.substr(i + 1) : ""));
        if (option.has_value) break;
      }
    }
    if (urls_.empty()) fail("this command has no URL");
    complete_request();
    for (const std::string& url : urls_) add_request(url);
    add_settings();
  }

 private:
  void set(std::string_view name, const std::string& value) { settings_[std::string(name)] = value; }

  /// A setting applies to the whole test, so it must not change what another command would do.
  void add_settings() {
    if (is_first_) test_.settings.assign(settings_.begin(), settings_.end());
    for (const curl_option& option : curl_options()) {
      const std::string* earlier = wire::find_field(test_.settings, option.setting);
      const auto own = settings_.find(std::string(option.setting));
      if ((earlier != nullptr ? *earlier : "") != (own != settings_.end() ? own->second : ""))
        fail("a test has one {}, and an earlier command gave another; import them apart", option.setting);
    }
    if (may_use_tls_) add_verification();
  }

  /// curl verifies every certificate, unless it has -k.
  void add_verification() {
    const bool is_insecure = seen_.contains("insecure");
    if (wire::find_field(test_.settings, is_insecure ? "verify" : "insecure") != nullptr)
      fail(
          "only some of the commands have -k, and a test verifies all certificates or none; import them "
          "apart");
    const char* const name = is_insecure ? "insecure" : "verify";
    if (wire::find_field(test_.settings, name) == nullptr) test_.settings.emplace_back(name, "true");
  }

  void apply(const curl_option& option, const std::string& value) {
    const std::string_view name = option.name;
    seen_.insert(name);
    const std::map<std::string_view, std::pair<std::string, std::string>> headers{
        {"user", {"Authorization", wire::basic_credentials(value)}},
        {"oauth2-bearer", {"Authorization", "Bearer " + value}},
        {"user-agent", {"User-Agent", value}},
        {"referer", {"Referer", value}},
        {"range", {"Range", "bytes=" + value}},
        {"compressed", {"Accept-Encoding", "deflate, gzip, br, zstd"}}};
    if (name == "user" && value.find(':') == std::string::npos)
      fail("-u has no password, which curl would ask for");
    if (!option.setting.empty()) set(option.setting, option.has_value ? value : "true");
    if (const auto header = headers.find(name); header != headers.end())
      implied_[header->second.first] = header->second.second;
    if (name == "url") urls_.push_back(value);
    if (name == "request") method_ = value;
    if (name == "header") add_header(value);
    if (name == "cookie") add_cookie(value);
    if (name == "upload-file") request_.body_file = value;
    if (name.starts_with("data") || name == "json") add_data(name, value);
    if (name.starts_with("form")) add_part(value, name == "form-string");
  }

  void add_header(const std::string& line) {
    if (line.starts_with('@')) fail("a file of headers cannot be imported; give it to the run as -H @FILE");
    if (line.ends_with(';') && line.find(':') == std::string::npos) {
      request_.fields.emplace_back(line.substr(0, line.size() - 1), "");
      return;
    }
    auto field = wire::parse_field(line);
    // An empty one only keeps curl from adding its own.
    (field.second.empty() ? removed_ : request_.fields).push_back(std::move(field));
  }

  void add_cookie(const std::string& value) {
    if (value.empty()) return;
    if (value.find('=') == std::string::npos)
      fail("a file of cookies cannot be imported; write -b 'NAME=VALUE'");
    std::string& all = implied_["Cookie"];
    all += (all.empty() ? "" : ";") + value;
  }

  void add_part(std::string_view part, bool is_literal) {
    std::string_view value = part;
    const std::string_view name = take_until(value, '=');
    request_.form.push_back(is_literal ? literal_part(name, value) : escape_braces(part));
  }

  void add_data(std::string_view name, std::string value) {
    if (!request_.body_file.empty()) fail("a body file cannot be joined with other data");
    if (name == "data-urlencode") {
      const std::size_t sign = value.find('=') != std::string::npos ? value.find('=') : value.find('@');
      const std::string content = value.substr(sign + 1);
      const bool is_file = sign != std::string::npos && value[sign] == '@';
      value = (sign == std::string::npos || sign == 0 ? "" : value.substr(0, sign) + '=') +
              form_encoded(is_file ? read_file(content) : content);
    } else if (name != "data-raw" && value.starts_with('@')) {
      if (value == "@-") fail("a body from standard input cannot be imported; name a file");
      const bool drops_line_breaks = name == "data" || name == "data-ascii";
      std::error_code ignored;
      if (!request_.body && !(drops_line_breaks && std::filesystem::exists(value.substr(1), ignored))) {
        request_.body_file = value.substr(1);
        return;
      }
      value = read_file(value.substr(1));
      std::erase_if(value, [&](char c) { return drops_line_breaks && (c == '\r' || c == '\n'); });
    }
    request_.body = request_.body ? *request_.body + (name == "json" ? "" : "&") + value : value;
  }

  void complete_request() {
    if (seen_.contains("get") && !request_.body_file.empty())
      request_.body = read_file(std::exchange(request_.body_file, ""));
    if (seen_.contains("get")) query_ = std::exchange(request_.body, std::nullopt).value_or("");
    const bool is_upload = seen_.contains("upload-file");
    const bool has_data = request_.body || (!request_.body_file.empty() && !is_upload);
    if ((has_data && !request_.form.empty()) || (is_upload && (request_.body || !request_.form.empty())))
      fail("a request has one body");
    if (has_data || !request_.form.empty()) request_.method = "POST";
    if (is_upload) request_.method = "PUT";
    if (seen_.contains("head")) request_.method = "HEAD";
    if (!method_.empty()) request_.method = method_;

    const bool is_json = seen_.contains("json");
    implied_["Accept"] = is_json ? "application/json" : "*/*";
    if (has_data)
      implied_["Content-Type"] = is_json ? "application/json" : "application/x-www-form-urlencoded";
    for (const auto& [name, value] : implied_) {
      if (!value.empty() && wire::find_field(request_.fields, name) == nullptr &&
          wire::find_field(removed_, name) == nullptr)
        request_.fields.emplace_back(name, value);
    }
  }

  /// A run would fill in the file's placeholders and drop its byte order mark, so its bytes go into the test.
  void keep_file_literal(recorded_request& request) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(request.body_file, ignored)) {
      test_.note_once(
          fmt::format("{} is not here; if it holds double braces, run the test with --no-template",
                      quote(request.body_file)));
      return;
    }
    std::string bytes = read_file(request.body_file);
    if (!has_byte_order_mark(bytes) && (bytes.find("{{") == std::string::npos || targets::is_binary(bytes)))
      return;
    request.body = std::move(bytes);
    request.body_file.clear();
  }

  void add_request(std::string_view typed) {
    recorded_request request = request_;
    if (!net::is_absolute_url(typed)) request.url = "http://";
    // A backslash keeps a bracket from being read as a range.
    for (std::size_t i = 0; i < typed.size() && typed[i] != '#'; ++i) {
      const bool escapes =
          typed[i] == '\\' && typed.substr(i + 1).find_first_of("[]{}") == 0 && !seen_.contains("globoff");
      if (!escapes) request.url += typed[i];
      if (escapes) request.url += typed[++i];
      if (!escapes && is_pattern(typed.substr(i)) && !seen_.contains("globoff"))
        fail("curl makes several URLs of a range or a list; write each, or add -g to send the brackets");
    }
    if (!query_.empty()) request.url += (request.url.find('?') == std::string::npos ? "?" : "&") + query_;
    if (net::parse_url(request.url).target == "/" && !request.url.ends_with('/')) request.url += '/';
    if (seen_.contains("upload-file") && request.url.ends_with('/'))
      append_percent_encoded(request.url, std::filesystem::path(request.body_file).filename().string());
    const net::url url = net::parse_url(request.url);
    if (!seen_.contains("path-as-is")) {
      request.url = fmt::format("{}://{}{}", url.scheme, url.scoped_authority(),
                                net::resolve_reference(url, request.url).target);
      if (!url.credentials.empty() && wire::find_field(request.fields, "authorization") == nullptr)
        request.fields.emplace_back("Authorization", wire::basic_credentials(url.credentials));
    }
    if (seen_.contains("http2") && url.secure()) set("http2", "true");
    may_use_tls_ = may_use_tls_ || url.secure() || seen_.contains("location");
    if (!request.body_file.empty()) keep_file_literal(request);
    if (seen_.contains("location") && method_ == "POST")
      test_.note_once("after a 301 or a 302 a POST becomes a GET, as in a browser, even with -X");
    test_.add(std::move(request));
  }

  recording& test_;
  bool is_first_;
  bool may_use_tls_ = false;
  std::map<std::string, std::string> settings_;
  recorded_request request_;
  std::vector<std::string> urls_;
  std::string method_;
  std::string query_;
  std::set<std::string_view> seen_;
  /// The headers that options add, unless -H gives or removes them.
  std::map<std::string, std::string> implied_;
  wire::field_list removed_;
};

}  // namespace

recording read_curl_commands(std::string_view text, std::string_view name) {
  recording test;
  for (const shell_command& command : split_commands(text, name)) {
    // A prompt, or a fence of Markdown, may have been copied along.
    const std::size_t first = command.words.front() == "$" && command.words.size() > 1 ? 1 : 0;
    const std::string program = std::filesystem::path(command.words[first]).filename().string();
    if (program.starts_with("```")) continue;
    try {
      if (program != "curl" && program != "curl.exe") {
        fail(
            "this is no curl command; copy the request as cURL for bash or cmd, keep a URL with & in quotes, "
            "and end a "
            "line that goes on with \\ or ^");
      }
      if (command.has_expansion) {
        fail(
            "a shell would expand a $ or a ` here, and cowrk runs nothing; write the value itself, or put "
            "it in single quotes and then replace it with {{{{env:NAME}}}} in the test file");
      }
      curl_command(test).read(command.words, first + 1);
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", name, command.line, problem.what());
    }
  }
  if (test.requests.empty()) fail("{}: it holds no curl command", name);
  test.choose_url();
  return test;
}

}  // namespace cowrk::importers
