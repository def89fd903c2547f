#pragma once

#include "cli/arguments.hpp"
#include "engine/plan.hpp"
#include "workloads/model/model_options.hpp"

namespace cowrk::cli {

/// If cowrk is to write the prompts: gives the plan the defaults that suit a model.
void read_model_defaults(const arguments& given, engine::plan& plan);

model::model_options read_model_options(const arguments& given);

}  // namespace cowrk::cli
