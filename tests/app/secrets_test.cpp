#include "app/secrets.hpp"
#include "cli/load_flags.hpp"
#include "support/catch.hpp"
#include "text/digest.hpp"
#include "text/strings.hpp"

namespace cowrk::secrets_test {

TEST_CASE("a digest stays as released files have it") { CHECK(masked_digest("abc") == "***~55b607"); }

TEST_CASE("a URL keeps all but its credentials, and masking it again changes nothing") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"http://ann:pw@host/a@b?page=2", "http://***:***@host/a@b?page=2"},
      {"https://key@host/", "https://***@host/"},
      {"GET /a?keyword=x&API_KEY=1&q=2&X-Amz-Signature=3",
       "GET /a?keyword=x&API_KEY=***&q=2&X-Amz-Signature=***"},
      {"/a?user_name=a&psw=b&q=%7B%22password%22:1%7D", "/a?user_name=***&psw=***&q=***"},
      {"/a;jsessionid=1", "/a;jsessionid=***"},
      {"/a#access_token=1", "/a#access_token=***"},
      {"/a?t=eyJhbGc&next=%2Fb%3Ftoken%3D1&%74oken=2", "/a?t=***&next=***&%74oken=***"},
      {"/a?token={{token}}&key=", "/a?token={{token}}&key="},
      {"", ""}};
  for (const auto& [given, shown] : cases) {
    const std::string masked = app::mask_urls(given);
    CHECK(without_digests(masked) == shown);
    CHECK(app::mask_urls(masked) == masked);
  }
}

TEST_CASE("a command line is masked however its flags are spelled") {
  const std::vector<std::string> masked = cli::mask_command_line({"cowrk",
                                                                  "-LHX-Id: hush",
                                                                  "--head",
                                                                  "X-Id:hush",
                                                                  "-bhush",
                                                                  "--body=hush",
                                                                  "-Lb",
                                                                  "--hush",
                                                                  "-a",
                                                                  "hush:",
                                                                  "--proxy",
                                                                  "hush:hush@proxy:1",
                                                                  "--sweep=body=hush;hush2",
                                                                  "--sweep",
                                                                  "url=http://h/?key=hush,http://h/",
                                                                  "--check",
                                                                  "p99<1s,GET /?key=hush.p99<1s",
                                                                  "--sqpoll",
                                                                  "http://hush@h/",
                                                                  "hush",
                                                                  "-H",
                                                                  "Accept: text/html",
                                                                  "-c",
                                                                  "10",
                                                                  "--",
                                                                  "-c",
                                                                  "hush"});
  const std::string line = join(masked, " ");
  INFO(line);
  CHECK(line.find("hush") == std::string::npos);
  CHECK(line.find("--sqpoll http://***@h/") != std::string::npos);
  CHECK(line.find("-H Accept: text/html -c 10 --") != std::string::npos);
  CHECK(cli::mask_command_line(masked) == masked);
}

}  // namespace cowrk::secrets_test
