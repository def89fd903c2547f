#include <algorithm>
#include <map>
#include <numeric>

#include "engine/request_loop.hpp"
#include "engine/worker.hpp"
#include "system/files.hpp"
#include "workloads/grpc/body_splicer.hpp"
#include "workloads/grpc/grpc_call.hpp"
#include "workloads/grpc/method.hpp"
#include "workloads/numbering.hpp"
#include "workloads/targets/listed_secrets.hpp"
#include "workloads/targets/request_set.hpp"

namespace cowrk::targets {
namespace {

/// Sharing a piece costs a send of its own, so short ones are copied: fewer, the more requests are open.
std::size_t copy_limit_for(const engine::plan& run) {
  constexpr std::uint64_t all_copies = std::uint64_t{32} << 20U;
  return std::clamp<std::size_t>(all_copies / (engine::local_connections(run) * run.streams * run.pipeline),
                                 1024, spliced_text::usual_copy_limit);
}

/// Where the earlier runs of the command have left off.
struct numbering {
  workloads::row_dealer rows;
  /// Only a model's requests are numbered on, since any part of them may be what makes a prompt new.
  workloads::running_count model_requests{"requests"};
};

class rendered_requests final : public engine::request_loop {
 public:
  rendered_requests(engine::worker& owner, const request_set& set, const numbering& numbers)
      : request_loop(owner),
        set_(set),
        numbers_(numbers),
        is_for_model_(owner.plan().replies.are == client::reply_kind::model_events),
        rows_before_(owner.plan().is_slice ? 0 : numbers.rows.count.taken()),
        requests_before_(is_for_model_ ? numbers.model_requests.taken() : owner.plan().numbers_before),
        random_(owner.plan().seed, {owner.part().offset, 1 + (requests_before_ << 8U)}) {
    body_.copy_limit = copy_limit_for(owner.plan());
    owner.ledger().counted().step_names = set.target_names;
    const std::uint64_t round = set.order.round();
    if (std::gcd(owner.part().period, round) > 1 && round < UINT32_MAX && !owner.plan().arrival_times)
      rotation_period_ = std::lcm(owner.part().period, round);
    constexpr std::uint64_t longest_shifted_round = 4096;
    if (set.data && std::gcd(set.data->size(), round) > 1 && round <= longest_shifted_round)
      row_period_ = std::lcm(set.data->size(), round * std::max<std::uint64_t>(rotation_period_, 1));
    // The splicer learns from this before the clock starts, and a mistake in the JSON shows then too.
    if (const wire::grpc_method* method = owner.plan().replies.method.get()) {
      random_source trial(0);
      splicer_.emplace(*method, *set.requests.front().body).render(call_body_, {1, 0, set.data.get(), trial});
    }
  }

  void on_thread_start() override {
    if (owner_.plan().url.is_websocket()) owner_.context().next_opening = [this] { return render_opening(); };
  }

  void complete(metrics::run_result& result) override {
    result.targets = std::exchange(result.steps, {});
    const std::uint64_t own = std::max(rendered_, opened_);
    const std::uint64_t used = own > 0 ? owner_.part().at(own - 1) / owner_.plan().shard.count + 1 : 0;
    result.numbers_used = requests_before_ + used;
    if (is_for_model_) {
      numbers_.model_requests.skip_to(requests_before_ + used);
    } else {
      numbers_.rows.count.skip_to(rows_before_ + used);
    }
  }

 private:
  std::size_t pick(std::uint64_t in_turn, std::size_t choices) {
    if (choices <= 1) return 0;
    return set_.random_order
               ? static_cast<std::size_t>(random_.between(0, static_cast<std::int64_t>(choices) - 1))
               : in_turn % choices;
  }

  const wire::request_batch& next_batch(std::unique_ptr<wire::request_batch>& own,
                                        std::size_t wanted) override {
    wire::request_batch& batch = emptied(own);
    batch.text.copy_limit = body_.copy_limit;
    while (batch.requests.size() < wanted) {
      const std::uint64_t number = number_of(rendered_++);
      const std::size_t index = index_for(number);
      const compiled_request& request = set_.requests[set_.entry_at(index).kind];
      if (!owner_.plan().url.is_http()) {
        render_message(request, values_for(number), batch);
      } else {
        render(index, is_for_model_ ? model_values_for(number, request) : values_for(number), batch);
      }
      batch.route = request.origin;
      batch.requests.back().expected = request.expected;
    }
    return batch;
  }

  /// Of this thread's `nth` request.
  [[nodiscard]] std::uint64_t number_of(std::uint64_t nth) const {
    return owner_.part().at(nth) + requests_before_ * owner_.plan().shard.count;
  }

  std::size_t index_for(std::uint64_t number) {
    const std::uint64_t rotation = rotation_period_ > 0 ? number / rotation_period_ : 0;
    return set_.order.at(pick(number + rotation, set_.order.round()));
  }

  metrics::arrival_owners draw_unsent(const engine::pacer& /*arrivals*/) override {
    return {set_.steps[index_for(number_of(rendered_ + unsent_++))]};
  }

  /// `nth` goes on counting past the last row.
  std::size_t row_for(std::uint64_t nth) {
    return pick(nth + (row_period_ > 0 ? nth / row_period_ : 0), set_.data ? set_.data->size() : 0);
  }

  template_values values_for(std::uint64_t number) {
    return {number + 1, row_for(number + rows_before_ * owner_.plan().shard.count), set_.data.get(), random_};
  }

  /// Rows that are shared out ahead cost the threads nothing, but a fast one would repeat its prompts while a
  /// slow one has some left.
  template_values model_values_for(std::uint64_t number, const compiled_request& request) {
    template_values values{number + 1, 0, set_.data.get(), random_};
    const bool takes_row = request.target.has_columns() || request.fields->lines.has_columns() ||
                           (request.body != nullptr && request.body->has_columns());
    if (!takes_row) return values;
    const std::uint64_t dealt = numbers_.rows.deal(set_.data->size(), owner_);
    values.row = dealt < set_.data->size() ? dealt : row_for(dealt);
    return values;
  }

  /// WebSockets are numbered apart from their messages.
  std::string render_opening() {
    wire::request_batch batch;
    wire::request_writer writer(batch, "GET");
    render_head(set_.entry_at(0), values_for(owner_.part().at(opened_++) + owner_.plan().numbers_before),
                batch, writer);
    writer.finish();
    return joined(batch.text.read());
  }

  void render_message(const compiled_request& request, const template_values& values,
                      wire::request_batch& batch) {
    body_.clear();
    if (request.body != nullptr) request.body->render(body_, values);
    wire::add_message(batch, body_);
  }

  void render_head(const target_store::entry& own, const template_values& values, wire::request_batch& batch,
                   wire::request_writer& writer) {
    const compiled_request& request = set_.requests[own.kind];
    request.target.render(writer.text(), values);
    writer.end_target(own.path != 0 ? set_.listed->path_of(own) : std::string_view());
    const compiled_origin& origin = set_.origins[request.origin];
    const compiled_fields& fields = *request.fields;
    if (!fields.has_host) writer.text() += origin.host;
    // HTTP/2 reads the fields from the batch's own text.
    if (owner_.plan().multiplexes()) {
      fields.lines.render(writer.text(), values);
    } else {
      fields.lines.render(batch.text, values);
    }
    for (std::size_t i = 0; i < varying_headers.size(); ++i) {
      if (request.adds_header[i]) writer.add_field(varying_headers[i], set_.listed->header_of(own, i));
    }
    if (!fields.has_authorization) writer.text() += origin.credentials;
    writer.note_fields(fields.traits);
  }

  void render(std::size_t index, const template_values& values, wire::request_batch& batch) {
    const target_store::entry& own = set_.entry_at(index);
    const compiled_request& request = set_.requests[own.kind];
    wire::request_writer writer(batch, request.method, set_.steps[index]);
    render_head(own, values, batch, writer);
    if (request.body == nullptr) {
      writer.finish();
    } else if (request.body->is_fixed()) {
      writer.finish(splicer_ ? call_body_ : request.body->text());
    } else {
      body_.clear();
      if (splicer_) {
        splicer_->render(body_.own, values);
      } else {
        request.body->render(body_, values);
      }
      writer.finish(body_);
    }
  }

  const request_set& set_;
  const numbering& numbers_;
  bool is_for_model_;
  /// What the earlier runs have used of this shard's own.
  std::uint64_t rows_before_;
  std::uint64_t requests_before_;
  random_source random_;
  std::uint64_t rendered_ = 0;
  std::uint64_t unsent_ = 0;
  std::uint64_t opened_ = 0;
  /// With two threads and two targets, each thread would always send the same target. So the list is rotated
  /// by one place after this many requests.
  std::uint64_t rotation_period_ = 0;
  /// Likewise for the rows, or two targets would each only ever get every other one.
  std::uint64_t row_period_ = 0;
  spliced_text body_;
  /// Of a gRPC call whose JSON has no placeholder.
  std::string call_body_;
  /// Set in a run of gRPC calls, which has just one kind of request.
  std::optional<grpc::body_splicer> splicer_;
};

class request_workload final : public engine::workload {
 public:
  request_workload(const engine::plan& plan, const request_options& options)
      : set_(compile_requests(plan, options)),
        numbers_{workloads::row_dealer(file_identity(options.data_file))} {}

 private:
  std::vector<client::route> begin(const engine::plan& run) override {
    if (run.replies.method)
      grpc::look_up_types(*run.replies.method, *set_->requests.front().body, set_->data.get());
    if (set_->data && set_->random_order && run.replies.are == client::reply_kind::model_events)
      numbers_.rows.shuffle(set_->data->size(), run);
    std::vector<client::route> routes;
    for (const compiled_origin& origin : set_->origins)
      client::keep_reachable(run, routes.emplace_back(client::resolve_route(run, origin.url)));
    return routes;
  }

  std::unique_ptr<engine::thread_load> prepare(engine::worker& owner) override {
    return std::make_unique<rendered_requests>(owner, *set_, numbers_);
  }

  [[nodiscard]] std::uint64_t list_length() const override {
    return set_->random_order ? 0 : std::max(set_->steps.size(), set_->data ? set_->data->size() : 0);
  }

  void teach_secrets() const override { targets::teach_secrets(*set_); }

  [[nodiscard]] bool has_own_expectations() const override { return !set_->expectations.empty(); }

  /// A user's batch keeps the size of its largest request, but the run may end before that: so the mean.
  [[nodiscard]] engine::footprint footprint_of(const engine::plan& run) const override {
    const std::size_t limit = copy_limit_for(run);
    std::map<const text_template*, std::size_t> body_sizes{{nullptr, 0}};
    for (const text_template& body : set_->bodies) body_sizes[&body] = body.copied_size(limit);
    double total = 0;
    for (std::size_t index = 0; index < set_->steps.size(); ++index) {
      const target_store::entry& own = set_->entry_at(index);
      const compiled_request& request = set_->requests[own.kind];
      if (own.path != 0) total += static_cast<double>(set_->listed->path_of(own).size());
      for (std::size_t i = 0; i < varying_headers.size(); ++i)
        total += request.adds_header[i] ? static_cast<double>(set_->listed->header_of(own, i).size()) : 0;
      total += static_cast<double>(request.target.copied_size(SIZE_MAX) + body_sizes[request.body] +
                                   request.fields->lines.copied_size(run.multiplexes() ? SIZE_MAX : limit));
    }
    const std::size_t alike = sizeof(wire::request) + set_->origins.front().host.size();
    return {.origins = set_->origins.size(),
            .per_request = static_cast<double>(alike) + total / static_cast<double>(set_->steps.size())};
  }

  std::shared_ptr<const request_set> set_;
  numbering numbers_;
};

}  // namespace

std::unique_ptr<engine::workload> make_request_workload(const engine::plan& plan,
                                                        const request_options& options) {
  return std::make_unique<request_workload>(plan, options);
}

}  // namespace cowrk::targets
