#include "workloads/targets/request_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/errors.hpp"
#include "core/shared_values.hpp"
#include "secrets/filter.hpp"
#include "system/files.hpp"
#include "system/memory.hpp"
#include "text/json_records.hpp"
#include "text/percent_encoding.hpp"
#include "wire/redirects.hpp"
#include "workloads/targets/data_file.hpp"
#include "workloads/targets/multipart.hpp"
#include "workloads/targets/target.hpp"

namespace cowrk::targets {
namespace {

/// Each user may hold a connection to every origin.
constexpr std::size_t max_origins = 1000;

std::string key_of(const wire::field_list& fields) {
  std::string key;
  for (const auto& [name, value] : fields) key.append(name).append(":").append(value) += '\0';
  return key;
}

/// A body, and the Content-Type that a form brings with it.
struct compiled_body {
  const text_template* text = nullptr;
  std::string form_type;
};

class compiler {
 public:
  compiler(const engine::plan& plan, const request_options& options, request_set& set)
      : plan_(plan), options_(options), set_(set) {
    fields_for(plan.fields);
  }

  /// `own` is that of the kind's first target.
  compiled_request compile(const target& entry, const target_store::entry& own) {
    const bool fills_origin = options_.text.filled != placeholders::none && entry.line > 0;
    const std::string location =
        fills_origin ? fill_origin(entry.location, options_.text.vars) : entry.location;
    std::string path = location.substr(0, location.find('#'));
    compiled_request request;
    if (path.starts_with('/')) {
      request.origin = origin_of(plan_.url);
      path = escape_target(path);
    } else {
      net::url url = net::parse_url(path);
      if (!url.is_http()) fail("a target's URL must be http:// or https://");
      request.origin = origin_of(url);
      path = std::move(url.target);
    }

    const bool has_own_method = !entry.method.empty() && !options_.overriding.contains("method");
    request.method = has_own_method ? entry.method : plan_.method;
    if (!has_own_method && entry.has_own_body() && !options_.has_method) request.method = "POST";
    if (own.path == 0) append(request.target, path, text_context::url);
    request.fields = &set_.fields.front();
    const bool is_home = request.origin == home_ || set_.origins[request.origin].url.origin() == home_origin_;
    if (is_home) home_ = request.origin;
    std::optional<wire::field_list> fields;
    if (!is_home || (entry.details && !entry.details->fields.empty()))
      fields = merged_fields(entry.details ? entry.details->fields : wire::field_list(), is_home);
    if (fields) leave_out_varying(*fields, own, request);
    const compiled_body body = body_for(entry, request.method, fields ? *fields : plan_.fields);
    request.body = body.text;
    if (!body.form_type.empty()) fields = with_form_type(fields.value_or(plan_.fields), body.form_type);
    if (fields) request.fields = fields_for(*fields);
    if (entry.details && !entry.details->expected.empty())
      request.expected = expectations_for(entry.details->expected);
    return request;
  }

  /// Gives the next target its step. Its kind must be compiled.
  void add_step(const target_store::entry& own) {
    const target& kind = set_.listed->kinds()[own.kind];
    const bool is_named = kind.details && !kind.details->name.empty();
    if (is_named) {
      name_ = kind.details->name;
    } else {
      name_.assign(set_.requests[own.kind].method) += ' ';
      name_ += net::mask_password(own.path != 0 ? set_.listed->path_of(own) : kind.location);
    }
    set_.steps.push_back(step_of(is_named));
  }

  [[nodiscard]] bool has_gone_home() const { return home_.has_value(); }

  /// Those that have a name come first, since checks may refer to them.
  void reserve_names(const std::deque<target>& all) {
    for (const target& entry : all) {
      if (entry.details && !entry.details->name.empty()) named_.insert(entry.details->name);
    }
  }

 private:
  void append(text_template& to, std::string_view text, text_context where) const {
    if (options_.text.filled == placeholders::known) warn_of_unknown_placeholder(text);
    to.append(text, where, options_.text.filled);
  }

  /// A target's own headers replace the run's of the same name. The run's credentials stay with its URL.
  [[nodiscard]] wire::field_list merged_fields(wire::field_list own, bool is_home) const {
    const auto stays_home = [&](const auto& field) { return !is_home && wire::carries_login(field.first); };
    std::erase_if(own, [&](const auto& field) {
      return options_.overriding.contains(to_lower(field.first) + ':') && !stays_home(field);
    });
    wire::field_list all = plan_.fields;
    std::erase_if(all, stays_home);
    std::erase_if(all, [&](const auto& field) { return wire::find_field(own, field.first) != nullptr; });
    all.insert(all.end(), own.begin(), own.end());
    return all;
  }

  /// Those that a target has its own values for are written when it is sent.
  void leave_out_varying(wire::field_list& fields, const target_store::entry& own,
                         compiled_request& request) const {
    for (std::size_t i = 0; i < varying_headers.size(); ++i) {
      const std::string_view name = varying_headers[i];
      request.adds_header[i] = own.headers[i] != 0 && !options_.overriding.contains(to_lower(name) + ':');
      if (request.adds_header[i])
        std::erase_if(fields, [&](const auto& field) { return field.first == name; });
    }
  }

  static wire::field_list with_form_type(wire::field_list fields, const std::string& type) {
    std::erase_if(fields,
                  [](const auto& field) { return equals_ignoring_case(field.first, "content-type"); });
    fields.emplace_back("Content-Type", type);
    return fields;
  }

  const compiled_fields* fields_for(const wire::field_list& given) {
    const compiled_fields*& known = fields_[key_of(given)];
    if (known != nullptr) return known;
    engine::plan with_these;
    with_these.fields = given;
    wire::field_list ordered = with_these.fields_for({});
    compiled_fields& made = set_.fields.emplace_back();
    made.has_host = wire::find_field(given, "host") != nullptr;
    made.has_authorization = wire::find_field(given, "authorization") != nullptr;
    made.has_content_type = wire::find_field(given, "content-type") != nullptr;
    if (!made.has_host) ordered.erase(ordered.begin());
    const wire::field_lines lines(ordered);
    append(made.lines, lines.text, text_context::header);
    made.traits = lines.traits;
    return known = &made;
  }

  /// A target's statuses replace the run's. Its other expectations come on top.
  const wire::expectations* expectations_for(const wire::field_list& own) {
    const wire::expectations*& known = expectations_[key_of(own)];
    if (known != nullptr) return known;
    wire::expectations& made = set_.expectations.emplace_back(plan_.expected);
    made.reopen_statuses();
    for (const auto& [name, value] : own) {
      if (!options_.overriding.contains(name)) made.add(name, options_.text.constant(value));
    }
    return known = &made;
  }

  std::uint32_t origin_of(const net::url& url) {
    const auto [known, added] = origins_.try_emplace(
        url.scheme + url.scoped_authority() + ' ' + url.credentials, set_.origins.size());
    if (!added) return known->second;
    if (origins_.size() > max_origins) fail("more than {} origins; split the file", max_origins);
    compiled_origin& origin = set_.origins.emplace_back(compiled_origin{url});
    origin.host = fmt::format("Host: {}\r\n", url.authority);
    if (!url.credentials.empty())
      origin.credentials = fmt::format("Authorization: {}\r\n", wire::basic_credentials(url.credentials));
    return known->second;
  }

  compiled_body body_for(const target& entry, const std::string& method, const wire::field_list& fields) {
    // A target that names GET or HEAD does not take the body of the flags along.
    const bool only_fetches = method == entry.method && (method == "GET" || method == "HEAD");
    const bool has_usual = (plan_.body || !options_.form.empty()) && !only_fetches;
    if (!entry.has_own_body() && !has_usual) return {};
    static const std::string json_type = "application/json";
    const std::string* type = plan_.replies.method ? &json_type : wire::find_field(fields, "content-type");
    const bool keeps_own = entry.has_own_body() && !options_.overriding.contains("body");
    if (keeps_own && entry.body_file.empty()) {
      const target_details& own = *entry.details;
      if (!own.body) return compile_form(own.form, type, true);
      return compile_body({{entry.details, &*own.body}, !own.is_binary}, type);
    }
    compiled_body& known =
        bodies_[fmt::format("{}\n{}", keeps_own ? entry.body_file : "", type != nullptr ? *type : "")];
    if (known.text != nullptr) return known;
    if (keeps_own) {
      return known = compile_body(
                 body_from_file(read_shared_file(locate_file(entry.body_file, options_.targets_file)),
                                entry.body_file, type, options_.text),
                 type);
    }
    return known = plan_.body ? compile_body({plan_.body, options_.has_text_body}, type)
                              : compile_form(options_.form, type, false);
  }

  compiled_body compile_form(const std::vector<std::string>& parts, const std::string* type, bool is_listed) {
    text_template& body = set_.bodies.emplace_back();
    if (options_.text.filled == placeholders::known) warn_of_unknown_placeholder(join(parts, "\n"));
    return {&body, write_form(body, parts, type, options_.text.filled, [&](const std::string& file) {
              return is_listed ? locate_file(file, options_.targets_file) : file;
            })};
  }

  compiled_body compile_body(const body_content& content, const std::string* type) {
    if (options_.text.filled == placeholders::known) warn_of_unknown_placeholder(*content.bytes);
    set_.bodies.emplace_back().adopt(content.bytes, context_of_body(type, *content.bytes),
                                     content.is_template ? options_.text.filled : placeholders::none);
    return {&set_.bodies.back()};
  }

  metrics::step_index step_of(bool is_named) {
    if (const auto known = steps_.find(name_); known != steps_.end()) return known->second;
    named_.erase(name_);
    if (steps_.size() - steps_.count(others_) + (is_named ? 0 : named_.size()) >= max_named_targets)
      name_ = others_;
    const auto [step, is_new] = steps_.try_emplace(name_, set_.target_names.size());
    if (!is_new) return step->second;
    set_.target_names.push_back(name_);
    // The name may hold the same credential as one of the target's headers.
    if (const target entry = (*set_.listed)[set_.steps.size()]; entry.details) {
      secrets::learn_from_flags(
          fmt::format("GET / HTTP/1.1\r\n{}\r\n", wire::field_lines(entry.details->fields).text));
    }
    return step->second;
  }

  const engine::plan& plan_;
  const request_options& options_;
  request_set& set_;
  const std::string home_origin_ = plan_.url.origin();
  /// One of the origins that are the URL's, once a target has gone there.
  std::optional<std::uint32_t> home_;
  const std::string others_ = "(other targets)";
  std::map<std::string, std::uint32_t> origins_;
  std::map<std::string, compiled_body> bodies_;
  std::map<std::string, const compiled_fields*> fields_;
  std::map<std::string, const wire::expectations*> expectations_;
  /// The names that have no step yet.
  std::set<std::string> named_;
  std::unordered_map<std::string, metrics::step_index> steps_;
  /// Of the target at hand.
  std::string name_;
};

void compile_list(request_set& set, compiler& builder, const std::string& file) {
  const target_store& listed = *set.listed;
  require_memory(static_cast<double>(listed.kinds().size() * sizeof(compiled_request)),
                 fmt::format("--targets: {} targets", listed.size()));
  set.requests.resize(listed.kinds().size());
  set.steps.reserve(listed.size());
  builder.reserve_names(listed.kinds());
  std::vector<double> weights;
  weights.reserve(listed.size());
  for (const target_store::entry& own : listed.entries()) {
    const target& kind = listed.kinds()[own.kind];
    weights.push_back(kind.weight);
    try {
      if (set.requests[own.kind].fields == nullptr) set.requests[own.kind] = builder.compile(kind, own);
    } catch (const setup_error& problem) {
      fail("{}:{}: {}", file, own.line, problem.what());
    }
    builder.add_step(own);
  }
  set.order = weighted_order(weights);
}

/// A body with placeholders is judged by what it is for the first row of data.
bool is_json(const text_template& body, const data_table* data) {
  if (body.is_fixed()) return is_json_container(body.text());
  random_source trial(0);
  std::string text;
  body.render(text, {1, 0, data, trial});
  return is_json_container(text);
}

/// Gives each request whose body is JSON the Content-Type that it lacks.
void declare_json(request_set& set) {
  std::map<const text_template*, bool> judged;
  std::map<const compiled_fields*, const compiled_fields*> typed;
  for (compiled_request& request : set.requests) {
    if (request.body == nullptr || request.fields->has_content_type) continue;
    const auto [verdict, is_new] = judged.try_emplace(request.body);
    if (is_new) verdict->second = is_json(*request.body, set.data.get());
    if (!verdict->second) continue;
    const compiled_fields*& with_type = typed[request.fields];
    if (with_type == nullptr) {
      with_type = &set.fields.emplace_back(*request.fields);
      set.fields.back().lines.append_literal("Content-Type: application/json\r\n");
    }
    request.fields = with_type;
  }
}

}  // namespace

request_set::request_set(const engine::plan& plan, const request_options& options)
    : listed(options.targets), usual_body(plan.body), random_order(options.random_order) {
  compiler builder(plan, options, *this);
  if (listed) {
    compile_list(*this, builder, options.targets_file);
  } else {
    requests.push_back(builder.compile({.location = plan.url.target}, {}));
    steps.push_back(metrics::no_step);
  }
  for (const auto& [name, value] : plan.fields) {
    if (wire::carries_login(name) && !builder.has_gone_home())
      fail("{} would not be sent, since no target is at {}; give it to the targets that need it", name,
           plan.url.origin());
  }
  if (bodies.empty() && (plan.body || !options.form.empty()))
    fail(
        "the body would not be sent, since every target is a GET or a HEAD; leave it out, or change their "
        "methods");

  const auto for_each_template = [&](auto visit) {
    for (compiled_request& request : requests) visit(request.target);
    for (compiled_fields& each : fields) visit(each.lines);
    for (text_template& body : bodies) visit(body);
  };
  for_each_template([&](text_template& text) { text.fill_in(options.text.vars); });
  if (!options.data_file.empty()) {
    std::vector<std::string> wanted;
    for_each_template([&](const text_template& text) { text.list_columns(wanted); });
    std::set<std::string> seen;
    std::erase_if(wanted, [&](const std::string& name) { return !seen.insert(name).second; });
    data = load_data(options.data_file, options.text.encoding, wanted);
    require_other_names(*data, options.text.vars);
  }
  std::vector<std::size_t> in_headers;
  bool uses_data = false;
  for_each_template([&](text_template& text) {
    text.bind(data.get(), in_headers);
    uses_data = uses_data || text.has_columns();
  });
  if (data && !uses_data)
    fail("--data: no placeholder uses {}; write a column's name into the request, like {{{{name}}}}",
         quote(options.data_file));
  if (data) require_single_lines(*data, std::move(in_headers));
  if (plan.url.is_http()) declare_json(*this);
}

std::shared_ptr<const request_set> compile_requests(const engine::plan& plan,
                                                    const request_options& options) {
  static shared_values<request_set> sets;
  const std::string key =
      fmt::format("{} {} {} {} {}\n{}://{}@{}{}\n{}\n{}\n{}", fmt::ptr(options.targets.get()),
                  fmt::ptr(plan.body.get()), static_cast<int>(options.text.filled), options.random_order,
                  plan.method, plan.url.scheme, plan.url.credentials, plan.url.authority, plan.url.target,
                  options.targets_file, file_identity(options.data_file),
                  key_of(plan.fields) + join(options.form, "\n") + plan.expected.key() +
                      join({options.overriding.begin(), options.overriding.end()}, " ") +
                      (options.has_method ? "m " : " ") + options.text.encoding + options.text.vars.key());
  std::shared_ptr<const request_set> set = sets.get(key, [&] { return request_set(plan, options); });
  if (plan.pipeline > 1 && set->origins.size() > 1)
    fail("--pipeline needs all targets on one origin; these have {}", set->origins.size());
  return set;
}

}  // namespace cowrk::targets
