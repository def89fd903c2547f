#include "text/flat_table.hpp"

#include "text/byte_search.hpp"
#include "text/strings.hpp"

namespace cowrk {
namespace {

bool is_visible_ascii(std::string_view text) {
  return !has_any(text, [](unsigned char c) { return static_cast<unsigned char>(c - ' ') > '~' - ' '; });
}

class flat_reader {
 public:
  flat_reader(std::string_view text, std::vector<flat_value>& into) : rest_(text), values_(into) {}

  bool read() {
    while (skip_line_ends()) {
      if (rest_.empty()) return true;
      if (!read_key() || !read_value()) return false;
    }
    return rest_.empty();
  }

 private:
  template <class Fits>
  std::string_view take_while(Fits fits) {
    const std::string_view taken(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), fits));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    take_while([](char c) { return c == ' ' || c == '\t'; });
  }

  bool skip(char sign) {
    const bool has_it = rest_.starts_with(sign);
    rest_.remove_prefix(has_it ? 1 : 0);
    return has_it;
  }

  /// With the comments and the blanks around them. Gives whether there was one.
  bool skip_line_ends() {
    for (bool has_one = false;; has_one = true) {
      skip_blanks();
      if (rest_.starts_with('#')) take_while([](char c) { return c >= ' ' && c <= '~'; });
      if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
      if (!skip('\n')) return has_one;
    }
  }

  bool read_key() {
    key_ = take_while([](char c) { return is_alphanumeric(c) || c == '-'; });
    skip_blanks();
    // So many keys are no target, and would make the search for a repeated one slow.
    constexpr std::size_t most_keys = 16;
    if (key_.empty() || ++keys_ > most_keys || !skip('=')) return false;
    skip_blanks();
    return std::ranges::find(values_, key_, &flat_value::key) == values_.end();
  }

  bool read_value() {
    if (!rest_.empty() && is_digit(rest_.front())) return read_number();
    if (!skip('[')) return read_string(flat_value::type::string);
    for (skip_line_ends(); read_string(flat_value::type::array_item);) {
      skip_line_ends();
      const bool has_comma = skip(',');
      skip_line_ends();
      if (skip(']')) return true;
      if (!has_comma) break;
    }
    return false;
  }

  bool read_number() {
    const std::string_view start = rest_;
    const std::string_view whole = take_while(is_digit);
    const std::string_view fraction = skip('.') ? take_while(is_digit) : "0";
    values_.push_back({key_, start.substr(0, start.size() - rest_.size()), flat_value::type::number});
    constexpr std::size_t most_digits = 9;
    return (whole.size() == 1 || whole.front() != '0') && whole.size() <= most_digits && !fraction.empty() &&
           fraction.size() <= most_digits;
  }

  /// Of three quotes it reads two, and the third then fits nowhere.
  bool read_string(flat_value::type type) {
    const char mark = rest_.starts_with('\'') ? '\'' : '"';
    const std::size_t end = skip(mark) ? rest_.find(mark) : std::string_view::npos;
    if (end == std::string_view::npos) return false;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    values_.push_back({key_, text, type});
    return is_visible_ascii(text) && (mark == '\'' || text.find('\\') == std::string_view::npos);
  }

  std::string_view rest_;
  std::vector<flat_value>& values_;
  std::string_view key_;
  std::size_t keys_ = 0;
};

}  // namespace

bool read_flat_table(std::string_view text, std::vector<flat_value>& into) {
  into.clear();
  return flat_reader(text, into).read();
}

}  // namespace cowrk
