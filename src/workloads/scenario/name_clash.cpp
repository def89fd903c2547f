#include "workloads/scenario/name_clash.hpp"

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <cstdint>

namespace cowrk::scenarios {
namespace {

std::string_view from_offset(std::string_view bytes, std::uint64_t offset) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()));
}

/// All zeros if it lies outside.
template <class Record>
Record record_at(std::string_view bytes, std::uint64_t offset) {
  Record record{};
  const std::string_view rest = from_offset(bytes, offset);
  if (rest.size() >= sizeof record) rest.copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

}  // namespace

std::string find_name_clash(std::string_view library) {
  const auto header = record_at<Elf64_Ehdr>(library, 0);
  const auto section = [&](std::uint64_t index) {
    return record_at<Elf64_Shdr>(library, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  for (std::uint64_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    const std::string_view symbols = from_offset(library, table.sh_offset).substr(0, table.sh_size);
    const std::string_view names = from_offset(library, section(table.sh_link).sh_offset);
    for (std::size_t offset = 0; offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(symbols, offset);
      const std::string_view rest = from_offset(names, symbol.st_name);
      std::string name(rest.substr(0, rest.find('\0')));
      // Mangled names, and the linker's own, are meant to be shared.
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_other != STV_DEFAULT || name.empty() || name[0] == '_')
        continue;
      if (dlsym(RTLD_DEFAULT, name.c_str()) != nullptr) return name;
    }
  }
  return {};
}

}  // namespace cowrk::scenarios
