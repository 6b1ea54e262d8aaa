#include "server/rpc/evaluation.h"

#include <bit>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "server/rpc/messages.h"

namespace simplexnet {
namespace {

// Raw bytes are used in place. A string's buffer is aligned for doubles, on the heap or inline.
static_assert(std::endian::native == std::endian::little);

// Small batches are never refused because of large ones. The limit on threads bounds them.
constexpr int64_t kUncountedBytes = 64 << 10;

absl::StatusOr<std::span<const double>> Points(const v1::EvaluateRequest& request) {
  const std::string& raw = request.raw_points();
  if (raw.empty()) return std::span(request.points().data(), request.points_size());
  if (!request.points().empty()) {
    return absl::InvalidArgumentError("give either points or raw_points, not both");
  }
  if (raw.size() % sizeof(double) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "raw_points has ", raw.size(), " bytes, which is not a whole number of float64 values"));
  }
  return std::span(reinterpret_cast<const double*>(raw.data()), raw.size() / sizeof(double));
}

// Makes room for `count` numbers in one of the two fields, and empties the other.
std::span<double> Room(size_t count, bool raw, google::protobuf::RepeatedField<double>& numbers,
                       std::string& bytes) {
  numbers.Resize(raw ? 0 : count, 0);
  bytes.resize(raw ? count * sizeof(double) : 0);
  return {raw ? reinterpret_cast<double*>(bytes.data()) : numbers.mutable_data(), count};
}

}  // namespace

absl::Status Evaluation::Answer(const v1::EvaluateRequest& request,
                                v1::EvaluateResponse& response) {
  if (!record_ || (!request.network_id().empty() && request.network_id() != network_id_)) {
    record_ = nullptr;
    SN_ASSIGN_OR_RETURN(record_, registry_.Acquire(request.network_id()));
    network_id_ = request.network_id();
  }
  const Network& network = record_->network;
  SN_ASSIGN_OR_RETURN(const Outside outside, ReadOutside(request.outside()));
  SN_ASSIGN_OR_RETURN(const std::span<const double> points, Points(request));

  const int n = network.inputs();
  if (points.size() % n != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the batch has ", points.size(), " numbers, which is not a multiple of the network's ", n,
        " inputs (", absl::StrJoin(network.problem.variables, ", "), ")"));
  }
  const int64_t count = points.size() / n;
  const int64_t values = count * network.outputs();
  const int64_t slopes = request.jacobians() ? values * n : 0;
  if (values + slopes > max_batch_values_) {
    return absl::ResourceExhaustedError(absl::StrCat("the reply would hold ", values + slopes,
                                                     " numbers, and --max-batch-values is ",
                                                     max_batch_values_, "; send smaller batches"));
  }

  // The transport holds a copy of the request and of the reply.
  const int64_t bytes = 2 * sizeof(double) * (points.size() + values + slopes);
  Turns turns(registry_.cores());
  if (bytes > kUncountedBytes) {
    SN_RETURN_IF_ERROR(memory_.Raise(pass_, bytes));
    SN_RETURN_IF_ERROR(turns.Take());
  }

  const bool raw = !request.raw_points().empty();
  return network.Evaluate(
      points, Room(values, raw, *response.mutable_values(), *response.mutable_raw_values()),
      Room(slopes, raw, *response.mutable_jacobians(), *response.mutable_raw_jacobians()),
      {.outside = outside,
       .first_row = std::exchange(rows_, rows_ + count),
       .interrupt = turns.interrupt()});
}

}  // namespace simplexnet
