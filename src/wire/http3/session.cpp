#include "wire/http3/session.hpp"

#include "core/errors.hpp"
#include "core/pooled_memory.hpp"
#include "system/modules.hpp"

namespace cowrk::wire {

std::unique_ptr<quic_client> make_quic_client(quic_settings settings) {
  settings.memory = {pooled_memory::allocate, pooled_memory::release, pooled_memory::allocate_zeroed,
                     pooled_memory::resize};
  return std::unique_ptr<quic_client>(
      module_function<make_quic_client_function>("quic", "cowrk_make_quic_client")(settings));
}

void h3_session::submit(request_stream& stream, const request_batch& batch, const request& what) {
  begin_stream(stream, batch, what);
  add_stream(stream, quic_->submit(fields_of(batch, what), !stream.unsent_piece.empty()));
  if (stream.id >= 0) return;
  accepts_streams_ = false;
  stream.problem = problem();
  close(stream);
}

void h3_session::cancel(request_stream& stream) {
  forget(stream);
  quic_->cancel(stream.id);
}

void h3_session::receive(std::string_view datagram, time_point now) {
  quic_->receive(datagram, now);
  for (const std::int64_t id : std::exchange(dropped_, {})) quic_->cancel(id);
}

void h3_session::end(error cause) {
  // nghttp3 cannot go on after one bad response, but the others were not at fault.
  request_stream* const faulty = find_stream(quic_->status.faulty_stream);
  if (faulty != nullptr) faulty->problem = cause;
  fail_all(faulty != nullptr ? error("h3_error_on_another_stream") : cause);
}

error h3_session::problem() const {
  return quic_->status.problem.empty() ? error() : named_error(quic_->status.problem);
}

void h3_session::drop_if_wrong(request_stream& stream) {
  if (!stream.problem) return;
  dropped_.push_back(stream.id);
  close(stream);
}

void h3_session::on_field(std::int64_t id, std::string& head, field_view field) {
  request_stream* const stream = find_stream(id);
  if (stream == nullptr) return;
  if (field.name == ":status") {
    take_status(*stream, head, parse_number<unsigned>(trim(field.value)).value_or(0) % 1000);
  } else {
    take_field(*stream, head, field.name, field.value);
  }
  drop_if_wrong(*stream);
}

void h3_session::on_end_of_fields(std::int64_t id, const std::string& head) {
  if (request_stream* const stream = find_stream(id)) take_end_of_fields(*stream, head);
}

void h3_session::on_data(std::int64_t id, std::string_view bytes) {
  request_stream* const stream = find_stream(id);
  if (stream == nullptr) return;
  take_data(*stream, bytes);
  drop_if_wrong(*stream);
}

void h3_session::on_end(std::int64_t id) {
  request_stream* const stream = find_stream(id);
  if (stream == nullptr) return;
  if (!stream->has_head) stream->problem = error("h3_no_response");
  take_end(*stream);
  // The connection has its own copy of what is still to be acknowledged, so the user need not wait for that.
  if (stream->answered && stream->unsent_piece.empty()) {
    close(*stream);
  } else {
    drop_if_wrong(*stream);
  }
}

void h3_session::on_close(std::int64_t id, std::string_view code, bool was_rejected) {
  request_stream* const stream = find_stream(id);
  if (stream == nullptr) return;
  if (!stream->answered) {
    stream->refused = was_rejected && stream->status == 0;
    stream->problem = named_error(fmt::format("h3 reset stream {}", code));
  }
  dropped_.push_back(id);
  close(*stream);
}

void h3_session::on_goaway(std::int64_t first_refused) {
  accepts_streams_ = false;
  first_refused_ = first_refused;
  refuse_from(first_refused, error("h3_goaway"));
}

void h3_session::on_early_data_rejected() {
  refuse_from(0, error("h3_early_data_rejected"));
  dropped_.clear();
}

void h3_session::refuse_from(std::int64_t first, error cause) {
  for (list_link* link = streams_.next(); link != &streams_;) {
    auto& stream = *static_cast<request_stream*>(std::exchange(link, link->next()));
    if (stream.id < first || stream.status != 0) continue;
    stream.refused = true;
    stream.problem = cause;
    drop_if_wrong(stream);
  }
}

bool h3_session::read_body(std::int64_t id, std::string& into) {
  request_stream* const stream = find_stream(id);
  if (stream == nullptr) return false;
  into.clear();
  give_body(*stream, into, std::min<std::size_t>(stream->unsent_piece.size(), 32768));
  return stream->unsent_piece.empty();
}

}  // namespace cowrk::wire
