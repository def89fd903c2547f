#include "analysis/caveats.hpp"

#include <fmt/format.h>

#include "text/number_format.hpp"

namespace cowrk::analysis {
namespace {

void add_model_caveats(const metrics::run_result& result, std::vector<std::string>& warnings) {
  if (result.errors.causes.contains("llm_unfinished") &&
      result.outcomes[metrics::outcome::good] == result.good_streams)
    warnings.emplace_back(
        "no stream had a finish reason; --llm reads completions, the Responses API, the Messages API and "
        "Ollama's, and --sse any event stream");
  if (result.streams_without_usage > 0) {
    warnings.push_back(fmt::format(
        R"({} of the streams stated no usage, so each event with content was taken for one token; add "stream_options": {{"include_usage": true}} to the body)",
        result.streams_without_usage));
  }
  if (result.streams_with_wrong_usage > 0) {
    warnings.push_back(
        fmt::format("{} of the streams stated a usage that their events contradict, so their tokens were "
                    "counted from the "
                    "events",
                    result.streams_with_wrong_usage));
  }
  if (result.streams_with_guessed_tpot > 0) {
    warnings.push_back(
        fmt::format("{} of the streams stated more tokens than their text is likely to hold, so the rest "
                    "were taken for hidden ones; if the server hides none, their tpot is too large",
                    result.streams_with_guessed_tpot));
  }
  // An answer that takes no time leaves nothing to explain.
  constexpr std::uint64_t notable_us = 50'000;
  if (result.output_length.max() > 2 && result.tpot.count() == 0 && result.ttft.percentile(50) > notable_us &&
      result.empty_streams < result.output_length.count()) {
    warnings.emplace_back(
        R"(each answer came all at once, so ttft is the time of the whole answer, and there is no tpot; for those, the body needs "stream": true, and no proxy may buffer the answer)");
  }
}

void add_prompt_caveats(const metrics::run_result& result, std::vector<std::string>& warnings) {
  if (result.reused_rows > 0 && (result.facts.reads_tokens || result.ttft.count() > 0)) {
    warnings.push_back(
        fmt::format("the rows of --data ran out, so {} were used again, and the server may have had those "
                    "prompts cached; "
                    "give more rows",
                    result.reused_rows));
  }
  if (result.asked_turns == 0 && result.input_tokens > 0 &&
      10 * result.cached_tokens >= 9 * result.input_tokens) {
    warnings.push_back(fmt::format(
        "the server had {} of the input tokens in its cache, so ttft is not that of a new prompt; vary the "
        "prompts with --data, or use --input-tokens",
        format_share(std::min(
            static_cast<double>(result.cached_tokens) / static_cast<double>(result.input_tokens), 1.0))));
  }
  if (result.cached_prompts > 0) {
    warnings.push_back(
        fmt::format("the server had {} of the prompts in its cache, so their ttft is not that of a new one; "
                    "an earlier run may have had the same --seed",
                    result.cached_prompts));
  }
  if (result.asked_turns > 0 && result.whole_conversations == 0 &&
      result.outcomes[metrics::outcome::undecided] + result.outcomes[metrics::outcome::good] > 0) {
    warnings.push_back(
        fmt::format("no {} reached its end; give the run more time with -d, or more requests with -n",
                    result.asked_turns > 1 ? "conversation" : "answer"));
  }
  if (result.off_length_prompts > 0) {
    warnings.push_back(
        fmt::format("by the server's count, {} of the prompts were more than 5% off their length",
                    result.off_length_prompts));
  }
  if (result.short_answers > 0) {
    warnings.push_back(
        fmt::format("{} of the answers were shorter than was asked for; the server may not take ignore_eos, "
                    "or may have run "
                    "out of context",
                    result.short_answers));
  }
}

void add_stream_caveats(const metrics::run_result& result, std::vector<std::string>& warnings) {
  if (result.errors.causes.contains("not_event_stream")) {
    warnings.push_back(fmt::format("{} of the responses were no {}",
                                   result.errors.causes.find("not_event_stream")->second,
                                   result.facts.reads_tokens ? "answer of a model" : "event stream"));
  }
  if (result.requests.streaming > 0 && result.events == 0)
    warnings.emplace_back("streams were open, but no event came");
  const bool is_model = result.facts.reads_tokens;
  if (is_model && result.requests.streaming > 0 && result.events > 0 && result.output_tokens == 0)
    warnings.emplace_back("streams were open, but no event had output");
  if (result.empty_streams > 0) {
    warnings.push_back(fmt::format("{} of the streams ended without {}", result.empty_streams,
                                   is_model ? "output" : "an event"));
  }
  add_model_caveats(result, warnings);
  add_prompt_caveats(result, warnings);
  if (result.unasked_messages > 0) {
    warnings.push_back(describe_mixed_replies(result) +
                       ", and no check on them can pass; name greetings and pushed messages with "
                       "--ws-skip, or pair replies with --ws-id");
  }
  if (result.surplus_datagrams > 0) {
    warnings.push_back(describe_mixed_replies(result) +
                       ", and no check on them can pass; give each request its own port with --no-keepalive");
  }
  if (result.skipped_messages > 0 && result.requests.responses == 0 && result.events == 0) {
    warnings.push_back(
        fmt::format("all {} WebSocket messages that came were skipped; check --ws-skip and --ws-id",
                    result.skipped_messages));
  }
  if (result.declined_deflate > 0)
    warnings.push_back(
        fmt::format("the server declined permessage-deflate on {} WebSockets", result.declined_deflate));
}

}  // namespace

std::string describe_mixed_replies(const metrics::run_result& result) {
  return fmt::format("{} {} answered no request, so replies may have been mixed up",
                     result.unasked_messages + result.surplus_datagrams,
                     result.surplus_datagrams > 0 ? "datagrams" : "WebSocket messages");
}

std::vector<std::string> caveats_of(const metrics::run_result& result) {
  std::vector<std::string> warnings;
  if (result.long_waits > 0) {
    warnings.push_back(
        fmt::format("{} of the requests had waited longer than 99% of the answered ones when the run ended; "
                    "the latency holds those waits, and the true times are longer",
                    result.long_waits));
  }
  if (result.outage_s >= 0.01 * result.duration_s && result.outage_s > 0 &&
      result.requests.responses > result.errors.wrong_responses()) {
    warnings.push_back(fmt::format("no good response came for {:.2f}s, which is {} of the time",
                                   result.outage_s,
                                   format_share(std::min(result.outage_s / result.duration_s, 1.0))));
  }
  for (const auto* parts : {&result.steps, &result.targets}) {
    for (const metrics::step& part : *parts) {
      if (part.silent_s > 2 * result.outage_s)
        warnings.push_back(fmt::format("{} answered nothing for the last {:.2f}s", part.name, part.silent_s));
    }
  }
  if (result.requests.unreached > 0) {
    warnings.push_back(
        fmt::format("{} of the requests were not sent, because their origin could not be reached or had "
                    "stopped answering",
                    result.requests.unreached));
  }
  if (result.bodies_without_close_notify > 0) {
    warnings.push_back(
        fmt::format("{} of the bodies had no length and ended without TLS's close_notify, so they may have "
                    "been cut short",
                    result.bodies_without_close_notify));
  }
  add_stream_caveats(result, warnings);
  if (result.dropped_frames > 0) {
    warnings.push_back(fmt::format(
        "this machine dropped {} frames, so some of the latency may be retransmission and not the "
        "server; either it lacked room, so use more threads (-t) or less load, or for a while it "
        "had no route or next hop on the interface that the run began with",
        result.dropped_frames));
  }
  return warnings;
}

}  // namespace cowrk::analysis
