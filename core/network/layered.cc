#include "core/network/layered.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/mesh/dimensions.h"
#include "core/mesh/region.h"
#include "core/network/influence.h"
#include "core/network/integer.h"
#include "core/network/line_evaluator.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// A block of points has about this many values, which stay in the cache, up to these rows.
constexpr size_t kBlockValues = 1 << 15, kMostRows = 256;

constexpr double kLargestSum = 1e300;

bool IsBox(const Box& box) {
  return std::ranges::equal(box.lower, box.upper, [](double lower, double upper) {
    return lower < upper && std::isfinite(upper - lower);
  });
}

// `ranges` are those of the values that it may use.
bool IsSound(const Affine& affine, std::span<const Interval> ranges) {
  double size = std::abs(affine.bias);
  int previous = -1;
  for (const auto& [value, weight] : affine.terms) {
    if (value <= previous || value >= std::ssize(ranges)) return false;
    size += std::abs(weight) * ranges[value].magnitude();
    previous = value;
  }
  return size <= kLargestSum;
}

size_t Padded(size_t rows) { return (rows + kColumnLanes - 1) / kColumnLanes * kColumnLanes; }

// Runs the graph on some rows, one value at a time, so that each loop is over a column. The rows
// that fill up the last vector hold finite numbers of no meaning.
class Block {
 public:
  Block(const Graph& graph, size_t count, bool jacobians)
      : graph_(graph),
        wiring_(*graph.wiring),
        n_(graph.inputs()),
        m_(graph.outputs()),
        capacity_(Padded(std::clamp<size_t>(kBlockValues / (n_ + graph.units.size()), 1,
                                            std::clamp<size_t>(count, 1, kMostRows)))),
        values_((n_ + graph.units.size()) * capacity_),
        sum_(capacity_),
        slopes_(jacobians ? graph.units.size() * kMaxUnitInputs * capacity_ : 0),
        adjoints_(jacobians ? values_.size() : 0) {}

  size_t capacity() const { return capacity_; }

  // Takes the points, clamped to the domain. False if that changed any.
  bool Load(std::span<const double> points) {
    rows_ = points.size() / n_;
    int moved = 0;
    for (size_t a = 0; a < n_; ++a) {
      const double lower = wiring_.domain.lower[a], upper = wiring_.domain.upper[a];
      double* const column = Column(values_, a);
      for (size_t r = 0; r < rows_; ++r) {
        const double x = points[r * n_ + a];
        column[r] = std::min(upper, std::max(lower, x));  // NaN gives the lower end.
        moved |= column[r] != x;
      }
    }
    return moved == 0;
  }

  void Run(std::span<double> results) {
    for (size_t i = 0; i < graph_.units.size(); ++i) RunUnit(i);
    for (size_t k = 0; k < m_; ++k) {
      const double* const column = Compute(wiring_.outputs[k]);
      for (size_t r = 0; r < rows_; ++r) results[r * m_ + k] = column[r];
    }
  }

  // After Run: the chain rule, from each output backwards.
  void Differentiate(std::span<double> jacobians) {
    for (size_t k = 0; k < m_; ++k) {
      std::ranges::fill(adjoints_, 0);
      std::ranges::fill(sum_, 1);
      Spread(wiring_.outputs[k]);
      for (size_t i = graph_.units.size(); i-- > 0;) {
        const std::vector<Affine>& arguments = wiring_.feeds[i].arguments;
        const double* const adjoint = Column(adjoints_, n_ + i);
        const double* const slopes = Column(slopes_, i * kMaxUnitInputs);
        for (size_t a = 0, d = arguments.size(); a < d; ++a) {
          for (size_t r = 0; r < rows_; ++r) sum_[r] = adjoint[r] * slopes[r * d + a];
          Spread(arguments[a]);
        }
      }
      for (size_t a = 0; a < n_; ++a) {
        const double* const column = Column(adjoints_, a);
        for (size_t r = 0; r < rows_; ++r) jacobians[(r * m_ + k) * n_ + a] = column[r];
      }
    }
  }

 private:
  double* Column(std::vector<double>& table, size_t index) const {
    return table.data() + index * capacity_;
  }

  // The result lasts until the next call.
  const double* Compute(const Affine& affine) {
    ComputeColumn(affine, values_.data(), capacity_, Padded(rows_), sum_.data());
    return sum_.data();
  }

  // Adds `sum_`, the derivative by the affine function, to those by its values.
  void Spread(const Affine& affine) {
    for (const auto [value, weight] : affine.terms) {
      double* const column = Column(adjoints_, value);
      for (size_t r = 0; r < rows_; ++r) column[r] += weight * sum_[r];
    }
  }

  void RunUnit(size_t i) {
    const Feed& feed = wiring_.feeds[i];
    const Evaluator& evaluator = *graph_.units[i].evaluator;
    const size_t d = feed.arguments.size();
    double* const results = Column(values_, n_ + i);
    double* const slopes = slopes_.empty() ? nullptr : Column(slopes_, i * kMaxUnitInputs);
    if (const auto* line = dynamic_cast<const LineEvaluator*>(&evaluator)) {
      return line->Run(Compute(feed.arguments[0]), Padded(rows_), results, slopes);
    }
    points_.resize(rows_ * d);
    for (size_t a = 0; a < d; ++a) {
      const double* const column = Compute(feed.arguments[a]);
      for (size_t r = 0; r < rows_; ++r) {
        points_[r * d + a] = std::clamp(column[r], feed.box.lower[a], feed.box.upper[a]);
      }
    }
    evaluator.Evaluate(points_, {results, rows_}, {slopes, slopes == nullptr ? 0 : rows_ * d},
                       Outside::kClamp);
  }

  const Graph& graph_;
  const Wiring& wiring_;
  size_t n_, m_, capacity_, rows_ = 0;
  std::vector<double> values_, sum_, points_, slopes_, adjoints_;
};

bool IsAccepted(std::span<const double> point, const Box& domain, Outside outside) {
  for (size_t a = 0; a < point.size(); ++a) {
    const bool inside = domain.lower[a] <= point[a] && point[a] <= domain.upper[a];
    if (outside == Outside::kClamp ? std::isnan(point[a]) : !inside) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Graph> MakeLayered(Wiring wiring, std::vector<PiecewiseLinear> units,
                                  const Interrupt& interrupt) {
  const size_t n = wiring.domain.lower.size(), m = wiring.outputs.size();
  if (n < 1 || n > kMaxInputs || m < 1 || m > kMaxOutputs || !IsBox(wiring.domain) ||
      units.size() != wiring.feeds.size()) {
    return Invalid("the graph's domain, outputs and units do not fit together");
  }
  Graph graph;
  for (size_t i = 0; i < units.size(); ++i) {
    SN_RETURN_IF_ERROR(Poll(interrupt));
    const Feed& feed = wiring.feeds[i];
    const int d = units[i].mesh.dimension;
    SN_RETURN_IF_ERROR(CheckShape(units[i]));
    if (d > kMaxUnitInputs || units[i].outputs != 1 || std::ssize(feed.arguments) != d ||
        !IsBox(feed.box) || feed.box != BoundsOf(units[i].mesh)) {
      return Invalid("the mesh of unit ", i, " does not fit its arguments and their box");
    }
    SN_ASSIGN_OR_RETURN(auto evaluator, d == 1 ? LineEvaluator::Make(std::move(units[i]))
                                               : Evaluator::OnMesh(std::move(units[i]), interrupt));
    graph.units.push_back({std::move(evaluator)});
  }
  graph.wiring = std::move(wiring);

  const std::vector<Interval> ranges = ValueRanges(graph);
  for (size_t i = 0; i <= units.size(); ++i) {
    for (const Affine& affine :
         i < units.size() ? graph.wiring->feeds[i].arguments : graph.wiring->outputs) {
      if (!IsSound(affine, std::span(ranges).first(n + i))) {
        return Invalid("a sum in the graph uses a value out of order, or may overflow");
      }
    }
  }
  return graph;
}

size_t EvaluateLayered(const Graph& graph, std::span<const double> points, std::span<double> values,
                       std::span<double> jacobians, Outside outside, const Interrupt& interrupt) {
  const size_t n = graph.inputs(), m = graph.outputs(), count = points.size() / n;
  const size_t slopes = jacobians.empty() ? 0 : m * n;
  Block block(graph, count, slopes > 0);
  for (size_t first = 0; first < count; first += block.capacity()) {
    if (first > 0 && !Poll(interrupt).ok()) return first;
    const size_t rows = std::min(block.capacity(), count - first);
    const bool inside = block.Load(points.subspan(first * n, rows * n));
    block.Run(values.subspan(first * m, rows * m));
    if (slopes > 0) block.Differentiate(jacobians.subspan(first * slopes, rows * slopes));
    for (size_t row = first; !inside && row < first + rows; ++row) {
      if (IsAccepted(points.subspan(row * n, n), graph.wiring->domain, outside)) continue;
      if (outside != Outside::kNan) return row;
      const double nan = std::numeric_limits<double>::quiet_NaN();
      std::ranges::fill(values.subspan(row * m, m), nan);
      std::ranges::fill(jacobians.subspan(row * slopes, slopes), nan);
    }
  }
  return count;
}

std::vector<UnitSummary> SummarizeUnits(const Graph& graph) {
  std::vector<UnitSummary> units;
  for (size_t i = 0; graph.wiring && i < graph.units.size(); ++i) {
    const Feed& feed = graph.wiring->feeds[i];
    const size_t simplices = graph.units[i].evaluator->map().mesh.simplex_count();
    units.push_back({feed.meaning, feed.box, static_cast<int64_t>(simplices), feed.error_share});
  }
  if (!graph.integer || !graph.integer->split) return units;
  for (const IntegerUnit& unit : graph.integer->units) {
    units.emplace_back(unit.summary).simplex_count = unit.simplex_count();
  }
  return units;
}

}  // namespace simplexnet
