#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metrics/histogram.hpp"

namespace cowrk::metrics {

/// HdrHistogram's compressed V2 encoding, before base64.
std::string encode(const histogram& samples);

/// Nothing if `bytes` are damaged, or are not a histogram of three digits with a unit of one.
std::optional<histogram> decode(std::string_view bytes);

/// A histogram in compact form, for storage: a byte or two for each bucket in use, and nothing lost.
class packed_histogram {
 public:
  packed_histogram() = default;
  explicit packed_histogram(const histogram& samples);

  [[nodiscard]] histogram unpack() const;

 private:
  std::string bytes_;
  std::uint64_t min_ = 0;
  std::uint64_t max_ = 0;
  double sum_ = 0;
};

}  // namespace cowrk::metrics
