#include "server/server.h"

#include <grpc/grpc.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <climits>
#include <future>
#include <thread>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "proto/keepalive.h"
#include "server/cores.h"
#include "server/registry.h"
#include "server/rpc/address.h"
#include "server/rpc/calls.h"
#include "server/rpc/service.h"
#include "server/store/file_system.h"

namespace simplexnet {
namespace {

constexpr char kServiceName[] = "simplexnet.v1.NetworkService";
// Threads beyond those of the limited kinds of call, for Evaluate and the other short ones.
constexpr int kShortCallThreads = 1024;
// A server that drains answers health checks for this long. Then it sends its clients away, which
// makes them resolve its name again while most of their time for retries is left.
constexpr double kSecondsOfNotice = 2;
// For the statuses of calls that were stopped, and replies that are already written, to go out.
constexpr double kSecondsToFlush = 0.2;

absl::StatusOr<std::string> ReadFile(const char* flag, const std::string& path) {
  absl::StatusOr<std::string> text = ReadAll(FileSystem::Posix().Open(path));
  if (!text.ok())
    return absl::InvalidArgumentError(absl::StrCat(flag, ": ", text.status().message()));
  if (text->empty()) return absl::InvalidArgumentError(absl::StrCat(flag, ": ", path, " is empty"));
  return text;
}

absl::StatusOr<Access> ReadAccess(const ServerOptions& options) {
  if (options.token_file.empty()) return Access();
  SN_ASSIGN_OR_RETURN(const std::string text, ReadFile("--token-file", options.token_file));
  return Access::FromTokenFile(text);
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Credentials(const ServerOptions& options) {
  if (options.tls_cert.empty() && options.tls_key.empty() && options.tls_client_ca.empty()) {
    return grpc::InsecureServerCredentials();
  }
  if (options.tls_cert.empty() || options.tls_key.empty()) {
    return absl::InvalidArgumentError("TLS needs both --tls-cert and --tls-key");
  }
  grpc::SslServerCredentialsOptions tls;
  auto& pair = tls.pem_key_cert_pairs.emplace_back();
  SN_ASSIGN_OR_RETURN(pair.cert_chain, ReadFile("--tls-cert", options.tls_cert));
  SN_ASSIGN_OR_RETURN(pair.private_key, ReadFile("--tls-key", options.tls_key));
  if (!options.tls_client_ca.empty()) {
    SN_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadFile("--tls-client-ca", options.tls_client_ca));
    tls.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(tls);
}

void Tune(const ServerOptions& options, grpc::ServerBuilder& builder) {
  const int64_t request_bytes = options.max_request_bytes;
  builder.SetMaxReceiveMessageSize(
      std::min<int64_t>(request_bytes + request_bytes / 4 + (4 << 20), INT_MAX));
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(options.max_waiting_calls + options.max_streams + options.max_downloads +
                      options.max_sample_builds + kShortCallThreads);
  quota.Resize(std::max<int64_t>(8 * request_bytes, 1 << 30));
  builder.SetResourceQuota(quota);
  // With the default of 2, threads are made and ended all the time under concurrent calls.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
  // Pings find callers that vanished, whose builds can then stop.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  for (const char* timeout : kPingTimeouts) builder.AddChannelArgument(timeout, 600'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // A client looks for new replicas only when a connection ends. Its running calls go on.
  if (options.max_connection_seconds > 0 && !options.listen.empty()) {
    builder.AddChannelArgument(
        GRPC_ARG_MAX_CONNECTION_AGE_MS,
        static_cast<int>(std::clamp<double>(1000 * options.max_connection_seconds, 1, INT_MAX)));
  }
}

// A gRPC server with the standard health service.
class Listener {
 public:
  absl::Status Start(grpc::ServerBuilder& builder, const std::string& listen,
                     std::shared_ptr<grpc::ServerCredentials> credentials) {
    Address address;
    if (!listen.empty()) {
      SN_ASSIGN_OR_RETURN(address, Address::Parse(listen));
      if (address.InUse()) return absl::UnavailableError(listen + " is already in use");
      builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
      builder.AddListeningPort(address.text(), std::move(credentials), &address.port);
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      return absl::UnavailableError(absl::StrCat(
          "cannot listen on ", listen, ": check the address, and any TLS certificate and key"));
    }
    if (!listen.empty()) address_ = address.text();
    if (auto* health = server_->GetHealthCheckService())
      health->SetServingStatus(kServiceName, true);
    return absl::OkStatus();
  }

  void ReportNotServing() {
    if (server_ && server_->GetHealthCheckService()) server_->GetHealthCheckService()->Shutdown();
  }

  // Stops listening, and tells clients to start no more calls on their connections.
  void Close() {
    if (server_ && !closed_.valid()) {
      closed_ = std::async(std::launch::async, [this] { server_->Shutdown(); });
    }
  }

  // Ends the connections that are left, and waits for their calls.
  void Stop() {
    Close();
    while (closed_.valid() && closed_.wait_for(std::chrono::duration<double>(kSecondsToFlush)) !=
                                  std::future_status::ready) {
      grpc_server_cancel_all_calls(server_->c_server());
    }
  }

  grpc::Server& server() const { return *server_; }
  const std::string& address() const { return address_; }

 private:
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
  std::future<void> closed_;
};

}  // namespace

struct Server::Parts {
  Parts(const ServerOptions& options, Access access, Observer& observer, const RemoteStores& remote)
      : drain_seconds(options.drain_seconds),
        registry(options, FileSystem::Posix(), remote, observer),
        calls(options, std::move(access), observer) {}

  const double drain_seconds;
  // oneTBB counts the cores that it may run on, but knows of no quota.
  const tbb::global_control parallelism{tbb::global_control::max_allowed_parallelism,
                                        static_cast<size_t>(UsableCores())};
  Registry registry;
  Calls calls;
  std::unique_ptr<grpc::Service> service;
  Listener main, health;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& given,
                                                      Observer* observer,
                                                      const RemoteStores& remote) {
  static Observer silent;
  ServerOptions options = given;
  if (options.cache_dir.empty()) options.cache_dir = DefaultCacheDir();
  // Any other folder that exists may have other uses, so its mode is its owner's choice.
  if (options.cache_dir == DefaultCacheDir()) CloseToOthers(options.cache_dir);
  if (!options.listen.empty()) SN_RETURN_IF_ERROR(CheckExposure(options.listen, options));
  SN_ASSIGN_OR_RETURN(Access access, ReadAccess(options));
  SN_ASSIGN_OR_RETURN(auto credentials, Credentials(options));
  auto parts = std::make_unique<Parts>(options, std::move(access),
                                       observer != nullptr ? *observer : silent, remote);
  SN_RETURN_IF_ERROR(parts->registry.Prepare());
  parts->service = MakeService(options, parts->registry, parts->calls);

  if (!options.listen.empty()) grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  Tune(options, builder);
  builder.RegisterService(parts->service.get());
  SN_RETURN_IF_ERROR(parts->main.Start(builder, options.listen, std::move(credentials)));
  if (!options.health_listen.empty()) {
    grpc::ServerBuilder health_builder;
    SN_RETURN_IF_ERROR(parts->health.Start(health_builder, options.health_listen,
                                           grpc::InsecureServerCredentials()));
  }
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() { Stop(0); }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return parts_->main.server().InProcessChannel(arguments);
}

const std::string& Server::address() const { return parts_->main.address(); }

const std::string& Server::health_address() const { return parts_->health.address(); }

ServerStats Server::stats() const {
  ServerStats stats = parts_->registry.stats();
  stats.running_calls = parts_->calls.running();
  return stats;
}

void Server::Shutdown() { Stop(parts_->drain_seconds); }

void Server::Stop(double drain_seconds) {
  parts_->main.ReportNotServing();
  parts_->health.ReportNotServing();
  parts_->calls.RefuseNew();
  const auto busy = [&] {
    const ServerStats now = stats();
    return now.running_calls + now.queued_builds + now.running_builds > 0;
  };
  const double start = SteadySeconds();
  while (SteadySeconds() < start + drain_seconds && busy()) {
    if (SteadySeconds() > start + kSecondsOfNotice) parts_->main.Close();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  parts_->calls.Stop();
  parts_->registry.builds().Close();
  parts_->health.Close();
  parts_->main.Stop();
  parts_->health.Stop();
}

}  // namespace simplexnet
