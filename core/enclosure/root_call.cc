#include "core/enclosure/root_call.h"

#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/enclosure/jets.h"
#include "core/enclosure/root_finder.h"
#include "core/enclosure/sampler.h"
#include "core/numeric/interrupt_scope.h"

namespace simplexnet {
namespace {

// Bisection alone would end within this many steps, on a bracket of 1e30 times the solution.
constexpr int kMostSampleSteps = 160;
// Newton's method squares its error, so the step after one of this share is lost in rounding.
constexpr double kLastStep = 0x1p-30;

Formula FormulaOf(const Tape& tape) {
  return Formula::OfTape(tape, std::vector<std::string>(tape.inputs));
}

class RootCall final : public Call {
 public:
  explicit RootCall(const Root& root)
      : Call(root.equation.inputs - 1),
        program_(root),
        equation_(FormulaOf(root.equation)),
        bracket_(FormulaOf(root.bracket)),
        provers_([this] { return std::make_unique<Prover>(program_); }),
        samplers_([this] { return std::pair(equation_, bracket_); }) {}

  // Newton's method, with bisection where that leaves the bracket or is slow.
  double Sample(std::span<const double> x, std::span<double> gradient, bool clamp) const override {
    InterruptScope::StopIfInterrupted();
    auto& [equation, bracket] = samplers_.local();
    std::array<double, kMaxArguments + 1> point = {}, slopes;
    std::ranges::copy(x, point.begin() + 1);
    const auto at = [&, &equation = equation](double t) {
      double y = 0;
      point[0] = t;
      equation.Sample({point.data(), x.size() + 1}, {&y, 1}, {slopes.data(), x.size() + 1});
      return y;
    };
    std::array<double, 2> ends;
    bracket.Sample({point.data(), x.size() + 1}, ends);
    auto [lo, hi] = ends;
    const double first = at(lo), last = at(hi);
    double t = std::abs(first) < std::abs(last) ? lo : hi;
    if ((first < 0 && last > 0) || (first > 0 && last < 0)) {
      t = std::lerp(lo, hi, std::isfinite(first - last) ? first / (first - last) : 0.5);
      double step = hi - lo, earlier = step;
      for (int k = 0; k < kMostSampleSteps; ++k) {
        const double y = at(t), newton = t - y / slopes[0];
        if (y == 0) break;
        ((y < 0) == (first < 0) ? lo : hi) = t;
        const bool fast = newton >= lo && newton <= hi && std::isfinite(slopes[0]) &&
                          std::abs(newton - t) <= earlier / 2;
        const double next = fast ? newton : 0.5 * lo + 0.5 * hi;
        earlier = std::exchange(step, std::abs(next - t));
        t = next;
        if (step <= (fast ? kLastStep : 0x1p-53) * std::abs(t)) break;
      }
    } else if (at(t) != 0 && !clamp) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    for (size_t a = 0; a < gradient.size(); ++a) gradient[a] = -slopes[a + 1] / slopes[0];
    return t;
  }

  Verdict Check(std::span<const Interval> box) const override { return Find(box).verdict; }
  Interval Range(std::span<const Interval> box) const override { return Find(box).range; }

  // From g(t(p), p) = 0:  t_a = -g_a / g_t  and
  // t_ab = -(g_ab + g_at t_b + g_bt t_a + g_tt t_a t_b) / g_t.
  bool Derivatives(std::span<const Interval> box, std::span<Interval> gradient,
                   std::span<Interval> hessian) const override {
    const auto [verdict, range] = Find(box);
    if (!verdict.defined()) return false;
    std::array<Interval, kMaxArguments + 1> inputs = {range};
    std::ranges::copy(box, inputs.begin() + 1);
    Machine<Jets>& jets = provers_.local()->jets;
    bool smooth = false;
    jets.Explore({std::span(inputs).first(box.size() + 1)}, [&] {
      const Rough* first = jets.model().gradient(program_.equation.outputs[0]);
      const Rough* entries = jets.model().hessian(program_.equation.outputs[0]);
      const auto second = [&](int i, int j) { return entries[SymmetricIndex(i, j)].interval(); };
      Interval by_t = first[0].interval();
      if (by_t.width() > by_t.mignitude()) {
        by_t = Intersect(
            by_t, provers_.local()->finder.CentredSlope(std::span(inputs).first(box.size() + 1)));
      }
      smooth = !by_t.Contains(0) && by_t.finite();
      for (int b = 0; b < arguments() && smooth; ++b) {
        gradient[b] = -first[b + 1].interval() / by_t;
        smooth &= gradient[b].finite();
        for (int a = 0; a <= b; ++a) {
          const Interval both = a == b ? Square(gradient[a]) : gradient[a] * gradient[b];
          const Interval sum = second(a + 1, b + 1) + second(0, a + 1) * gradient[b] +
                               second(0, b + 1) * gradient[a] + second(0, 0) * both;
          hessian[SymmetricIndex(a, b)] = -sum / by_t;
          smooth &= hessian[SymmetricIndex(a, b)].finite();
        }
      }
    });
    return smooth;
  }

 private:
  // One enclosure asks about the same box several times, and neighbouring cells share corners.
  struct Remembered {
    bool filled = false;
    ArgumentBox box;
    RootFinder::Result result;
  };
  static constexpr int kMemoryBits = 8;

  struct Prover {
    explicit Prover(const RootProgram& program)
        : finder(program), jets(program.equation, program.equation_narrower) {}

    RootFinder finder;
    Machine<Jets> jets;
    std::array<Remembered, 1 << kMemoryBits> memory;
  };

  RootFinder::Result Find(std::span<const Interval> box) const {
    Prover& prover = *provers_.local();
    uint64_t hash = 0;
    for (const Interval side : box) {
      for (const double end : {side.lo, side.hi})
        hash = (std::rotr(hash, 32) ^ std::bit_cast<uint64_t>(end)) * 0x9e3779b97f4a7c15;
    }
    Remembered& entry = prover.memory[hash >> (64 - kMemoryBits)];
    if (!entry.filled || !std::equal(box.begin(), box.end(), entry.box.begin())) {
      entry = {.filled = true, .result = prover.finder.Find(box)};
      std::ranges::copy(box, entry.box.begin());
    }
    return entry.result;
  }

  RootProgram program_;
  Sampler equation_, bracket_;
  mutable tbb::enumerable_thread_specific<std::unique_ptr<Prover>> provers_;
  mutable tbb::enumerable_thread_specific<std::pair<Sampler, Sampler>> samplers_;
};

}  // namespace

std::unique_ptr<const Call> MakeRootCall(const Root& root) {
  return std::make_unique<RootCall>(root);
}

}  // namespace simplexnet
