#include "app/request_log_writer.hpp"

#include <fmt/compile.h>

#include "app/secrets.hpp"
#include "core/errors.hpp"
#include "secrets/filter.hpp"
#include "text/strings.hpp"
#include "text/text_template.hpp"

namespace cowrk::app {
namespace {

void append_member(std::string& out, std::string_view name, std::string_view text) {
  if (text.empty()) return;
  out.append(",\"").append(name) += "\":\"";
  const bool is_ascii = std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
  append_json_escaped(out, is_ascii ? text : std::string_view(valid_utf8(text)));
  out += '"';
}

}  // namespace

request_log_writer::request_log_writer(output_file& file, const std::string& run) : file_(file) {
  append_member(run_member_, "run", run);
}

void request_log_writer::start(double started_at) {
  started_at_ = started_at;
  file_.append("");
  thread_ = std::jthread([this](const std::stop_token& stop) {
    // It polls, so that no worker ever makes a system call to wake it.
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) write_queued();
  });
}

std::string request_log_writer::finish() {
  thread_ = {};
  write_queued();
  return failure_;
}

void request_log_writer::write_queued() {
  try {
    std::string lines;
    for (const client::log_block& block : queue.take()) {
      if (!failure_.empty()) break;
      lines.clear();
      append_lines(block, lines);
      file_.append(lines);
    }
  } catch (const std::exception& problem) {
    failure_ = problem.what();
  }
}

const std::string& request_log_writer::masked_step(std::string_view name) {
  const auto known = masked_steps_.find(name);
  return (known != masked_steps_.end() ? known : masked_steps_.emplace(name, mask_urls(name)).first)->second;
}

void request_log_writer::append_lines(const client::log_block& block, std::string& lines) {
  std::string_view text = block.text;
  const auto take = [&](std::uint32_t size) {
    return std::exchange(text, text.substr(size)).substr(0, size);
  };
  for (const client::log_block::entry& entry : block.entries) {
    const std::uint64_t start_us =
        static_cast<std::uint64_t>(started_at_ * 1e6) + to_microseconds(entry.start);
    fmt::format_to(std::back_inserter(lines), FMT_COMPILE("{{\"time\":{}.{:06}"), start_us / 1'000'000,
                   start_us % 1'000'000);
    lines += run_member_;
    append_member(lines, "step", masked_step(take(entry.step)));
    append_member(lines, "method", take(entry.method));
    if (const std::string_view target = take(entry.target); target != last_target_) {
      last_target_ = target;
      masked_target_ = secrets::mask_text(target);
    }
    append_member(lines, "target", masked_target_);
    if (entry.status > 0) lines.append(",\"status\":") += fmt::format_int(entry.status).c_str();
    lines.append(entry.was_answered ? ",\"latency_us\":" : ",\"waited_us\":") +=
        fmt::format_int(to_microseconds(entry.took)).c_str();
    if (entry.redirects > 0) lines.append(",\"redirects\":") += fmt::format_int(entry.redirects).c_str();
    append_member(lines, "outcome", name_of(entry.outcome));
    append_member(lines, "error", entry.cause.cause());
    lines += "}\n";
  }
}

}  // namespace cowrk::app
