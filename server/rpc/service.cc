#include "server/rpc/service.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <thread>

#include "core/status_macros.h"
#include "server/registry.h"
#include "server/rpc/calls.h"
#include "server/rpc/evaluation.h"
#include "server/rpc/messages.h"
#include "server/rpc/method_table.h"
#include "server/rpc/sample_calls.h"
#include "server/within_tolerance.h"
#include "simplexnet/v1/network_service.grpc.pb.h"

namespace simplexnet {
namespace {

constexpr int kDefaultPageSize = 100, kLargestPageSize = 1000;
constexpr size_t kPageBytes = 3 << 20;
constexpr double kSecondsBetweenProgress = 0.05;
constexpr size_t kLargestRememberedRequest = 16 << 10, kBytesPerRememberedId = 300;
// An estimate takes memory in proportion to its request, so few large ones are under way at once.
constexpr size_t kLargeEstimateBytes = 4 << 10;
constexpr int kMostLargeEstimates = 4;

using Ids = BudgetCache<Id>;
constexpr double kSecondsBetweenResumes = 2;

// Sends a file as the messages of DownloadWeights.
class FileStream final : public Downloads::Receiver {
 public:
  using Send = absl::FunctionRef<absl::Status(const v1::DownloadWeightsResponse&)>;

  FileStream(const Id& id, const Downloads::Manifest& manifest, Send send) : send_(send) {
    Write(id, manifest, message_);
  }

  absl::Status Begin(const Downloads::Digest* digest) override {
    SN_RETURN_IF_ERROR(digest != nullptr ? End(*digest) : send_(message_));
    message_.Clear();
    return absl::OkStatus();
  }

  absl::Status Take(std::string& bytes) override {
    message_.mutable_data()->swap(bytes);
    absl::Status status = send_(message_);
    message_.mutable_data()->swap(bytes);
    return status;
  }

  absl::Status End(const Downloads::Digest& digest) override {
    message_.set_size(digest.size);
    message_.set_sha256(digest.sha256);
    return send_(message_);
  }

 private:
  const Send send_;
  v1::DownloadWeightsResponse message_;
};

class Service final : public MethodTable<Service> {
 public:
  Service(const ServerOptions& options, Registry& registry, Calls& calls)
      : MethodTable(v1::NetworkService::service_full_name(), calls),
        options_(options),
        registry_(registry),
        calls_(calls),
        sample_calls_(options, registry, calls),
        waiters_(options.max_waiting_calls, "calls are waiting for builds", "--max-waiting-calls"),
        streams_(options.max_streams, "evaluation streams are open", "--max-streams"),
        downloads_(options.max_downloads, "downloads are running", "--max-downloads"),
        batch_memory_(options.max_batch_memory, "large batches are in flight",
                      "--max-batch-memory") {
    Add("BuildNetwork", Right::kWrite, &Service::BuildNetwork);
    Add("WatchBuild", Right::kWrite, &Service::WatchBuild);
    Add("EstimateNetwork", Right::kRead, &Service::EstimateNetwork);
    Add("Evaluate", Right::kRead, &Service::Evaluate);
    Add("EvaluateStream", Right::kRead, &Service::EvaluateStream);
    Add("DownloadWeights", Right::kRead, &Service::DownloadWeights);
    Add("GetNetwork", Right::kRead, &Service::GetNetwork);
    Add("ListNetworks", Right::kRead, &Service::ListNetworks);
    Add("DeleteNetwork", Right::kWrite, &Service::DeleteNetwork);
    Add("BuildFromSamples", Right::kWrite, &Service::BuildFromSamples);
    Add("ListSamples", Right::kRead, &Service::ListSamples);
    Add("DeleteSamples", Right::kWrite, &Service::DeleteSamples);
    if (options.resume_builds && !ResumeAll())
      resumer_ = std::jthread(std::bind_front(&Service::KeepResuming, this));
  }

 private:
  absl::Status BuildNetwork(Context& /*context*/, const v1::BuildNetworkRequest& request,
                            v1::BuildNetworkResponse& response) {
    return Build(request, response, [](const Progress&) { return this_work::Interrupted(); });
  }

  absl::Status WatchBuild(Context& context, const v1::BuildNetworkRequest& request,
                          grpc::ServerWriter<v1::WatchBuildResponse>& writer) {
    Progress sent;
    double sent_at = 0;
    const auto report = [&](const Progress& progress) {
      const bool moved = progress.fraction != sent.fraction || progress.simplices != sent.simplices;
      if (progress.stage == sent.stage &&
          (!moved || SteadySeconds() < sent_at + kSecondsBetweenProgress)) {
        return this_work::Interrupted();
      }
      sent = progress;
      sent_at = SteadySeconds();
      v1::WatchBuildResponse update;
      Write(progress, *update.mutable_progress());
      return calls_.Send(context, writer, update);
    };
    v1::WatchBuildResponse last;
    SN_RETURN_IF_ERROR(Build(request, last, report));
    return calls_.Send(context, writer, last);
  }

  absl::Status EstimateNetwork(Context& /*context*/, const v1::BuildNetworkRequest& request,
                               v1::EstimateNetworkResponse& response) {
    SN_ASSIGN_OR_RETURN(const Gate::Pass pass, waiters_.Enter());
    Pool::Place place;
    if (request.ByteSizeLong() > kLargeEstimateBytes) {
      SN_ASSIGN_OR_RETURN(place, large_estimates_.Enter());
    }
    SN_ASSIGN_OR_RETURN(const Registry::Order order, Check(request));
    Turns turns(registry_.cores());
    SN_RETURN_IF_ERROR(turns.Take());
    SN_ASSIGN_OR_RETURN(const SizeEstimate estimate, registry_.Estimate(order, turns.interrupt()));
    Write(estimate, response);
    response.set_network_id(order.id.text());
    return absl::OkStatus();
  }

  // It writes the reply itself, so that one which the caller does not read stays counted and
  // watched.
  absl::Status Evaluate(Context& context, const v1::EvaluateRequest& request,
                        grpc::ServerWriter<v1::EvaluateResponse>& writer) {
    Evaluation evaluation(registry_, batch_memory_, options_.max_batch_values);
    v1::EvaluateResponse response;
    SN_RETURN_IF_ERROR(calls_.CheckSize(request));
    SN_RETURN_IF_ERROR(evaluation.Answer(request, response));
    if (evaluation.counted()) return calls_.Send(context, writer, response);
    writer.WriteLast(response, {});  // Goes out with the status, in one packet.
    return absl::OkStatus();
  }

  absl::Status EvaluateStream(
      Context& context,
      grpc::ServerReaderWriter<v1::EvaluateResponse, v1::EvaluateRequest>& stream) {
    SN_ASSIGN_OR_RETURN(const Gate::Pass pass, streams_.Enter());
    Evaluation evaluation(registry_, batch_memory_, options_.max_batch_values);
    v1::EvaluateRequest request;
    v1::EvaluateResponse response;
    while (calls_.Transfer(context, [&] { return stream.Read(&request); })) {
      SN_RETURN_IF_ERROR(calls_.CheckSize(request));
      SN_RETURN_IF_ERROR(evaluation.Answer(request, response));
      SN_RETURN_IF_ERROR(calls_.Send(context, stream, response));
    }
    return Calls::EndOfRequests(context);
  }

  absl::Status DownloadWeights(Context& context, const v1::DownloadWeightsRequest& request,
                               grpc::ServerWriter<v1::DownloadWeightsResponse>& writer) {
    SN_ASSIGN_OR_RETURN(const Gate::Pass pass, downloads_.Enter());
    SN_ASSIGN_OR_RETURN(const ExportOptions options, ReadExportOptions(request));
    SN_ASSIGN_OR_RETURN(const Id id, registry_.Resolve(request.network_id()));
    const auto build = [&](Registry::Order order) -> absl::Status {
      SN_RETURN_IF_ERROR(calls_.Admit(context, Right::kWrite));
      SN_ASSIGN_OR_RETURN(const Gate::Pass waiting, waiters_.Enter());
      const auto poll = [](const Progress&) { return this_work::Interrupted(); };
      return registry_.builds().Run(order.id, std::move(order.problem), poll).status();
    };
    SN_ASSIGN_OR_RETURN(Downloads::Download download,
                        DownloadWithinTolerance(registry_, id, options, build));
    const auto send = [&](const auto& message) { return calls_.Send(context, writer, message); };
    FileStream stream(id, download.manifest, send);
    return registry_.downloads().Send(download, request.offset(), request.digest_last(), stream);
  }

  absl::Status GetNetwork(Context& /*context*/, const v1::GetNetworkRequest& request,
                          v1::GetNetworkResponse& response) {
    SN_ASSIGN_OR_RETURN(const Id id, registry_.Resolve(request.network_id()));
    return Describe(id, request.full_request(), *response.mutable_network());
  }

  absl::Status DeleteNetwork(Context& /*context*/, const v1::DeleteNetworkRequest& request,
                             v1::DeleteNetworkResponse& response) {
    SN_ASSIGN_OR_RETURN(const Id id, registry_.Resolve(request.network_id()));
    response.set_network_id(id.text());
    return registry_.Delete(id);
  }

  absl::Status BuildFromSamples(Context& context, SampleCalls::Stream& stream) {
    return sample_calls_.Build(context, stream);
  }

  absl::Status ListSamples(Context& /*context*/, const v1::ListSamplesRequest& request,
                           v1::ListSamplesResponse& response) {
    return sample_calls_.List(request, response);
  }

  absl::Status DeleteSamples(Context& /*context*/, const v1::DeleteSamplesRequest& request,
                             v1::DeleteSamplesResponse& /*response*/) {
    return registry_.samples().Delete(request.name());
  }

  absl::StatusOr<Registry::Order> Check(const v1::BuildNetworkRequest& request) const {
    if (request.has_sampled()) {
      return absl::InvalidArgumentError("only BuildFromSamples takes a sampled function");
    }
    SN_RETURN_IF_ERROR(calls_.CheckSize(request));
    Turns turns(registry_.cores());
    SN_RETURN_IF_ERROR(turns.Take());
    SN_ASSIGN_OR_RETURN(Problem problem, ReadProblem(request));
    return registry_.Check(std::move(problem), turns.interrupt());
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
        SN_ASSIGN_OR_RETURN(const BuildState state, Detach(request, *std::move(order)));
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

  absl::StatusOr<BuildState> Detach(const v1::BuildNetworkRequest& request, Registry::Order order) {
    PendingBuilds& pending = registry_.pending();
    if (options_.resume_builds)
      SN_RETURN_IF_ERROR(pending.Add(order.id, request.SerializeAsString()));
    absl::StatusOr<BuildState> state =
        registry_.builds().Detach(order.id, std::move(order.problem));
    // At a shutdown the record may be that of an earlier call, which was accepted.
    if (!state.ok() && state.status() != ShuttingDown()) pending.Finish(order.id);
    return state;
  }

  bool ResumeAll() { return registry_.pending().ForEach(std::bind_front(&Service::Resume, this)); }

  void KeepResuming(const std::stop_token& stop) {
    const this_work::Scope scope(
        [&] { return stop.stop_requested() ? ShuttingDown() : absl::OkStatus(); });
    while (this_work::Sleep(kSecondsBetweenResumes).ok() && !ResumeAll()) continue;
  }

  // A request that this server refuses stays, since one with other limits may take it.
  absl::Status Resume(const Id& id, const std::string& bytes) {
    v1::BuildNetworkRequest request;
    if (!request.ParseFromString(bytes)) return absl::DataLossError("its request is damaged");
    SN_ASSIGN_OR_RETURN(Registry::Order order, Check(request));
    SN_RETURN_IF_ERROR(registry_.pending().Add(order.id, bytes));
    // An earlier builder may have given it another id.
    if (order.id != id) SN_RETURN_IF_ERROR(registry_.pending().Remove(id).status());
    return registry_.builds().Detach(order.id, std::move(order.problem)).status();
  }

  absl::Status Describe(const Id& id, bool full_request, v1::Network& out,
                        const Store::Entry* listed = nullptr) {
    SN_ASSIGN_OR_RETURN(const auto description, registry_.Describe(id, listed));
    const auto* head = std::get_if<RecordHead>(&description);
    if (full_request && head != nullptr && !head->summary.problem.tables.empty()) {
      SN_ASSIGN_OR_RETURN(const RecordHandle record, registry_.Acquire(id.text()));
      Write(RecordHead{Summarize(record->network), record->origin}, out, true);
      return absl::OkStatus();
    }
    std::visit([&](const auto& either) { Write(either, out, full_request); }, description);
    return absl::OkStatus();
  }

  absl::Status ListNetworks(Context& /*context*/, const v1::ListNetworksRequest& request,
                            v1::ListNetworksResponse& response) {
    if (request.page_size() < 0) return absl::InvalidArgumentError("page_size is negative");
    const size_t page_size = request.page_size() == 0
                                 ? kDefaultPageSize
                                 : std::min(request.page_size(), kLargestPageSize);
    const absl::StatusOr<Id> after =
        request.page_token().empty() ? Id() : Id::Parse(request.page_token());
    if (!after.ok()) return absl::InvalidArgumentError("page_token is not from ListNetworks");
    SN_ASSIGN_OR_RETURN(
        const std::vector<Store::Entry> entries,
        registry_.List({.after = *after, .limit = page_size + 1}, /*with_heads=*/true));
    size_t bytes = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i == page_size || bytes > kPageBytes) {
        response.set_next_page_token(entries[i - 1].id.text());
        break;
      }
      SN_RETURN_IF_ERROR(this_work::Interrupted());
      v1::Network network;
      const absl::Status status = Describe(entries[i].id, false, network, &entries[i]);
      if (absl::IsNotFound(status)) continue;
      if (absl::IsUnavailable(status)) return status;
      if (!status.ok()) Write(entries[i].id, status, network);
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
  Pool large_estimates_{kMostLargeEstimates};
  Ids ids_{8 << 20};      // By serialised request.
  std::jthread resumer_;  // If the store was down at the start.
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const ServerOptions& options, Registry& registry,
                                           Calls& calls) {
  return std::make_unique<Service>(options, registry, calls);
}

}  // namespace simplexnet
