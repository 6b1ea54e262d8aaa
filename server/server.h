#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/observer.h"
#include "server/options.h"

namespace grpc {
class Channel;
}

namespace simplexnet {

// A running NetworkService. Thread-safe.
class Server {
 public:
  // With no address to listen on, it opens no socket and is reached through InProcessChannel.
  // The observer and the stores must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       Observer* observer = nullptr,
                                                       const RemoteStores& remote = {});

  // Stops at once, unless Shutdown has been called.
  ~Server();

  // A channel that bypasses the network and accepts replies of any size.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  // Where it listens, with the port that the system chose for port 0.
  const std::string& address() const;
  const std::string& health_address() const;

  ServerStats stats() const;

  // Reports "not serving", refuses new calls, gives running calls and builds `drain_seconds` to
  // finish, and stops the rest.
  void Shutdown();

 private:
  struct Parts;
  explicit Server(std::unique_ptr<Parts> parts);
  void Stop(double drain_seconds);

  std::unique_ptr<Parts> parts_;
};

}  // namespace simplexnet
