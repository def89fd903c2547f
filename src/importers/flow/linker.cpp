#include "importers/flow/linker.hpp"

#include <fmt/format.h>

#include <set>

#include "importers/flow/offers.hpp"
#include "secrets/credentials.hpp"
#include "secrets/filter.hpp"
#include "text/text_template.hpp"
#include "workloads/flow/capture.hpp"

namespace cowrk::importers {
namespace {

using kind = value_part::kind;

/// A file's name may have a hash in it, but that is the same in every visit.
bool names_file(std::string_view url) {
  const std::string_view path = url.substr(0, url.find('?'));
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos &&
         equals_any_ignoring_case(name.substr(dot + 1),
                                  {"js", "mjs", "css", "map", "png", "jpg", "jpeg", "gif", "svg", "ico",
                                   "webp", "avif", "woff", "woff2", "ttf"});
}

bool is_named_like_credential(const value_part& part) {
  if (part.is == kind::segment) return false;
  // Such as OAuth's code and code_verifier.
  return secrets::is_credential_field(part.label) ||
         (part.is == kind::parameter && is_opaque(part.value) &&
          (secrets::is_credential_parameter(part.label) || part.label.ends_with("verifier")));
}

/// Writes one text of a request as a template.
class template_writer {
 public:
  explicit template_writer(std::string_view text) : text_(text) {}

  void put(const value_part& part, const offer& from) {
    // A string from JSON would get quotes there.
    const bool is_raw = part.is == kind::number && from.is_json_string;
    written_ += escape_braces(text_.substr(done_, part.start - done_)) +
                fmt::format("{{{{{}{}}}}}", is_raw ? "raw:" : "", from.how.name);
    done_ = part.end;
  }
  [[nodiscard]] std::size_t done() const noexcept { return done_; }
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  [[nodiscard]] std::string finish() const { return written_ + escape_braces(text_.substr(done_)); }

 private:
  std::string_view text_;
  std::string written_;
  std::size_t done_ = 0;
};

class linker {
 public:
  explicit linker(const recording& test) : test_(test), offers_(test.requests) {}

  linked_flow run() {
    for (const recorded_request& request : test_.requests) {
      link(request);
      for (const std::string& place : std::exchange(unlinked_, {})) ++flow_.unlinked[place];
      offers_.add_response(flow_.steps.size() - 1);
      cookies_.insert(request.cookies_set.begin(), request.cookies_set.end());
    }
    for (const offer* each : used_) {
      const std::set<std::size_t>& users = users_[each];
      flow_.notes.push_back(fmt::format(
          "linked {{{{{}}}}}, from {} of {}, to {}{}", each->how.name, flows::capture(each->how).describe(),
          shown_name(each->step), shown_name(*users.begin()),
          users.size() > 1 ? fmt::format(" and {} more", users.size() - 1) : ""));
    }
    return std::move(flow_);
  }

 private:
  [[nodiscard]] std::string shown_name(std::size_t step) const {
    return fmt::format("step {} ({})", step + 1, secrets::mask_text(flow_.name_of(test_, step)));
  }

  void link(const recorded_request& request) {
    linked_step& step = flow_.steps.emplace_back();
    step.url = link_parts(request.url, parts_of_url(request.url), "the URL", !names_file(request.url));
    const std::string* type = wire::find_field(request.fields, "content-type");
    if (request.body && request.has_text_body())
      step.body = link_parts(*request.body, parts_of_body(*request.body, type != nullptr ? *type : ""),
                             "the body", true);
    for (const auto& [name, recorded] : request.fields) {
      // The user's jar sends those that an earlier response has set.
      const std::string value = name == "Cookie" ? without_cookies(recorded, cookies_) : recorded;
      if (name != "Cookie" || !value.empty())
        step.headers.push_back(fmt::format("{}: {}", name, link_header(name, value)));
    }
  }

  std::string link_header(const std::string& name, const std::string& value) {
    if (secrets::is_harmless_header(name) || to_lower(name).starts_with("sec-")) return escape_braces(value);
    const std::string place = "the header " + name;
    if (equals_ignoring_case(name, "referer")) return link_parts(value, parts_of_url(value), place, false);
    const bool is_cookie = name == "Cookie";
    std::vector<value_part> parts;
    for (const std::string_view piece :
         is_cookie ? split(value, ';') : std::vector<std::string_view>{value}) {
      // Behind a cookie's name, or a scheme such as "Bearer".
      const std::size_t lead =
          is_cookie || secrets::is_credential_header(name) ? piece.find(is_cookie ? '=' : ' ') + 1 : 0;
      const auto start = static_cast<std::size_t>(piece.data() - value.data());
      parts.push_back({kind::string, start + lead, start + piece.size(), std::string(piece.substr(lead)),
                       is_cookie ? std::string(piece.substr(0, lead - 1)) : name});
    }
    return link_parts(value, parts, place, true, secrets::is_credential_header(name) && !is_cookie);
  }

  /// A text that has no parts is searched word by word.
  std::string link_parts(std::string_view text, const std::vector<value_part>& parts,
                         const std::string& place, bool searches_text, bool is_credential = false) {
    template_writer out(text);
    for (const value_part& part : parts) {
      if (offer* from = find(part, searches_text)) {
        use(out, part, *from);
      } else if (!link_words(out, part.start, part.end, searches_text) && !part.value.empty()) {
        const bool is_named = is_named_like_credential(part);
        if (is_credential || is_named || secrets::holds_credential(part.value) ||
            secrets::mask_named_secrets(part.value) != part.value)
          unlinked_.insert(is_named && !is_credential ? fmt::format("{} in {}", quote(part.label), place)
                                                      : place);
        link_numbers(out, part);
      }
    }
    if (parts.empty() && !link_words(out, 0, text.size(), searches_text) &&
        secrets::mask_named_secrets(text) != text)
      unlinked_.insert(place);
    return out.finish();
  }

  void link_numbers(template_writer& out, const value_part& whole) {
    if (whole.is == kind::number) return;
    for (const value_part& number : numbers_in(out.text(), whole)) {
      if (offer* from = find(number, false)) use(out, number, *from);
    }
  }

  /// Gives whether it has linked any.
  bool link_words(template_writer& out, std::size_t start, std::size_t end, bool searches_text) {
    const std::size_t before = out.done();
    for (const value_part& whole : words_in(out.text(), start, end, true)) {
      std::vector<value_part> words = words_in(out.text(), whole.start, whole.end, false);
      words.insert(words.begin(), whole);
      for (const value_part& word : words) {
        if (offer* from =
                word.start >= out.done() && is_opaque(word.value) ? find(word, searches_text) : nullptr)
          use(out, word, *from);
      }
    }
    return out.done() != before;
  }

  /// What a client has sent before any response gave it is its own, and stays so however often it comes back.
  offer* find(const value_part& part, bool searches_text) {
    if (part.value.empty()) return nullptr;
    if (offer* field = offers_.hidden_field(part)) return field;
    const bool is_unique = is_opaque(part.value);
    const auto [decision, is_new] =
        decisions_.try_emplace({is_unique ? "" : part.label, part.value}, nullptr);
    if (!is_new) return decision->second;
    constexpr std::size_t shortest_credential = 3;
    if (is_unique || (part.is != kind::segment && part.value.size() >= shortest_credential &&
                      !own_values_.contains(part.value)))
      decision->second = offers_.origin_of(part.value, searches_text && is_unique);
    if (decision->second == nullptr && !is_unique) decision->second = offers_.id_for(part);
    if (decision->second == nullptr) own_values_.insert(part.value);
    return decision->second;
  }

  void use(template_writer& out, const value_part& part, offer& from) {
    if (from.how.name.empty()) {
      from.how.name = fresh_name(from.label);
      flow_.steps[from.step].captures.push_back(from.how);
      used_.push_back(&from);
    }
    users_[&from].insert(flow_.steps.size() - 1);
    out.put(part, from);
  }

  std::string fresh_name(std::string name) {
    std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c); }, '_');
    name.erase(0, name.find_first_not_of('_'));
    // A key may itself be a token.
    if (!is_value_name(name) || name.size() > 40 || is_opaque(name)) name = "value";
    const std::string stem = name;
    for (std::size_t& count = name_counts_[stem]; !names_.insert(name).second;)
      name = fmt::format("{}_{}", stem, 2 + count++);
    return name;
  }

  const recording& test_;
  offers offers_;
  linked_flow flow_;
  /// By a part's label and value. It is null for one that stays as it is.
  std::map<std::pair<std::string, std::string>, offer*> decisions_;
  std::set<std::string> own_values_;
  /// In the order of their first use, and the steps that use each.
  std::vector<const offer*> used_;
  std::map<const offer*, std::set<std::size_t>> users_;
  std::set<std::string> names_;
  std::map<std::string, std::size_t> name_counts_;
  std::set<std::string, std::less<>> cookies_;
  /// Of the request at hand.
  std::set<std::string> unlinked_;
};

}  // namespace

std::string linked_flow::name_of(const recording& test, std::size_t step) const {
  return fmt::format("{} {}", test.requests[step].method,
                     steps[step].url.substr(0, steps[step].url.find('?')));
}

linked_flow link_requests(const recording& test) { return linker(test).run(); }

}  // namespace cowrk::importers
