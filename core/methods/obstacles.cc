#include "core/methods/obstacles.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/enclosure/sampler.h"
#include "core/mesh/lattice.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

template <typename... Arguments>
absl::Status Refusal(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
  return absl::InvalidArgumentError(absl::StrFormat(format, arguments...));
}

// Networks take sums and differences of values, so these stay well below the largest double.
bool Representable(std::span<const Interval> values) {
  return std::ranges::all_of(values, [](Interval x) { return x.magnitude() < 1e300; });
}

absl::Status Unproven(Verdict verdict, const std::string& near) {
  const std::string operation(verdict.operation);
  if (operation.starts_with("root")) {
    return Refusal(
        "root cannot be proven to have exactly one solution near %s: narrow its bracket to where "
        "the equation is defined, is continuous and crosses 0 once, or widen it if the solution is "
        "at an end",
        near);
  }
  if (verdict.doubt == Doubt::kPole) {
    return Refusal("the formula is unbounded near %s, or undefined there: %s may reach a pole",
                   near, operation);
  }
  return Refusal(
      "%s may be undefined near %s: its argument cannot be proven to stay in its domain; if it "
      "only touches the edge, keep it inside with max(0, ...) or clamp",
      operation, near);
}

absl::Status NoLimit(const std::string& near) {
  return Refusal(
      "the formula has no limit near %s that can be proven within the tolerance: it is undefined "
      "there, and may jump or oscillate; leave that place out of the domain",
      near);
}

}  // namespace

Obstacles::Obstacles(const Task& task, const BuildOptions& options)
    : task_(task),
      options_(options),
      n_(task.formula.inputs()),
      bounds_(BoundsOf(task.domain)),
      allowance_(task.tolerance, task.formula.outputs()),
      prover_(task.formula) {}

absl::Status Obstacles::Evaluate(std::span<const Interval> point, std::span<Interval> values) {
  return CheckValues(prover_.encloser().Values(point, values), point, values);
}

absl::Status Obstacles::CheckValues(Verdict verdict, std::span<const Interval> point,
                                    std::span<const Interval> values) const {
  if (verdict.doubt == Doubt::kUndefined) {
    return Refusal("%s is undefined at %s", std::string(verdict.operation), At(point));
  }
  if (!verdict.defined()) return Unproven(verdict, Near(point));
  if (!Representable(values)) {
    return Refusal(
        "overflow at %s: the formula, or a step in it, is unbounded or too large for float64",
        At(point));
  }
  if (verdict.limit && std::ranges::min(task_.tolerance.absolute) > 0 &&
      !CheckPrecision(point, values).ok())
    return NoLimit(Near(point));
  return absl::OkStatus();
}

absl::Status Obstacles::CheckPrecision(std::span<const Interval> point,
                                       std::span<const Interval> values) const {
  std::array<double, kMaxOutputs> limits;
  allowance_.Limits(values, limits);
  const auto noise = [&](int k) {
    return (values[k].hi - values[k].lo) / 2 + 0x1p-53 * values[k].magnitude();
  };
  if (allowance_.Load(noise, limits) <= 0.25) return absl::OkStatus();
  int worst = 0;
  for (int k = 1; k < allowance_.outputs(); ++k) {
    const int size = allowance_.group_size();
    if (noise(k) * limits[worst / size] > noise(worst) * limits[k / size]) worst = k;
  }
  if (limits[worst / allowance_.group_size()] == 0) {
    return Refusal(
        "the formula is 0 at %s, where a relative tolerance allows no error: add an absolute one",
        At(point));
  }
  return Refusal(
      "the tolerance is below what float64 can hold: at %s, rounding alone leaves the value %.6g "
      "uncertain by %.2g",
      At(point), values[worst].mid(), noise(worst));
}

absl::Status Obstacles::CheckCorners(std::span<const Interval> vertices) {
  std::array<Interval, kMaxOutputs> values;
  for (int i = 0; i <= n_; ++i) {
    SN_RETURN_IF_ERROR(
        Evaluate(vertices.subspan(i * n_, n_), std::span(values).first(allowance_.outputs())));
  }
  return absl::OkStatus();
}

bool Obstacles::AtResolution(const Piece& piece) const {
  if (piece.depth >= 50 * n_) return true;
  for (int a = 0; a < n_; ++a) {
    for (int i = 1; i <= n_; ++i) {
      const double step = piece.vertices[i * n_ + a].lo - piece.vertices[a].lo;
      if (std::abs(step) > 2 * Resolution(bounds_, a)) return false;
    }
  }
  return true;
}

absl::Status Obstacles::Refuse(const Piece& piece) {
  SN_RETURN_IF_ERROR(CheckCorners(piece.vertices));
  if (!piece.verdict.defined()) return Unproven(piece.verdict, Near(piece.vertices));
  if (!Representable(piece.error)) {
    return Refusal("overflow near %s: a step of the formula is too large for float64",
                   Near(piece.vertices));
  }
  if (piece.verdict.limit) return NoLimit(Near(piece.vertices));
  if (piece.verdict.doubt == Doubt::kNone) return TooSteep(piece.vertices);
  const std::string near = Near(piece.vertices), operation(piece.verdict.operation);
  if (!CornersDiffer(piece.vertices)) {
    return Refusal(
        "the formula may have a jump near %s: %s cannot be proven continuous there; leave that "
        "place out of the domain",
        near, operation);
  }
  return Refusal(
      "the formula has a jump near %s (from %s), and no continuous network can follow it within "
      "the tolerance; build each side on its own domain",
      near, operation);
}

bool Obstacles::CornersDiffer(std::span<const Interval> vertices) {
  const int m = allowance_.outputs();
  std::vector<Interval> values(m), common(m, Interval::Whole());
  for (int i = 0; i <= n_; ++i) {
    prover_.encloser().Values(vertices.subspan(i * n_, n_), values);
    std::ranges::transform(common, values, common.begin(), Intersect);
  }
  std::array<double, kMaxOutputs> limits;
  allowance_.Limits(values, limits);
  return allowance_.Load([&](int k) { return common[k].lo - common[k].hi; }, limits) > 0.5;
}

absl::Status Obstacles::Search(std::span<const Interval> vertices, int64_t& budget) {
  absl::Status status;
  std::array<double, kMaxOutputs> limits;
  prover_.Walk(vertices, {}, [&](const Piece& piece) {
    if (--budget % 16 == 0) status = options_.Interrupted();
    if (budget < 0 || !status.ok()) return Step::kStop;
    if (piece.verdict.doubt == Doubt::kUndefined ||
        (piece.verdict.defined() && !Representable(piece.value))) {
      status = CheckCorners(piece.vertices);
    } else if (piece.verdict.defined()) {
      allowance_.Limits(piece.value, limits);
      // Rounding at the vertices is another obstacle, and must not pass for a jump.
      const auto spread = [&](int k) {
        return (piece.error[k].hi - piece.error[k].lo) / 2 - 0x1p-46 * piece.value[k].magnitude();
      };
      if (piece.verdict.doubt == Doubt::kNone || allowance_.Load(spread, limits) <= 1)
        return Step::kKeep;
    }
    if (status.ok() && AtResolution(piece)) status = Refuse(piece);
    return status.ok() ? Step::kSplit : Step::kStop;
  });
  return status;
}

absl::Status Obstacles::SearchDomain() {
  const Box* const box = std::get_if<Box>(&task_.domain);
  const Complex cube = box != nullptr ? KuhnGrid(std::vector<uint32_t>(n_, 1)) : Complex{};
  const Complex& mesh = box != nullptr ? cube : std::get<Complex>(task_.domain);
  int64_t budget = 1000 + 20'000'000 / (task_.formula.tape().nodes.size() + 30) / (n_ * n_ + 4);
  std::vector<Interval> vertices;
  for (size_t s = 0; s < mesh.simplex_count() && budget > 0; ++s) {
    vertices.clear();
    for (const VertexId v : mesh.simplex(s)) {
      for (int a = 0; a < n_; ++a) {
        const double t = mesh.vertex(v)[a];
        vertices.push_back(Interval::Point(box == nullptr ? t
                                           : t == 0       ? box->lower[a]
                                                          : box->upper[a]));
      }
    }
    SN_RETURN_IF_ERROR(Search(vertices, budget));
  }
  return absl::OkStatus();
}

absl::Status Obstacles::Explain(std::span<const Interval> vertices) {
  absl::Status status;
  prover_.Walk(vertices, {}, [&](const Piece& piece) {
    status = Refuse(piece);
    return Step::kStop;
  });
  return status;
}

absl::Status Obstacles::TooSteep(std::span<const Interval> point) const {
  if (std::ranges::min(task_.tolerance.absolute) == 0) {
    return Refusal(
        "a relative tolerance alone cannot be met near %s, where the formula reaches 0 or changes "
        "too fast: add an absolute one",
        Near(point));
  }
  return Refusal(
      "the formula changes too fast near %s: the tolerance needs steps below what float64 can hold "
      "on this domain",
      Near(point));
}

std::vector<double> Obstacles::RealPoint(std::span<const Interval> places) const {
  std::vector<double> point(n_);
  std::ranges::transform(places.first(n_), point.begin(), &Interval::mid);
  if (task_.to_real) Sampler(*task_.to_real).Sample(std::vector(point), point);
  return point;
}

std::string Obstacles::Near(std::span<const Interval> places) const {
  std::vector<double> point = RealPoint(places);
  if (task_.to_real) return FormatPoint(task_.formula.variables(), point, 6);
  for (int a = 0; a < n_; ++a) {
    const double unit =
        std::pow(10, std::floor(std::log10(bounds_.upper[a] - bounds_.lower[a])) - 5);
    point[a] = std::round(point[a] / unit) * unit;
  }
  return FormatPoint(task_.formula.variables(), point, 14);
}

std::string Obstacles::At(std::span<const Interval> point) const {
  return FormatPoint(task_.formula.variables(), RealPoint(point));
}

}  // namespace simplexnet
