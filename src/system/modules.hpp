#pragma once

#include <string>
#include <string_view>

// Features whose libraries are large, or may be missing, are modules that are loaded on first use.
namespace cowrk {

/// The address of `symbol` in the module of that name. Throws a setup_error that says what to install.
void* module_symbol(std::string_view name, const char* symbol);

template <class Function>
Function* module_function(std::string_view name, const char* symbol) {
  return reinterpret_cast<Function*>(module_symbol(name, symbol));
}

/// The optional features, for --version: "+grpc" if it was built, and "-grpc" if not.
std::string describe_modules();

}  // namespace cowrk
