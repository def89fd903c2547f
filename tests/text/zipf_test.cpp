#include <cowrk/random.hpp>

#include <algorithm>

#include "support/catch.hpp"
#include "text/text_template.hpp"

namespace cowrk::zipf_test {

constexpr int draws = 200'000;

/// Within five standard deviations.
void check_count(int count, double chance) {
  INFO(count << " of " << draws << ", for a chance of " << chance);
  CHECK(std::abs(count - draws * chance) <= 5 * std::sqrt(draws * chance * (1 - chance)) + 0.5);
}

/// The weights of the ranks up to `last`. Past the first thousand, the integral is as good as the sum.
double weight_up_to(double last, double exponent) {
  double sum = 0;
  for (int rank = 1; rank <= std::min(last, 1000.0); ++rank) sum += std::pow(rank, -exponent);
  if (last <= 1000) return sum;
  if (exponent == 1) return sum + std::log((last + 0.5) / 1000.5);
  return sum + (std::pow(last + 0.5, 1 - exponent) - std::pow(1000.5, 1 - exponent)) / (1 - exponent);
}

TEST_CASE("Zipf: each number comes as often as its exact chance says") {
  const double exponent = GENERATE(0.0, 0.5, 0.99, 1 - 1e-15, 1.0, 1 + 1e-15, 1.2, 2.0, 3.0);
  const int size = GENERATE(1, 2, 3, 20);
  CAPTURE(exponent, size);
  const zipf_distribution zipf(-5, size - 6, exponent);
  random_source random(1);
  std::vector<int> counts(static_cast<std::size_t>(size));
  for (int i = 0; i < draws; ++i) ++counts.at(static_cast<std::size_t>(zipf(random) + 5));
  for (std::size_t i = 0; i < counts.size(); ++i)
    check_count(counts[i], std::pow(i + 1, -exponent) / weight_up_to(size, exponent));
}

TEST_CASE("Zipf: a huge range has the right shape, and no gaps") {
  const double exponent = GENERATE(0.0, 0.5, 0.99, 1.0, 1.1);
  const std::int64_t highest = GENERATE(as<std::int64_t>(), INT64_MIN + 5'000'000'000, 12345, INT64_MAX);
  CAPTURE(exponent, highest);
  const auto offset_of = [](std::int64_t value) { return static_cast<std::uint64_t>(value) ^ (1ULL << 63U); };
  const zipf_distribution zipf(INT64_MIN, highest, exponent);
  random_source random(2);
  std::vector<std::uint64_t> offsets(draws);
  for (std::uint64_t& offset : offsets) offset = offset_of(zipf(random));
  const auto count = [&](auto test) { return static_cast<int>(std::ranges::count_if(offsets, test)); };

  CHECK(std::ranges::max(offsets) <= offset_of(highest));
  const double size = static_cast<double>(offset_of(highest)) + 1;
  const auto chance_up_to = [&](double rank) {
    return weight_up_to(rank, exponent) / weight_up_to(size, exponent);
  };
  for (const double rank : {1.0, 1e3, 1e6, 4e9, size / 1000, size / 2, size * 0.99}) {
    check_count(count([&](std::uint64_t offset) { return static_cast<double>(offset) < rank; }),
                chance_up_to(rank));
  }
  check_count(count([&](std::uint64_t offset) { return offset >= 1'000'000 && offset % 4 == 1; }),
              (1 - chance_up_to(1e6)) / 4);
}

TEST_CASE("Zipf: a steep one gives only the lowest") {
  const zipf_distribution zipf(7, INT64_MAX, GENERATE(50.0, 1e3, 1e308));
  random_source random(3);
  for (int i = 0; i < 1000; ++i) REQUIRE(zipf(random) == 7);
}

TEST_CASE("Zipf: bad arguments are refused") {
  CHECK_REFUSED(zipf_distribution(2, 1), "lowest number is above");
  for (const double exponent : {-0.1, HUGE_VAL, std::nan("")})
    CHECK_REFUSED(zipf_distribution(1, 2, exponent), "exponent");
}

std::string rendered(std::string_view text) {
  text_template compiled;
  compiled.append(text, text_context::url, placeholders::known);
  random_source random(4);
  std::string out;
  for (int i = 0; i < 50; ++i) compiled.render(out, {1, 0, nullptr, random});
  return out;
}

TEST_CASE("Zipf: the placeholder draws from the distribution") {
  random_source random(4);
  std::string expected;
  for (int i = 0; i < 50; ++i) {
    expected += "/" + std::to_string(zipf_distribution(-3, 1000)(random));
    expected += "/" + std::to_string(zipf_distribution(1, 99, 0.5)(random));
  }
  CHECK(rendered("/{{zipf:-3:1000}}/{{ zipf:1:99:0.5 }}") == expected);
  for (const char* bad : {"{{zipf:}}", "{{zipf:9}}", "{{zipf:1:2.5}}", "{{zipf:1:2:}}", "{{zipf:1:2:1:1}}"})
    CHECK_REFUSED(rendered(bad), "not a range");
  CHECK_REFUSED(rendered("{{zipf:9:1}}"), "in 'zipf:9:1': a Zipf distribution's lowest");
  CHECK_REFUSED(rendered("{{zipf:1:9:-1}}"), "exponent must be");
}

}  // namespace cowrk::zipf_test
