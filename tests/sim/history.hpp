#pragma once

#include <algorithm>
#include <optional>

#include "sim/trial.hpp"

// What became of each request, worked out from a journal by the rules of docs/results.md.
namespace cowrk::sim {

enum class fate : std::uint8_t { waiting, answered, read_error, write_error, aborted, given_up, starved };

/// A request whose redirect was followed.
struct followed_hop {
  std::vector<time_point> sends;
  unsigned status = 0;
  time_point ended_at;
};

struct heard_piece {
  time_point at;
  piece what;
  /// Tells apart what happened at one instant.
  std::size_t order;
};

/// One arrival. `number`, `origin`, `sends` and the answer are those of its latest hop.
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
  std::optional<std::uint64_t> location;
  bool has_value = false;
  /// For a repeat: the clock that it takes over.
  time_point repeats_since = never;
  /// Its redirect was one too many, or led nowhere.
  bool is_dead_end = false;
  std::vector<followed_hop> earlier_hops;
  std::size_t first_origin = 0;
  time_point first_sent = never;
  /// Empty unless a stream has opened.
  std::vector<heard_piece> pieces;
  /// For one of the warm-up: when it joined the run as a stream that was out, and so kept its clock.
  time_point joined_as_stream = never;

  /// When its stream was last heard of; otherwise long ago.
  [[nodiscard]] time_point heard_at() const { return pieces.empty() ? time_point() : pieces.back().at; }
  /// `never` if its stream has had no such piece.
  [[nodiscard]] time_point first(piece what) const {
    const auto found = std::ranges::find(pieces, what, &heard_piece::what);
    return found == pieces.end() ? never : found->at;
  }
  [[nodiscard]] bool has(piece what) const { return first(what) != never; }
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
  /// How long those iterations had been due that began, but found no room for a request.
  std::vector<duration> idle_iterations;
  std::vector<incident> connects;
  std::vector<incident> failed_connects;
  std::vector<incident> loose_read_errors;
  /// A scenario's checks after the warm-up.
  metrics::check_tally checks;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  /// Whether the run was given up, because its server had stopped answering.
  bool has_stalled = false;
  time_point counting_from;
  /// When a drain began, or else the end.
  time_point end_of_load;
  time_point end;
};

/// Whether its stream has had an event that ends it as wrong.
bool has_wrong_piece(const trial& what, const request_history& request);

/// Throws a setup_error if the client did something that the rules forbid, or left undone what they demand.
history replay(const trial& what, const journal& log, std::size_t thread);

}  // namespace cowrk::sim
