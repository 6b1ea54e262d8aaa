// Both ends of the RPC benchmark, which bench_rpc.py runs.
//   rpc_probe serve BYTES                 a service that does nothing; its file has BYTES bytes
//   rpc_probe CASE ROUNDS ID ADDRESS...   for each server, the median seconds of one unit of CASE

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/clock.h"
#include "simplexnet/v1/network_service.grpc.pb.h"

namespace simplexnet {
namespace {

using Stub = v1::NetworkService::Stub;

constexpr int kBatches = 300, kBatchPoints = 1 << 15;
constexpr int64_t kChunkBytes = 256 << 10;

// Its replies to points have the size of a network's with two inputs and one output.
class IdleService final : public v1::NetworkService::Service {
 public:
  explicit IdleService(int64_t file_bytes) : file_bytes_(file_bytes) {}

  grpc::Status BuildNetwork(grpc::ServerContext*, const v1::BuildNetworkRequest*,
                            v1::BuildNetworkResponse*) override {
    return grpc::Status::OK;
  }

  grpc::Status Evaluate(grpc::ServerContext*, const v1::EvaluateRequest*,
                        v1::EvaluateResponse* response) override {
    response->add_values(0);
    return grpc::Status::OK;
  }

  grpc::Status EvaluateStream(
      grpc::ServerContext*,
      grpc::ServerReaderWriter<v1::EvaluateResponse, v1::EvaluateRequest>* stream) override {
    v1::EvaluateResponse response;
    for (v1::EvaluateRequest request; stream->Read(&request); stream->Write(response)) {
      response.mutable_raw_values()->resize(request.raw_points().size() / 2);
    }
    return grpc::Status::OK;
  }

  grpc::Status DownloadWeights(grpc::ServerContext*, const v1::DownloadWeightsRequest*,
                               grpc::ServerWriter<v1::DownloadWeightsResponse>* writer) override {
    v1::DownloadWeightsResponse chunk;
    for (int64_t left = file_bytes_; left > 0; left -= kChunkBytes) {
      chunk.mutable_data()->resize(std::min(left, kChunkBytes));
      writer->Write(chunk);
    }
    return grpc::Status::OK;
  }

 private:
  const int64_t file_bytes_;
};

void Serve(int64_t file_bytes) {
  IdleService service(file_bytes);
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
  const auto server = builder.RegisterService(&service).BuildAndStart();
  std::printf("listening on 127.0.0.1:%d\n", port);
  std::fflush(stdout);
  server->Wait();
}

void Check(const grpc::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.error_message().c_str());
  std::exit(1);
}

template <typename Request, typename Response>
double Latency(Stub& stub,
               grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
               const Request& request) {
  const double start = SteadySeconds();
  grpc::ClientContext context;
  Response response;
  Check((stub.*method)(&context, request, &response));
  return SteadySeconds() - start;
}

double OnePoint(Stub& stub, const std::string& id) {
  v1::EvaluateRequest request;
  request.set_network_id(id);
  request.add_points(0.3);
  request.add_points(0.7);
  return Latency(stub, &Stub::Evaluate, request);
}

double CacheHit(Stub& stub, const std::string& /*id*/) {
  v1::BuildNetworkRequest request;
  request.set_formula("sin(x)*y");
  request.set_tolerance(1e-3);
  for (const char* name : {"x", "y"}) {
    v1::Axis& axis = *request.mutable_box()->add_axes();
    axis.set_name(name);
    axis.set_upper(1);
  }
  return Latency(stub, &Stub::BuildNetwork, request);
}

double StreamedPoint(Stub& stub, const std::string& id) {
  std::vector<double> points(2 * kBatchPoints);
  std::mt19937_64 random(1);
  for (double& x : points) x = std::uniform_real_distribution()(random);
  v1::EvaluateRequest request;
  request.set_network_id(id);
  request.set_raw_points(points.data(), points.size() * sizeof(double));

  const double start = SteadySeconds();
  grpc::ClientContext context;
  const auto stream = stub.EvaluateStream(&context);
  std::thread sender([&] {
    for (int batch = 0; batch < kBatches; ++batch) stream->Write(request);
    stream->WritesDone();
  });
  size_t bytes = 0;
  for (v1::EvaluateResponse response; stream->Read(&response);)
    bytes += response.raw_values().size();
  sender.join();
  Check(stream->Finish());
  return (SteadySeconds() - start) / static_cast<double>(bytes) * sizeof(double);
}

template <bool digest_last>
double DownloadedByte(Stub& stub, const std::string& id) {
  v1::DownloadWeightsRequest request;
  request.set_digest_last(digest_last);
  request.set_network_id(id);
  const double start = SteadySeconds();
  grpc::ClientContext context;
  const auto stream = stub.DownloadWeights(&context, request);
  size_t bytes = 0;
  for (v1::DownloadWeightsResponse chunk; stream->Read(&chunk);) bytes += chunk.data().size();
  Check(stream->Finish());
  return (SteadySeconds() - start) / static_cast<double>(bytes);
}

// The servers take short turns, so that the machine's moods hit them alike.
void Compare(const std::string& name, int rounds, const std::string& id,
             const std::vector<std::string>& addresses) {
  const std::map<std::string, std::pair<double (*)(Stub&, const std::string&), int>> cases = {
      {"point", {OnePoint, 20}},
      {"hit", {CacheHit, 20}},
      {"stream", {StreamedPoint, 1}},
      {"download", {DownloadedByte<true>, 1}},
      {"digest-first", {DownloadedByte<false>, 1}}};
  const auto [measure, calls_per_turn] = cases.at(name);
  std::vector<std::pair<std::unique_ptr<Stub>, std::vector<double>>> servers;
  for (const std::string& address : addresses) {
    const auto channel = grpc::CreateChannel(address, grpc::InsecureChannelCredentials());
    channel->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(10));
    servers.emplace_back().first = std::make_unique<Stub>(channel);
  }
  for (int round = 0; round < rounds; ++round) {
    for (auto& [stub, times] : servers) {
      for (int call = 0; call < calls_per_turn; ++call) times.push_back(measure(*stub, id));
    }
  }
  for (auto& [stub, times] : servers) {
    std::ranges::sort(times);
    std::printf("%g\n", times[times.size() / 2]);
  }
}

}  // namespace
}  // namespace simplexnet

int main(int argc, char** argv) {
  using namespace simplexnet;
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As the server does.
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "serve") Serve(std::stoll(words[1]));
  if (words.size() < 4) return 2;
  Compare(words[0], std::stoi(words[1]), words[2], {words.begin() + 3, words.end()});
}
