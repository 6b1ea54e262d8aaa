// Client::BuildFromSamples and the calls about stored samples.

#include <chrono>
#include <cstdio>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/client.h"
#include "client/connection.h"
#include "client/input_count.h"
#include "core/printable.h"
#include "core/sha256.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Stub = v1::NetworkService::Stub;
using Row = std::vector<double>;

// Answers the server's batches, over as many streams as it takes.
class Answers {
 public:
  Answers(const v1::BuildNetworkRequest& request, const Client::BatchFunction& function,
          const SampleOptions& options)
      : request_(request), function_(function), options_(options), n_(InputCount(request)) {}

  grpc::Status Converse(Attempt& attempt) {
    Hold();
    const auto stream = attempt.stub.BuildFromSamples(&attempt.context);
    v1::BuildFromSamplesRequest message;
    *message.mutable_start()->mutable_request() = request_;
    message.mutable_start()->set_batch_size(options_.batch_size);
    if (!options_.fingerprint.empty()) {
      message.mutable_start()->set_fingerprint(Sha256().Add(options_.fingerprint).Finish());
    }
    message.mutable_start()->set_max_calls(options_.max_calls > 0
                                               ? std::max<int64_t>(options_.max_calls - calls_, 1)
                                               : options_.max_calls);
    stream->Write(message);
    int batches = 0;
    for (v1::BuildFromSamplesResponse event; failure_.ok() && stream->Read(&event);) {
      if (event.has_result()) result_ = event.result();
      if (event.has_notice()) Notify(event.notice());
      if (!event.has_batch()) continue;
      // A server that fails on every first batch must not be tried for ever.
      attempt.advanced = ++batches > 2;
      const absl::StatusOr<Row> values = Answer(event.batch());
      failure_ = values.status();
      if (!failure_.ok()) break;
      message.mutable_values()->mutable_values()->Assign(values->begin(), values->end());
      stream->Write(message);
    }
    if (!failure_.ok()) attempt.context.TryCancel();
    grpc::Status ending = stream->Finish();
    if (!failure_.ok()) return grpc::Status::CANCELLED;
    if (ending.error_code() == grpc::StatusCode::CANCELLED && !late_.ok()) failure_ = late_;
    return ending;
  }

  absl::StatusOr<v1::BuildNetworkResponse> Result(const absl::Status& ending) const {
    SN_RETURN_IF_ERROR(failure_);
    SN_RETURN_IF_ERROR(ending);
    if (!result_.has_network()) return absl::InternalError("the server sent no network");
    return result_;
  }

 private:
  // The last answer of a broken stream may not have been stored, so it is kept for the next.
  // Without a fingerprint all answers are, since the server will check many of them.
  void Hold() {
    if (values_.empty()) return;
    const size_t count = points_.size() / n_, m = values_.size() / count;
    for (size_t i = 0; i < count; ++i) {
      held_[Row(&points_[i * n_], &points_[i * n_] + n_)] =
          Row(&values_[i * m], &values_[i * m] + m);
    }
    points_.clear();
    values_.clear();
  }

  absl::StatusOr<Row> Answer(const v1::BuildFromSamplesResponse::Batch& batch) {
    if (options_.on_progress) options_.on_progress(batch.progress(), calls_);
    Row unknown;
    std::vector<const Row*> rows;  // Null where the function is needed.
    for (auto point = batch.points().begin(); point < batch.points().end(); point += n_) {
      const auto found = held_.empty() ? held_.end() : held_.find(Row(point, point + n_));
      rows.push_back(found == held_.end() ? nullptr : &found->second);
      if (rows.back() == nullptr) unknown.insert(unknown.end(), point, point + n_);
    }
    Row fresh, values;
    if (!unknown.empty()) {
      SN_ASSIGN_OR_RETURN(fresh, Evaluate(unknown, batch.timeout_seconds()));
    }
    const size_t m = unknown.empty() ? 0 : fresh.size() * n_ / unknown.size();
    const double* next = fresh.data();
    for (const Row* held : rows) {
      const std::span<const double> row =
          held != nullptr ? std::span(*held) : std::span(std::exchange(next, next + m), m);
      values.insert(values.end(), row.begin(), row.end());
    }
    if (!options_.fingerprint.empty()) points_.clear(), values_.clear();
    points_.insert(points_.end(), unknown.begin(), unknown.end());
    values_.insert(values_.end(), fresh.begin(), fresh.end());
    return values;
  }

  absl::StatusOr<Row> Evaluate(const Row& points, double timeout_seconds) {
    const auto start = std::chrono::steady_clock::now();
    SN_ASSIGN_OR_RETURN(Row values, function_(points));
    const size_t count = points.size() / n_;
    calls_ += static_cast<int64_t>(count);
    if (values.empty() || values.size() % count != 0) {
      return absl::InvalidArgumentError(absl::StrCat("the function gave ", values.size(),
                                                     " numbers for ", count,
                                                     " points; it must give a row for each"));
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (time.count() >= timeout_seconds) {
      late_ = absl::DeadlineExceededError(absl::StrCat(
          "a batch of ", count, " points took longer than the server's --max-sample-seconds (",
          timeout_seconds, "); raise that, or choose a smaller batch size"));
    }
    return values;
  }

  void Notify(const std::string& notice) const {
    if (options_.on_notice) return options_.on_notice(notice);
    std::fprintf(stderr, "simplexnet: %s\n", Printable(notice).c_str());
  }

  const v1::BuildNetworkRequest& request_;
  const Client::BatchFunction& function_;
  const SampleOptions& options_;
  const size_t n_;
  int64_t calls_ = 0;
  Row points_, values_;  // What Hold will keep.
  std::map<Row, Row> held_;
  absl::Status failure_, late_;  // On this side.
  v1::BuildNetworkResponse result_;
};

}  // namespace

absl::StatusOr<v1::BuildNetworkResponse> Client::BuildFromSamples(
    const v1::BuildNetworkRequest& request, const BatchFunction& function,
    const SampleOptions& options) const {
  Answers answers(request, function, options);
  return answers.Result(
      connection_->Call(options.call, [&](Attempt& attempt) { return answers.Converse(attempt); }));
}

absl::StatusOr<std::vector<v1::StoredSamples>> Client::ListSamples(const CallOptions& call) const {
  std::vector<v1::StoredSamples> all;
  v1::ListSamplesRequest request;
  do {
    SN_ASSIGN_OR_RETURN(const auto page, connection_->Unary(&Stub::ListSamples, request, call));
    all.insert(all.end(), page.samples().begin(), page.samples().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

absl::Status Client::DeleteSamples(const std::string& name, const CallOptions& call) const {
  v1::DeleteSamplesRequest request;
  request.set_name(name);
  return connection_->Unary(&Stub::DeleteSamples, request, call).status();
}

}  // namespace simplexnet
