#include "cli/read_views.hpp"

#include "app/secrets.hpp"
#include "secrets/credentials.hpp"
#include "text/strings.hpp"

namespace cowrk::cli {
namespace {

client::grouping parse_grouping(std::string_view text) {
  using key = client::grouping::key;
  if (text == "address") return {key::address, "", "address"};
  if (text == "status") return {key::status, "", "status"};
  std::string_view rest = text;
  const bool is_header = take_until(rest, ':') == "header";
  const std::string_view name = trim(rest);
  if (!is_header || !wire::is_token(name))
    fail("{} is nothing to group by; use address, status, or a header, as in header:X-Cache", quote(text));
  if (secrets::is_credential_header(name))
    fail("{} is named like a credential, so its values would all be masked", quote(name));
  return {key::header, to_lower(name), fmt::format("header:{}", name)};
}

app::metric_choice parse_metric(std::string_view text) {
  std::string_view labels = text;
  const std::string_view name = trim(take_until(labels, '{'));
  const auto is_of_name = [](char c) { return is_alphanumeric(c) || c == '_' || c == ':'; };
  const bool has_labels = name.size() < text.size();
  std::string_view rest = labels;
  const std::string_view within = take_until_unquoted(rest, '}');
  bool are_plain = !has_labels || (labels.ends_with('}') && rest.empty());
  for (rest = within; !rest.empty() && are_plain;) {
    std::string_view label = take_until_unquoted(rest, ',');
    are_plain = label.find('=') != std::string_view::npos &&
                std::ranges::all_of(trim(take_until(label, '=')), is_of_name) && !label.starts_with('~');
  }
  if (name.empty() || !std::ranges::all_of(name, is_of_name) || !are_plain)
    fail("{} is not a metric; give its name, and perhaps labels, as in 'requests_total{{code=\"200\"}}'",
         quote(text));
  return {std::string(name), std::string(within)};
}

}  // namespace

void read_grouping(const arguments& given, engine::plan& plan) {
  if (given.all("group-by").size() > 1) fail("--group-by: a run is grouped in one way; give it only once");
  given.read("group-by", plan.groups, parse_grouping);
  given.require_for("group-by", plan.groups.by == client::grouping::key::address || plan.url.is_http(),
                    "an http:// or https:// URL, or else it can only group by address");
  plan.reads_server_timing = given.has("server-timing");
}

app::scrape_options read_scrapes(const arguments& given, const engine::plan& plan) {
  app::scrape_options wanted;
  given.each("scrape", [&](const std::string& text) {
    const std::string whole = text.starts_with('/')
                                  ? fmt::format("{}://{}{}", plan.url.secure() ? "https" : "http",
                                                plan.url.scoped_authority(), text)
                                  : net::with_implied_scheme(text);
    if (!to_lower(whole).starts_with("http"))
      fail("give an http:// or https:// URL, or a path on the run's server, like /metrics");
    const net::url url = net::parse_url(whole);
    wanted.sources.push_back({url, app::mask_urls(whole)});
  });
  given.require_for("scrape-metric", given.has("scrape"), "--scrape");
  given.each("scrape-metric", [&](const std::string& text) {
    for (std::string_view rest = text; !rest.empty();) {
      // The commas between braces belong to the labels.
      const std::size_t brace = rest.find('{');
      std::string_view after = rest.substr(brace < rest.find(',') ? brace : 0);
      if (brace < rest.find(',')) take_until_unquoted(after, '}');
      const std::size_t end = rest.find(',', rest.size() - after.size());
      wanted.metrics.push_back(parse_metric(trim(rest.substr(0, end))));
      rest.remove_prefix(std::min(end, rest.size() - 1) + 1);
    }
  });
  return wanted;
}

}  // namespace cowrk::cli
