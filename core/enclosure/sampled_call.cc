#include "core/enclosure/sampled_call.h"

#include <utility>

#include "core/enclosure/call.h"

namespace simplexnet {
namespace {

class SampledCall final : public Call {
 public:
  SampledCall(std::shared_ptr<const SampledCallee> callee, int arguments)
      : Call(arguments), callee_(std::move(callee)) {}

  double Sample(std::span<const double> x, std::span<double> gradient, bool) const override {
    return callee_->Sample(x, gradient);
  }
  Interval Range(std::span<const Interval>) const override { return Interval::Whole(); }
  bool Derivatives(std::span<const Interval>, std::span<Interval>,
                   std::span<Interval>) const override {
    return false;
  }

 private:
  std::shared_ptr<const SampledCallee> callee_;
};

}  // namespace

std::unique_ptr<const Call> MakeSampledCall(std::shared_ptr<const SampledCallee> callee,
                                            int arguments) {
  return std::make_unique<SampledCall>(std::move(callee), arguments);
}

}  // namespace simplexnet
