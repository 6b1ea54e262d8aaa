#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "core/options.h"
#include "server/samples/pace.h"
#include "server/samples/sample_store.h"

namespace simplexnet {

// The caller who evaluates a function, without gRPC.
class Respondent {
 public:
  struct Answer {
    std::vector<double> values;
    int outputs = 0;  // 0 if it was not said.
  };

  virtual ~Respondent() = default;

  virtual absl::Status Ask(std::span<const double> points, const Progress& progress) = 0;
  // Waits for the next values.
  virtual absl::StatusOr<Answer> Listen() = 0;
  virtual absl::Status Tell(const std::string& notice) = 0;
};

struct InterviewLimits {
  int64_t max_calls = 0;       // 0 is no cap.
  int batch_size = 0;          // 0 lets batches grow while the caller answers them quickly.
  double patience = HUGE_VAL;  // The seconds after which a caller who has not answered is dropped.
};

// Gets a function's values: from the stored samples if it can, and else from the caller.
class SampleExchange {
 public:
  using Sink = absl::FunctionRef<absl::Status(std::span<const double> points,
                                              std::span<const double> values)>;

  // All references must outlive this object.
  SampleExchange(const Problem& problem, const InterviewLimits& limits, Respondent& caller);

  // As Oracle::evaluate. New values are stored as they arrive.
  absl::StatusOr<std::vector<double>> Evaluate(SampleStore::Series& series,
                                               std::span<const double> points,
                                               const Progress& progress);

  // Passes on the sound rows of each answer. `outputs` is 0 if any count will do.
  absl::Status AskBatch(std::span<const double> points, size_t outputs, const Progress& progress,
                        Sink sink);
  absl::Status Tell(const std::string& notice) { return caller_.Tell(notice); }

  int64_t calls_left() const { return max_calls_ - calls_; }
  // The most points that the next batch may have.
  int64_t batch_size() const { return std::min(pace_.batch_size(), calls_left()); }
  // The error for when no calls are left.
  absl::Status CapReached(size_t stored) const;

 private:
  const Problem& problem_;
  const size_t n_;
  const int64_t max_calls_;
  Pace pace_;
  Respondent& caller_;
  int64_t calls_ = 0;
};

}  // namespace simplexnet
