#include "client/connection.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <sstream>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/file.h"
#include "core/proxy.h"
#include "core/status_macros.h"
#include "proto/keepalive.h"

namespace simplexnet {
namespace {

using Seconds = std::chrono::duration<double>;

// gRPC would take a URL for a host's name, and wrap a port past 65535 around.
bool IsAddress(const std::string& address) {
  if (address.starts_with("unix:")) return true;
  const size_t colon = address.rfind(':');
  int64_t port = 0;
  const bool has_port =
      colon != std::string::npos && absl::SimpleAtoi(address.substr(colon + 1), &port);
  return !address.empty() && !address.starts_with("http://") && !address.starts_with("https://") &&
         (!has_port || (port > 0 && port <= 65535));
}

bool IsLocal(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return address.starts_with("unix:") || host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

bool UsesTls(const ConnectOptions& options) {
  return options.tls || !options.tls_ca.empty() || !options.tls_cert.empty() ||
         !options.tls_key.empty() || !options.tls_server_name.empty();
}

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  SN_ASSIGN_OR_RETURN(std::string text, ReadWholeFile(path));
  if (text.find("-----BEGIN ") != std::string::npos) return text;
  return absl::InvalidArgumentError(absl::StrCat(path, " is not a PEM file"));
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const ConnectOptions& options) {
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return absl::InvalidArgumentError("mutual TLS needs both --tls-cert and --tls-key");
  }
  grpc::SslCredentialsOptions ssl;
  SN_ASSIGN_OR_RETURN(ssl.pem_root_certs, ReadPem(options.tls_ca));
  SN_ASSIGN_OR_RETURN(ssl.pem_cert_chain, ReadPem(options.tls_cert));
  SN_ASSIGN_OR_RETURN(ssl.pem_private_key, ReadPem(options.tls_key));
  return grpc::SslCredentials(ssl);
}

absl::StatusOr<std::string> Token(const ConnectOptions& options) {
  std::string token = options.token;
  if (!options.token_file.empty()) {
    SN_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(options.token_file));
    if (!(std::istringstream(text) >> token) || token.starts_with('#')) {
      return absl::InvalidArgumentError(
          absl::StrCat(options.token_file, " must start with a token"));
    }
  }
  // gRPC aborts the process on other characters in metadata.
  if (!std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("a token must be printable ASCII without spaces");
  }
  if (!token.empty() && !UsesTls(options) && !IsLocal(options.address) &&
      !options.allow_plaintext_token) {
    return absl::InvalidArgumentError(
        absl::StrCat("the token would go to ", options.address,
                     " unencrypted. Use --tls, or --allow-plaintext-token on a trusted network"));
  }
  return token;
}

std::chrono::system_clock::time_point After(Seconds time) {
  constexpr Seconds kLongest(1e9);  // Within the clock's range.
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::system_clock::duration>(std::min(time, kLongest));
}

// When a server dies in the middle of a reply, a proxy resets the stream or ends it with no status.
// And gRPC cancels a call that reaches a server as it closes. Only the message tells those from a
// cancel or a failure.
bool LostServer(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  if (code != grpc::CANCELLED && code != grpc::UNKNOWN) return code == grpc::UNAVAILABLE;
  const std::string message = status.error_message();
  return message.starts_with("Received RST_STREAM") || message.starts_with("Stream removed") ||
         message == "CANCELLED";
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Connection>> Connection::Open(const ConnectOptions& options) {
  if (!IsAddress(options.address)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the server's address must be HOST:PORT, not '", options.address, "'"));
  }
  SN_ASSIGN_OR_RETURN(std::string token, Token(options));
  SN_ASSIGN_OR_RETURN(const auto credentials, Credentials(options));
  // Never balanced: shutting gRPC 1.51 down after a broken connection can take 10 seconds.
  static std::once_flag initialized;
  std::call_once(initialized, grpc_init);
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetLoadBalancingPolicyName("round_robin");
  // Connection::Call retries, so gRPC need not keep copies of what was sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Notices a vanished server. By default, servers drop clients that ping within 5 minutes.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 360'000);
  for (const char* timeout : kPingTimeouts) arguments.SetInt(timeout, 60'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);  // A build may be silent for hours.
  // The default of 30 seconds outlasts the retries, while replicas change their addresses.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 500);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY,
                   MayUseProxy(options.address, !token.empty() && !UsesTls(options)) ? 1 : 0);
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  return std::make_shared<const Connection>(
      grpc::CreateCustomChannel(options.address, credentials, arguments), options.address,
      std::move(token), options.retry_seconds);
}

Connection::Connection(const std::shared_ptr<grpc::Channel>& channel, std::string address,
                       std::string token, double retry_seconds)
    : channel_(channel),
      stub_(v1::NetworkService::NewStub(channel)),
      address_(std::move(address)),
      token_(std::move(token)),
      retry_seconds_(retry_seconds) {}

absl::Status Connection::Call(const CallOptions& options,
                              absl::FunctionRef<grpc::Status(Attempt&)> attempt) const {
  constexpr Seconds kFirstPause(0.05), kLongestPause(0.25);
  const auto deadline = After(Seconds(options.timeout_seconds));
  std::optional<std::chrono::steady_clock::time_point> failing_since;
  for (Seconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (options.stop.stop_requested()) return absl::CancelledError("cancelled");
    Attempt current{*stub_};
    if (options.timeout_seconds > 0) current.context.set_deadline(deadline);
    if (!token_.empty()) current.context.AddMetadata("authorization", "Bearer " + token_);
    const std::stop_callback cancel(options.stop, [&] { current.context.TryCancel(); });
    const grpc::Status status = attempt(current);
    if (!LostServer(status) || address_.empty() || options.stop.stop_requested()) {
      // gRPC and Abseil number their codes alike.
      return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
    }
    const auto now = std::chrono::steady_clock::now();
    if (!failing_since || current.advanced) {
      failing_since = now;
      pause = kFirstPause;
    }
    if (now - *failing_since >= Seconds(retry_seconds_)) {
      return absl::UnavailableError(
          absl::StrCat("the server at ", address_, " is unavailable: ", status.error_message()));
    }
    // gRPC 1.51 reconnects only while a thread waits on the channel.
    if (channel_->GetState(/*try_to_connect=*/true) == GRPC_CHANNEL_READY) {
      std::this_thread::sleep_for(pause);
    } else {
      channel_->WaitForConnected(After(pause));
    }
  }
}

}  // namespace simplexnet
