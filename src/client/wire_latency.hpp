#pragma once

#include "client/request_tracker.hpp"
#include "io/socket.hpp"

// --kernel-timestamps: splits a request's time into what passed on the wire and what cowrk added.
namespace cowrk::client {

/// Call when the first send of what the tracker last launched has returned, and before any read.
void start_wire_clock(io::socket& socket, const request_tracker& tracker);

/// Call when the last read has completed `count` responses, from the one at `index` on.
void record_wire_latency(context& thread, io::socket& socket, const request_tracker& tracker,
                         std::size_t index, std::size_t count, time_point now);

}  // namespace cowrk::client
