// Data files, target lists, templates and cookies.

#include <cowrk/http.hpp>

#include "client/cookie_jar.hpp"
#include "support/catch.hpp"
#include "text/decoding.hpp"
#include "text/text_template.hpp"
#include "workloads/targets/target_list.hpp"

namespace cowrk::requests_test {

using strings = std::vector<std::string>;

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

TEST_CASE("a data file is read however it was saved") {
  for (const std::string& file :
       strings{"id,user name\n1,Zoë\n2,\"a,b;c\"\n", "\xef\xbb\xbfid,user name\r\n1,Zoë\r\n2,\"a,b;c\"",
               "id,user name\r1,Zoë\r2,\"a,b;c\"\r",
               utf16(u"\ufeffid\tuser name\r\n1\tZoë\r\n2\ta,b;c\r\n", false),
               utf16(u"\ufeffid\tuser name\n1\tZoë\n2\ta,b;c\n", true), "id;user name\n1;Zoë\n2;\"a,b;c\"\n",
               "\n ID , User_Name \n\n 1 , Zoë\xc2\xa0\n,\n2, \"a,b;c\" \n\n",
               "Users, exported today, all of them\n\nid,user name\n1,Zoë\n2,\"a,b;c\"\n",
               "Users;\n;\nid;user name\n1;Zoë\n2;\"a,b;c\"\n", "sep=|\nid|user name|\n1|Zoë|\n2|a,b;c|\n",
               "\"id\",\"user name\"\n\"1\",\"Zoë\"\nid,user name\n\"2\",\"a,b;c\"\n"}) {
    for (const strings& wanted : {strings{"id", "user name"}, strings{}}) {
      INFO(file << "with " << wanted.size() << " columns wanted");
      const data_table data(decode_text(file, "users.csv"), "users.csv", wanted);
      REQUIRE(data.size() == 2);
      CHECK(data.cell(0, data.column("id")) == "1");
      CHECK(data.cell(0, data.column("user name")) == "Zoë");
      CHECK(data.cell(1, data.column("user name")) == "a,b;c");
    }
  }
  CHECK(data_table("name\nDoe, J\nRoe, K\n", "one.csv", {"name"}).cell(1, 0) == "Roe, K");
}

TEST_CASE("text is in UTF-8, or in what its mark or the user says") {
  CHECK(decode_text("a\n\xcc\xe0\xf0\xe8\xff", "f", "windows-1251") == "a\nМария");
  CHECK(decode_text("Zo\xeb\x80", "f", "cp1252") == "Zoë€");
  CHECK(decode_text("Vi\xea", "f", "windows-1258") == "Viê");
  CHECK(decode_text(utf16(u"Zoë", false), "f", "UTF-16LE") == "Zoë");
  CHECK(decode_text("\xef\xbb\xbfZoë", "f", "windows-1251") == "Zoë");
  CHECK(decode_text(utf16(u"\ufeffZoë", true), "f", "windows-1251") == "Zoë");
  CHECK_REFUSED(decode_text("a\n\xcc\xe0\xf0\xe8\xff", "f"), "f:2: this line is not valid UTF-8");
  CHECK_REFUSED(decode_text("Zoë\n\nZo\xeb", "f"), "f:3:");
  CHECK_REFUSED(decode_text("Zo\xeb", "f"), "--encoding");
  CHECK_REFUSED(decode_text("a\xed\xa0\x80", "f"), "not valid UTF-8");
  CHECK(decode_text("\xf4\x8f\xbf\xbf", "f") == "\U0010ffff");
  for (const std::string beyond : {"\xf4\x90\x80\x80", "\xf6\xbf\xb5\x9c", "\xf8\x88\x80\x80\x80"})
    CHECK_REFUSED(decode_text("é\n" + beyond + "\nb", "f"), "f:2: this line is not valid UTF-8");
  CHECK_REFUSED(decode_text({"\0\x11\0\0", 4}, "f", "UCS-4BE"), "f:1: this line is not valid UCS-4BE");
  CHECK_REFUSED(decode_text(utf16(u"Zoe", false), "f"), "--encoding");
  CHECK_REFUSED(decode_text("a\n\x98", "f", "windows-1251"), "f:2: this line is not valid windows-1251");
  CHECK_REFUSED(checked_encoding("klingon"), "no encoding 'klingon'");
}

TEST_CASE("a data file that cannot be read for sure names its line and the cause") {
  const auto load = [](const std::string& file, const strings& wanted = {"a", "b"}) {
    return data_table(decode_text(file, "f.csv"), "f.csv", wanted).size();
  };
  CHECK_REFUSED(load("a,c\n1,2\n"), "f.csv:1: no column is named 'b'");
  CHECK_REFUSED(load("a,b\n1,2\n1,2,3\n"), "f.csv:3: this row has 3 cells");
  CHECK_REFUSED(load("a,b\n\"x\ny\",2\n1\n"), "f.csv:4: this row has 1 cells");
  CHECK_REFUSED(load("a,b\n1,\"2\n3,4\n"), "f.csv:2: a quote is never closed");
  CHECK_REFUSED(load("a,b,b\n1,2,3\n"), "f.csv:1: more than one column");
  CHECK_REFUSED(load("a,b;c\n1,2;3\n", {}), "could separate the columns");
  CHECK_REFUSED(load("a,b\n"), "no rows");
  CHECK_REFUSED(load(""), "empty");
  CHECK_REFUSED(load(std::string("PK\3\4\0\0\0", 7)), "not text");
}

TEST_CASE("a target list is read however it was saved") {
  for (const std::string& file :
       strings{"# all\nGET /a?x=1,2\nPOST http://localhost/b @my body.json # why\n",
               "My targets\r\n\r\n  get\t/a?x=1,2 \r\n\"POST http://localhost/b @my body.json\"\r\n",
               "method;url;body\nGET;/a?x=1,2;\nPOST;http://localhost/b;@my body.json\n",
               "\"GET\",\"/a?x=1,2\"\n\"POST\",\"http://localhost/b\",\"@my body.json\"\n"}) {
    INFO(file);
    strings seen;
    for (const auto& entry : targets::parse_targets(file, "t"))
      seen.push_back(entry.method + '|' + entry.location + '|' + entry.body_file);
    CHECK(seen == strings{"GET|/a?x=1,2|", "POST|http://localhost/b|my body.json"});
  }
  CHECK_REFUSED(targets::parse_targets("GET api/x\n", "t"), "t:1: 'api/x' is not a URL or a path");
  CHECK_REFUSED(targets::parse_targets("/a\n/b c\n", "t"), "t:2: unexpected 'c'");
  CHECK_REFUSED(targets::parse_targets("# none\n", "t"), "no targets");
}

std::string rendered(std::string_view text, text_context where) {
  const data_table data("v,n\n\"a \"\"b\"\"&/\n\",-1.5\n", "data", {});
  text_template compiled;
  compiled.append(text, where);
  std::vector<std::size_t> in_headers;
  compiled.bind(&data, in_headers);
  random_source random(1);
  std::string out;
  compiled.render(out, {42, 0, &data, random});
  return out;
}

TEST_CASE("values are escaped for where they land") {
  CHECK(rendered("/{{v}}?n={{ seq }}&r={{rand:7:7}}", text_context::url) == "/a%20%22b%22%26%2F%0A?n=42&r=7");
  CHECK(rendered(R"({"a\"":"{{v}}","b":{{v}},"c":{"d":{{n}}}})", text_context::json) ==
        R"({"a\"":"a \"b\"&/\u000a","b":"a \"b\"&/\u000a","c":{"d":-1.5}})");
  CHECK(rendered("<a>{{v}}</a>", text_context::xml) == "<a>a &#34;b&#34;&#38;/\n</a>");
  CHECK_REFUSED(rendered("{{seq", text_context::raw), "no closing");
  CHECK_REFUSED(rendered("{{rand:9:1}}", text_context::raw), "not a range");
  CHECK_REFUSED(rendered("{{other}}", text_context::raw), "no column is named 'other'");
}

TEST_CASE("unless all are asked for, only the known placeholders are filled in") {
  const auto filled = [](std::string_view text, placeholders wanted = placeholders::known) {
    text_template compiled;
    compiled.append(text, text_context::raw, wanted);
    return compiled.sketch([](const std::string& name) { return '<' + name + '>'; });
  };
  CHECK(filled("{{seq}} {{ uuid }} {{{rand:1:2}}} {{name}} {{") == "<seq> <uuid> {<rand:1:2>} {{name}} {{");
  CHECK(filled(R"({{"{{"}}seq}})") == "{{seq}}");
  CHECK(filled("{{seq}}", placeholders::none) == "{{seq}}");
  for (const std::string_view other :
       {R"({{"a":"b"}})", "{{#each}}{{/each}}", "{{}}", "{{sequence}}", "{{seq"})
    CHECK(filled(other) == other);
  CHECK_REFUSED(filled("{{rand:9}}"), "not a range");
}

TEST_CASE("cookies follow RFC 6265") {
  client::cookie_jar jar;
  const client::cookie_site login{"www.shop.test", "/account/login"};
  for (const char* line :
       {"here=1", "wide=2; Domain=.Shop.test; Path=/", "safe=3; Secure; Path=/",
        "foreign=4; Domain=other.test; Path=/", "top=5; Domain=test; Path=/",
        "brief=6; Path=/; Max-Age=10; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "nameless"}) {
    jar.store(line, login, 100);
  }
  CHECK(jar.header_for({"www.shop.test", "/account/x"}, 100) == "here=1; wide=2; brief=6");
  CHECK(jar.header_for({"www.shop.test", "/accounts", true}, 110) == "wide=2; safe=3");
  CHECK(jar.header_for({"api.shop.test", "/account"}, 100) == "wide=2");
  CHECK(jar.header_for({"myshop.test", "/"}, 100).empty());
  jar.store("wide=; Domain=shop.test; Path=/; expires=Thu, 01-Jan-70 00:00:01 GMT", login, 100);
  CHECK(jar.value_of("wide", 100).empty());
  CHECK(client::parse_cookie_date("Sun Nov  6 08:49:37 1994") == 784111777);
  CHECK_FALSE(client::parse_cookie_date("31 Feb 2030 00:00:00"));
}

TEST_CASE("a cookie cannot be set for a public suffix of several labels") {
  client::cookie_jar jar;
  const client::cookie_site site{"www.example.co.uk", "/"};
  jar.store("all=1; Domain=co.uk", site, 100);
  jar.store("own=2; Domain=example.co.uk", site, 100);
  CHECK(jar.header_for(site, 100) == "own=2");
}

TEST_CASE("a line break cannot get into a scenario's request") {
  CHECK_REFUSED(http::get("/").header("A", "b\r\nEvil: 1"), "line break");
  CHECK_REFUSED(http::get("/").header("A: b\r\nEvil", "1"), "not a header name");
  CHECK_REFUSED(http::request("GET / HTTP/1.1\r\n", "/"), "not a method");
  CHECK_REFUSED(http::post("/").body("", "a\nb"), "line break");
}

}  // namespace cowrk::requests_test
