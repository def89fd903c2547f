#include "metrics/table.hpp"

#include <algorithm>
#include <array>

namespace cowrk::metrics {
namespace {

constexpr unsigned stream_count = metric::checked | metric::exported | metric::of_streams;
constexpr unsigned stream_timing = stream_count | metric::compared | metric::gated;
constexpr unsigned server_figure = metric::checked | metric::compared | metric::exported;

constexpr std::array table{
    metric{"due", &run_result::due, metric::always_written},
    metric{"iterations", &run_result::iterations, metric::always_written},
    metric{"requests.sent", &request_counts::sent, metric::always_written},
    metric{"requests.responses", &request_counts::responses, metric::always_written},
    metric{"requests.failed", &request_counts::failed, metric::always_written},
    metric{"requests.unfinished", &request_counts::unfinished, metric::always_written},
    metric{"requests.unsent", &request_counts::unsent, metric::always_written},
    metric{"requests.resent", &request_counts::resent, metric::always_written},
    metric{"errors.connect", &error_counts::connect, metric::always_written},
    metric{"errors.read", &error_counts::read, metric::always_written},
    metric{"errors.write", &error_counts::write, metric::always_written},
    metric{"errors.timeout", &error_counts::timeout, metric::always_written},
    metric{"errors.status", &error_counts::status, metric::always_written},
    metric{"latency_us", &tally::latency, metric::always_written | metric::checked},
    metric{"bytes.read", &run_result::bytes_read, metric::always_written},
    metric{"bytes.written", &run_result::bytes_written, metric::always_written},
    metric{"tls.full_handshakes", &run_result::full_handshakes, metric::always_written},
    metric{"tls.resumed_handshakes", &run_result::resumed_handshakes, metric::always_written},
    metric{"uncorrected_latency_us", &run_result::uncorrected_latency, metric::checked},
    metric{"first_byte_us", &run_result::first_byte, metric::checked},
    metric{"connect_us", &run_result::connect_time, metric::checked},
    metric{"tls_handshake_us", &run_result::handshake_time, metric::checked},
    metric{"lag_us", &run_result::lag, metric::checked},
    metric{"connection_wait_us", &run_result::connection_wait, metric::checked},
    metric{"thread_rate", &run_result::thread_rate},
    metric{"requests.unreached", &request_counts::unreached},
    metric{"tls.bodies_without_close_notify", &run_result::bodies_without_close_notify},
    metric{"long_waits", &run_result::long_waits},
    metric{"outage_s", &run_result::outage_s, metric::maximum | metric::checked},
    metric{"silent_s", &tally::silent_s, metric::maximum | metric::checked},
    metric{"service.light_load_us", &run_result::light_load_service, metric::checked},
    metric{"service.heavy_load_us", &run_result::heavy_load_service, metric::checked},
    metric{"wire_latency_us", &run_result::wire_latency, metric::checked | metric::compared},
    metric{"added_latency_us", &run_result::added_latency, metric::checked},
    metric{"generator.stalled_us", &run_result::stalled_us, metric::maximum | metric::checked},
    metric{"generator.longest_stall_us", &run_result::longest_stall_us, metric::maximum | metric::checked},
    metric{"generator.throttled_us", &run_result::throttled_us, metric::maximum | metric::checked},
    metric{"generator.stolen_us", &run_result::stolen_us, metric::maximum | metric::checked},
    metric{"generator.sqpoll_busy_us", &run_result::sqpoll_busy_us, metric::maximum | metric::checked},
    metric{"requests.late", &request_counts::late},
    metric{"requests.redirected", &request_counts::redirected},
    metric{"errors.expectation", &error_counts::expectation},
    metric{"errors.exception", &error_counts::exception},
    metric{"active_user_s", &run_result::active_user_s},
    metric{"dropped_log_lines", &run_result::dropped_log_lines},
    metric{"requests.streaming", &request_counts::streaming},
    metric{"requests.unmet", &request_counts::unmet},
    metric{"events.count", &tally::events, stream_count},
    metric{"first_event_us", &tally::first_event, stream_timing},
    metric{"event_gap_us", &tally::event_gap, stream_timing},
    metric{"ttft_us", &tally::ttft, stream_timing},
    metric{"itl_us", &tally::itl, stream_timing},
    metric{"tpot_us", &tally::tpot, stream_timing},
    metric{"llm.output_tokens", &tally::output_tokens, stream_count},
    metric{"llm.streams_without_usage", &tally::streams_without_usage},
    metric{"goodput.requests", &tally::good_requests, stream_count},
    metric{"goodput.missed_while_open", &tally::doomed_requests},
    metric{"events.empty_streams", &tally::empty_streams, metric::checked},
    metric{"events.good_streams", &tally::good_streams},
    metric{"grpc.good_calls", &tally::good_calls},
    metric{"errors.stray", &error_counts::stray},
    metric{"websocket.upgrade_us", &run_result::upgrade_time, metric::checked},
    metric{"websocket.unasked_messages", &run_result::unasked_messages, metric::checked},
    metric{"websocket.skipped_messages", &run_result::skipped_messages, metric::checked},
    metric{"websocket.declined_deflate", &run_result::declined_deflate, metric::checked},
    metric{"xdp.retransmissions", &run_result::retransmissions, metric::checked},
    metric{"xdp.receive_gaps", &run_result::receive_gaps, metric::checked},
    metric{"xdp.dropped_frames", &run_result::dropped_frames, metric::checked},
    metric{"xdp.zero_copy_threads", &run_result::zero_copy_threads},
    metric{"quic.lost_packets", &run_result::lost_packets, metric::checked},
    metric{"quic.retries", &run_result::retries, metric::checked},
    metric{"quic.goaways", &run_result::goaways, metric::checked},
    metric{"quic.idle_timeouts", &run_result::idle_timeouts, metric::checked},
    metric{"quic.zero_rtt_accepted", &run_result::zero_rtt_accepted, metric::checked},
    metric{"quic.zero_rtt_rejected", &run_result::zero_rtt_rejected, metric::checked},
    metric{"quic.smoothed_rtt_us", &run_result::smoothed_round_trip, metric::checked},
    metric{"llm.input_tokens", &tally::input_tokens, stream_count},
    metric{"llm.cached_tokens", &tally::cached_tokens, stream_count},
    metric{"llm.streams_with_wrong_usage", &tally::streams_with_wrong_usage},
    metric{"llm.streams_with_guessed_tpot", &tally::streams_with_guessed_tpot},
    metric{"llm.output_events", &tally::output_events},
    metric{"llm.input_length", &run_result::input_length, metric::checked},
    metric{"llm.cached_length", &run_result::cached_length, metric::checked},
    metric{"llm.output_length", &run_result::output_length, metric::checked},
    metric{"llm.asked_min_input", &run_result::asked_min_input, metric::maximum},
    metric{"llm.asked_max_input", &run_result::asked_max_input, metric::maximum},
    metric{"llm.asked_min_output", &run_result::asked_min_output, metric::maximum},
    metric{"llm.asked_max_output", &run_result::asked_max_output, metric::maximum},
    metric{"llm.asked_prefix", &run_result::asked_prefix, metric::maximum},
    metric{"llm.asked_turns", &run_result::asked_turns, metric::maximum},
    metric{"llm.off_length_prompts", &run_result::off_length_prompts},
    metric{"llm.short_answers", &run_result::short_answers},
    metric{"llm.cached_prompts", &run_result::cached_prompts},
    metric{"llm.whole_conversations", &run_result::whole_conversations},
    metric{"llm.answers_s", &run_result::answers_s, metric::checked},
    metric{"reused_rows", &run_result::reused_rows},
    metric{"requests.renewals", &request_counts::renewals},
    metric{"finished_iterations", &run_result::finished_iterations},
    metric{"server.cpu_per_request_us", &server_use::cpu_per_request_us, server_figure | metric::gated},
    metric{"server.cpu", &server_use::cpu, server_figure | metric::percentage},
    metric{"server.cpu_time_s", &server_use::cpu_time_s, metric::checked},
    metric{"server.peak_memory_bytes", &server_use::peak_memory_bytes, server_figure},
    metric{"server.context_switches", &server_use::context_switches, server_figure},
    metric{"requests.answered_elsewhere", &request_counts::answered_elsewhere},
    metric{"udp.surplus_datagrams", &run_result::surplus_datagrams, metric::checked},
};

}  // namespace

metric_table all_metrics() { return table; }

const metric& latency_metric() {
  return *std::find_if(table.begin(), table.end(),
                       [](const metric& entry) { return entry.path == "latency_us"; });
}

bool metric::is_measured_in(const run_result& run) const {
  if (group() == "xdp") return run.executor == "xdp";
  if (path == "server.cpu_per_request_us") return run.server.cpu_per_request_us > 0;
  if (path.starts_with("server.cpu")) return run.server.cpu_time_s > 0;
  if (group() == "server") return run.server.is_measured();
  if (path == "llm.input_tokens") return run.input_length.count() > 0;
  if (path == "llm.cached_tokens") return run.cached_length.count() > 0;
  return group() != "quic" || run.smoothed_round_trip.count() > 0;
}

bool metric::is_always_in(const run_result& run) const {
  if (group() == "llm" && has(of_streams)) return run.output_length.count() > 0 || run.facts.reads_tokens;
  return has(always_written) ||
         ((group() == "xdp" || group() == "quic" || group() == "server") && is_measured_in(run));
}

std::string_view metric::group() const {
  const std::size_t dot = path.find('.');
  return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

std::string_view metric::key() const { return group().empty() ? path : path.substr(group().size() + 1); }

std::string_view metric::name() const {
  return path.ends_with("_us") || path.ends_with("_s") || is_size() ? path.substr(0, path.rfind('_')) : path;
}

bool metric::is_histogram() const {
  return std::holds_alternative<histogram tally::*>(member) ||
         std::holds_alternative<histogram run_result::*>(member);
}

}  // namespace cowrk::metrics
