#include "workloads/flow/name_binder.hpp"

#include "workloads/flow/place.hpp"
#include "workloads/targets/data_file.hpp"

namespace cowrk::flows {
namespace {

using name_list = std::vector<std::string>;

/// Null if the file lacks one of those columns.
std::shared_ptr<const data_table> try_load(const std::string& path, const std::string& encoding,
                                           const name_list& wanted) {
  try {
    return targets::load_data(path, encoding, wanted);
  } catch (const missing_column&) {
    return nullptr;
  }
}

/// The names help to find the header, but any of them may belong to the other file, or be a slip.
std::shared_ptr<const data_table> load_table(const std::string& path, const std::string& encoding,
                                             name_list names) {
  if (path.empty()) return nullptr;
  std::shared_ptr<const data_table> table = try_load(path, encoding, names);
  if (table) return table;
  const name_list all = names;
  for (const std::string& name : all) {
    const std::shared_ptr<const data_table> found = try_load(path, encoding, {name});
    const auto count_in = [&](const data_table& in) {
      return std::ranges::count_if(all,
                                   [&](const std::string& each) { return in.find_column(each).has_value(); });
    };
    if (found && (!table || count_in(*found) > count_in(*table))) table = found;
  }
  std::erase_if(names, [&](const std::string& name) { return !table || !table->find_column(name); });
  return targets::load_data(path, encoding, names);
}

class name_binder {
 public:
  explicit name_binder(program& flows) : flows_(flows), options_(flows.options), file_(options_.file->path) {}

  void run() {
    load_tables();
    const std::size_t common = options_.file->common.size();
    chain_ = {flows_.flows.front().steps.begin(),
              flows_.flows.front().steps.begin() + static_cast<std::ptrdiff_t>(common)};
    for (step* each : chain_) bind(*each);
    const auto known_to_all = known_;
    for (flow& each : flows_.flows) {
      known_ = known_to_all;
      chain_ = each.steps;
      for (std::size_t i = common; i < chain_.size(); ++i) bind(*chain_[i]);
      each.uses_data = std::ranges::any_of(chain_, [](const step* own) { return own->uses_data; });
    }
    capture_links();
    require_use();
  }

 private:
  struct known_capture {
    std::size_t slot;
    /// Whether a step that runs before the clock starts has it.
    bool is_shared;
  };

  [[nodiscard]] static bool captures(const step& by, std::string_view name) {
    return std::ranges::any_of(by.captures, [&](const capture& each) { return each.written().name == name; });
  }
  [[nodiscard]] bool is_captured(std::string_view name) const { return captured_.contains(name); }

  void load_tables() {
    name_list names;
    for (step& each : flows_.steps) {
      each.request.for_each_template(
          [&](text_template& text, std::string_view /*key*/) { text.list_columns(names); });
      for (const step_request::header& field : each.request.headers) field.value.list_columns(names);
      for (const capture& own : each.captures) captured_.insert(own.written().name);
    }
    std::erase_if(names, [&](const std::string& name) { return is_captured(name); });
    const std::set<std::string> distinct(names.begin(), names.end());
    flows_.data = load_table(options_.data_file, options_.text.encoding, {distinct.begin(), distinct.end()});
    flows_.user_data =
        load_table(options_.user_data_file, options_.text.encoding, {distinct.begin(), distinct.end()});
    for (const auto& table : {flows_.data, flows_.user_data}) {
      if (table) targets::require_other_names(*table, options_.text.vars);
    }
  }

  [[nodiscard]] static bool has_column(const std::shared_ptr<const data_table>& table,
                                       const std::string& name) {
    return table && table->find_column(name);
  }

  /// Whether that step can have a value for the name, if any step can.
  [[nodiscard]] bool is_at_hand(const step& by, const std::string& name) const {
    if (!is_captured(name)) return by.once() != scope::run || !has_column(flows_.user_data, name);
    const auto found = known_.find(name);
    return found != known_.end() && (by.once() != scope::run || found->second.is_shared);
  }

  [[noreturn]] void refuse_early_use(const step& by, const std::string& name) const {
    if (known_.contains(name) || !is_captured(name))
      fail("this step runs once for all users, so it cannot use {}, which each user has for itself",
           quote(name));
    const auto later = std::ranges::find_if(chain_, [&](const step* each) { return captures(*each, name); });
    if (later == chain_.end()) fail("{} is captured only in another flow", quote(name));
    fail("{} is used before it is captured, on line {}{}", quote(name),
         (*later)->written.line_of("capture." + name), *later == &by ? " from this step's own response" : "");
  }

  [[noreturn]] void refuse_unknown(const std::string& name) const {
    std::vector<std::string_view> names(captured_.begin(), captured_.end());
    for (const auto& [variable, value] : options_.text.vars.all()) names.push_back(variable);
    for (const auto& table : {flows_.data, flows_.user_data}) {
      for (std::size_t i = 0; table && i < table->columns(); ++i) names.push_back(table->column_name(i));
    }
    // In a file that lacks its header, the first row may be secret, but not if it is this close to the name.
    const std::string_view nearest = nearest_name(name, names);
    fail("nothing captures {}, and no variable or column of data has that name{}", quote(name),
         nearest.empty() || nearest.size() > name.size() + 2 ? ""
                                                             : fmt::format("; did you mean {}?", nearest));
  }

  std::size_t slot_of_column(const std::string& name) {
    if (has_column(flows_.data, name))
      fail("{} is a column of both {} and {}; rename one", quote(name), flows_.data->name(),
           flows_.user_data->name());
    const std::size_t column = flows_.user_data->column(name);
    const auto place = static_cast<std::size_t>(std::ranges::find(flows_.slots, column, &slot::column) -
                                                flows_.slots.begin());
    if (place == flows_.slots.size()) flows_.slots.push_back({name, column});
    return place;
  }

  std::size_t slot_of_link(std::size_t captured) {
    const auto [entry, is_new] = links_.try_emplace(captured, flows_.slots.size());
    if (is_new) flows_.slots.push_back({.name = flows_.slots[captured].name, .link_of = captured});
    return entry->second;
  }

  /// Whatever captures a value that starts a URL captures it as a link too.
  void capture_links() {
    for (step& each : flows_.steps) {
      for (capture own : std::vector(each.captures)) {
        if (!links_.contains(own.slot)) continue;
        own.slot = links_.at(own.slot);
        each.captures.push_back(std::move(own));
      }
    }
  }

  void bind_text(step& by, text_template& text) {
    bool starts_url = &text == &by.request.target && by.request.starts_with_value;
    text.bind_own([&](const std::string& name, text_context where) -> std::optional<std::size_t> {
      const bool leads = std::exchange(starts_url, false);
      if (!is_at_hand(by, name)) refuse_early_use(by, name);
      if (!is_captured(name) && !has_column(flows_.user_data, name)) return std::nullopt;
      std::size_t place = is_captured(name) ? known_.at(name).slot : slot_of_column(name);
      if (leads && is_captured(name)) {
        place = slot_of_link(place);
        by.is_led = true;
      }
      slot& used = flows_.slots[place];
      used.goes_into_header = used.goes_into_header || where == text_context::header;
      by.slots_used.insert(place);
      return place;
    });
    name_list columns;
    text.list_columns(columns);
    for (const std::string& name : columns) {
      if (!has_column(flows_.data, name)) refuse_unknown(name);
    }
    text.bind(flows_.data.get(), data_in_headers_);
    by.uses_data = by.uses_data || text.has_columns();
  }

  void bind_general_headers(step& by) {
    std::erase_if(by.request.headers, [&](const step_request::header& each) {
      name_list names;
      each.value.list_columns(names);
      return each.is_general &&
             !std::ranges::all_of(names, [&](const std::string& name) { return is_at_hand(by, name); });
    });
    for (step_request::header& each : by.request.headers) {
      if (!each.is_general) continue;
      try {
        bind_text(by, each.value);
      } catch (const setup_error& problem) {
        fail("{}: {}", options_.header_place, problem.what());
      }
      sent_headers_.insert(each.name);
    }
  }

  void bind(step& each) {
    each.request.for_each_template([&](text_template& text, std::string_view key) {
      at_key(*options_.file, each.written, key, [&] { bind_text(each, text); });
    });
    bind_general_headers(each);
    for (capture& own : each.captures) {
      const std::string& name = own.written().name;
      if (options_.text.vars.all().contains(name))
        fail("{}:{}: {} is both a variable and a capture; rename one", file_, own.written().line,
             quote(name));
      const auto [entry, is_new] = known_.try_emplace(name, known_capture{flows_.slots.size(), false});
      if (is_new) flows_.slots.push_back({name});
      entry->second.is_shared = entry->second.is_shared || each.once() == scope::run;
      own.slot = entry->second.slot;
    }
  }

  void require_use() const {
    for (const auto& [name, value] : options_.varying_headers) {
      if (!sent_headers_.contains(name))
        fail("{}: no step would send {}: each has its own, or comes before its value is captured",
             options_.header_place, name);
    }
    std::vector<std::size_t> own_in_headers;
    for (const slot& each : flows_.slots) {
      if (each.column && each.goes_into_header) own_in_headers.push_back(*each.column);
    }
    const auto require = [](const data_table& table, bool is_used, std::string_view flag,
                            const std::vector<std::size_t>& in_headers) {
      if (!is_used)
        fail("{}: no placeholder uses {}; write a column's name into a step, like {{{{name}}}}", flag,
             quote(table.name()));
      targets::require_single_lines(table, in_headers);
    };
    if (flows_.data)
      require(*flows_.data, std::ranges::any_of(flows_.steps, &step::uses_data), "--data", data_in_headers_);
    if (flows_.user_data) {
      require(*flows_.user_data,
              std::ranges::any_of(flows_.slots, [](const slot& each) { return each.column.has_value(); }),
              "--user-data", own_in_headers);
    }
  }

  program& flows_;
  const flow_options& options_;
  const std::string& file_;
  /// In any flow.
  std::set<std::string, std::less<>> captured_;
  /// The steps of the flow at hand, and what those before the step at hand capture.
  std::vector<step*> chain_;
  std::map<std::string, known_capture> known_;
  /// By the slot of the capture.
  std::map<std::size_t, std::size_t> links_;
  std::set<std::string> sent_headers_;
  std::vector<std::size_t> data_in_headers_;
};

}  // namespace

void bind_names(program& flows) { name_binder(flows).run(); }

}  // namespace cowrk::flows
