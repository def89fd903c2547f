#include "importers/logs/entry.hpp"

#include "text/byte_search.hpp"
#include "text/strings.hpp"

namespace cowrk::importers::logs {
namespace {

/// The bare names of a field, the best first. A nested key has its parents' names in front.
/// The request as the client sent it comes before a rewritten one, and its start before its end.
constexpr std::string_view known_names(field which) {
  switch (which) {
    case field::time:
      return "starttime startedat startutc startlocal edgestarttimestamp msec timestampms ts timestamp "
             "timeiso8601 "
             "timelocal datetime timegenerated time requesttimeepoch requesttime";
    case field::date: return "date";
    case field::request: return "request requestline httprequest";
    case field::method:
      return "requestmethod httpmethod csmethod clientrequestmethod httprequestrequestmethod "
             "propertieshttpmethod httprequestmethod reqmethod method verb";
    case field::target:
      return "propertiesoriginalrequesturiwithargs originalrequesturiwithargs xenvoyoriginpath "
             "clientrequesturi httprequestrequesturl csuri";
    case field::path:
      return "requesturi requesturl propertiesrequesturi urloriginal urlfull requrl url uri requestpath "
             "urlpath path csuristem clientrequestpath";
    case field::original_path: return "originalurl reqoriginalurl requestoriginalurl";
    case field::query:
      return "csuriquery querystring requestquery propertiesrequestquery urlquery uriquery rawquery "
             "urlrawquery requestrawquery rawquerystring requestquerystring httpquery httpquerystring args "
             "requestargs uriargs queryargs qs query reqquery queryparams requestqueryparams queryparameters "
             "querystringparameters";
    case field::possible_query: return "originalfullpath fullpath search urlsearch";
    case field::parameters: return "params parameters";
    case field::host:
      return "xhostheader httphost requestaddr requesthost clientrequesthost propertiesoriginalhost "
             "originalhost authority reqheadershost vhost cshost urldomain propertieshost";
    case field::host_or_client: return "host";
    case field::server: return "servername";
    case field::captured: return "capturedrequestheaders";
    case field::status:
      return "downstreamstatus edgeresponsestatus scstatus httprequeststatus propertieshttpstatus "
             "propertieshttpstatuscode httpresponsestatuscode resstatuscode responsecode responsestatus "
             "httpstatus statuscode status code";
    case field::referer:
      return "httpreferer httpreferrer csreferer requestreferer requestheadersreferer clientrequestreferer "
             "httprequestreferer httprequestreferrer propertiesreferer reqheadersreferer referer referrer";
    case field::agent:
      return "httpuseragent csuseragent requestuseragent requestheadersuseragent clientrequestuseragent "
             "httprequestuseragent propertiesuseragent reqheadersuseragent useragentoriginal useragent agent";
    case field::upstream: return "proxyupstreamname";
    case field::logger: return "logger";
    case field::level: return "level severity";
    case field::wrapped: return "log textpayload message";
    case field::message: return "msg event";
    case field::request_id: return "requestid reqid xrequestid";
    case field::edge: return "xedgelocation xedgerequestid xedgeresulttype";
    case field::parent_request: return "jsonpayloadparentinsertid";
    case field::from_client: return "propertiesisreceivedfromclient clientrequestsource";
    case field::number: return "number";
    case field::word: return "word";
    case field::ignored: break;
  }
  return {};
}

template <class Matches>
column first_column(Matches matches) {
  for (auto index = static_cast<int>(field::word); index > 0; --index) {
    const auto which = static_cast<field>(index);
    std::string_view names = known_names(which);
    for (std::uint8_t rank = 0; !names.empty(); ++rank) {
      if (matches(take_until(names, ' '))) return {which, rank};
    }
  }
  return {};
}

bool consists_of(std::string_view text, const byte_set& allowed) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) { return allowed.has(c); });
}

std::string_view without_port(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const bool has_port =
      colon != std::string_view::npos && parse_number<std::uint16_t>(text.substr(colon + 1));
  return has_port ? text.substr(0, colon) : text;
}

}  // namespace

std::string bare_name(std::string_view name) {
  std::string bare = to_lower(name);
  std::erase_if(bare, [](char c) { return !is_alphanumeric(c); });
  return bare;
}

column column_named(std::string_view bare) {
  return first_column([&](std::string_view known) { return known == bare; });
}

bool starts_known_name(std::string_view bare) {
  const auto is_longer = [&](std::string_view known) { return known != bare && known.starts_with(bare); };
  return !bare.empty() && first_column(is_longer).holds != field::ignored;
}

bool is_address(std::string_view text) {
  if (!consists_of(text, "0123456789abcdefABCDEF.:[], ")) return false;
  text = take_until(text, ',');
  return std::ranges::count(text, ':') > 1 ||
         (std::ranges::count(text, '.') == 3 && consists_of(text, "0123456789.:"));
}

bool is_authority(std::string_view text) {
  text = without_port(text);
  if (text.starts_with('[')) return text.ends_with(']') && is_address(text);
  return consists_of(text, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-._");
}

std::string plain_host(std::string_view authority) {
  return to_lower(authority.ends_with(":80") || authority.ends_with(":443") ? without_port(authority)
                                                                            : authority);
}

bool is_domain(std::string_view text) {
  if (text.find('/') != std::string_view::npos || !is_authority(text)) return false;
  text = without_port(text);
  const std::size_t dot = text.rfind('.');
  return dot != std::string_view::npos && dot + 2 < text.size() && !has_any(text.substr(dot), is_digit);
}

bool is_wildcard(std::string_view text) { return text.starts_with('~') || text.find('*') < text.size(); }

bool starts_with_product(std::string_view value) {
  const std::size_t slash = value.find('/');
  return slash > 0 && slash < value.size() - 1 && is_digit(value[slash + 1]) &&
         value.substr(0, slash).find_first_of(".:") == std::string_view::npos;
}

std::string_view usual_method(std::string_view word) {
  for (const std::string_view method : {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) {
    if (equals_ignoring_case(word, method)) return method;
  }
  return {};
}

bool is_numeric(std::string_view text) { return consists_of(text, "0123456789-+./"); }

}  // namespace cowrk::importers::logs
