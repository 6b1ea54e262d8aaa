#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/options.h"
#include "simplexnet/v1/network_service.pb.h"

namespace grpc {
class Channel;
}

namespace simplexnet {

class Connection;

struct BatchOptions {
  v1::Outside outside = v1::OUTSIDE_ERROR;
  // What an error calls the point with a given index. The default is "row N", from 0.
  std::function<std::string(int64_t)> name_row;
  CallOptions call;
};

struct SampleOptions {
  int64_t max_calls = 0;  // The most points to evaluate, checks included; 0 is no cap.
  int batch_size = 0;     // The most points in one batch; 0 leaves it to the server.
  // Before each batch, with the number of points evaluated so far.
  std::function<void(const v1::Progress&, int64_t calls)> on_progress;
  // Hears, say, that the function has changed. The default prints it on stderr.
  std::function<void(const std::string&)> on_notice;
  CallOptions call;
  // Any text that changes whenever the function may have, such as its version and parameters. If it
  // is empty or new, many stored samples are checked before any is reused. Only a hash is sent.
  std::string fingerprint;
};

// A client of NetworkService. Thread-safe; copies share one connection.
//
// Errors carry the server's code and message. While the server is unavailable, a call is tried
// again for ConnectOptions::retry_seconds; evaluations and downloads go on where they stopped.
class Client {
 public:
  using ProgressHandler = std::function<void(const v1::Progress&)>;
  // From points, [count, n], to values, [count, m].
  using BatchFunction = std::function<absl::StatusOr<std::vector<double>>(std::span<const double>)>;
  using ByteSink = std::function<absl::Status(std::string_view)>;

  // Checks the options and reads their files. The first call makes the connection.
  static absl::StatusOr<Client> Connect(const ConnectOptions& options);

  // Uses a channel that is already set up, and tries no call twice.
  explicit Client(const std::shared_ptr<grpc::Channel>& channel);

  // `on_progress` runs on the calling thread.
  absl::StatusOr<v1::BuildNetworkResponse> Build(const v1::BuildNetworkRequest& request,
                                                 const ProgressHandler& on_progress = {},
                                                 const CallOptions& call = {}) const;
  absl::StatusOr<v1::EstimateNetworkResponse> Estimate(const v1::BuildNetworkRequest& request,
                                                       const CallOptions& call = {}) const;

  // Builds `request`, which has `sampled` in place of a formula. `function` runs on the calling
  // thread. Its error or exception ends the build, and the samples so far stay on the server.
  absl::StatusOr<v1::BuildNetworkResponse> BuildFromSamples(
      const v1::BuildNetworkRequest& request, const BatchFunction& function,
      const SampleOptions& options = {}) const;
  absl::StatusOr<std::vector<v1::StoredSamples>> ListSamples(const CallOptions& call = {}) const;
  absl::Status DeleteSamples(const std::string& name, const CallOptions& call = {}) const;

  // A unique prefix of an id is enough. `full_request` includes meshes however large.
  absl::StatusOr<v1::Network> Get(const std::string& id, bool full_request = false,
                                  const CallOptions& call = {}) const;
  absl::StatusOr<std::vector<v1::Network>> List(const CallOptions& call = {}) const;
  // Returns the whole id.
  absl::StatusOr<std::string> Delete(const std::string& id, const CallOptions& call = {}) const;

  // points is [count, n] and values [count, m]. jacobians is [count, m, n], or empty to skip them.
  // A batch of any size goes through in chunks.
  absl::Status Evaluate(const v1::Network& network, std::span<const double> points,
                        std::span<double> values, std::span<double> jacobians = {},
                        const BatchOptions& options = {}) const;

  // Passes a whole file to `sink` and returns its description. If its size or SHA-256 is wrong,
  // the result is DataLoss, and what the sink got must be thrown away.
  absl::StatusOr<v1::DownloadWeightsResponse> Download(v1::DownloadWeightsRequest request,
                                                       const ByteSink& sink,
                                                       const CallOptions& call = {}) const;
  // The same into a file, which gets the name `path` only once it is verified.
  absl::StatusOr<v1::DownloadWeightsResponse> Save(const v1::DownloadWeightsRequest& request,
                                                   const std::string& path,
                                                   const CallOptions& call = {}) const;

 private:
  explicit Client(std::shared_ptr<const Connection> connection)
      : connection_(std::move(connection)) {}

  std::shared_ptr<const Connection> connection_;
};

}  // namespace simplexnet
