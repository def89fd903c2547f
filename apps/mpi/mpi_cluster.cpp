#include "mpi_cluster.hpp"

#include <thread>

#include "analysis/shard_merge.hpp"
#include "core/errors.hpp"
#include "report/result_file.hpp"

namespace cowrk::mpi {
namespace {

using namespace std::chrono_literals;

/// A running rank is heard from every second. One that is setting up may be compiling or reading data.
constexpr duration silence_while_running = 20s;
constexpr duration silence_while_setting_up = 10min;

/// Whether the run ended early comes first, so that the leader can see it without parsing the rest.
std::string pack(const engine::run_outcome& outcome) {
  const bool ended_early = outcome.result.interrupted || !outcome.failure.empty();
  return fmt::format("{}{}{}{}", ended_early ? '!' : '.', outcome.failure, '\0',
                     report::format_result(outcome.result));
}

engine::run_outcome unpack(std::string_view packed) {
  const std::size_t end = packed.rfind('\0');
  return {std::move(report::parse_results(packed.substr(end + 1)).front()),
          std::string(packed.substr(1, end - 1))};
}

std::string pack(const metrics::interval& span) {
  engine::run_outcome carrier;
  carrier.result.intervals = metrics::timeline(1, {span});
  return pack(carrier);
}

}  // namespace

mpi_cluster::mpi_cluster(mailbox& messages)
    : mailbox_(messages), peers_(leads() ? static_cast<std::size_t>(messages.size()) : 1) {}

std::optional<metrics::shard_id> mpi_cluster::shard() const {
  return metrics::shard_id{static_cast<std::uint64_t>(mailbox_.rank()) + 1,
                           static_cast<std::uint64_t>(mailbox_.size())};
}

void mpi_cluster::broadcast(topic about, const std::string& content) {
  if (!leads()) mailbox_.send(0, about, content);
  for (int rank = 1; leads() && rank < mailbox_.size(); ++rank) mailbox_.send(rank, about, content);
}

void mpi_cluster::request_stop() {
  if (!std::exchange(stop_requested_, true) && leads()) broadcast(topic::stop);
}

void mpi_cluster::receive_messages(duration silence_limit) {
  const time_point now = clock::now();
  if (now >= next_heartbeat_) {
    broadcast(topic::heartbeat);
    next_heartbeat_ = now + 1s;
  }
  while (std::optional<message> mail = mailbox_.receive()) {
    peer& sender = peers_.at(static_cast<std::size_t>(mail->from));
    sender.heard_at = now;
    switch (mail->about) {
      case topic::heartbeat: break;
      case topic::ready: sender.readiness = std::move(mail->content); break;
      case topic::verdict: verdict_ = std::move(mail->content); break;
      case topic::interval:
        sender.intervals.push_back(unpack(mail->content).result.intervals.intervals().front());
        break;
      case topic::update: sender.updates.push_back(report::parse_update(mail->content)); break;
      case topic::stop: request_stop(); break;
      case topic::outcome:
        if (mail->content.starts_with('!')) request_stop();
        sender.outcome = std::move(mail->content);
    }
  }
  for (std::size_t rank = leads() ? 1 : 0; rank < peers_.size(); ++rank) {
    if (now - peers_[rank].heard_at < silence_limit) continue;
    mailbox::abort(
        fmt::format("rank {} has been silent for {:.0f}s; ending the run", rank, to_seconds(silence_limit)));
  }
}

template <class Decide>
std::string mpi_cluster::ask_leader(topic question, std::optional<std::string> peer::* slot, std::string own,
                                    Decide decide) {
  if (leads()) {
    peers_.front().*slot = std::move(own);
  } else {
    broadcast(question, own);
  }
  const auto has_answered = [&](const peer& other) { return (other.*slot).has_value(); };
  // MPI's own waits spin, and would take a core from the ranks that are still running.
  while (leads() ? !std::all_of(peers_.begin(), peers_.end(), has_answered) : !verdict_) {
    std::this_thread::sleep_for(200us);
    receive_messages(question == topic::outcome ? silence_while_running + 10ms * mailbox_.size()
                                                : silence_while_setting_up);
  }
  if (!leads()) return std::exchange(verdict_, std::nullopt).value_or("");

  std::vector<std::string> answers;
  answers.reserve(peers_.size());
  for (peer& other : peers_) answers.push_back(std::exchange(other.*slot, std::nullopt).value_or(""));
  std::string verdict = decide(answers);
  broadcast(topic::verdict, verdict);
  return verdict;
}

std::string mpi_cluster::agree(const std::string& own_failure) {
  if (!agreed_failure_.empty()) return agreed_failure_;
  for (peer& other : peers_) other.heard_at = clock::now();
  agreed_failure_ =
      ask_leader(topic::ready, &peer::readiness, own_failure, [](const std::vector<std::string>& failures) {
        const auto first = std::find_if(failures.begin(), failures.end(),
                                        [](const std::string& failure) { return !failure.empty(); });
        if (first == failures.end()) return std::string();
        // A failure in mid-run already names its rank.
        return first->starts_with("rank ") ? *first
                                           : fmt::format("rank {}: {}", first - failures.begin(), *first);
      });
  return agreed_failure_;
}

void mpi_cluster::await_start() {
  stop_requested_ = run_is_over_ = false;
  if (const std::string failure = agree(""); !failure.empty()) throw setup_error(failure);
  for (peer& other : peers_) other.heard_at = clock::now();
}

std::string mpi_cluster::finish(const std::string& own_failure) { return agree(own_failure); }

template <class Part>
std::vector<Part> mpi_cluster::take_complete(std::deque<Part> peer::* parts) {
  if (!run_is_over_) receive_messages(silence_while_running);
  const auto has_part = [&](const peer& other) { return !(other.*parts).empty(); };
  const auto is_awaited = [&](const peer& other) {
    return !has_part(other) && !other.outcome && !run_is_over_;
  };
  std::vector<Part> complete;
  while (std::any_of(peers_.begin(), peers_.end(), has_part) &&
         std::none_of(peers_.begin(), peers_.end(), is_awaited)) {
    bool is_first = true;
    for (peer& other : peers_) {
      if (!has_part(other)) continue;
      if (std::exchange(is_first, false)) {
        complete.push_back(std::move((other.*parts).front()));
      } else {
        complete.back().merge((other.*parts).front());
      }
      (other.*parts).pop_front();
    }
  }
  return complete;
}

std::vector<metrics::interval> mpi_cluster::exchange(const metrics::interval* ended) {
  if (ended != nullptr && leads()) peers_.front().intervals.push_back(*ended);
  if (ended != nullptr && !leads()) broadcast(topic::interval, pack(*ended));
  return take_complete(&peer::intervals);
}

std::vector<metrics::run_result> mpi_cluster::exchange_updates(const metrics::run_result* latest) {
  if (latest != nullptr && leads()) peers_.front().updates.push_back(*latest);
  if (latest != nullptr && !leads()) broadcast(topic::update, report::format_result(*latest));
  return take_complete(&peer::updates);
}

engine::run_outcome mpi_cluster::combine(engine::run_outcome own) {
  std::string packed = pack(own);
  if (packed.starts_with('!')) request_stop();
  const std::string whole = ask_leader(topic::outcome, &peer::outcome, std::move(packed),
                                       [](const std::vector<std::string>& outcomes) {
                                         analysis::shard_merger merger("rank");
                                         engine::run_outcome all;
                                         std::map<std::string, std::string> settings;
                                         for (std::size_t rank = 0; rank < outcomes.size(); ++rank) {
                                           engine::run_outcome part = unpack(outcomes[rank]);
                                           // The launcher decides what belongs together, and may give each
                                           // rank flags of its own.
                                           if (rank == 0) settings = part.result.settings;
                                           part.result.settings = settings;
                                           merger.add(part.result, fmt::format("rank {}", rank));
                                           if (all.failure.empty() && !part.failure.empty())
                                             all.failure = fmt::format("rank {}: {}", rank, part.failure);
                                         }
                                         all.result = merger.finish(false);
                                         return pack(all);
                                       });
  run_is_over_ = true;
  return unpack(whole);
}

}  // namespace cowrk::mpi
