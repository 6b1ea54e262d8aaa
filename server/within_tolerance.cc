#include "server/within_tolerance.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

// Another mesh rounds a little differently, so it gets this much more room than the last one took.
constexpr double kRoomMargin = 1.125;
// Tolerances shrink by whole thousandths, so that formats which need little room share one network.
constexpr double kSteps = 1000;
// Rounding that outgrows its room this often grows with the mesh, and more room will not do.
constexpr int kMostBuilds = 3;
// Covers the rounding of a scaled tolerance.
constexpr double kOutward = 1 + 0x1p-48;

// The share of the tolerance that a network may use if its file's rounding takes `rounding`.
double ShareBeside(double rounding) {
  const double room = std::min(kRoomMargin * rounding, (1 + rounding) / 2);
  return (kSteps - std::max(1.0, std::ceil(kSteps * room))) / kSteps;
}

Problem Tightened(Problem problem, double share) {
  for (double& absolute : problem.tolerance.absolute) absolute *= share;
  problem.tolerance.relative *= share;
  return problem;
}

std::string Numbers(const std::vector<double>& numbers) {
  return absl::StrJoin(numbers, ", ", [](std::string* out, double x) { *out += FormatNumber(x); });
}

const char* Advice(Format format) {
  if (format == Format::kCFloat) return ": export it in double";
  if (format == Format::kOnnxReluFloat) return ": export it as onnx-relu-double";
  return format == Format::kSafetensors ? ": an ONNX file or a C header rounds less" : "";
}

absl::Status Refusal(absl::StatusCode code, const Tolerance& tolerance,
                     const Downloads::Manifest& file, const std::string& cause) {
  return {code, absl::StrCat(
                    "in this format the file may miss the tolerance ", Numbers(tolerance.absolute),
                    tolerance.relative > 0 ? " + " + FormatNumber(tolerance.relative) + " |f|" : "",
                    ", and ", cause, ". With --as-built (as_built) you can have it with the bound ",
                    Numbers(file.forward_error_bounds))};
}

}  // namespace

absl::StatusOr<Downloads::Download> DownloadWithinTolerance(
    Registry& registry, const Id& id, const ExportOptions& options,
    absl::FunctionRef<absl::Status(Registry::Order)> build) {
  SN_ASSIGN_OR_RETURN(Downloads::Download download, registry.Download(id, options));
  const Downloads::Manifest first = download.manifest;
  if (options.as_built || first.tolerance_use.total <= 1) return download;

  SN_ASSIGN_OR_RETURN(const RecordHandle record, registry.Acquire(id.text()));
  const Problem& problem = record->network.problem;
  const auto refuse = [&](const std::string& cause,
                          absl::StatusCode code = absl::StatusCode::kFailedPrecondition) {
    return Refusal(code, problem.tolerance, first, cause);
  };
  if (problem.has_budget()) return refuse("its rounding may carry it across the function");
  double share = 1, rounding = first.tolerance_use.rounding;
  for (int builds = 0; builds < kMostBuilds && rounding < 1; ++builds) {
    share = std::min(ShareBeside(rounding), share - 1 / kSteps);
    if (share < 1 / kSteps) break;
    if (problem.sampled) {
      return refuse(absl::StrFormat(
          "only you can sample the function again: build it with %g times the tolerance, and "
          "download that as built",
          share));
    }
    SN_ASSIGN_OR_RETURN(const Registry::Order order, registry.Recheck(Tightened(problem, share)));
    SN_ASSIGN_OR_RETURN(const RecordHandle stored, registry.FindStored(order.id));
    if (!stored || registry.builds().UnderWay(order.id)) {
      if (const absl::Status status = build(order); !status.ok()) {
        return refuse(
            absl::StrCat("a network with room for its rounding was not built: ", status.message()),
            absl::IsInvalidArgument(status) ? absl::StatusCode::kFailedPrecondition
                                            : status.code());
      }
    }
    absl::StatusOr<Downloads::Download> roomy = registry.Download(order.id, options);
    if (absl::IsFailedPrecondition(roomy.status())) {
      return refuse(absl::StrCat("with room for its rounding, ", roomy.status().message()));
    }
    SN_RETURN_IF_ERROR(roomy.status());
    const ToleranceUse use = roomy->manifest.tolerance_use;
    if (share * use.total * kOutward <= 1) return roomy;
    rounding = share * use.rounding;
  }
  return refuse(
      absl::StrFormat("no finer network helps, as rounding alone takes %.3g times the tolerance%s",
                      rounding, Advice(options.format)));
}

}  // namespace simplexnet
