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

inline constexpr std::array<field<metrics::request_counts, std::uint64_t>, 6> request_fields{{
    {"sent", &metrics::request_counts::sent},
    {"responses", &metrics::request_counts::responses},
    {"failed", &metrics::request_counts::failed},
    {"unfinished", &metrics::request_counts::unfinished},
    {"unsent", &metrics::request_counts::unsent},
    {"resent", &metrics::request_counts::resent},
}};

inline constexpr std::array<field<metrics::error_counts, std::uint64_t>, 5> error_fields{{
    {"connect", &metrics::error_counts::connect},
    {"read", &metrics::error_counts::read},
    {"write", &metrics::error_counts::write},
    {"timeout", &metrics::error_counts::timeout},
    {"status", &metrics::error_counts::status},
}};

inline constexpr std::array<field<metrics::run_result, std::uint64_t>, 5> count_fields{{
    {"seed", &metrics::run_result::seed},
    {"threads", &metrics::run_result::threads},
    {"connections", &metrics::run_result::connections},
    {"due", &metrics::run_result::due},
    {"iterations", &metrics::run_result::iterations},
}};

inline constexpr std::array<field<metrics::run_result, bool>, 3> flag_fields{{
    {"paced", &metrics::run_result::paced},
    {"interrupted", &metrics::run_result::interrupted},
    {"wrk_correction", &metrics::run_result::wrk_corrected},
}};

inline constexpr std::array<field<metrics::run_result, metrics::histogram>, 7> histogram_fields{{
    {"uncorrected_latency_us", &metrics::run_result::uncorrected_latency},
    {"first_byte_us", &metrics::run_result::first_byte},
    {"connect_us", &metrics::run_result::connect_time},
    {"tls_handshake_us", &metrics::run_result::handshake_time},
    {"lag_us", &metrics::run_result::lag},
    {"connection_wait_us", &metrics::run_result::connection_wait},
    {"thread_rate", &metrics::run_result::thread_rate},
}};

inline constexpr std::array<field<metrics::provenance, std::string>, 4> provenance_fields{{
    {"version", &metrics::provenance::version},
    {"kernel", &metrics::provenance::kernel},
    {"cpu", &metrics::provenance::cpu_model},
    {"host", &metrics::provenance::host},
}};

}  // namespace cowrk::report
