#include "server/rpc/sample_calls.h"

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"

namespace simplexnet {

// A slow function is no stall, so this stream has a time limit of its own.
class SampleCalls::Caller final : public Respondent {
 public:
  Caller(SampleCalls& owner, grpc::ServerContext& context, Stream& stream)
      : owner_(owner), context_(context), stream_(stream) {}

  absl::StatusOr<v1::BuildFromSamplesRequest> Read() {
    v1::BuildFromSamplesRequest request;
    SN_RETURN_IF_ERROR(Transfer([&] { return stream_.Read(&request); }));
    SN_RETURN_IF_ERROR(owner_.calls_.CheckSize(request));
    return request;
  }

  absl::Status Send(const v1::BuildFromSamplesResponse& response) {
    return Transfer([&] { return stream_.Write(response); });
  }

  absl::Status Ask(std::span<const double> points, const Progress& progress) override {
    v1::BuildFromSamplesResponse response;
    auto& batch = *response.mutable_batch();
    batch.mutable_points()->Add(points.begin(), points.end());
    Write(progress, *batch.mutable_progress());
    batch.set_timeout_seconds(owner_.patience_);
    return Send(response);
  }

  absl::StatusOr<Answer> Listen() override {
    SN_ASSIGN_OR_RETURN(const v1::BuildFromSamplesRequest request, Read());
    if (!request.has_values()) {
      return absl::InvalidArgumentError("every message after the first must hold values");
    }
    const auto& values = request.values().values();
    return Answer{{values.begin(), values.end()}, request.values().output_count()};
  }

  absl::Status Tell(const std::string& notice) override {
    v1::BuildFromSamplesResponse response;
    response.set_notice(notice);
    return Send(response);
  }

 private:
  absl::Status Transfer(absl::FunctionRef<bool()> transfer) {
    const double start = SteadySeconds();
    if (owner_.silence_.Run(transfer, [&] { context_.TryCancel(); })) return absl::OkStatus();
    if (SteadySeconds() - start >= owner_.patience_) {
      return absl::DeadlineExceededError(absl::StrCat(
          "the client was silent for longer than --max-sample-seconds (", owner_.patience_, ")"));
    }
    SN_RETURN_IF_ERROR(Calls::EndOfRequests(context_));
    return absl::AbortedError(
        "the client ended the stream before the build was done; the samples that it sent are kept");
  }

  SampleCalls& owner_;
  grpc::ServerContext& context_;
  Stream& stream_;
};

absl::Status SampleCalls::Build(grpc::ServerContext& context, Stream& stream) {
  // Counted before the first read, so that callers who never speak cannot take every thread.
  SN_ASSIGN_OR_RETURN(const Gate::Pass pass, open_.Enter());
  Caller caller(*this, context, stream);
  SN_ASSIGN_OR_RETURN(const v1::BuildFromSamplesRequest first, caller.Read());
  const v1::BuildFromSamplesRequest::Start& start = first.start();
  if (!start.request().has_sampled()) {
    return absl::InvalidArgumentError(
        "the first message must hold start, with a request that has a sampled function");
  }
  if (start.request().detach()) {
    return absl::InvalidArgumentError("a build from samples needs its client, so it cannot detach");
  }
  if (start.max_calls() < 0 || start.batch_size() < 0) {
    return absl::InvalidArgumentError("max_calls and batch_size must not be negative");
  }
  SN_ASSIGN_OR_RETURN(Problem problem, ReadProblem(start.request()));
  SN_ASSIGN_OR_RETURN(const Registry::Order order, registry_.Check(std::move(problem)));

  const double begin = SteadySeconds();
  SN_ASSIGN_OR_RETURN(Network network,
                      builder_.Build(order.problem, start.fingerprint(),
                                     {start.max_calls(), start.batch_size(), patience_}, caller));
  SN_ASSIGN_OR_RETURN(const Built built,
                      registry_.Keep(std::move(network), SteadySeconds() - begin));
  v1::BuildFromSamplesResponse last;
  Write(*built.record, *last.mutable_result()->mutable_network());
  last.mutable_result()->set_cached(built.cached);
  return caller.Send(last);
}

absl::Status SampleCalls::List(const v1::ListSamplesRequest& request,
                               v1::ListSamplesResponse& response) {
  constexpr size_t kPageSize = 1000;
  const absl::StatusOr<Id> after =
      request.page_token().empty() ? Id() : Id::Parse(request.page_token());
  if (!after.ok()) return absl::InvalidArgumentError("page_token is not from ListSamples");
  SN_ASSIGN_OR_RETURN(const SampleStore::Page page, registry_.samples().List(*after, kPageSize));
  for (const SampleStore::Summary& summary : page.names) {
    v1::StoredSamples& out = *response.add_samples();
    out.set_name(summary.name);
    out.set_sample_count(summary.samples);
    out.set_stored_bytes(summary.bytes);
  }
  response.set_next_page_token(page.next.text());
  return absl::OkStatus();
}

}  // namespace simplexnet
