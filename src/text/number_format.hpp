#pragma once

#include <string>
#include <vector>

namespace cowrk {

/// wrk's forms: "0.85ms", "24.34k", and "7.81M" for bytes.
std::string format_microseconds(double microseconds);
std::string format_metric(double amount);
std::string format_binary(double bytes);

/// An exact length of time in the largest unit that keeps it whole: "2m", "90s", "500ms".
std::string format_length(double seconds);

/// A share as a percentage, with as many digits as it takes not to look like 0% or 100% when it is not.
std::string format_share(double share);

/// Such as "0,2-5".
std::string format_cpu_list(const std::vector<int>& cpus);

}  // namespace cowrk
