#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

// Which connections may follow `https_proxy` and its kin. The Python package has the same rule.
namespace simplexnet {
namespace proxy_internal {

// The host of HOST:PORT, of a URL, or of a gRPC target such as dns:///HOST:PORT or ipv4:HOST:PORT.
inline std::string HostOf(std::string_view address) {
  if (address.starts_with("http://") || address.starts_with("https://")) {
    address.remove_prefix(address.find("//") + 2);
    address = address.substr(0, address.find('/'));
  }
  address.remove_prefix(address.find_last_of("/@") + 1);
  for (const std::string_view scheme : {"dns:", "ipv4:", "ipv6:"}) {
    if (address.starts_with(scheme)) address.remove_prefix(scheme.size());
  }
  if (address.starts_with('[')) {
    address = address.substr(1, address.find_first_of("%]") - 1);
  } else {
    address = address.substr(0, address.find_first_of(":,"));
  }
  if (address.ends_with('.')) address.remove_suffix(1);
  return absl::AsciiStrToLower(std::string(address));
}

// 0/8, 10/8, 127/8, 100.64/10, 169.254/16, 172.16/12 and 192.168/16.
inline bool IsPrivateIp4(uint8_t a, uint8_t b) {
  return a == 0 || a == 10 || a == 127 || (a == 100 && b >> 6 == 1) || (a == 169 && b == 254) ||
         (a == 172 && b >> 4 == 1) || (a == 192 && b == 168);
}

inline bool IsPrivateHost(const std::string& host) {
  if (in_addr ip{}; inet_aton(host.c_str(), &ip) != 0) {
    return IsPrivateIp4(ntohl(ip.s_addr) >> 24, ntohl(ip.s_addr) >> 16);
  }
  if (in6_addr ip{}; inet_pton(AF_INET6, host.c_str(), &ip) == 1) {
    if (IN6_IS_ADDR_V4MAPPED(&ip)) return IsPrivateIp4(ip.s6_addr[12], ip.s6_addr[13]);
    return IN6_IS_ADDR_UNSPECIFIED(&ip) || IN6_IS_ADDR_LOOPBACK(&ip) ||
           IN6_IS_ADDR_LINKLOCAL(&ip) || (ip.s6_addr[0] & 0xFE) == 0xFC;
  }
  constexpr std::array kEndings = {".localhost", ".localdomain", ".local",
                                   ".internal",  ".home.arpa",   ".svc"};
  return host.find('.') == host.npos ||
         std::ranges::any_of(kEndings, [&](const char* end) { return host.ends_with(end); });
}

}  // namespace proxy_internal

// False for this machine and for private addresses and names, which mean something else to a proxy
// or nothing, and wherever a proxy could read a secret.
inline bool MayUseProxy(std::string_view address, bool secret_in_clear) {
  return !secret_in_clear && !address.starts_with("unix:") &&
         !proxy_internal::IsPrivateHost(proxy_internal::HostOf(address));
}

}  // namespace simplexnet
