#pragma once

#include "client/ledger.hpp"
#include "sim/network.hpp"

// How a workload, which is not told where it runs, writes into its thread's journal.
namespace cowrk::sim {

struct thread_witness {
  network* net = nullptr;
  const client::ledger* ledger = nullptr;
};

inline thread_local thread_witness witness;

inline void note_taken(std::uint64_t number, std::size_t batch_size, request_facts facts) {
  witness.net->note(event_kind::taken, -1, number, batch_size);
  witness.net->log->requests.push_back(std::move(facts));
}

inline void note_failure(std::uint64_t number, error cause) {
  witness.net->note(event_kind::returned_failed, -1, number, cause == errors::timeout ? 1 : 0);
}

}  // namespace cowrk::sim
