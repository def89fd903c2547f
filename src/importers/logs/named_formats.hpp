#pragma once

#include <vector>

#include "importers/logs/entry.hpp"
#include "text/json_records.hpp"
#include "text/text_pool.hpp"

// The formats in which a log names its own fields.
namespace cowrk::importers::logs {

class json_format {
 public:
  /// Whether the line is an object. It may have no field that is known.
  bool read(std::string_view line, entry& into);

 private:
  struct key {
    column value;
    bool has_known_members = false;
    /// The key that followed it last time.
    text_pool::id next = 0;
  };

  key look_up_name();
  void read_members(json_document::position object, entry& into);

  json_document document_;
  /// The key at hand, behind those of its parents.
  std::string name_;
  /// Each line has much the same keys, so what they mean is looked up once.
  text_pool names_;
  std::vector<key> keys_{1};
  text_pool::id last_key_ = 0;
};

/// The extended format of the W3C, which IIS and CloudFront write.
class w3c_format {
 public:
  /// Takes what follows "#Fields:".
  void set_columns(std::string_view names);
  /// Whether the line has a value for each column.
  bool read(std::string_view line, entry& into) const;

 private:
  std::vector<column> columns_;
};

}  // namespace cowrk::importers::logs
