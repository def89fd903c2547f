#pragma once

#include "wire/field_view.hpp"

namespace cowrk::quic {

/// Real servers send values with white space around them. nghttp3 drops such a field without a word, and has
/// no option to keep it. But it checks names and values with functions that it exports, so this module
/// exports its own in their place, which pass those fields on.
class padded_field_listener {
 public:
  padded_field_listener(const padded_field_listener&) = delete;
  padded_field_listener& operator=(const padded_field_listener&) = delete;

  virtual void on_padded_field(wire::field_view field) = 0;

 protected:
  /// It hears of what this thread reads while it lives.
  padded_field_listener();
  ~padded_field_listener();
};

}  // namespace cowrk::quic
