#include "workloads/numbering.hpp"

#include "core/shared_values.hpp"

namespace cowrk::workloads {
namespace {

template <class Value>
std::shared_ptr<const std::unique_ptr<Value>> shared_by_key(const std::string& key) {
  static shared_values<std::unique_ptr<Value>> values;
  return values.get(key, [] { return std::make_unique<Value>(); });
}

}  // namespace

running_count::running_count(const std::string& key)
    : count_(shared_by_key<std::atomic<std::uint64_t>>(key)) {}

row_dealer::row_dealer(const std::string& key)
    : count("rows of " + key), order_(shared_by_key<std::vector<std::uint32_t>>(key)) {}

void row_dealer::shuffle(std::size_t rows, const engine::plan& run) const {
  std::vector<std::uint32_t>& order = **order_;
  if (!order.empty()) return;
  const engine::partition own = engine::partition_of(run.shard);
  order.resize(own.share_of(rows));
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<std::uint32_t>(own.at(i));
  random_source random(run.seed, {own.offset, 2});
  const auto last = static_cast<std::int64_t>(order.size()) - 1;
  for (std::size_t i = count.taken(); i < order.size(); ++i)
    std::swap(order[i], order[static_cast<std::size_t>(random.between(static_cast<std::int64_t>(i), last))]);
}

std::uint64_t row_dealer::deal(std::size_t rows, engine::worker& thread) const {
  const metrics::shard_id shard = thread.plan().shard;
  const std::uint64_t number = count.take(shard);
  if (number >= rows) ++thread.ledger().counted().totals.reused_rows;
  const std::vector<std::uint32_t>& order = **order_;
  return number / shard.count < order.size() ? order[number / shard.count] : number;
}

}  // namespace cowrk::workloads
