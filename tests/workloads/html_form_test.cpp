#include "workloads/scenario/html_form.hpp"

#include <fmt/format.h>

#include "support/catch.hpp"

namespace cowrk::html_form_test {

std::string value_in(std::string_view page) { return scenarios::html_field_value(page, "a"); }

std::string times(std::size_t count, std::string_view piece) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

constexpr const char* field = "<input name=a value=1>";

TEST_CASE("forms: a field has the value that a browser would send") {
  CHECK(value_in("").empty());
  CHECK(value_in("<input name=b value=1>").empty());
  CHECK(value_in("<INPUT Value='x&amp;y &#62; &eacute;&euro;' NAME=a><input name=a value=2>") == "x&y > é€");
  CHECK(value_in("<input class=x class=y name=a value=1>") == "1");
  CHECK(value_in("<input type=radio name=a value=1><input type=RADIO name=a value=2 checked>") == "2");
  CHECK(value_in("<input type=checkbox name=a checked>") == "on");
  CHECK(value_in("<textarea name=a>\n<b>1</b> &lt;\n</textarea>") == "<b>1</b> <\n");
  CHECK(value_in("<select name=a><option> x \n y <option>z</select>") == "x y");
  CHECK(value_in("<select name=a><option>x<optgroup><option value=2 selected>z</select>") == "2");
  CHECK(value_in("<table><form><tr><td><p><input name=a value=1></table>") == "1");
}

TEST_CASE("forms: what only looks like a field is passed over") {
  const std::string wrapper = GENERATE("<!--{}-->", "<script>'{}'</script>", "<title>{}</title>",
                                       "<template>{}</template>", "<p title='{}'>", "<svg>{}</svg>");
  CHECK(value_in(fmt::format(fmt::runtime(wrapper), "<input name=a value=0>") + field) == "1");
}

TEST_CASE("forms: a template's field counts if the page has no other") {
  CHECK(value_in("<turbo-stream><template><form><input name=a value=1></form></template>") == "1");
  CHECK(value_in("<template><input name=a value=1></template><template><input name=a value=2></template>") ==
        "1");
}

TEST_CASE("forms: control characters come back as they were") {
  CHECK(value_in("<input name=a value='x\x1b\x1f\x7fé'>") == "x\x1b\x1f\x7fé");
  CHECK(value_in("<input\nname=a\tvalue='\xc2\x85'>") == "\xc2\x85");
}

TEST_CASE("forms: a page that is not UTF-8 gets its own bytes back") {
  CHECK(value_in("<input name=a value='\x80\xbf\xc0\xe9\xff'>") == "\x80\xbf\xc0\xe9\xff");
  CHECK(value_in("\xff<input name=a value='é'>") == "é");
}

TEST_CASE("forms: a large or deep page is read up to the limits") {
  CHECK(value_in(times(500, "<div>") + field + times(20, "<br>")) == "1");
  CHECK(value_in(times(10'000, "<li><a href=/x>some text</a>") + field) == "1");
  CHECK(value_in(times(1000, "<p>" + std::string(127, 'x')) + field) == "1");
}

TEST_CASE("forms: a hostile page is refused, and the next is read") {
  const std::string opening = GENERATE("<div>", "<span>", "<table><td>", "<template>", "<b><i>");
  CHECK_REFUSED(value_in(times(300'000, opening)), "more than 512 elements deep");
  CHECK_REFUSED(value_in("<table>" + times(30'000, opening + std::string(127, 'x'))), "form_value: the page");
  CHECK(value_in(field) == "1");
}

TEST_CASE("forms: each other limit has its refusal") {
  CHECK_REFUSED(value_in(std::string((4 << 20) + 1, 'x')), "larger than 4 MiB");
  CHECK_REFUSED(value_in(times(260'000, "<br>")), "too m");
  std::string tag = "<p";
  for (int i = 0; i < 400'000; ++i) tag += fmt::format(" a{}", i);
  CHECK_REFUSED(value_in(tag + '>'), "too much time");
}

TEST_CASE("forms: a page on which Gumbo fails an assertion does not end the process") {
  // A Gumbo that was built without assertions reads it.
  const std::string outcome = refusal_of([] { value_in("<table><math><mi><![CDATA[x]]>x<textarea>"); });
  CHECK((outcome == "no error" || outcome.find("too malformed") != std::string::npos));
  CHECK(value_in(field) == "1");
}

}  // namespace cowrk::html_form_test
