#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/grpc_status.hpp"
#include "metrics/agreed_tls.hpp"
#include "metrics/check_verdict.hpp"
#include "metrics/duel.hpp"
#include "metrics/failures.hpp"
#include "metrics/histogram.hpp"
#include "metrics/histogram_codec.hpp"
#include "metrics/model_speeds.hpp"
#include "metrics/outcome.hpp"
#include "metrics/scraped_series.hpp"
#include "metrics/server_use.hpp"
#include "metrics/tail.hpp"

// What a run measured. docs/results.md defines each figure. Histograms hold microseconds.
// Each counter, gauge and histogram of a tally or a run also has a line in table.cpp.
namespace cowrk::metrics {

using cause_counts = std::map<std::string, std::uint64_t, std::less<>>;
using status_counts = std::map<int, std::uint64_t>;

struct request_counts {
  std::uint64_t sent = 0;
  std::uint64_t responses = 0;
  std::uint64_t failed = 0;
  std::uint64_t unfinished = 0;
  std::uint64_t unsent = 0;
  std::uint64_t resent = 0;
  /// Those of `unsent` that were given up because their origin could not be reached.
  std::uint64_t unreached = 0;
  /// Those of `responses` that were right, but came after the timeout.
  std::uint64_t late = 0;
  /// Requests that were made to follow a redirect.
  std::uint64_t redirected = 0;
  /// Those of `responses` that sent a flow's user to log in again. Their arrivals go on with the repeat.
  std::uint64_t renewals = 0;
  /// Those of `unfinished` that were streams, and alive.
  std::uint64_t streaming = 0;
  /// Those of `streaming` that had yet to meet an expectation.
  std::uint64_t unmet = 0;
  /// Those of a whole run's `responses` that are not known to have come from the server under test.
  std::uint64_t answered_elsewhere = 0;

  void merge(const request_counts& other);
};

struct error_counts {
  std::uint64_t connect = 0;
  std::uint64_t read = 0;
  std::uint64_t write = 0;
  std::uint64_t timeout = 0;
  std::uint64_t status = 0;
  /// Responses that missed an expectation, and that are not in `status`.
  std::uint64_t expectation = 0;
  /// Iterations of a scenario that threw, with --on-exception continue.
  std::uint64_t exception = 0;
  /// Errors that belong to no arrival, such as an exception or bytes that nobody asked for.
  std::uint64_t stray = 0;
  cause_counts causes;

  [[nodiscard]] std::uint64_t of_sockets() const { return connect + read + write + timeout; }
  [[nodiscard]] std::uint64_t wrong_responses() const { return status + expectation; }
  [[nodiscard]] std::uint64_t total() const { return of_sockets() + wrong_responses() + exception; }
  void merge(const error_counts& other);
};

/// The figures kept for a whole run, and again for each step or target.
struct tally {
  request_counts requests;
  error_counts errors;
  status_counts status;
  histogram latency;
  /// For a step or a target: how long it had left its requests unanswered at the end, if that is unusual.
  double silent_s = 0;

  /// Server-sent events, and the messages of WebSocket subscriptions and of gRPC's streams.
  std::uint64_t events = 0;
  std::uint64_t output_tokens = 0;
  /// A model's events with output, also of answers that then failed.
  std::uint64_t output_events = 0;
  /// As the answers that ended well stated them. The cached ones are among the input.
  std::uint64_t input_tokens = 0;
  std::uint64_t cached_tokens = 0;
  /// Streams that stated no usage, so that their events were taken for tokens.
  std::uint64_t streams_without_usage = 0;
  /// The same, for those whose events contradicted their usage.
  std::uint64_t streams_with_wrong_usage = 0;
  /// Streams whose events could have held all their tokens, but some of which were taken to be hidden.
  std::uint64_t streams_with_guessed_tpot = 0;
  /// Successful requests that met the limits of --goodput.
  std::uint64_t good_requests = 0;
  /// Streams that were not bad at the end, but had already missed one of those limits.
  std::uint64_t doomed_requests = 0;
  /// Streams that ended well, but without an event, or with --llm without output.
  std::uint64_t empty_streams = 0;
  histogram first_event;
  histogram event_gap;
  histogram ttft;
  histogram itl;
  histogram tpot;
  /// Indexed by code.
  std::array<std::uint64_t, grpc_status_names.size()> grpc_statuses{};

  outcome_counts outcomes;
  /// The last status of each arrival that had one, by whether its outcome was good.
  status_counts good_status;
  status_counts bad_status;
  /// The good arrivals that were streams, and alive at the end.
  std::uint64_t good_streams = 0;
  /// The good arrivals that were gRPC calls.
  std::uint64_t good_calls = 0;
  /// Arrivals that have timed out, less those of them that have an outcome. It is zero for a whole run, and
  /// may be below zero for a stretch of one.
  std::int64_t hanging = 0;

  /// Whether the server has answered: with a response, or with streams that were alive and right at the end.
  [[nodiscard]] bool has_answers() const {
    return requests.responses > 0 || (requests.streaming > 0 && requests.unmet == 0);
  }
  /// By the counts of requests. The outcomes of a whole run add up to this.
  [[nodiscard]] std::uint64_t arrivals() const {
    return requests.sent + requests.unsent - requests.redirected - requests.renewals;
  }
  /// Whether those counts and the outcomes add up, as they must once the run has ended.
  [[nodiscard]] bool is_balanced() const;

  void merge(const tally& other);
};

using timing = histogram tally::*;
inline constexpr std::array<timing, 5> stream_timings{&tally::first_event, &tally::event_gap, &tally::ttft,
                                                      &tally::itl, &tally::tpot};

/// The outcomes of a scenario's named check.
struct check_tally {
  std::string name;
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
};

struct interval {
  /// Seconds from the start of the run to the interval's end.
  double end_s = 0;
  double length_s = 0;
  std::uint64_t responses = 0;
  std::uint64_t errors = 0;
  std::uint64_t bytes_read = 0;
  packed_histogram latency;
  status_counts status;
  cause_counts causes;
  /// The time that users were active, added up.
  double active_user_s = 0;
  std::uint64_t events = 0;
  /// Of the arrivals that ended in it. The last one also has those that were left at the end.
  outcome_counts outcomes;
  packed_histogram ttft;
  server_use server;
  std::uint64_t answered_elsewhere = 0;

  [[nodiscard]] double start_s() const { return end_s - length_s; }
  [[nodiscard]] double rate() const { return length_s > 0 ? static_cast<double>(responses) / length_s : 0; }
  void relate_server_use() { server.relate_to(responses, answered_elsewhere, length_s); }
  /// The result spans both.
  void merge(const interval& other);
};

/// A run's intervals. When there are too many, neighbours are joined, so memory stays bounded.
class timeline {
 public:
  static constexpr std::size_t max_intervals = 2048;

  timeline() = default;
  /// `width_s` is the length of every interval but the last.
  explicit timeline(double width_s, std::vector<interval> intervals = {}, std::size_t most = max_intervals)
      : width_s_(width_s), most_(most), intervals_(std::move(intervals)) {}

  [[nodiscard]] double width_s() const { return width_s_; }
  [[nodiscard]] const std::vector<interval>& intervals() const { return intervals_; }

  /// Adds `span` to the interval that holds its start.
  void add(const interval& span);
  void merge(const timeline& other);

 private:
  void widen(double width_s);

  double width_s_ = 1;
  std::size_t most_ = max_intervals;
  std::vector<interval> intervals_;
};

struct step : tally {
  /// So many of a run's steps or targets have intervals of their own, and so many each.
  static constexpr std::size_t most_with_intervals = 16;
  static constexpr std::size_t max_intervals = 128;

  std::string name;
  /// They hold only responses, errors, outcomes, and latencies to two digits.
  timeline intervals{1, {}, max_intervals};

  void merge(const step& other);
};

/// How loaded one worker thread, or one shard of a run, was.
struct generator_health {
  /// A thread that is busy for this share of the time has none to spare.
  static constexpr double saturation = 0.9;

  std::string name;
  /// The share of a core that it used.
  double cpu = 0;
  /// The share of the run that it was working, waiting for a CPU or robbed of it. Idle polling is left out.
  double busy = 0;
  std::uint64_t lag_p99_us = 0;
  bool saturated = false;
};

struct probe {
  double rate = 0;
  double achieved = 0;
  std::uint64_t p50_us = 0;
  std::uint64_t p99_us = 0;
  std::uint64_t errors = 0;
  /// Empty if it passed.
  std::string failure;
  /// Why it failed: "generator", "connections", "server" or "unknown".
  std::string limited_by;
  model_speeds speeds;
};

struct rate_search {
  /// Zero if no rate passed.
  double rate = 0;
  std::string limited_by;
  std::vector<probe> probes;
};

struct shard_id {
  /// Counted from one.
  std::uint64_t index = 1;
  std::uint64_t count = 1;
};

struct provenance {
  std::string version;
  std::string kernel;
  std::string cpu_model;
  std::string host;
  std::vector<std::string> command_line;
  /// Seconds since the Unix epoch.
  double started_at = 0;
};

/// What a run set out to do, as far as that bears on how its figures are read.
struct run_facts {
  /// Some users waited for each answer before they asked again, and so asked little of a server that was out.
  bool has_closed_loop = false;
  bool has_warmup = false;
  bool has_expectations = false;
  bool reads_events = false;
  bool reads_tokens = false;
  bool has_goodput = false;
  bool has_kernel_timestamps = false;
  /// The rate or the number of users changed as it went on.
  bool has_stages = false;
  bool reads_server_timing = false;
};

using named_values = std::vector<std::pair<std::string, std::string>>;

struct run_result : tally {
  provenance origin;
  std::string url;
  std::string executor;
  /// The flags that shaped the load, so that two results can be checked for being alike.
  std::map<std::string, std::string> settings;
  /// Those that the release which wrote the result did not record.
  std::vector<std::string> unrecorded_settings;
  run_facts facts;
  std::uint64_t threads = 0;
  std::uint64_t connections = 0;
  shard_id shard;
  std::uint64_t seed = 0;
  double duration_s = 0;
  bool paced = false;
  bool interrupted = false;
  bool wrk_corrected = false;

  /// With pacing: the arrivals that came due.
  std::uint64_t due = 0;
  std::uint64_t iterations = 0;
  /// Those of them that ended before the run did.
  std::uint64_t finished_iterations = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t full_handshakes = 0;
  std::uint64_t resumed_handshakes = 0;
  metrics::agreed_tls agreed_tls;
  /// Bodies that ended with a TLS connection which the server did not close in order.
  std::uint64_t bodies_without_close_notify = 0;
  /// Requests that were still waiting at the end, and that are in the latency with that time.
  std::uint64_t long_waits = 0;
  /// How long the server was out.
  double outage_s = 0;
  /// The time that users were active, added up.
  double active_user_s = 0;
  /// Lines that --log-requests had to leave out.
  std::uint64_t dropped_log_lines = 0;
  /// WebSocket messages that came while no request was waiting for one.
  std::uint64_t unasked_messages = 0;
  /// WebSocket messages that were known to be no reply.
  std::uint64_t skipped_messages = 0;
  /// WebSockets on which the server did not take permessage-deflate.
  std::uint64_t declined_deflate = 0;
  /// With udp://: datagrams that came while no request was waiting for one.
  std::uint64_t surplus_datagrams = 0;
  // With --executor xdp.
  std::uint64_t retransmissions = 0;
  std::uint64_t receive_gaps = 0;
  /// Frames that this machine had no room for.
  std::uint64_t dropped_frames = 0;
  std::uint64_t zero_copy_threads = 0;
  // With HTTP/3.
  /// Of those that we sent.
  std::uint64_t lost_packets = 0;
  /// Handshakes in which the server had our address checked first.
  std::uint64_t retries = 0;
  std::uint64_t goaways = 0;
  std::uint64_t idle_timeouts = 0;
  std::uint64_t zero_rtt_accepted = 0;
  std::uint64_t zero_rtt_rejected = 0;
  histogram smoothed_round_trip;
  // With a model: the tokens of each answer that ended well, as far as it stated them.
  histogram input_length;
  histogram cached_length;
  histogram output_length;
  /// The latencies of those answers, added up.
  double answers_s = 0;
  // If cowrk wrote the prompts: the lengths that it was to reach, and how many requests missed theirs.
  std::uint64_t asked_min_input = 0;
  std::uint64_t asked_max_input = 0;
  std::uint64_t asked_min_output = 0;
  std::uint64_t asked_max_output = 0;
  std::uint64_t asked_prefix = 0;
  std::uint64_t asked_turns = 0;
  std::uint64_t off_length_prompts = 0;
  std::uint64_t short_answers = 0;
  /// First prompts of which the server had cached over half, beyond the shared prefix.
  std::uint64_t cached_prompts = 0;
  std::uint64_t whole_conversations = 0;
  /// Rows of --data that a model or a scenario was given after all had been used.
  std::uint64_t reused_rows = 0;

  /// With pacing: from the send, not from the due time.
  histogram uncorrected_latency;
  histogram first_byte;
  histogram connect_time;
  histogram handshake_time;
  histogram upgrade_time;
  /// From when an arrival was due and had a connection, until it was sent.
  histogram lag;
  /// From when an arrival was due, until a connection was free.
  histogram connection_wait;
  /// Responses a second, sampled per thread.
  histogram thread_rate;
  /// With pacing: `uncorrected_latency`, split by whether half of the thread's other users had requests open.
  /// The light side includes the warm-up, since a run that is behind has a light load only at its start.
  histogram light_load_service;
  histogram heavy_load_service;
  /// With kernel timestamps: from the request's packet to the response's last, and the rest of the time from
  /// the send.
  histogram wire_latency;
  histogram added_latency;

  // What took time from the generator, each for the thread that lost most.
  std::uint64_t stalled_us = 0;
  std::uint64_t longest_stall_us = 0;
  std::uint64_t throttled_us = 0;
  std::uint64_t stolen_us = 0;
  std::uint64_t sqpoll_busy_us = 0;

  server_use server;
  /// With a server under test: the CPUs that it and the load could run on.
  std::string server_cpus;
  std::string load_cpus;

  std::vector<generator_health> workers;
  std::vector<generator_health> shards;
  timeline intervals;
  std::vector<step> steps;
  std::vector<step> targets;
  /// A scenario's own histograms. Each whole sample counts there as a response, with its value as the
  /// latency.
  std::vector<step> transactions;
  std::vector<step> own_metrics;
  /// What --group-by was given, such as "header:X-Cache".
  std::string grouped_by;
  std::vector<step> groups;
  /// The metrics of Server-Timing, which are kept as a scenario's own are.
  std::vector<step> server_timings;
  std::vector<scraped_series> scraped;
  tail_evidence tail;
  std::vector<tail_finding> findings;
  std::vector<check_tally> scenario_checks;
  std::vector<check_verdict> checks;
  /// The error that cut the run short, if one did.
  std::string failure;
  /// Why less was run than was planned, if no error was the reason: a signal, say.
  std::string cut_short;
  /// The condition of --abort-if that ended the run. It is among `checks` too, once those are made.
  std::optional<check_verdict> aborted_by;
  std::vector<failure_sample> failures;
  /// Of a script, until the filter has learnt their secrets. They are never written.
  std::vector<std::string> first_requests;
  /// How far {{seq}} has counted, for the next slice. It is never written either.
  std::uint64_t numbers_used = 0;
  /// For `versus`: the arrivals for each server but the tested one, by host and port. Nor are these written.
  cause_counts sent_elsewhere;
  std::vector<std::string> warnings;
  std::optional<rate_search> search;
  /// In the second of the two results of `versus`, which is the new build's.
  std::optional<duel> versus;
  /// In a sweep: the swept flags' values.
  named_values variant;

  /// False for one that only stands for a failure to start.
  [[nodiscard]] bool has_started() const { return threads > 0; }
  [[nodiscard]] bool may_have_mixed_replies() const { return unasked_messages + surplus_datagrams > 0; }
  [[nodiscard]] double per_second(std::uint64_t count) const {
    return duration_s > 0 ? static_cast<double>(count) / duration_s : 0;
  }
  [[nodiscard]] double rate() const { return per_second(requests.responses); }
  /// The share of the time that the server was out, for the whole run or for one of its steps or targets.
  [[nodiscard]] double outage_share(const tally& part) const;
  [[nodiscard]] double outage_share() const { return outage_share(*this); }
  /// The worst of the workers, figure by figure.
  [[nodiscard]] generator_health generator() const;

  void count_elsewhere(const std::string& host_and_port, std::uint64_t count);
  void relate_server_use() { server.relate_to(requests.responses, requests.answered_elsewhere, duration_s); }

  /// Adds the measurements of a worker or a shard that ran at the same time.
  void merge(const run_result& other);
  /// Adds those of another stretch of time.
  void append(const run_result& other) {
    const double both_s = duration_s + other.duration_s;
    merge(other);
    duration_s = both_s;
    relate_server_use();
  }
  /// Adds a later run of the same threads and users, as if they had gone on without a break.
  void extend(run_result later);
};

}  // namespace cowrk::metrics
