#include "client/cli/verify.h"

#include <nlohmann/json.hpp>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/report.h"
#include "client/cli/units.h"
#include "client/file.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "core/verify/verify.h"
#include "server/clock.h"

namespace simplexnet::cli {
namespace {

std::string AsJson(const Verification& result) {
  nlohmann::ordered_json json = {{"verified", !result.objection},
                                 {"formula", result.problem.formula},
                                 {"variables", result.problem.variables},
                                 {"on_own_mesh", result.on_own_mesh}};
  if (const auto& objection = result.objection) {
    json["refuted"] = objection->refuted;
    json["point"] = objection->point;
    json["reason"] = objection->reason;
  } else {
    json["basis"] = result.basis == Basis::kProven ? "proven" : "declared";
    json["assumption"] = result.assumption;
    json["error_bounds"] = result.error_bounds;
    json["forward_error_bounds"] = result.forward_error_bounds;
    json["forward_assumption"] = result.forward_assumption;
  }
  return json.dump(1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string AtMost(const std::vector<double>& bounds) {
  const auto bound = [](std::string* out, double x) { *out += FormatBound(x); };
  return "at most " + absl::StrJoin(bounds, ", ", bound);
}

std::string Domain(const Verification& result) {
  const Problem& problem = result.problem;
  if (const auto* box = std::get_if<Box>(&problem.domain)) {
    std::vector<std::string> axes = problem.variables;
    for (size_t a = 0; a < axes.size(); ++a) {
      absl::StrAppend(&axes[a], "=", FormatNumber(box->lower[a]), ":", FormatNumber(box->upper[a]));
    }
    return absl::StrJoin(axes, ",") + (problem.scale > 0 ? ", at integer points" : "");
  }
  if (const auto* ball = std::get_if<Ball>(&problem.domain)) {
    return absl::StrCat("within ", FormatNumber(ball->radius), " of ",
                        FormatPoint(problem.variables, ball->center));
  }
  return result.on_own_mesh
             ? "the network's own mesh, since the file omits the one that was asked for"
             : "the mesh in the file's request";
}

std::string AsText(const Verification& result) {
  const Tolerance& tolerance = result.problem.tolerance;
  std::string error = AtMost(result.error_bounds);
  if (tolerance.relative > 0) absl::StrAppend(&error, ", and within the relative tolerance");
  if (tolerance.side != Side::kBoth) {
    absl::StrAppend(&error, tolerance.side == Side::kBelow ? ", never above f" : ", never below f");
  }
  error += result.basis == Basis::kProven ? " (proven)" : " if what was declared is true";
  return Line("verified", absl::StrCat(FormatCount(result.simplex_count),
                                       result.simplex_count == 1 ? " simplex" : " simplices",
                                       ", and the layers")) +
         Line("function", Shorten(result.problem.formula, 200)) + Line("domain", Domain(result)) +
         Line("error", error) + Line("as a file", AtMost(result.forward_error_bounds)) +
         Line("assuming", result.assumption) + Line("assuming", result.forward_assumption);
}

}  // namespace

absl::Status VerifyFile(const Arguments& arguments) {
  SN_ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(arguments.weights_file));
  BuildOptions options = {.limits = arguments.embedded.limits,
                          .threads = arguments.embedded.build_threads};
  if (arguments.timeout_seconds > 0) {
    options.interrupt = [deadline = SteadySeconds() + arguments.timeout_seconds] {
      return SteadySeconds() < deadline ? absl::OkStatus()
                                        : absl::DeadlineExceededError("--timeout passed");
    };
  }
  const auto fail = [&](absl::string_view message) {
    return Invalid(arguments.weights_file, ": ", message);
  };
  const absl::StatusOr<Verification> result = Verify(bytes, options);
  if (!result.ok()) return fail(result.status().message());
  if (arguments.json || !result->objection) {
    SN_ASSIGN_OR_RETURN(const auto output, OutputFile::Create("-"));
    SN_RETURN_IF_ERROR(output->Write(arguments.json ? AsJson(*result) : AsText(*result)));
  }
  if (result->objection) return fail(result->objection->Describe(result->problem.variables));
  return absl::OkStatus();
}

}  // namespace simplexnet::cli
