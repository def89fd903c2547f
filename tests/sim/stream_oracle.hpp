#pragma once

#include "sim/books.hpp"

// The figures of event streams, by the rules of docs/streams.md and docs/models.md.
namespace cowrk::sim {

constexpr bool is_event(piece what) {
  return what != piece::head && what != piece::comment && what != piece::error;
}

/// Also for an arrival of the warm-up, whose events may come after it.
void add_stream(const trial& what, const history& past, const arrival_view& view, books& into);
/// Enters the long waits, once every thread has been added.
void finish_streams(books& all);

}  // namespace cowrk::sim
