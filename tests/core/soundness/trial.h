#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/build/build.h"
#include "core/text.h"
#include "tests/support/hunt.h"

namespace simplexnet::test {

inline Problem ProblemOf(const RandomFormula& function) {
  return {.formula = function.text(),
          .variables = function.variables,
          .domain = function.box,
          .tolerance = {function.tolerances}};
}

// The command that builds a problem on a box, for failure messages.
inline std::string Command(const Problem& problem) {
  const Box& box = std::get<Box>(problem.domain);
  const Tolerance& tolerance = problem.tolerance;
  std::string command = "simplexnet build '" + problem.formula + "' --domain ";
  for (int i = 0; i < box.dimension(); ++i) {
    absl::StrAppend(&command, i > 0 ? "," : "", problem.variables[i], "=",
                    FormatNumber(box.lower[i]), ":", FormatNumber(box.upper[i]));
  }
  absl::StrAppend(&command, " --tolerance ",
                  absl::StrJoin(tolerance.absolute, ",", [](std::string* out, double value) {
                    *out += FormatNumber(value);
                  }));
  if (tolerance.relative > 0) command += " --relative " + FormatNumber(tolerance.relative);
  if (tolerance.side == Side::kBelow) command += " --side below";
  if (tolerance.side == Side::kAbove) command += " --side above";
  if (problem.interpolate) command += " --interpolate";
  if (problem.method == Method::kCompact) command += " --method compact";
  if (problem.method == Method::kLayered) command += " --method layered";
  return command;
}

// Fails the test if the network breaks a promise. Returns Finding::excess.
inline double ExpectSound(const Problem& problem, const Network& network,
                          const RandomFormula& function, uint64_t seed, int exact_samples = 12) {
  SCOPED_TRACE(Command(problem));
  EXPECT_EQ(network.certificate.basis, Basis::kProven);
  const std::vector<double>& bounds = network.certificate.error_bounds;
  EXPECT_EQ(bounds.size(), problem.tolerance.absolute.size());
  for (size_t i = 0; i < bounds.size() && problem.tolerance.relative == 0; ++i) {
    EXPECT_LE(bounds[i], problem.tolerance.absolute.at(i));
  }
  const absl::StatusOr<Finding> finding = Hunt(network, function, seed, exact_samples);
  if (!finding.ok()) {
    ADD_FAILURE() << finding.status();
    return HUGE_VAL;
  }
  EXPECT_FALSE(finding->violation())
      << "the error passes its bound by a share of " << finding->excess << " at "
      << FormatPoint(problem.variables, finding->point);
  return finding->excess;
}

}  // namespace simplexnet::test
