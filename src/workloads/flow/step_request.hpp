#pragma once

#include <cowrk/http.hpp>

#include <functional>

#include "engine/plan.hpp"
#include "workloads/flow/expectation_template.hpp"
#include "workloads/flow/flow_options.hpp"

namespace cowrk::flows {

/// Those of a `step_request`, with the values of one user.
struct filled_expectations {
  wire::expectations of_each;
  wire::expectations until;
  wire::expectations at_last;
};

/// A step's request with the values of one user. It can be filled in again for another.
struct filled_request {
  http::request request;
  /// What a call's body was made from.
  std::string json;
  /// Null unless some of them vary.
  std::unique_ptr<filled_expectations> expected;
};

/// What the requests of all steps have in common.
struct request_setting {
  const engine::plan& plan;
  const flow_options& options;
};

/// Where a link in the response from `base` leads. Throws a setup_error unless that is an HTTP URL.
std::string whole_url(const net::url& base, std::string_view link);

/// What one step sends, and what it expects back.
class step_request {
 public:
  struct header {
    std::string name;
    text_template value;
    /// It is the run's, and not the step's own.
    bool is_general = false;
  };

  /// Throws a setup_error that names the file and the line.
  step_request(const step_definition& written, const request_setting& setting);

  /// Calls `visit` with each text but those of the general headers, and with the key that it comes from.
  void for_each_template(const std::function<void(text_template& text, std::string_view key)>& visit);
  /// Makes it a call of that method. Throws a setup_error if the body cannot be one of its messages.
  void aim_at(std::shared_ptr<const wire::grpc_method> called);
  /// Once all names are bound, and before any of the following.
  void finish();

  /// One to fill in. For a request that `is_fixed`, it is ready to be sent.
  [[nodiscard]] const filled_request& blank() const noexcept { return blank_; }
  [[nodiscard]] bool is_fixed() const noexcept { return is_fixed_; }
  /// Null if each request has its own, or none.
  [[nodiscard]] const std::string* shared_body() const noexcept { return shared_body_.get(); }
  /// Leaves the body of a call to `encode_call`. Throws a setup_error for a row of data that makes no
  /// request.
  void fill(filled_request& into, const template_values& values) const;
  void encode_call(filled_request& into) const;

  /// For a URL that has turned out to be on another origin. The request cannot be filled in again.
  void drop_run_credentials(filled_request& from) const;

  std::string method;
  /// The server, unless `starts_with_value`.
  net::url server;
  text_template target;
  /// A placeholder gives the start of its URL.
  bool starts_with_value = false;
  std::vector<header> headers;
  std::optional<text_template> body;
  client::reply_format format;
  duration timeout;

  expectation_template expected;
  /// For a step that polls: what ends the wait, and what only the answer that does so must meet.
  expectation_template until;
  expectation_template expected_at_last;

 private:
  void read_url(const step_definition& written, const request_setting& setting);
  void read_headers(const step_definition& written, const request_setting& setting);
  void read_body(const step_definition& written, const request_setting& setting);
  void read_expectations(const step_definition& written, const request_setting& setting);
  /// A URL that a placeholder gives, as a path on the run's server or a whole one. Throws a setup_error.
  [[nodiscard]] std::string resolve(std::string_view reference) const;
  [[nodiscard]] const header* find_header(std::string_view name) const;
  /// Gives false if the step or the run has one of that name.
  bool add_default(std::string_view name, std::string_view value);

  net::url home_;
  /// The run's constant headers.
  wire::field_list general_;
  std::string_view body_key_;
  unsigned redirects_;
  /// Its body is one placeholder, so only the value shows whether it is JSON.
  bool guesses_type_ = false;
  bool varies_target_ = false;
  bool varies_expectations_ = false;
  bool is_fixed_ = false;
  /// The places of the headers that vary.
  std::vector<std::size_t> varying_;
  std::shared_ptr<const std::string> shared_body_;
  filled_request blank_{http::get("/")};
};

}  // namespace cowrk::flows
