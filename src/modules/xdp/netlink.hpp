#pragma once

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <string>

namespace cowrk::xdp {

inline std::string bytes_of(const void* start, std::size_t size) {
  return {static_cast<const char*>(start), size};
}
inline std::string payload_of(const nlattr& attribute) {
  return bytes_of(mnl_attr_get_payload(&attribute), mnl_attr_get_payload_len(&attribute));
}

template <class Visit>
void each_attribute(const void* start, const void* end, Visit visit) {
  const auto size = static_cast<std::size_t>(static_cast<const char*>(end) - static_cast<const char*>(start));
  const auto call = [](const nlattr* attribute, void* visitor) {
    (*static_cast<Visit*>(visitor))(mnl_attr_get_type(attribute), *attribute);
    return MNL_CB_OK;
  };
  mnl_attr_parse_payload(start, size, call, &visit);
}

template <class Visit>
void each_nested(const nlattr& nest, Visit visit) {
  const auto* const start = static_cast<const char*>(mnl_attr_get_payload(&nest));
  each_attribute(start, start + mnl_attr_get_payload_len(&nest), visit);
}

/// One question to the kernel. An answer takes its place, and has the same kind of `Header`.
template <class Header>
class netlink_exchange {
 public:
  netlink_exchange(std::uint16_t type, unsigned flags, const Header& own) {
    message_->nlmsg_type = type;
    message_->nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags);
    *static_cast<Header*>(mnl_nlmsg_put_extra_header(message_, sizeof own)) = own;
  }

  void add(std::uint16_t type, const std::string& bytes) {
    mnl_attr_put(message_, type, bytes.size(), bytes.data());
  }
  void add(std::uint16_t type, std::uint32_t number) { mnl_attr_put_u32(message_, type, number); }

  /// Calls `on_answer` while each answer is the current one. Returns 0 or an errno value.
  template <class Call>
  int ask(Call on_answer) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> kernel(
        mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
    if (!kernel || mnl_socket_sendto(kernel.get(), message_, message_->nlmsg_len) < 0) return errno;
    for (;;) {
      auto left = static_cast<int>(mnl_socket_recvfrom(kernel.get(), buffer_.data(), buffer_.size()));
      if (left < 0) return errno;
      for (message_ = reinterpret_cast<nlmsghdr*>(buffer_.data()); mnl_nlmsg_ok(message_, left);
           message_ = mnl_nlmsg_next(message_, &left)) {
        if (message_->nlmsg_type == NLMSG_ERROR || message_->nlmsg_type == NLMSG_DONE)
          return -*static_cast<const int*>(mnl_nlmsg_get_payload(message_));
        on_answer();
        if ((message_->nlmsg_flags & NLM_F_MULTI) == 0) return 0;
      }
    }
  }
  int ask() {
    return ask([] {});
  }

  [[nodiscard]] const Header& header() const {
    return *static_cast<const Header*>(mnl_nlmsg_get_payload(message_));
  }
  template <class Visit>
  void each(Visit visit) const {
    each_attribute(mnl_nlmsg_get_payload_offset(message_, sizeof(Header)),
                   mnl_nlmsg_get_payload_tail(message_), visit);
  }

 private:
  alignas(nlmsghdr) std::array<char, 32768> buffer_{};
  nlmsghdr* message_ = mnl_nlmsg_put_header(buffer_.data());
};

}  // namespace cowrk::xdp
