#include <cmath>

#include "metrics/inference.hpp"
#include "support/catch.hpp"

namespace cowrk::inference_test {

TEST_CASE("the median's interval") {
  const metrics::median_estimate five = metrics::estimate_median({5, 1, 4, 2, 3});
  CHECK((five.median == 3 && five.low == 1 && five.high == 5));
  CHECK(std::abs(five.confidence - 0.9375) < 1e-12);
  const metrics::median_estimate ten = metrics::estimate_median({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  CHECK((ten.median == 5.5 && ten.low == 2 && ten.high == 9));
  CHECK(std::abs(ten.confidence - (1 - 22.0 / 1024)) < 1e-12);
}

}  // namespace cowrk::inference_test
