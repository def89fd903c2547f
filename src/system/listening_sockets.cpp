#include "system/listening_sockets.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <sstream>

#include "system/cpu.hpp"

namespace cowrk {
namespace {

/// The kernel prints each four bytes of an address as one number.
std::string bytes_of_address(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 8; digits.remove_prefix(8)) {
    std::uint32_t word = 0;
    std::from_chars(digits.begin(), digits.begin() + 8, word, 16);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return bytes;
}

}  // namespace

std::vector<listening_socket> listening_sockets(std::string_view table, std::uint16_t port) {
  std::vector<listening_socket> found;
  std::istringstream rows(read_if_present(fmt::format("/proc/net/{}", table)));
  for (std::string row; std::getline(rows, row);) {
    std::array<std::string, 10> cells;
    std::istringstream words(row);
    for (std::string& cell : cells) words >> cell;
    if (cells[1].ends_with(fmt::format(":{:04X}", port)) && cells[2].ends_with(":0000"))
      found.push_back({bytes_of_address(cells[1]), cells[9]});
  }
  return found;
}

}  // namespace cowrk
