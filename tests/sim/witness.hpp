#pragma once

#include <cowrk/result.hpp>

#include "sim/network.hpp"

// How a workload, which is not told where it runs, writes into its thread's journal.
namespace cowrk::sim {

inline thread_local network* threads_network = nullptr;

inline void note_taken(std::uint64_t number, std::size_t batch_size, request_facts facts) {
  threads_network->note(event_kind::taken, -1, number, batch_size);
  threads_network->log->requests.push_back(std::move(facts));
}

inline void note_failure(std::uint64_t number, error cause) {
  threads_network->note(event_kind::returned_failed, -1, number, cause == errors::timeout ? 1 : 0);
}

}  // namespace cowrk::sim
