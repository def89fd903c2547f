#pragma once

#include "io/executor.hpp"
#include "text/text_template.hpp"
#include "wire/grpc/schema.hpp"

namespace cowrk::grpc {

/// The method that calls use. With `ask`, it looks up the types that Anys name, on other threads.
std::shared_ptr<const wire::grpc_method> make_method(std::unique_ptr<wire::described_method> described,
                                                     wire::grpc_reflector ask = {});

/// Looks up the type of each Any in a call's JSON. It blocks, and so is for the time before the run.
void look_up_types(const wire::grpc_method& method, std::string_view json);
/// The same in mid-run, where only the caller waits.
task<> await_types(io::executor& loop, const wire::grpc_method& method, std::string_view json);
/// As the first, for each row of `data`, which may be null.
void look_up_types(const wire::grpc_method& method, const text_template& json, const data_table* data);

}  // namespace cowrk::grpc
