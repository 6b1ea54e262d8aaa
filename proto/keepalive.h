#pragma once

#include <array>

namespace simplexnet {

// The channel arguments that limit the wait for a ping's answer, in milliseconds. Older releases of
// gRPC know only the first. Newer ones go by the second, which is a minute unless it is set.
inline constexpr std::array kPingTimeouts = {"grpc.keepalive_timeout_ms",
                                             "grpc.http2.ping_timeout_ms"};

}  // namespace simplexnet
