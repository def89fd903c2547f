#include "workloads/targets/request_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/memory.hpp"
#include "core/shared_values.hpp"

namespace cowrk::targets {
namespace {

/// Each user may hold a connection to every origin.
constexpr std::size_t max_origins = 1000;

class compiler {
 public:
  compiler(const engine::plan& plan, const request_options& options, request_set& set)
      : plan_(plan), options_(options), set_(set) {
    wire::field_list own = plan.fields_for({});
    if (wire::find_field(plan.fields, "host") != nullptr) own_host_ = own.front().second;
    own.erase(own.begin());
    const wire::field_lines lines(own);
    append(set.fields, lines.text, context::header);
    set.traits = lines.traits;
  }

  void add(const target& entry) {
    std::string path = entry.location.substr(0, entry.location.find('#'));
    compiled_request& request = set_.requests.emplace_back();
    if (path.starts_with('/')) {
      request.origin = origin_of(plan_.url);
    } else {
      net::url url = net::parse_url(path);
      if (!url.is_http()) fail("a target's URL must be http:// or https://");
      request.origin = origin_of(url);
      path = std::move(url.target);
    }

    const std::string& usual_method = entry.body_file.empty() || plan_.method != "GET" ? plan_.method : post_;
    const std::string& method = entry.method.empty() ? usual_method : entry.method;
    request.method = method;
    request.body = body_for(entry);
    append(request.target, path, context::url);
    if (entry.line > 0) request.step = step_of(method, entry.location);
  }

 private:
  void append(text_template& to, std::string_view text, context where) const {
    if (options_.templated) {
      to.append(text, where);
    } else {
      to.append_literal(text);
    }
  }

  std::uint32_t origin_of(const net::url& url) {
    const auto [known, added] = origins_.try_emplace(
        url.scheme + url.scoped_authority() + ' ' + url.credentials, set_.origins.size());
    if (!added) return known->second;
    if (origins_.size() > max_origins) fail("more than {} origins; split the file", max_origins);
    compiled_origin& origin = set_.origins.emplace_back(compiled_origin{url});
    append(origin.host, fmt::format("Host: {}\r\n", own_host_.value_or(url.authority)), context::header);
    if (!url.credentials.empty() && wire::find_field(plan_.fields, "authorization") == nullptr)
      origin.credentials.append_literal(
          fmt::format("Authorization: {}\r\n", wire::basic_credentials(url.credentials)));
    return known->second;
  }

  const text_template* body_for(const target& entry) {
    // A line that names GET or HEAD does not take the body of -b along.
    const bool from_flags =
        entry.body_file.empty() && plan_.body && entry.method != "GET" && entry.method != "HEAD";
    if (entry.body_file.empty() && !from_flags) return nullptr;
    const text_template*& body = bodies_[from_flags ? "flags" : '@' + entry.body_file];
    if (body != nullptr) return body;

    std::shared_ptr<const std::string> text = plan_.body;
    if (!entry.body_file.empty()) {
      const std::filesystem::path beside =
          std::filesystem::path(options_.targets_file).parent_path() / entry.body_file;
      std::error_code ignored;
      text = read_shared_file(std::filesystem::exists(beside, ignored) ? beside.string() : entry.body_file);
    }
    std::optional<context> where;
    if (options_.templated) where = context_of_body(wire::find_field(plan_.fields, "content-type"), *text);
    set_.bodies.emplace_back().adopt(std::move(text), where);
    return body = &set_.bodies.back();
  }

  metrics::step_index step_of(const std::string& method, const std::string& location) {
    std::vector<std::string>& names = set_.target_names;
    std::string name = method + ' ' + net::mask_password(location);
    if (const auto known = steps_.find(name); known != steps_.end()) return known->second;
    if (names.size() < max_named_targets) {
      steps_[name] = static_cast<metrics::step_index>(names.size());
      names.push_back(std::move(name));
    } else if (names.size() == max_named_targets) {
      names.emplace_back("(other targets)");
    }
    return static_cast<metrics::step_index>(names.size() - 1);
  }

  const engine::plan& plan_;
  const request_options& options_;
  request_set& set_;
  std::optional<std::string> own_host_;
  const std::string post_ = "POST";
  std::map<std::string, std::uint32_t> origins_;
  std::map<std::string, const text_template*> bodies_;
  std::map<std::string, metrics::step_index> steps_;
};

/// A header has no way to escape a line break, so such a value is refused before the run.
void require_single_lines(const data_table& data, std::vector<std::size_t> columns) {
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  for (std::size_t row = 0; row < data.size(); ++row) {
    for (const std::size_t column : columns) {
      const std::string_view cell = data.cell(row, column);
      if (wire::is_field_value(cell)) continue;
      fail("{}: {} holds a line break or a control character, and cannot go into a header",
           data.place_of(row), quote(cell));
    }
  }
}

std::string fields_key(const engine::plan& plan) {
  std::string key;
  for (const auto& [name, value] : plan.fields) key.append(name).append(":").append(value) += '\n';
  return key;
}

}  // namespace

request_set::request_set(const engine::plan& plan, const request_options& options)
    : listed(options.targets), usual_body(plan.body), random_order(options.random_order) {
  compiler builder(plan, options, *this);
  if (!listed) builder.add({.location = plan.url.target});
  const std::size_t count = listed ? listed->size() : 0;
  require_memory(static_cast<double>(count * sizeof(compiled_request)),
                 fmt::format("--targets: {} targets", count));
  requests.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const target& entry = (*listed)[i];
    try {
      builder.add(entry);
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", options.targets_file, entry.line, problem.what());
    }
  }

  const auto for_each_template = [&](auto visit) {
    for (compiled_request& request : requests) visit(request.target);
    for (compiled_origin& origin : origins) visit(origin.host);
    visit(fields);
    for (text_template& body : bodies) visit(body);
  };
  if (!options.data_file.empty()) {
    std::vector<std::string> wanted;
    for_each_template([&](const text_template& text) { text.list_columns(wanted); });
    std::set<std::string> seen;
    std::erase_if(wanted, [&](const std::string& name) { return !seen.insert(name).second; });
    data = load_data(options.data_file, wanted);
  }
  std::vector<std::size_t> in_headers;
  for_each_template([&](text_template& text) { text.bind(data.get(), in_headers); });
  if (data) require_single_lines(*data, std::move(in_headers));
}

std::shared_ptr<const request_set> compile_requests(const engine::plan& plan,
                                                    const request_options& options) {
  static shared_values<request_set> sets;
  const std::string key =
      fmt::format("{} {} {} {} {}\n{}://{}@{}{}\n{}\n{}\n{}", fmt::ptr(options.targets.get()),
                  fmt::ptr(plan.body.get()), options.templated, options.random_order, plan.method,
                  plan.url.scheme, plan.url.credentials, plan.url.authority, plan.url.target,
                  options.targets_file, file_identity(options.data_file), fields_key(plan));
  std::shared_ptr<const request_set> set = sets.get(key, [&] { return request_set(plan, options); });
  if (plan.pipeline > 1 && set->origins.size() > 1)
    fail("--pipeline needs all targets on one origin; these have {}", set->origins.size());
  return set;
}

}  // namespace cowrk::targets
