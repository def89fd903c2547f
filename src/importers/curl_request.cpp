#include "importers/curl_request.hpp"

#include <filesystem>
#include <utility>

#include "core/errors.hpp"
#include "importers/curl_form.hpp"
#include "importers/shell_output.hpp"
#include "text/decoding.hpp"
#include "text/percent_encoding.hpp"
#include "workloads/targets/body.hpp"

namespace cowrk::importers {
namespace {

bool is_data(const curl_argument& each) { return each.name.starts_with("data") || each.name == "json"; }

/// Whether a run would fill in the file's placeholders, or change its encoding.
bool would_be_changed(std::string_view bytes) {
  return has_byte_order_mark(bytes) ||
         (!targets::is_binary(bytes) &&
          (bytes.find("{{") != std::string_view::npos || valid_utf8(bytes) != bytes));
}

void require_known(std::string_view text) {
  if (has_variable(text))
    fail("a shell would expand a $ in text that curl goes on to change; write the value itself");
}

/// Nothing for a form, whose size only the run knows, and for a file that is not here.
std::optional<std::uintmax_t> body_size(const recorded_request& request) {
  if (!request.form.empty() || (request.body && has_variable(*request.body))) return std::nullopt;
  if (request.body_file.empty()) return request.body ? request.body->size() : 0;
  std::error_code problem;
  const std::uintmax_t size = std::filesystem::file_size(request.body_file, problem);
  return problem ? std::nullopt : std::optional(size);
}

}  // namespace

curl_request::curl_request(const curl_arguments& given, curl_files& files, recording& test, bool for_scenario)
    : given_(given), files_(files), test_(test), for_scenario_(for_scenario) {
  add_headers();
  const auto pieces = std::count_if(given.all.begin(), given.all.end(), is_data);
  const bool has_form = given.has("form") || given.has("form-string");
  const bool sends_data = pieces > 0 && !given.has("get");
  if (pieces > 0 && has_form) fail("a request has one body, and curl too refuses data beside a form");
  if (given.has("head") && (sends_data || has_form)) fail("curl sends no body with -I, and refuses this too");
  std::vector<std::string> parameters;
  for (const curl_argument& each : given.all) {
    if (is_data(each)) add_data(each, pieces == 1 && sends_data);
    if (each.name == "url-query")
      parameters.push_back(each.value.starts_with('+') ? each.value.substr(1) : url_encoded(each.value));
  }
  query_ = join(parameters, "&");
  if (pieces > 0 && !sends_data) {
    if (!query_.empty()) test.note_once("curl leaves --url-query out when -G has data, and so does the test");
    query_ = std::exchange(shared_.body, std::nullopt).value_or("");
    require_known(query_);
  }
  if (given.has("json")) imply(shared_, "Content-Type", "application/json");
  if (sends_data) imply(shared_, "Content-Type", "application/x-www-form-urlencoded");
  if (has_form) add_curl_form(given, files, for_scenario, shared_);
  if (sends_data || has_form) shared_.method = "POST";
  if (given.has("head")) shared_.method = "HEAD";
}

void curl_request::imply(recorded_request& request, std::string_view name, std::string_view value) const {
  if (!value.empty() && wire::find_field(request.fields, name) == nullptr &&
      wire::find_field(removed_, name) == nullptr)
    request.fields.emplace_back(name, value);
}

void curl_request::add_header(std::string_view line) {
  if (has_variable(line.substr(0, line.find(':'))))
    fail("a shell would expand a $ in a header's name here; write the name itself");
  const bool is_empty = line.ends_with(';') && line.find(':') == std::string_view::npos;
  auto field =
      wire::parse_field(is_empty ? std::string(line.substr(0, line.size() - 1)) + ':' : std::string(line));
  const bool is_host = equals_ignoring_case(field.first, "host");
  if (is_host && wire::find_field(shared_.fields, "host") != nullptr) return;
  if (is_host && field.second.empty()) fail("a test cannot leave the Host header out");
  // Without a value, it only keeps curl from adding its own.
  (field.second.empty() && !is_empty ? removed_ : shared_.fields).push_back(std::move(field));
}

void curl_request::add_headers() {
  for (const std::string& value : given_.values("header")) {
    if (!value.starts_with('@')) {
      add_header(value);
      continue;
    }
    const std::string text = decode_text(files_.read(value.substr(1)), value.substr(1));
    for (std::string_view lines = text; !lines.empty();) {
      const std::string_view line = take_line(lines);
      if (!trim(line).empty() && !line.starts_with('#')) add_header(line);
    }
  }
  imply(shared_, "Accept", given_.has("json") ? "application/json" : "*/*");
  if (given_.has("compressed")) imply(shared_, "Accept-Encoding", "deflate, gzip, br, zstd");
  if (given_.has("oauth2-bearer")) imply(shared_, "Authorization", "Bearer " + given_.last("oauth2-bearer"));
  if (given_.has("user")) {
    const std::string login = given_.last("user");
    if (login.find(':') == std::string::npos) fail("-u has no password, which curl would ask for");
    imply(shared_, "Authorization", wire::basic_credentials(login));
  }
  const std::string referer = given_.last("referer");
  imply(shared_, "Referer", referer.ends_with(";auto") ? referer.substr(0, referer.rfind(';')) : referer);
  imply(shared_, "User-Agent", given_.last("user-agent"));
}

/// CONTENT, =CONTENT, NAME=CONTENT, @FILE or NAME@FILE.
std::string curl_request::url_encoded(const std::string& value) {
  const std::size_t sign = value.find('=') != std::string::npos ? value.find('=') : value.find('@');
  const bool is_file = sign != std::string::npos && value[sign] == '@';
  const std::string content = is_file ? files_.read(value.substr(sign + 1)) : value.substr(sign + 1);
  require_known(content);
  if (is_file && content.empty()) return {};
  std::string encoded = sign == std::string::npos || sign == 0 ? "" : value.substr(0, sign) + '=';
  for (const char c : content) {
    if (c == ' ') encoded += '+';
    if (c != ' ') append_percent_encoded(encoded, {&c, 1});
  }
  return encoded;
}

void curl_request::add_data(const curl_argument& data, bool is_only) {
  std::string piece = data.value;
  if (data.name == "data-urlencode") {
    piece = url_encoded(piece);
  } else if (data.name != "data-raw" && piece.starts_with('@')) {
    const bool is_exact = data.name == "data-binary" || data.name == "json";
    if (is_exact && is_only) {
      set_body(shared_, files_.locate(piece.substr(1)));
      return;
    }
    piece = files_.read(piece.substr(1));
    if (!is_exact && piece.find('\0') != std::string::npos)
      fail("-d would damage a file that is no text; write --data-binary");
    if (!is_exact) std::erase_if(piece, [](char c) { return c == '\r' || c == '\n'; });
  }
  if (!shared_.body) {
    shared_.body = std::move(piece);
  } else {
    shared_.body->append(data.name == "json" ? "" : "&").append(piece);
  }
}

void curl_request::set_body(recorded_request& request, shell_input content) {
  if (content.from == input_kind::text) {
    request.body = std::move(content.value);
  } else if (!for_scenario_ && !is_regular_file(content.value)) {
    test_.note_once(
        fmt::format("{} is not here; put it beside the test file, and run that with --no-template if it "
                    "holds double braces",
                    quote(content.value)));
    request.body_file = std::move(content.value);
  } else if (std::string bytes = read_regular_file(content.value); for_scenario_ || would_be_changed(bytes)) {
    files_.add_copied(content.value);
    request.body = std::move(bytes);
  } else {
    request.body_file = path_for_test(content.value);
  }
}

void curl_request::add_range(recorded_request& request) const {
  const bool has_body = request.body || !request.body_file.empty() || !request.form.empty();
  std::string range = given_.last("range");
  if (given_.has("continue-at") && given_.last("continue-at") != "0") {
    range = given_.last("continue-at");
    if (has_body || !parse_number<std::uint64_t>(range))
      refuse_curl_option("continue-at", "give a range of bytes with -r");
  }
  if (range.empty()) return;
  // curl takes the leading number of a range without a dash for its start.
  if (is_digit(range.front()) && range.find('-') == std::string::npos)
    range = range.substr(0, range.find_first_not_of("0123456789")) + '-';
  const std::optional<std::uintmax_t> size = body_size(request);
  if (!size || wire::find_field(request.fields, "transfer-encoding") != nullptr)
    refuse_curl_option("range", "with this body, write -H 'Content-Range: ...'");
  if (has_body) imply(request, "Content-Range", fmt::format("bytes {}/{}", range, *size));
  if (!has_body) imply(request, "Range", "bytes=" + range);
}

/// A run writes the body's true length, where curl would send the one that -H gives.
void curl_request::check_length(recorded_request& request) {
  const std::string* const stated = wire::find_field(request.fields, "content-length");
  if (stated == nullptr) return;
  const std::optional<std::uintmax_t> size = body_size(request);
  if (size && parse_number<std::uintmax_t>(*stated) != size)
    test_.note_once("a Content-Length header does not fit its body; the test sends the true length");
  if (size == 0 && request.body_file.empty()) request.body = "";
}

recorded_request curl_request::make(const std::string& upload) {
  recorded_request request = shared_;
  if (!upload.empty()) {
    if (request.method != "GET" || std::ranges::any_of(given_.all, is_data))
      fail("a request has one body, and curl too refuses -T beside data, a form or -I");
    request.method = "PUT";
    const bool is_input = upload == "-" || upload == ".";
    set_body(request, files_.locate(is_input ? "-" : upload));
    if (is_input && wire::find_field(request.fields, "content-length") == nullptr)
      imply(request, "Transfer-Encoding", "chunked");
  }
  if (given_.has("request")) request.method = given_.last("request");
  add_range(request);
  check_length(request);
  return request;
}

}  // namespace cowrk::importers
