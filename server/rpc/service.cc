#include "server/rpc/service.h"

#include <algorithm>
#include <mutex>
#include <optional>

#include "core/status_macros.h"
#include "server/registry.h"
#include "server/rpc/calls.h"
#include "server/rpc/evaluation.h"
#include "server/rpc/messages.h"
#include "server/rpc/sample_calls.h"
#include "server/within_tolerance.h"
#include "simplexnet/v1/network_service.grpc.pb.h"

namespace simplexnet {
namespace {

using grpc::ServerContext;

constexpr int64_t kChunkBytes = 256 << 10;
constexpr int kDefaultPageSize = 100, kLargestPageSize = 1000;
constexpr size_t kPageBytes = 3 << 20;
constexpr double kSecondsBetweenProgress = 0.05;
constexpr size_t kLargestRememberedRequest = 16 << 10, kBytesPerRememberedId = 300;

using Ids = BudgetCache<Id>;

class Service final
    : public v1::NetworkService::WithStreamedUnaryMethod_Evaluate<v1::NetworkService::Service> {
 public:
  Service(const ServerOptions& options, Registry& registry, Calls& calls)
      : options_(options),
        registry_(registry),
        calls_(calls),
        sample_calls_(options, registry, calls),
        waiters_(options.max_waiting_calls, "calls are waiting for builds", "--max-waiting-calls"),
        streams_(options.max_streams, "evaluation streams are open", "--max-streams"),
        downloads_(options.max_downloads, "downloads are running", "--max-downloads"),
        batch_memory_(options.max_batch_memory, "large batches are in flight",
                      "--max-batch-memory") {}

  grpc::Status BuildNetwork(ServerContext* context, const v1::BuildNetworkRequest* request,
                            v1::BuildNetworkResponse* response) override {
    return calls_.Handle("BuildNetwork", *context, Right::kWrite, [&] {
      return Build(*request, *response,
                   [&](const Progress&) { return Calls::Interrupted(*context); });
    });
  }

  grpc::Status WatchBuild(ServerContext* context, const v1::BuildNetworkRequest* request,
                          grpc::ServerWriter<v1::WatchBuildResponse>* writer) override {
    return calls_.Handle("WatchBuild", *context, Right::kWrite, [&] {
      Progress sent;
      double sent_at = 0;
      const auto report = [&](const Progress& progress) {
        const bool moved =
            progress.fraction != sent.fraction || progress.simplices != sent.simplices;
        if (progress.stage == sent.stage &&
            (!moved || SteadySeconds() < sent_at + kSecondsBetweenProgress)) {
          return Calls::Interrupted(*context);
        }
        sent = progress;
        sent_at = SteadySeconds();
        v1::WatchBuildResponse update;
        Write(progress, *update.mutable_progress());
        return calls_.Send(*context, *writer, update);
      };
      v1::WatchBuildResponse last;
      SN_RETURN_IF_ERROR(Build(*request, last, report));
      return calls_.Send(*context, *writer, last);
    });
  }

  grpc::Status EstimateNetwork(ServerContext* context, const v1::BuildNetworkRequest* request,
                               v1::EstimateNetworkResponse* response) override {
    return calls_.Handle("EstimateNetwork", *context, Right::kRead, [&] {
      SN_ASSIGN_OR_RETURN(const Registry::Order order, Check(*request));
      SN_ASSIGN_OR_RETURN(const Gate::Pass pass, waiters_.Enter());
      std::mutex mutex;  // A context is for one thread at a time.
      const auto interrupt = [&] {
        const std::lock_guard lock(mutex);
        return Calls::Interrupted(*context);
      };
      SN_ASSIGN_OR_RETURN(const SizeEstimate estimate,
                          Estimate(order.problem, options_.limits, interrupt));
      Write(estimate, *response);
      response->set_network_id(order.id.text());
      return absl::OkStatus();
    });
  }

  // The handler writes the reply itself, so that one which the caller does not read stays counted
  // and watched.
  grpc::Status StreamedEvaluate(
      ServerContext* context,
      grpc::ServerUnaryStreamer<v1::EvaluateRequest, v1::EvaluateResponse>* stream) override {
    return calls_.Handle("Evaluate", *context, Right::kRead, [&] {
      Evaluation evaluation(registry_, batch_memory_, options_.max_batch_values);
      v1::EvaluateRequest request;
      v1::EvaluateResponse response;
      if (!calls_.Transfer(*context, [&] { return stream->Read(&request); })) {
        SN_RETURN_IF_ERROR(Calls::Interrupted(*context));
        return absl::InvalidArgumentError("the request is missing or malformed");
      }
      SN_RETURN_IF_ERROR(calls_.CheckSize(request));
      SN_RETURN_IF_ERROR(evaluation.Answer(request, response));
      if (evaluation.counted()) return calls_.Send(*context, *stream, response);
      stream->WriteLast(response, {});  // Goes out with the status, in one packet.
      return absl::OkStatus();
    });
  }

  grpc::Status EvaluateStream(
      ServerContext* context,
      grpc::ServerReaderWriter<v1::EvaluateResponse, v1::EvaluateRequest>* stream) override {
    return calls_.Handle("EvaluateStream", *context, Right::kRead, [&] {
      SN_ASSIGN_OR_RETURN(const Gate::Pass pass, streams_.Enter());
      Evaluation evaluation(registry_, batch_memory_, options_.max_batch_values);
      v1::EvaluateRequest request;
      v1::EvaluateResponse response;
      while (calls_.Transfer(*context, [&] { return stream->Read(&request); })) {
        SN_RETURN_IF_ERROR(calls_.CheckSize(request));
        SN_RETURN_IF_ERROR(evaluation.Answer(request, response));
        SN_RETURN_IF_ERROR(calls_.Send(*context, *stream, response));
      }
      return Calls::Interrupted(*context);
    });
  }

  grpc::Status DownloadWeights(ServerContext* context, const v1::DownloadWeightsRequest* request,
                               grpc::ServerWriter<v1::DownloadWeightsResponse>* writer) override {
    return calls_.Handle("DownloadWeights", *context, Right::kRead, [&] {
      SN_ASSIGN_OR_RETURN(const Gate::Pass pass, downloads_.Enter());
      SN_ASSIGN_OR_RETURN(const ExportOptions options, ReadExportOptions(*request));
      SN_ASSIGN_OR_RETURN(const Id id, registry_.Resolve(request->network_id()));
      const auto interrupt = [&] { return Calls::Interrupted(*context); };
      const auto build = [&](Registry::Order order) -> absl::Status {
        SN_RETURN_IF_ERROR(calls_.Admit(*context, Right::kWrite));
        SN_ASSIGN_OR_RETURN(const Gate::Pass waiting, waiters_.Enter());
        const auto poll = [&](const Progress&) { return interrupt(); };
        return registry_.builds().Run(order.id, std::move(order.problem), poll).status();
      };
      SN_ASSIGN_OR_RETURN(const Downloads::Download download,
                          DownloadWithinTolerance(registry_, id, options, build, interrupt));
      const int64_t size = download.manifest.size;
      if (request->offset() < 0 || request->offset() > size) {
        return absl::OutOfRangeError(absl::StrCat("the offset ", request->offset(),
                                                  " is outside the file of ", size, " bytes"));
      }
      v1::DownloadWeightsResponse message;
      Write(id, download.manifest, message);
      SN_RETURN_IF_ERROR(calls_.Send(*context, *writer, message));
      message.Clear();
      std::string& chunk = *message.mutable_data();
      for (int64_t at = request->offset(); at < size; at += kChunkBytes) {
        chunk.resize(std::min(size - at, kChunkBytes));
        SN_RETURN_IF_ERROR(download.read(at, chunk));
        SN_RETURN_IF_ERROR(calls_.Send(*context, *writer, message));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status GetNetwork(ServerContext* context, const v1::GetNetworkRequest* request,
                          v1::GetNetworkResponse* response) override {
    return calls_.Handle("GetNetwork", *context, Right::kRead, [&] {
      SN_ASSIGN_OR_RETURN(const Id id, registry_.Resolve(request->network_id()));
      return Describe(id, request->full_request(), *response->mutable_network());
    });
  }

  grpc::Status ListNetworks(ServerContext* context, const v1::ListNetworksRequest* request,
                            v1::ListNetworksResponse* response) override {
    return calls_.Handle("ListNetworks", *context, Right::kRead,
                         [&] { return List(*context, *request, *response); });
  }

  grpc::Status DeleteNetwork(ServerContext* context, const v1::DeleteNetworkRequest* request,
                             v1::DeleteNetworkResponse* response) override {
    return calls_.Handle("DeleteNetwork", *context, Right::kWrite, [&] {
      SN_ASSIGN_OR_RETURN(const Id id, registry_.Resolve(request->network_id()));
      response->set_network_id(id.text());
      return registry_.Delete(id);
    });
  }

  grpc::Status BuildFromSamples(ServerContext* context, SampleCalls::Stream* stream) override {
    return calls_.Handle("BuildFromSamples", *context, Right::kWrite,
                         [&] { return sample_calls_.Build(*context, *stream); });
  }

  grpc::Status ListSamples(ServerContext* context, const v1::ListSamplesRequest* request,
                           v1::ListSamplesResponse* response) override {
    return calls_.Handle("ListSamples", *context, Right::kRead,
                         [&] { return sample_calls_.List(*request, *response); });
  }

  grpc::Status DeleteSamples(ServerContext* context, const v1::DeleteSamplesRequest* request,
                             v1::DeleteSamplesResponse* /*response*/) override {
    return calls_.Handle("DeleteSamples", *context, Right::kWrite,
                         [&] { return registry_.samples().Delete(request->name()); });
  }

 private:
  absl::StatusOr<Registry::Order> Check(const v1::BuildNetworkRequest& request) const {
    if (request.has_sampled()) {
      return absl::InvalidArgumentError("only BuildFromSamples takes a sampled function");
    }
    SN_RETURN_IF_ERROR(calls_.CheckSize(request));
    SN_ASSIGN_OR_RETURN(Problem problem, ReadProblem(request));
    return registry_.Check(std::move(problem));
  }

  // Remembers the ids of small requests, since parsing would be most of a cache hit's cost.
  // `order` is set unless the id was remembered.
  absl::StatusOr<Id> Identify(const v1::BuildNetworkRequest& request,
                              std::optional<Registry::Order>& order) {
    if (request.ByteSizeLong() > kLargestRememberedRequest) {
      SN_ASSIGN_OR_RETURN(order, Check(request));
      return order->id;
    }
    const std::string key = request.SerializeAsString();
    const auto load = [&](Ids::Charge charge) -> absl::StatusOr<Ids::Handle> {
      SN_ASSIGN_OR_RETURN(order, Check(request));
      charge(2 * key.size() + kBytesPerRememberedId, Ids::kAlways);
      return std::make_shared<Id>(order->id);
    };
    SN_ASSIGN_OR_RETURN(const Ids::Handle id, ids_.FindOrLoad(key, load));
    return *id;
  }

  template <typename Response>
  absl::Status Build(const v1::BuildNetworkRequest& request, Response& response,
                     BuildQueue::Poll poll) {
    std::optional<Registry::Order> order;
    SN_ASSIGN_OR_RETURN(const Id id, Identify(request, order));
    BuildQueue& builds = registry_.builds();
    Built built{.cached = true};
    SN_ASSIGN_OR_RETURN(built.record, registry_.FindStored(id));
    // The file of a build that is still under way may not be durable yet.
    if (!built.record || builds.UnderWay(id)) {
      if (!order) {
        SN_ASSIGN_OR_RETURN(order, Check(request));
      }
      if (request.detach()) {
        SN_ASSIGN_OR_RETURN(const BuildState state, builds.Detach(id, std::move(order->problem)));
        Write(state, *response.mutable_network());
        return absl::OkStatus();
      }
      SN_ASSIGN_OR_RETURN(const Gate::Pass pass, waiters_.Enter());
      SN_ASSIGN_OR_RETURN(built, builds.Run(id, std::move(order->problem), poll));
    }
    Write(*built.record, *response.mutable_network());
    response.set_cached(built.cached);
    return absl::OkStatus();
  }

  absl::Status Describe(const Id& id, bool full_request, v1::Network& out,
                        bool for_listing = false) {
    SN_ASSIGN_OR_RETURN(const auto description, registry_.Describe(id, for_listing));
    const auto* head = std::get_if<RecordHead>(&description);
    if (full_request && head != nullptr && !head->summary.problem.tables.empty()) {
      SN_ASSIGN_OR_RETURN(const RecordHandle record, registry_.Acquire(id.text()));
      Write(RecordHead{Summarize(record->network), record->origin}, out, true);
      return absl::OkStatus();
    }
    std::visit([&](const auto& either) { Write(either, out, full_request); }, description);
    return absl::OkStatus();
  }

  absl::Status List(const ServerContext& context, const v1::ListNetworksRequest& request,
                    v1::ListNetworksResponse& response) {
    if (request.page_size() < 0) return absl::InvalidArgumentError("page_size is negative");
    const size_t page_size = request.page_size() == 0
                                 ? kDefaultPageSize
                                 : std::min(request.page_size(), kLargestPageSize);
    const absl::StatusOr<Id> after =
        request.page_token().empty() ? Id() : Id::Parse(request.page_token());
    if (!after.ok()) return absl::InvalidArgumentError("page_token is not from ListNetworks");
    SN_ASSIGN_OR_RETURN(const std::vector<Id> ids,
                        registry_.List({.after = *after, .limit = page_size + 1}));
    size_t bytes = 0;
    for (size_t i = 0; i < ids.size(); ++i) {
      if (i == page_size || bytes > kPageBytes) {
        response.set_next_page_token(ids[i - 1].text());
        break;
      }
      SN_RETURN_IF_ERROR(Calls::Interrupted(context));
      v1::Network network;
      const absl::Status status = Describe(ids[i], false, network, /*for_listing=*/true);
      if (absl::IsNotFound(status)) continue;
      if (absl::IsUnavailable(status)) return status;
      if (!status.ok()) Write(ids[i], status, network);
      bytes += network.ByteSizeLong();
      *response.add_networks() = std::move(network);
    }
    return absl::OkStatus();
  }

  const ServerOptions options_;
  Registry& registry_;
  Calls& calls_;
  SampleCalls sample_calls_;
  Gate waiters_, streams_, downloads_, batch_memory_;
  Ids ids_{8 << 20};  // By serialised request.
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const ServerOptions& options, Registry& registry,
                                           Calls& calls) {
  return std::make_unique<Service>(options, registry, calls);
}

}  // namespace simplexnet
