#include "core/build/sampled/sampled.h"

#include "core/methods/sampled/sampled.h"
#include "core/numeric/float_environment.h"
#include "core/numeric/interrupt_scope.h"
#include "core/problem/canonical.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::StatusOr<Network> BuildFromSamples(const Problem& problem, const Oracle& oracle,
                                         const BuildOptions& options) {
  const FloatEnvironment environment;
  if (!problem.sampled) return Invalid("a build from samples needs a sampled function's name");
  return InterruptScope::Run(options.interrupt, [&]() -> absl::StatusOr<Network> {
    SN_ASSIGN_OR_RETURN(Problem canonical, Canonicalize(problem, options.limits));
    SN_ASSIGN_OR_RETURN(SampledNetwork built, FloatEnvironment::WithTasks([&] {
                          return BuildSampled(canonical, oracle, options);
                        }));
    canonical.sampled->digest = std::move(built.digest);
    return Network{std::move(built.network.graph), std::move(canonical),
                   std::move(built.network.certificate)};
  });
}

}  // namespace simplexnet
