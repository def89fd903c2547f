#pragma once

#include <deque>
#include <map>
#include <memory>

#include "importers/flow/parts.hpp"
#include "importers/importers.hpp"
#include "workloads/flow/definition.hpp"

namespace cowrk::importers {

/// A value that a response has given, and how a capture gets it.
struct offer {
  /// The place of its request in the recording.
  std::size_t step;
  /// It has no name until a later request is linked to it.
  flows::capture_definition how;
  /// What the response calls it.
  std::string label;
  bool is_json_string = false;
  /// The URL that the value is a part of, if it is one.
  std::shared_ptr<const std::string> url;
};

/// What the responses of a recording have given so far.
class offers {
 public:
  explicit offers(const std::vector<recorded_request>& requests) : requests_(requests) {}

  /// Takes in the response to that request.
  void add_response(std::size_t step);

  /// For a value that is opaque, or a credential: the first response that has it. `searches_text` also looks
  /// in pages and scripts. Null if there is none, as for the next two.
  offer* origin_of(const std::string& value, bool searches_text);
  /// The latest hidden field of a form that has that name and value.
  offer* hidden_field(const value_part& sent);
  /// For a value that could be a coincidence: an id that the names around it tie to that part.
  offer* id_for(const value_part& sent);

 private:
  /// Where an opaque word first stands in a response. `header` is empty for the body.
  struct sighting {
    std::size_t step;
    std::string header;
    std::string_view text;
    std::size_t start;
  };

  struct page {
    std::size_t step;
    /// The first number that follows each segment in its links.
    std::map<std::string_view, std::string_view> numbers;
  };

  void add(const std::string& value, offer given);
  void add_header(std::size_t step, const std::string& name, const std::string& value);
  void add_url_parts(std::size_t step, const std::string& url, flows::capture_definition how);
  void add_words(std::size_t step, const std::string& header, std::string_view text);
  offer* by_context(const std::string& value, const sighting& seen);
  offer* by_link(const value_part& sent);
  /// How well the names say that it is that id; zero if they do not.
  [[nodiscard]] int affinity(const value_part& sent, const offer& given) const;

  const std::vector<recorded_request>& requests_;
  std::deque<offer> all_;
  /// The first of each value, and the latest few.
  std::map<std::string, std::vector<offer*>> by_value_;
  std::map<std::string, sighting> words_;
  /// The latest responses that are HTML, the last one first.
  std::deque<page> pages_;
};

}  // namespace cowrk::importers
