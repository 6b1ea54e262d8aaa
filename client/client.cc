#include "client/client.h"

#include "client/connection.h"
#include "client/file.h"
#include "core/sha256.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Stub = v1::NetworkService::Stub;

}  // namespace

absl::StatusOr<Client> Client::Connect(const ConnectOptions& options) {
  SN_ASSIGN_OR_RETURN(auto connection, Connection::Open(options));
  return Client(std::move(connection));
}

Client::Client(const std::shared_ptr<grpc::Channel>& channel)
    : connection_(std::make_shared<const Connection>(channel, "", "", 0)) {}

absl::StatusOr<v1::BuildNetworkResponse> Client::Build(const v1::BuildNetworkRequest& request,
                                                       const ProgressHandler& on_progress,
                                                       const CallOptions& call) const {
  if (!on_progress) return connection_->Unary(&Stub::BuildNetwork, request, call);
  v1::BuildNetworkResponse result;
  SN_RETURN_IF_ERROR(connection_->Call(call, [&](Attempt& attempt) {
    const auto stream = attempt.stub.WatchBuild(&attempt.context, request);
    for (v1::WatchBuildResponse event; stream->Read(&event);) {
      if (event.has_progress()) on_progress(event.progress());
      if (!event.has_network()) continue;
      result.set_cached(event.cached());
      result.mutable_network()->Swap(event.mutable_network());
    }
    return stream->Finish();
  }));
  if (!result.has_network()) return absl::InternalError("the server sent no network");
  return result;
}

absl::StatusOr<v1::EstimateNetworkResponse> Client::Estimate(const v1::BuildNetworkRequest& request,
                                                             const CallOptions& call) const {
  return connection_->Unary(&Stub::EstimateNetwork, request, call);
}

absl::StatusOr<v1::Network> Client::Get(const std::string& id, bool full_request,
                                        const CallOptions& call) const {
  v1::GetNetworkRequest request;
  request.set_network_id(id);
  request.set_full_request(full_request);
  SN_ASSIGN_OR_RETURN(auto response, connection_->Unary(&Stub::GetNetwork, request, call));
  return std::move(*response.mutable_network());
}

absl::StatusOr<std::vector<v1::Network>> Client::List(const CallOptions& call) const {
  std::vector<v1::Network> networks;
  v1::ListNetworksRequest request;
  request.set_page_size(1000);
  do {
    SN_ASSIGN_OR_RETURN(auto page, connection_->Unary(&Stub::ListNetworks, request, call));
    for (v1::Network& network : *page.mutable_networks()) networks.push_back(std::move(network));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return networks;
}

absl::StatusOr<std::string> Client::Delete(const std::string& id, const CallOptions& call) const {
  v1::DeleteNetworkRequest request;
  request.set_network_id(id);
  SN_ASSIGN_OR_RETURN(const auto response, connection_->Unary(&Stub::DeleteNetwork, request, call));
  return response.network_id();
}

absl::StatusOr<v1::DownloadWeightsResponse> Client::Download(v1::DownloadWeightsRequest request,
                                                             const ByteSink& sink,
                                                             const CallOptions& call) const {
  request.set_offset(0);
  request.set_digest_last(true);
  v1::DownloadWeightsResponse file;
  Sha256 hash;
  absl::Status failure;  // On this side.
  const absl::Status status = connection_->Call(call, [&](Attempt& attempt) {
    const auto stream = attempt.stub.DownloadWeights(&attempt.context, request);
    v1::DownloadWeightsResponse message;
    while (failure.ok() && stream->Read(&message)) {
      if (!message.data().empty()) {
        hash.Add(message.data());
        failure = sink(message.data());
        request.set_offset(request.offset() + static_cast<int64_t>(message.data().size()));
        attempt.advanced = true;
      } else if (file.sha256().empty()) {
        if (!message.network_id().empty()) file.Clear();  // Otherwise it is the digest alone.
        file.MergeFrom(message);
        request.set_network_id(file.network_id());
      } else if (!message.sha256().empty() && message.sha256() != file.sha256()) {
        failure = absl::AbortedError("the file changed on the server during the download");
      }
    }
    if (!failure.ok()) attempt.context.TryCancel();
    const grpc::Status ending = stream->Finish();
    return failure.ok() ? ending : grpc::Status::CANCELLED;
  });
  SN_RETURN_IF_ERROR(failure);
  SN_RETURN_IF_ERROR(status);
  if (request.offset() != file.size() || hash.Finish() != file.sha256()) {
    return absl::DataLossError("the download does not match its size and SHA-256");
  }
  return file;
}

absl::StatusOr<v1::DownloadWeightsResponse> Client::Save(const v1::DownloadWeightsRequest& request,
                                                         const std::string& path,
                                                         const CallOptions& call) const {
  SN_ASSIGN_OR_RETURN(const auto output, OutputFile::Create(path));
  const ByteSink write = [&](std::string_view bytes) { return output->Write(bytes); };
  SN_ASSIGN_OR_RETURN(auto file, Download(request, write, call));
  SN_RETURN_IF_ERROR(output->Commit());
  return file;
}

}  // namespace simplexnet
