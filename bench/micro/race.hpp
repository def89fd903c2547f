#pragma once

#include "micro/meter.hpp"

// The work that race_cowrk.cpp and race_asio.cpp both do.
namespace cowrk::bench::race {

inline constexpr std::size_t message_size = 64;
inline constexpr std::initializer_list<std::int64_t> connection_counts{1, 16, 256};
inline constexpr std::initializer_list<std::int64_t> timed_connection_counts{16};
inline constexpr std::initializer_list<std::int64_t> channel_capacities{1, 64};
/// It never runs out.
inline constexpr std::chrono::hours time_limit{1};

}  // namespace cowrk::bench::race
