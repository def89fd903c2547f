#pragma once

#include <array>

#include "metrics/run_result.hpp"

// The names in the result file, for the members that its writer and its reader treat alike.
namespace cowrk::report {

template <class Owner, class Member>
struct field {
  const char* name;
  Member Owner::* member;
};

inline constexpr std::array<field<stats::request_counts, std::uint64_t>, 6> request_fields{{
    {"sent", &stats::request_counts::sent},
    {"responses", &stats::request_counts::responses},
    {"failed", &stats::request_counts::failed},
    {"unfinished", &stats::request_counts::unfinished},
    {"unsent", &stats::request_counts::unsent},
    {"resent", &stats::request_counts::resent},
}};

inline constexpr std::array<field<stats::error_counts, std::uint64_t>, 5> error_fields{{
    {"connect", &stats::error_counts::connect},
    {"read", &stats::error_counts::read},
    {"write", &stats::error_counts::write},
    {"timeout", &stats::error_counts::timeout},
    {"status", &stats::error_counts::status},
}};

inline constexpr std::array<field<stats::run_result, std::uint64_t>, 5> count_fields{{
    {"seed", &stats::run_result::seed},
    {"threads", &stats::run_result::threads},
    {"connections", &stats::run_result::connections},
    {"due", &stats::run_result::due},
    {"iterations", &stats::run_result::iterations},
}};

inline constexpr std::array<field<stats::run_result, bool>, 3> flag_fields{{
    {"paced", &stats::run_result::paced},
    {"interrupted", &stats::run_result::interrupted},
    {"wrk_correction", &stats::run_result::wrk_corrected},
}};

inline constexpr std::array<field<stats::run_result, stats::histogram>, 7> histogram_fields{{
    {"uncorrected_latency_us", &stats::run_result::uncorrected_latency},
    {"first_byte_us", &stats::run_result::first_byte},
    {"connect_us", &stats::run_result::connect_time},
    {"tls_handshake_us", &stats::run_result::handshake_time},
    {"lag_us", &stats::run_result::lag},
    {"connection_wait_us", &stats::run_result::connection_wait},
    {"thread_rate", &stats::run_result::thread_rate},
}};

inline constexpr std::array<field<stats::provenance, std::string>, 4> provenance_fields{{
    {"version", &stats::provenance::version},
    {"kernel", &stats::provenance::kernel},
    {"cpu", &stats::provenance::cpu_model},
    {"host", &stats::provenance::host},
}};

}  // namespace cowrk::report
