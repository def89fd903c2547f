#include "system/read_ahead.hpp"

#include <future>

namespace cowrk {
namespace {

class early_reader {
 public:
  explicit early_reader(byte_source source) : source_(std::move(source)) {}

  bool give(std::string& into) {
    if (!next_.valid()) return false;
    next_.get();
    into += part_;
    if (part_.size() < part_size) return !part_.empty();
    next_ = std::async([this] { fetch(); });
    return true;
  }

 private:
  /// Large enough that starting a thread for each costs next to nothing.
  static constexpr std::size_t part_size = 8 * source_part_size;

  void fetch() {
    part_.clear();
    read_up_to(source_, part_, part_size);
  }

  byte_source source_;
  std::string part_;
  /// It comes last, so that its thread has ended before the others are destroyed.
  std::future<void> next_ = std::async(std::launch::deferred, [this] { fetch(); });
};

}  // namespace

byte_source read_ahead(byte_source source) {
  return [reader = std::make_shared<early_reader>(std::move(source))](std::string& into) {
    return reader->give(into);
  };
}

}  // namespace cowrk
