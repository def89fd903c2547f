#include "metrics/distributions.hpp"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include "support/catch.hpp"

namespace cowrk::distributions_test {

bool agrees(double found, double reference) { return std::abs(found - reference) <= 1e-5 * reference; }

TEST_CASE("the bounds of the normal distribution and of Student's agree with Boost's") {
  const double chance = GENERATE(0.4, 0.05, 0.001, 1e-7);
  CAPTURE(chance);
  CHECK(agrees(metrics::normal_bound(chance), -quantile(boost::math::normal(), chance)));
  for (const std::uint64_t degrees : {1U, 2U, 3U, 4U, 9U, 30U, 2047U}) {
    CAPTURE(degrees);
    CHECK(agrees(metrics::student_bound(degrees, chance),
                 -quantile(boost::math::students_t(static_cast<double>(degrees)), chance)));
  }
}

TEST_CASE("the tail of the binomial distribution agrees with Boost's") {
  CHECK(agrees(metrics::binomial_tail(10, 10, 0.5), 1.0 / 1024));
  CHECK(agrees(metrics::binomial_tail(40, 60, 0.3), boost::math::ibeta(40.0, 21.0, 0.3)));
  CHECK(agrees(metrics::binomial_tail(5'003'000, 10'000'000, 0.5),
               boost::math::ibeta(5'003'000.0, 4'997'001.0, 0.5)));
  CHECK(metrics::binomial_tail(1'000'000, 1'000'000, 0.5) == 0);
}

}  // namespace cowrk::distributions_test
