#include "core/enclosure/restriction.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "core/enclosure/node_facts.h"
#include "core/formula/graph.h"

namespace simplexnet {
namespace {

using Place = Membership::Place;

// The formula's own value serves outside if it is no further from that at the boundary than this
// multiple of the change over the same way inside, plus a slope of this many spreads across the
// box.
constexpr double kPlausibleChange = 3, kPlausibleSlope = 16;
// Enclosing more conditions could take longer than the time between two polls of an interrupt.
constexpr size_t kMostGuards = 4096;

// A formula and the inequalities on one tape. There they share their subexpressions, so that a
// condition narrows the formula's steps.
struct Joined {
  Joined(const Formula& formula, const Inequalities& inequalities) : graph(formula.inputs()) {
    zero = graph.Number("0");
    for (const Inequalities::Margin& margin : inequalities.margins) {
      const Tape& tape = margin.formula.tape();
      conditions.emplace_back(margin.strict ? Op::kIfLess : Op::kIfLessEqual,
                              graph.Copy(tape)[tape.outputs[0]]);
    }
    place = graph.Copy(formula.tape());
  }

  // if(they all hold, node, otherwise)
  int Guard(int node, int otherwise) {
    for (const auto& [op, margin] : std::views::reverse(conditions))
      node = graph.Apply(op, zero, margin, node, otherwise);
    return node;
  }

  TapeBuilder graph;
  int zero;
  std::vector<std::pair<Op, int>> conditions;
  std::vector<int> place;  // Of each node of the formula.
};

// Whether a node may be undefined for some values of its k-th argument.
bool IsChoosy(const Node& node, size_t k) {
  if (node.op == Op::kCall) return true;
  if (node.op == Op::kDivide || node.op == Op::kXlogy) return k == 1;
  if (node.op == Op::kPow) return k == 0;
  return node.op >= Op::kSqrt && !FunctionOf(node.op).total();
}

// For each of `nodes`, its range inside. Nothing unless the formula is proven defined there.
std::optional<std::vector<Interval>> RangesInside(const Formula& formula,
                                                  const Inequalities& inequalities,
                                                  std::span<const int> nodes,
                                                  std::span<const Interval> box) {
  Joined joined(formula, inequalities);
  Tape steps = formula.tape();
  steps.outputs.insert(steps.outputs.begin(), nodes.begin(), nodes.end());
  // Outside, each has some value from the inside, which widens no range.
  std::vector<double> typical(steps.outputs.size());
  Sampler(formula.WithTape(steps)).Sample(inequalities.anchors[0], typical);
  std::vector<int> outputs;
  for (size_t i = 0; i < typical.size(); ++i) {
    if (!std::isfinite(typical[i])) return std::nullopt;
    outputs.push_back(
        joined.Guard(joined.place[steps.outputs[i]], joined.graph.Constant(typical[i])));
  }
  std::vector<Interval> ranges(outputs.size());
  Encloser encloser(formula.WithTape(joined.graph.Extract(outputs)));
  return encloser.Values(box, ranges).defined() ? std::optional(ranges) : std::nullopt;
}

}  // namespace

Formula Restrict(const Formula& formula, std::shared_ptr<const Inequalities> inequalities,
                 bool keeps_sign) {
  Joined joined(formula, *inequalities);
  // To any other reader of the tape, the formula is an unknown number outside.
  const int anything = joined.graph.Copy({.lower = -HUGE_VAL, .upper = HUGE_VAL}, std::identity());
  std::vector<int> guarded, open;
  for (const int output : formula.tape().outputs) {
    guarded.push_back(joined.Guard(joined.place[output], joined.zero));
    open.push_back(joined.Guard(joined.place[output], anything));
  }
  guarded.push_back(joined.Guard(joined.graph.Number("1"), joined.zero));
  Tape tape = joined.graph.Extract(open);
  tape.restriction = std::make_shared<Restriction>(
      Restriction{std::move(inequalities), formula,
                  Formula::OfTape(joined.graph.Extract(guarded), formula.variables()), keeps_sign});
  return formula.WithTape(std::move(tape));
}

Formula Extend(const Formula& formula, const Inequalities& inequalities) {
  const Tape& tape = formula.tape();
  std::vector<Interval> box, values(formula.outputs());
  for (int a = 0; a < tape.inputs; ++a)
    box.push_back({inequalities.box.lower[a], inequalities.box.upper[a]});
  const Verdict whole = Encloser(formula).Values(box, values);
  if (whole.defined() && std::ranges::all_of(values, &Interval::finite)) return formula;

  std::vector<int> choosy;
  for (const Node& node : tape.nodes) {
    for (size_t k = 0; k < kMaxArguments && node.arguments[k] >= 0; ++k) {
      if (IsChoosy(node, k)) choosy.push_back(node.arguments[k]);
    }
  }
  if (choosy.size() * inequalities.margins.size() > kMostGuards) return formula;
  const auto inside = RangesInside(formula, inequalities, choosy, box);
  if (!inside) return formula;

  TapeBuilder graph(tape.inputs);
  NodeFacts plain(graph, box);
  const std::vector<int> original = graph.Copy(tape);
  plain.Learn(original);
  std::vector<int> place, outputs;
  auto next = inside->begin();
  for (Node node : tape.nodes) {
    for (size_t k = 0; k < kMaxArguments && node.arguments[k] >= 0; ++k) {
      int& argument = node.arguments[k];
      const Interval anywhere = plain[original[argument]].range;
      argument = place[argument];
      if (!IsChoosy(node, k)) continue;
      // An argument that passes an edge by rounding counts as on it.
      const bool has_domain = node.op >= Op::kSqrt && node.op != Op::kCall;
      const Interval range = has_domain ? Clamp(*next++, FunctionOf(node.op).domain) : *next++;
      if (range.lo > anywhere.lo)
        argument = graph.Apply(Op::kMax, argument, graph.Constant(range.lo));
      if (range.hi < anywhere.hi)
        argument =
            graph.Negate(graph.Apply(Op::kMax, graph.Negate(argument), graph.Constant(-range.hi)));
    }
    place.push_back(graph.Copy(node, std::identity()));
  }
  for (const int output : tape.outputs) outputs.push_back(place[output]);
  Tape extended = graph.Extract(outputs);
  extended.bounds = tape.bounds;
  return formula.WithTape(std::move(extended));
}

RestrictedSampler::RestrictedSampler(std::shared_ptr<const Restriction> restriction)
    : restriction_(std::move(restriction)),
      membership_(*restriction_->inequalities),
      whole_(restriction_->whole),
      spreads_(restriction_->whole.outputs()) {
  std::vector<double> first(spreads_.size()), values(spreads_.size());
  whole_.Sample(restriction_->inequalities->anchors[0], first);
  for (const std::vector<double>& anchor : restriction_->inequalities->anchors) {
    whole_.Sample(anchor, values);
    for (size_t k = 0; k < values.size(); ++k)
      spreads_[k] = std::max(spreads_[k], std::abs(values[k] - first[k]));
  }
}

void RestrictedSampler::Sample(std::span<const double> points, std::span<double> values,
                               std::span<double> gradients) {
  whole_.Sample(points, values, gradients);
  const size_t n = restriction_->whole.inputs(), m = spreads_.size();
  const size_t slopes = gradients.empty() ? 0 : m * n;
  const std::vector<int> failures = membership_.Failures(points);
  for (size_t row = 0; row < failures.size(); ++row) {
    if (failures[row] < 0) continue;
    StandIn(points.subspan(row * n, n), values.subspan(row * m, m),
            gradients.subspan(row * slopes, slopes));
  }
}

// Where the formula goes on smoothly it is its own best continuation. Where it is undefined, its
// enclosures are those of the formula clamped at an edge, which keeps the value at the boundary.
// Past a jump or near a pole, it is reflected in that value.
void RestrictedSampler::StandIn(std::span<const double> point, std::span<double> values,
                                std::span<double> gradients) {
  const size_t n = point.size(), m = spreads_.size();
  std::vector<double> places(3 * n), f(3 * m), slopes(3 * gradients.size());
  const std::span<double> boundary(&places[n], n), mirror(&places[2 * n], n);
  std::ranges::copy(point, places.begin());
  std::ranges::copy(point, boundary.begin());
  membership_.MoveInside(boundary);
  for (size_t a = 0; a < n; ++a) mirror[a] = 2 * boundary[a] - point[a];
  membership_.MoveInside(mirror);
  whole_.Sample(places, f, slopes);

  const double distance = membership_.Distance(point, boundary);
  for (size_t k = 0; k < m; ++k) {
    const double own = f[k], edge = std::isfinite(f[m + k]) ? f[m + k] : 0;
    const double change = std::isfinite(f[2 * m + k]) ? edge - f[2 * m + k] : 0;
    const double plausible =
        kPlausibleChange * std::abs(change) + kPlausibleSlope * distance * spreads_[k];
    double& value = values[k] = std::isnan(own) ? edge : edge + change;
    if (std::isfinite(own) && std::abs(own - edge) <= plausible) value = own;
    if (restriction_->keeps_sign && value / edge < kLeastStandInShare)
      value = kLeastStandInShare * edge;
    for (size_t i = k * n; i < (k + 1) * n && !gradients.empty(); ++i)
      gradients[i] = value == own ? slopes[i] : 0;
  }
}

RestrictedEncloser::RestrictedEncloser(const std::shared_ptr<const Restriction>& restriction)
    : m_(restriction->whole.outputs()),
      sampler_(restriction),
      membership_(*restriction->inequalities),
      whole_(restriction->whole),
      guarded_(restriction->guarded) {}

void RestrictedEncloser::StandIn(std::span<const Interval> box, std::span<Interval> values) {
  std::vector<double> centre(box.size()), numbers(m_);
  std::ranges::transform(box, centre.begin(), &Interval::mid);
  sampler_.StandIn(centre, numbers);
  std::ranges::transform(numbers, values.begin(), Interval::Point);
}

// What holds on the whole simplex holds on its inside, and is the tighter where it has no doubt.
Verdict RestrictedEncloser::FindBranches(std::span<const Interval> vertices) {
  branches_.clear();
  const Verdict whole = whole_.Forms(vertices, [&](std::span<const SimplexForm> forms) {
    branches_.insert(branches_.end(), forms.begin(), forms.end());
  });
  cut_ = whole_.cut();
  const auto finite = [](const SimplexForm& form) { return form.range.finite(); };
  const bool usable =
      whole.defined() && !branches_.empty() && std::ranges::all_of(branches_, finite);
  if (usable && (whole.doubt == Doubt::kNone || whole.limit)) return whole;

  std::vector<SimplexForm> inside;
  bool any = false;
  Verdict verdict = guarded_.Forms(vertices, [&](std::span<const SimplexForm> forms) {
    any = true;
    if (forms[m_].range.hi >= 1) inside.insert(inside.end(), forms.begin(), forms.begin() + m_);
  });
  if (!any && verdict.defined()) verdict = {Doubt::kEdge, "where"};
  if (!verdict.defined()) return usable ? whole : verdict;
  branches_ = std::move(inside);
  cut_ = guarded_.cut();
  // The step from the inside to the outside is no jump.
  return branches_.size() <= m_ && verdict.operation == "if" ? Verdict{} : verdict;
}

Verdict RestrictedEncloser::Forms(std::span<const Interval> vertices, Visit visit) {
  const Place place = membership_.OfSimplex(vertices);
  Verdict verdict;
  cut_.reset();
  if (place == Place::kInside) {
    verdict = whole_.Forms(vertices, visit);
    cut_ = whole_.cut();
    return verdict;
  }
  if (place == Place::kUnknown) {
    verdict = FindBranches(vertices);
    if (!verdict.defined()) return verdict;
    for (size_t i = 0; i < branches_.size(); i += m_) visit(std::span(branches_).subspan(i, m_));
  }
  visit({});
  return verdict;
}

Verdict RestrictedEncloser::Values(std::span<const Interval> box, std::span<Interval> values) {
  const Place place = membership_.OfBox(box);
  if (place != Place::kOutside) {
    Verdict verdict = whole_.Values(box, values);
    if (place == Place::kInside || verdict.doubt == Doubt::kNone) return verdict;
    // Each point of the box is a simplex whose vertices all lie in it.
    std::vector<Interval> vertices;
    for (size_t i = 0; i <= box.size(); ++i)
      vertices.insert(vertices.end(), box.begin(), box.end());
    verdict = FindBranches(vertices);
    if (!verdict.defined()) {
      std::fill_n(values.begin(), m_, Interval::Whole());
      return verdict;
    }
    for (size_t i = 0; i < branches_.size(); ++i)
      values[i % m_] = i < m_ ? branches_[i].range : Hull(values[i % m_], branches_[i].range);
    if (!branches_.empty()) return verdict;
  }
  StandIn(box, values);
  return {};
}

// Across the boundary there are none: a bound from derivatives takes the values at a simplex's
// vertices for the formula's, and some would be stand-ins.
bool RestrictedEncloser::Derivatives(Derive derive, size_t entries, std::span<const Interval> box,
                                     std::span<Interval> values, std::span<Interval> derivatives) {
  const Place place = membership_.OfBox(box);
  if (place == Place::kUnknown) return false;
  if (place == Place::kInside) return (whole_.*derive)(box, values, derivatives);
  StandIn(box, values);
  std::fill_n(derivatives.begin(), m_ * entries, Interval{0, 0});
  return true;
}

}  // namespace simplexnet
