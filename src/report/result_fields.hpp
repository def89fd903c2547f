#pragma once

#include <array>

#include "metrics/run_result.hpp"

// The names in the result file, for the members that describe a run. metrics/table.cpp names what it
// measured.
namespace cowrk::report {

template <class Owner, class Member>
struct field {
  const char* name;
  Member Owner::* member;
};

inline constexpr std::array<field<metrics::run_result, std::uint64_t>, 3> count_fields{{
    {"seed", &metrics::run_result::seed},
    {"threads", &metrics::run_result::threads},
    {"connections", &metrics::run_result::connections},
}};

inline constexpr std::array<field<metrics::run_result, bool>, 3> flag_fields{{
    {"paced", &metrics::run_result::paced},
    {"interrupted", &metrics::run_result::interrupted},
    {"wrk_correction", &metrics::run_result::wrk_corrected},
}};

inline constexpr std::array<field<metrics::run_facts, bool>, 9> fact_fields{{
    {"closed_loop", &metrics::run_facts::has_closed_loop},
    {"warmup", &metrics::run_facts::has_warmup},
    {"expectations", &metrics::run_facts::has_expectations},
    {"events", &metrics::run_facts::reads_events},
    {"tokens", &metrics::run_facts::reads_tokens},
    {"goodput", &metrics::run_facts::has_goodput},
    {"kernel_timestamps", &metrics::run_facts::has_kernel_timestamps},
    {"stages", &metrics::run_facts::has_stages},
    {"server_timing", &metrics::run_facts::reads_server_timing},
}};

inline constexpr std::array<field<metrics::provenance, std::string>, 4> provenance_fields{{
    {"version", &metrics::provenance::version},
    {"kernel", &metrics::provenance::kernel},
    {"cpu", &metrics::provenance::cpu_model},
    {"host", &metrics::provenance::host},
}};

inline constexpr std::array<field<metrics::failure_sample, std::string>, 6> failure_fields{{
    {"step", &metrics::failure_sample::step},
    {"cause", &metrics::failure_sample::cause},
    {"reason", &metrics::failure_sample::reason},
    {"request", &metrics::failure_sample::request},
    {"head", &metrics::failure_sample::head},
    {"body", &metrics::failure_sample::body},
}};

}  // namespace cowrk::report
