#pragma once

#include <optional>

#include "sim/trial.hpp"

// What became of each request, worked out from a journal by the rules of docs/results.md.
namespace cowrk::sim {

enum class fate : std::uint8_t { waiting, answered, read_error, write_error, aborted, given_up, starved };

struct request_history : request_facts {
  std::uint64_t number = 0;
  time_point taken_at;
  /// `never` in a closed loop.
  time_point due = never;
  bool in_warmup = false;
  bool starts_batch = false;
  bool ends_batch = false;
  /// Each time that it was sent.
  std::vector<time_point> sends;
  time_point first_byte_at = never;
  time_point ended_at = never;
  fate outcome = fate::waiting;
  /// Tells apart requests that ended at one instant.
  std::size_t ended_as = 0;
  unsigned status = 0;
};

/// An attempt to connect that failed, or a read error that belongs to no request.
struct incident {
  time_point from;
  time_point at;
};

struct history {
  std::deque<request_history> requests;
  /// The due times of counted arrivals that no user took, and that -n allows.
  std::vector<time_point> backlog;
  std::vector<incident> connects;
  std::vector<incident> failed_connects;
  std::vector<incident> loose_read_errors;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  time_point counting_from;
  time_point end;
};

/// Throws a setup_error if the client did something that the rules forbid, or left undone what they demand.
history replay(const trial& what, const journal& log, std::size_t thread);

}  // namespace cowrk::sim
