#include "text/flat_table.hpp"

#include "support/catch.hpp"

namespace cowrk::flat_table_test {

TEST_CASE("a flat table gives its values in order") {
  std::vector<flat_value> values;
  REQUIRE(read_flat_table(" # one\r\nurl='/a\\\"#'\r\n\theader = [ # two\n\"A: 1\" ,\n'',]\n\nat = 0.50",
                          values));
  std::string seen;
  for (const flat_value& each : values) seen.append(each.key).append("=").append(each.text) += '|';
  CHECK(seen == "url=/a\\\"#|header=A: 1|header=|at=0.50|");
  CHECK(values[0].is == flat_value::type::string);
  CHECK(values[1].is == flat_value::type::array_item);
  CHECK(values[3].is == flat_value::type::number);
}

TEST_CASE("a mistake in a table, or a rarer form, is left to the full parser") {
  std::vector<flat_value> values;
  for (const std::string_view text :
       {"a = 1",          "\na = 1 b = 2",   "\na = 1\na = 2", "\na = 01",        "\na = 1.",
        "\na = 1e3",      "\na = 1_0",       "\na = -1",       "\na =\n1",        "\na.b = 1",
        "\n= 1",          "\na = true",      "\na = 1\rb = 2", "\na = 1 # \x01",  "\n[b]",
        "\na = \"b\\n\"", "\na = \"b\nc\"",  "\na = \"b",      "\na = \"é\"",     "\na = \"\"\"b\"\"\"",
        "\na = '''b'''",  "\na = []",        "\na = [1]",      "\na = ['b' 'c']", "\na = ['b',,]",
        "\na = ['b'",     "\na = 2030-01-01"}) {
    CAPTURE(text);
    CHECK_FALSE(read_flat_table(text, values));
  }
}

}  // namespace cowrk::flat_table_test
