#include "report/versus_json.hpp"

#include "metrics/run_verdict.hpp"
#include "report/json_text.hpp"
#include "report/versus_report.hpp"

namespace cowrk::report {
namespace {

namespace json = boost::json;
using metrics::paired_figure;

void put_estimate(json::object& object, const metrics::ratio_estimate& change) {
  object["ratio"] = change.ratio;
  if (!change.is_bounded()) return;
  object["low"] = change.low;
  object["high"] = change.high;
}

json::object figure_json(const paired_figure& figure) {
  json::object object{{"unit", paired_figure::unit_names.at(static_cast<std::size_t>(figure.measured_in))}};
  if (!figure.pairs.empty()) {
    object["old"] = figure.typical(&paired_figure::pair::old_value);
    object["new"] = figure.typical(&paired_figure::pair::new_value);
    put_estimate(object, figure.estimate());
  }
  if (figure.limit) {
    object["limit"] = *figure.limit;
    object["verdict"] = metrics::verdict_names.at(static_cast<std::size_t>(figure.state));
  }
  json::array& pairs = object["pairs"].emplace_array();
  for (const paired_figure::pair& each : figure.pairs) {
    json::object pair{{"round", each.round}, {"old", each.old_value}, {"new", each.new_value}};
    put_estimate(pair["so_far"].emplace_object(), each.so_far);
    pairs.push_back(std::move(pair));
  }
  return object;
}

std::string_view answer_of(metrics::run_span runs) {
  switch (metrics::verdict_of(runs).state) {
    case metrics::run_verdict::kind::passed: return "pass";
    case metrics::run_verdict::kind::failed: return is_regression(runs) ? "regression" : "failed";
    case metrics::run_verdict::kind::undecided: return "undecided";
    default: return "error";
  }
}

paired_figure::pair read_pair(const json_node& from) {
  const json_node change = from["so_far"];
  paired_figure::pair pair{
      from["round"].count(), from["old"].number(), from["new"].number(), {change["ratio"].number()}};
  if (std::min(pair.old_value, pair.new_value) < 1e-30) from.reject("has a value of zero");
  if (change.has("high")) pair.so_far = {pair.so_far.ratio, change["low"].number(), change["high"].number()};
  return pair;
}

}  // namespace

json::object duel_json(metrics::run_span runs) {
  const metrics::duel& found = *metrics::duel_of(runs);
  json::object object{{"verdict", answer_of(runs)},         {"old", json_string(found.old_name)},
                      {"new", json_string(found.new_name)}, {"restarts", found.restarts},
                      {"at_once", found.at_once},           {"rounds", found.rounds},
                      {"slice_pairs", found.slice_pairs},   {"slice_s", found.slice_s},
                      {"elapsed_s", found.elapsed_s},       {"confidence", found.confidence}};
  object["pauses"] = found.pauses;
  object["longest_round_s"] = found.longest_round_s;
  if (found.needed_s > 0) object["needed_s"] = found.needed_s;
  json::object& figures = object["figures"].emplace_object();
  for (const paired_figure& figure : found.figures) figures[valid_utf8(figure.name)] = figure_json(figure);
  return object;
}

metrics::duel read_duel(const json_node& from) {
  metrics::duel found{.old_name = from["old"].text(),
                      .new_name = from["new"].text(),
                      .restarts = from["restarts"].flag(),
                      .at_once = from["at_once"].flag(),
                      .pauses = from["pauses"].flag(),
                      .rounds = from["rounds"].count(),
                      .slice_pairs = from["slice_pairs"].count(),
                      .slice_s = from["slice_s"].number(),
                      .longest_round_s = from["longest_round_s"].number(),
                      .elapsed_s = from["elapsed_s"].number(),
                      .needed_s = from.has("needed_s") ? from["needed_s"].number() : 0,
                      .confidence = from["confidence"].number()};
  for (const auto& [name, stored] : from["figures"].members()) {
    paired_figure& figure = found.figures.emplace_back(
        paired_figure{.name = name,
                      .measured_in = stored["unit"].choice<paired_figure::unit>(paired_figure::unit_names),
                      .pairs = stored["pairs"].list(read_pair)});
    if (!stored.has("limit")) continue;
    figure.limit = stored["limit"].number();
    figure.state = stored["verdict"].choice<metrics::verdict>(metrics::verdict_names);
  }
  return found;
}

}  // namespace cowrk::report
