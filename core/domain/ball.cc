#include "core/domain/ball.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/text.h"

namespace simplexnet {
namespace {

using Names = std::vector<std::string>;

// Writes formulas between a ball and the cube. Their steps are named apart from the variables.
class BallWriter {
 public:
  BallWriter(const Ball& ball, const Names& names) : ball_(ball), names_(names) {
    while (std::ranges::any_of(names, [&](auto& name) { return absl::StartsWith(name, step_); })) {
      ++step_[0];  // There are more letters left than variables.
    }
    const std::string radius = FormatNumber(ball.radius);
    for (size_t i = 0; i < names.size(); ++i) {
      const bool moved = ball.center[i] != 0 || ball.radius != 1;
      unit_.push_back(moved ? absl::StrCat(step_, i + 1) : names[i]);
      if (moved)
        absl::StrAppend(&unit_steps_, unit_[i], "=(", names[i], Offset(i, -1), ")/", radius, ";");
      place_ += std::abs(ball.center[i]) / ball.radius;
    }
  }

  Chart Stretched() const {
    // In units of 2^-53: q is off by n + 5 and 1 - q >= 1/n, so each entry of the image is off by
    // (n + 5)(n - 1)/2 + 5 <= 33, and the vector by 80. On the way back each is off by 11 of its
    // size.
    const double back = 0x1p-49 * place_ * ball_.radius;
    return {.mesh = Cube(),
            .cells = std::vector<uint32_t>(names_.size(), 2),
            .to_mesh = Write(unit_steps_ + Root(unit_, "-"),
                             [&](size_t i) { return unit_[i] + "/" + step_; }),
            .from_mesh = Write(Root(names_, "+"),
                               [&](size_t i) { return ToReal(i, names_[i] + "/" + step_); }),
            .to_rounding = {0x1p-46, 0x1p-46},
            .from_rounding = {back, back}};
  }

  Chart Affine() const {
    // The limit lets in whatever Evaluate does: the ball, and its sphere's rounded points.
    const std::string steps =
        absl::StrCat(unit_steps_, step_, "=", absl::StrJoin(unit_, "^2+"), "^2;");
    const std::string test =
        absl::StrCat("if(", step_, "<=", FormatNumber(1 + 0x1p-46 * place_), ",");
    return {.mesh = Cube(),
            .to_mesh = Write(steps, [&](size_t i) { return test + unit_[i] + ",2)"; }),
            .from_mesh = Write("", [&](size_t i) { return ToReal(i, names_[i]); }),
            .to_rounding = {0x1p-50, 0x1p-50}};
  }

 private:
  Box Cube() const {
    return {std::vector<double>(names_.size(), -1), std::vector<double>(names_.size(), 1)};
  }

  std::string Offset(size_t i, double sign) const {
    const double c = sign * ball_.center[i];
    return c == 0 ? "" : absl::StrCat(c > 0 ? "+" : "-", FormatNumber(std::abs(c)));
  }

  std::string ToReal(size_t i, const std::string& unit) const {
    return unit + (ball_.radius == 1 ? "" : "*" + FormatNumber(ball_.radius)) + Offset(i, 1);
  }

  // The step sqrt(1 +- q). Each entry's square comes in once, so intervals stay tight.
  std::string Root(const Names& entries, const char* sign) const {
    std::string largest = absl::StrCat("abs(", entries[0], ")"), sum = "1";
    for (size_t i = 1; i < entries.size(); ++i) {
      const std::string pair = absl::StrCat("(", largest, ",abs(", entries[i], "))");
      absl::StrAppend(&sum, sign, "min", pair, "^2");
      largest = "max" + pair;
    }
    return absl::StrCat(step_, "=sqrt(", sum, ");");
  }

  template <typename Output>
  Formula Write(const std::string& steps, const Output& output) const {
    Names outputs;
    for (size_t i = 0; i < names_.size(); ++i) outputs.push_back(output(i));
    return Formula::Restore(absl::StrCat(steps, "[", absl::StrJoin(outputs, ","), "]"), names_)
        .value();
  }

  const Ball& ball_;
  const Names& names_;
  std::string step_ = "s";
  Names unit_;  // The coordinates in the unit ball, which these steps define.
  std::string unit_steps_;
  double place_ = 1;  // In radii, a bound on the coordinates of the ball's points.
};

}  // namespace

Chart ChartOfBall(const Ball& ball, const Names& names) {
  return BallWriter(ball, names).Stretched();
}

Chart CubeAroundBall(const Ball& ball, const Names& names) {
  return BallWriter(ball, names).Affine();
}

// With y in the unit ball, z the same without its largest entry and s^2 = 1 - |z|^2 >= 1/n, the
// Jacobian of y/s is (I + y z^T / s^2) / s.
double BallToCubeSlope(const Ball& ball) {
  const double n = static_cast<double>(ball.center.size());
  return (1 + 0x1p-48) * std::sqrt(n) * (1 + std::sqrt(n * (n - 1))) / ball.radius;
}

// Likewise (I - u z^T / s^2) / s with s^2 = 1 + |z|^2 >= |u|^2, and (1 + |z|/s) / s < 1.3.
double CubeToBallSlope(const Ball& ball) { return 1.3 * ball.radius; }

}  // namespace simplexnet
