#include "importers/curl_options.hpp"

#include <map>
#include <optional>

#include "core/errors.hpp"
#include "text/strings.hpp"

namespace cowrk::importers {
namespace {

struct curl_option {
  std::string_view name;
  char letter = 0;
  bool has_value = false;
  curl_handling handling = curl_handling::used;
};

/// Each is written as its long name, then "/" and its letter if it has one, and then "=" if it takes a value.
void add_options(std::vector<curl_option>& all, curl_handling handling, std::string_view list) {
  for (const std::string_view entry : split(list, ' ')) {
    const std::size_t slash = entry.find('/');
    all.push_back({entry.substr(0, entry.find_first_of("/=")),
                   slash != std::string_view::npos ? entry[slash + 1] : '\0', entry.ends_with('='),
                   handling});
  }
}

/// Those of curl 7 and 8.
const std::vector<curl_option>& curl_options() {
  static const std::vector<curl_option> options = [] {
    std::vector<curl_option> all;
    using enum curl_handling;
    add_options(
        all, used,
        "url= url-query= next/: globoff/g path-as-is proto-default= request-target= request/X= get/G head/I "
        "header/H= user/u= oauth2-bearer= user-agent/A= referer/e= range/r= continue-at/C= compressed "
        "cookie/b= cookie-jar/c= junk-session-cookies/j data/d= data-ascii= data-raw= data-binary= "
        "data-urlencode= json= form/F= form-string= upload-file/T= output/o= dump-header/D=");
    add_options(
        all, used,
        "location/L location-trusted follow max-redirs= post301 post302 post303 max-time/m= http1.1 http2 "
        "http2-prior-knowledge http3 http3-only ipv4/4 ipv6/6 interface= unix-socket= resolve= "
        "connect-to= proxy/x= proxy-user/U= noproxy= proxytunnel/p insecure/k cacert= capath= cert/E= "
        "cert-type= key= key-type= tlsv1.3 tls-max= curves= no-sessionid");
    // What curl prints or saves.
    add_options(
        all, harmless,
        "silent/s show-error/S verbose/v include show-headers/i write-out/w= stderr= styled-output "
        "progress-bar/# progress-meter no-progress-meter buffer no-buffer/N trace= trace-ascii= "
        "trace-config= trace-ids trace-time libcurl= suppress-connect-headers raw out-null output-dir= "
        "remote-name/O remote-name-all remote-header-name/J remote-time/R remove-on-error clobber "
        "no-clobber skip-existing create-dirs create-file-mode= xattr etag-save= disable/q");
    // When it gives up, or tries again.
    add_options(
        all, harmless,
        "fail/f fail-early fail-with-body retry= retry-all-errors retry-connrefused retry-delay= "
        "retry-max-time= connect-timeout= expect100-timeout= happy-eyeballs-timeout-ms= max-filesize= "
        "speed-limit/Y= speed-time/y= ignore-content-length http0.9 proto= proto-redir= "
        "disallow-username-in-url");
    // Its connections, and what a run does anyway.
    add_options(
        all, harmless,
        "parallel/Z parallel-immediate parallel-max= parallel-max-host= keepalive no-keepalive "
        "keepalive-cnt= keepalive-time= tcp-nodelay basic proxy-basic tlsv1/1 tlsv1.0 tlsv1.1 tlsv1.2 "
        "sslv2/2 sslv3/3 ssl-allow-beast ssl-no-revoke ssl-revoke-best-effort ca-native false-start alpn "
        "npn no-npn sessionid egd-file= random-file= metalink");
    // For other protocols than HTTP, or only beside an option that is refused.
    add_options(
        all, harmless,
        "append/a list-only/l use-ascii/B quote/Q= disable-eprt disable-epsv eprt epsv ftp-account= "
        "ftp-alternative-to-user= ftp-create-dirs ftp-method= ftp-pasv ftp-port/P= ftp-pret "
        "ftp-skip-pasv-ip ftp-ssl ftp-ssl-ccc ftp-ssl-ccc-mode= ftp-ssl-control ftp-ssl-reqd ssl ssl-reqd "
        "krb= krb4= compressed-ssh hostpubmd5= hostpubsha256= knownhosts= pubkey= login-options= "
        "mail-auth= mail-from= mail-rcpt= mail-rcpt-allowfails upload-flags= sasl-authzid= sasl-ir "
        "telnet-option/t= tftp-blksize= tftp-no-options ipfs-gateway= delegation= service-name= "
        "proxy-service-name= doh-cert-status doh-insecure socks5-basic socks5-gssapi socks5-gssapi-nec "
        "socks5-gssapi-service= variable= proxy-ca-native proxy-cacert= proxy-capath= proxy-cert= "
        "proxy-cert-type= proxy-ciphers= proxy-crlfile= proxy-http2 proxy-http3 proxy-insecure proxy-key= "
        "proxy-key-type= proxy-pass= proxy-pinnedpubkey= proxy-ssl-allow-beast proxy-ssl-auto-client-cert "
        "proxy-tls13-ciphers= proxy-tlsauthtype= proxy-tlspassword= proxy-tlsuser= proxy-tlsv1");
    add_options(
        all, noted,
        "limit-rate= rate= local-port= tcp-fastopen mptcp ip-tos= vlan-priority= no-alpn tls-earlydata "
        "ssl-sessions=");
    add_options(
        all, refused,
        "anyauth digest negotiate ntlm ntlm-wb aws-sigv4= httpsig-algo= httpsig-headers= httpsig-key= "
        "httpsig-keyid= netrc/n netrc-file= netrc-optional config/K= http1.0/0 crlf form-escape "
        "tr-encoding time-cond/z= etag-compare= alt-svc= hsts= abstract-unix-socket= haproxy-protocol "
        "haproxy-clientip= dns-interface= dns-ipv4-addr= dns-ipv6-addr= dns-servers= doh-url= preproxy= "
        "proxy1.0= socks4= socks4a= socks5= socks5-hostname= help/h manual/M version/V dump-ca-embed");
    add_options(
        all, refused_with_tls,
        "cert-status crlfile= pinnedpubkey= pass= engine= ssl-auto-client-cert ciphers= tls13-ciphers= "
        "sigalgs= ech= tlsauthtype= tlspassword= tlsuser=");
    add_options(all, refused_with_proxy,
                "proxy-anyauth proxy-digest proxy-negotiate proxy-ntlm proxy-header=");
    return all;
  }();
  return options;
}

/// Null if there is none. curl up to 8.7 takes any start of a name that no other has.
const curl_option* find_option(std::string_view name) {
  const curl_option* found = nullptr;
  std::size_t count = 0;
  for (const curl_option& option : curl_options()) {
    if (option.name == name) return &option;
    if (option.name.starts_with(name) && ++count == 1) found = &option;
  }
  return count == 1 ? found : nullptr;
}

[[noreturn]] void refuse_unknown(std::string_view typed) {
  fail("curl's option {} is not known, so it cannot be imported; write it in full, or take it out",
       quote(typed));
}

class argument_reader {
 public:
  explicit argument_reader(std::span<const std::string> words) : rest_(words) {}

  std::vector<curl_arguments> read() {
    for (bool takes_options = true; !rest_.empty();) {
      const std::string_view word = take();
      if (!takes_options || !word.starts_with('-')) {
        groups_.back().all.push_back({"url", std::string(word)});
      } else if (word == "--") {
        takes_options = false;
      } else if (word.starts_with("--")) {
        read_long(word.substr(2));
      } else {
        read_letters(word.substr(1));
      }
    }
    return std::move(groups_);
  }

 private:
  std::string_view take() {
    const std::string_view word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  void add(const curl_option& option, std::optional<std::string_view> attached) {
    if (option.has_value && !attached && rest_.empty()) fail("--{} has no value", option.name);
    if (option.has_value && !attached) attached = take();
    if (option.name == "next") {
      groups_.emplace_back();
    } else {
      groups_.back().all.push_back({option.name, std::string(attached.value_or("")), option.handling});
    }
  }

  void read_long(std::string_view word) {
    const bool is_attached = word.find('=') != std::string_view::npos;
    const std::string_view name = take_until(word, '=');
    if (name.starts_with("expand-")) refuse_curl_option(name, "write the value itself");
    if (const curl_option* option = find_option(name);
        option != nullptr && (option->has_value || !is_attached)) {
      add(*option, is_attached ? std::optional(word) : std::nullopt);
      return;
    }
    const curl_option* undone = name.starts_with("no-") ? find_option(name.substr(3)) : nullptr;
    if (undone == nullptr || undone->has_value || is_attached) refuse_unknown("--" + std::string(name));
    std::erase_if(groups_.back().all, [&](const curl_argument& earlier) {
      return earlier.name == undone->name ||
             (earlier.name.starts_with("location") && undone->name.starts_with("location"));
    });
  }

  void read_letters(std::string_view letters) {
    if (letters.empty()) refuse_unknown("-");
    while (!letters.empty()) {
      const auto option = std::ranges::find(curl_options(), letters.front(), &curl_option::letter);
      if (option == curl_options().end()) refuse_unknown(std::string{'-', letters.front()});
      letters.remove_prefix(1);
      add(*option, option->has_value && !letters.empty() ? std::optional(letters) : std::nullopt);
      if (option->has_value) return;
    }
  }

  std::span<const std::string> rest_;
  std::vector<curl_arguments> groups_{1};
};

}  // namespace

bool curl_arguments::has(std::string_view name) const {
  return std::ranges::find(all, name, &curl_argument::name) != all.end();
}

std::string curl_arguments::last(std::string_view name) const {
  const auto found = std::ranges::find(all.rbegin(), all.rend(), name, &curl_argument::name);
  return found != all.rend() ? found->value : "";
}

std::vector<std::string> curl_arguments::values(std::string_view name) const {
  std::vector<std::string> found;
  for (const curl_argument& each : all) {
    if (each.name == name) found.push_back(each.value);
  }
  return found;
}

std::vector<curl_arguments> read_curl_arguments(std::span<const std::string> words) {
  return argument_reader(words).read();
}

void refuse_curl_option(std::string_view name, std::string_view advice) {
  static const std::map<std::string_view, std::string_view> usual{
      {"anyauth", "take it out to use Basic authentication"},
      {"digest", "cowrk does not answer a server's challenge"},
      {"netrc", "give the login with -u"},
      {"netrc-file", "give the login with -u"},
      {"config", "write that file's options into the command"},
      {"time-cond", "write -H 'If-Modified-Since: DATE'"},
      {"etag-compare", "write -H 'If-None-Match: TAG'"},
      {"ciphers", "take it out, and give the run --ciphers"},
      {"tls13-ciphers", "take it out, and give the run --ciphers"},
      {"pass", "save the key without a password"}};
  const auto found = usual.find(name);
  if (advice.empty()) advice = found != usual.end() ? found->second : "take it out";
  fail("curl's option {} cannot be imported; {}", quote("--" + std::string(name)), advice);
}

}  // namespace cowrk::importers
