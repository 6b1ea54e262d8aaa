#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/synchronization/mutex.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "server/cores.h"
#include "server/program/command_line.h"
#include "server/program/health_check.h"
#include "server/program/telemetry.h"
#include "server/rpc/address.h"
#include "server/server.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

// Must run before any thread starts, since threads inherit the signal mask.
int CatchStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

void PrepareProcess() {
  // A closed log or a file past its size limit fails the write, not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
#ifdef M_ARENA_MAX
  // glibc spreads the threads of calls over 8 heaps a core, and each heap keeps its own peak.
  if (std::getenv("MALLOC_ARENA_MAX") == nullptr) {
    mallopt(M_ARENA_MAX, UsableCores());
  }
#endif
  // Never undone: after a write has blocked, gRPC 1.51 takes 10 seconds to shut itself down.
  grpc_init();
  // Debian's Abseil leaves this debugging aid on, which takes a global lock for each of gRPC's.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

// Returns true for a signal, and false for the end of stdin.
bool WaitForStop(int signals, bool watch_stdin) {
  for (;;) {
    std::array<pollfd, 2> sources{{{signals, POLLIN}, {watch_stdin ? STDIN_FILENO : -1, POLLIN}}};
    poll(sources.data(), sources.size(), -1);
    if (sources[0].revents != 0) return true;
    char ignored[256];
    if (sources[1].revents != 0 && read(STDIN_FILENO, ignored, sizeof(ignored)) <= 0) return false;
  }
}

absl::Status CheckAddresses(const CommandLine& line, const Log& log) {
  SN_ASSIGN_OR_RETURN(const Address listen, Address::Parse(line.server.listen));
  if (!listen.local() && !line.server.token_file.empty() && line.server.tls_cert.empty()) {
    log.Write(Log::Level::kWarning, "tokens travel in the clear, unless a proxy in front has TLS");
  }
  if (line.metrics_listen.empty()) return absl::OkStatus();
  return CheckExposure(line.metrics_listen, line.server);
}

absl::Status Serve(CommandLine line, const Log& log) {
  const int signals = CatchStopSignals();
  PrepareProcess();
  SN_RETURN_IF_ERROR(CheckAddresses(line, log));
  // Starting may wait for a store, or check the requests of builds to resume.
  const this_work::Scope scope([signals] {
    pollfd source{signals, POLLIN};
    return poll(&source, 1, 0) > 0 ? ShuttingDown() : absl::OkStatus();
  });
  Metrics metrics;
  Telemetry telemetry(log, metrics);

  auto remote = std::make_shared<const RemoteStores>();
  if (!line.s3.url.empty()) {
    if (line.server.cache_dir.empty()) line.server.cache_dir = DefaultCacheDir();
    SN_ASSIGN_OR_RETURN(remote, MakeS3Stores(line.s3, line.server.cache_dir + "/tmp"));
    // A wrong key or bucket stops the start. An outage does not, since local copies still serve.
    const absl::Status probe = remote->networks->List({.limit = 1}).status();
    if (!absl::IsUnavailable(probe)) SN_RETURN_IF_ERROR(probe);
    if (!probe.ok()) telemetry.StoreFault(probe);
  }

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  SN_ASSIGN_OR_RETURN(const auto server, Server::Start(line.server, &telemetry, *remote));
  std::shared_ptr<void> endpoint;
  if (!line.metrics_listen.empty()) {
    SN_ASSIGN_OR_RETURN(endpoint,
                        metrics.Serve(line.metrics_listen, [&] { return server->stats(); }));
  }
  log.Write(Log::Level::kInfo, "serving",
            {{"version", SIMPLEXNET_VERSION},
             {"address", server->address()},
             {"health", server->health_address()},
             {"metrics", line.metrics_listen},
             {"cores", 1.0 * UsableCores()}});
  std::printf("listening on %s\n", Printable(server->address()).c_str());
  std::fflush(stdout);

  if (WaitForStop(signals, line.exit_with_stdin)) {
    log.Write(Log::Level::kInfo, "draining");
    server->Shutdown();
  }
  log.Write(Log::Level::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace simplexnet

int main(int argc, char** argv) {
  using namespace simplexnet;
  const auto parsed = ParseCommandLine(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  const auto& line = std::get<CommandLine>(parsed);
  const Log log(line.log_format == "json", line.log_level);
  const absl::Status status = line.health_check ? CheckHealth(line.server) : Serve(line, log);
  if (status.ok()) return 0;
  log.Write(Log::Level::kError, line.health_check ? "unhealthy" : "cannot start",
            {{"message", std::string(status.message())}});
  return 1;
}
