#include "core/methods/layered/layout.h"

#include <algorithm>
#include <cmath>

#include "core/methods/layered/describe.h"
#include "core/status_macros.h"

namespace simplexnet::layered {
namespace {

// A side is at least this share of its place, so that doubles can subdivide it.
constexpr double kNarrowest = 0x1p-44, kShortest = 1e-150;

// bias + the sum of weight * node.
struct Form {
  double bias = 0;
  std::map<int, double> terms;
};

class Planner {
 public:
  Planner(Layout& layout, const Rewriting& rewriting)
      : layout_(layout),
        split_(layout.split),
        all_(split_.expressions()),
        opaque_(rewriting.opaque),
        bases_(all_.size(), -1),
        places_(all_.size()),
        affine_(all_.size()) {}

  absl::Status Run(const Task& task, const Interrupt& interrupt) {
    std::vector<int> goals;
    for (const Split::Goal& goal : split_.goals()) goals.push_back(goal.node);
    FindBases(goals);
    for (const int goal : goals) {
      // A weight's rounding would be felt where the output is smallest.
      if (task.tolerance.relative > 0 && bases_[goal] >= 0 && !affine_[goal]) {
        whole_outputs_.insert(goal);
      }
    }
    SN_RETURN_IF_ERROR(FindForms(goals, interrupt));
    SN_RETURN_IF_ERROR(MergeTerms());
    return Wire(task, goals, interrupt);
  }

 private:
  // As Rewrite found them, but through the replacements.
  void FindBases(const std::vector<int>& goals) {
    const std::vector<int> order = InOrder(goals, [&](int node) -> std::vector<int> {
      if (split_.Meaning(node) != node) return {split_.Meaning(node)};
      if (opaque_.contains(node)) return opaque_.at(node);
      const std::span<const int> arguments = ArgumentsOf(all_[node]);
      return {arguments.begin(), arguments.end()};
    });
    for (size_t place = 0; place < order.size(); ++place) {
      const int node = order[place], meaning = split_.Meaning(node);
      places_[node] = place;
      if (meaning != node) {
        // The original has the tighter range.
        const int base = bases_[meaning];
        const bool own =
            base == meaning || (base > node && affine_[meaning] && all_.IsLinear(base));
        bases_[node] = own ? node : base;
      } else {
        bases_[node] = opaque_.contains(node) ? node : BaseOf(all_, node, bases_);
      }
      const auto is_affine = [&](int at) { return all_.IsConstant(at) || affine_[at]; };
      affine_[node] =
          bases_[node] == node ||
          (meaning != node
               ? affine_[meaning]
               : all_.IsLinear(node) && std::ranges::all_of(ArgumentsOf(all_[node]), is_affine));
    }
  }

  std::vector<int> ArgumentsOfUnit(int node) const {
    return opaque_.contains(node) ? opaque_.at(node) : std::vector{bases_[node]};
  }

  // Writes the goals, and the arguments of every unit that they need, as sums of inputs and units.
  absl::Status FindForms(std::vector<int> waiting, const Interrupt& interrupt) {
    // x + sin(x) is one unit wherever it is used. 2*sin(x) shares that of sin(x).
    const auto is_unit = [&](int node) {
      return whole_outputs_.contains(node) ||
             (!affine_[node] && split_.Meaning(node) == node &&
              std::ranges::none_of(ArgumentsOf(all_[node]),
                                   [&](int argument) { return all_.IsConstant(argument); }) &&
              all_[node].op != Op::kNegate);
    };
    while (!waiting.empty()) {
      SN_RETURN_IF_ERROR(Poll(interrupt));
      const int node = waiting.back();
      waiting.pop_back();
      if (forms_.contains(node)) continue;
      SN_ASSIGN_OR_RETURN(const Split::Sum sum,
                          split_.Expand({.terms = {{node, {1, 1}}}}, is_unit));
      Form& form = forms_[node] = {sum.constant.mid()};
      for (const auto& [term, coefficient] : sum.terms) {
        if (coefficient.mid() == 0) continue;
        form.terms[term] = coefficient.mid();
        if (term >= all_.inputs())
          std::ranges::copy(ArgumentsOfUnit(term), std::back_inserter(waiting));
      }
    }
    return absl::OkStatus();
  }

  std::map<int, std::vector<int>> TermsByBase(const Form& form) const {
    std::map<int, std::vector<int>> groups;
    for (const auto& [term, weight] : form.terms) {
      if (bases_[term] != term) groups[bases_[term]].push_back(term);
    }
    return groups;
  }

  // A term that some sum needs alone is there anyway, and is not merged.
  absl::Status MergeTerms() {
    std::set<int> alone;
    for (const auto& [node, form] : forms_) {
      for (const auto& [base, terms] : TermsByBase(form)) {
        if (terms.size() == 1) alone.insert(terms[0]);
      }
    }
    for (auto& [node, form] : forms_) {
      for (auto [base, terms] : TermsByBase(form)) {
        std::erase_if(terms, [&](int term) { return alone.contains(term); });
        if (terms.size() < 2) continue;
        const double scale = form.terms[terms[0]];
        Split::Step step = {Split::Rule::kSum, base, terms};
        for (const int term : terms)
          step.numbers.push_back(form.terms.extract(term).mapped() / scale);
        SN_ASSIGN_OR_RETURN(const int sum, split_.Take(step));
        bases_.resize(all_.size());
        bases_[sum] = base;
        form.terms[sum] += scale;
      }
    }
    return absl::OkStatus();
  }

  Affine AffineOf(int node) const {
    const Form& form = forms_.at(node);
    Affine affine = {form.bias};
    for (const auto& [term, weight] : form.terms) {
      affine.terms.push_back({term < all_.inputs() ? term : values_.at(term), weight});
    }
    std::ranges::sort(affine.terms, {}, &Affine::Term::value);
    return affine;
  }

  absl::Status Wire(const Task& task, const std::vector<int>& goals, const Interrupt& interrupt) {
    // A unit follows all that its base is made of, which may be an opaque unit.
    std::set<std::tuple<size_t, bool, int>> units;
    for (const auto& [node, form] : forms_) {
      for (const auto& [term, weight] : form.terms) {
        if (term >= all_.inputs()) units.emplace(places_[bases_[term]], bases_[term] != term, term);
      }
    }
    Wiring& wiring = layout_.wiring;
    wiring.domain = std::get<Box>(task.domain);
    for (int k = 0; k < all_.inputs(); ++k) layout_.ranges.push_back(all_.Range(k));
    for (const auto& [place, has_base, node] : units) {
      SN_RETURN_IF_ERROR(Poll(interrupt));
      const Split::Step& step =
          layout_.steps.emplace_back(Split::Rule::kUnit, node, ArgumentsOfUnit(node));
      Feed& feed = wiring.feeds.emplace_back();
      bool bounded = all_.IsBounded(node);
      for (const int argument : step.parts) {
        const Interval side = all_.Range(argument);
        bounded &= side.finite();
        feed.arguments.push_back(AffineOf(argument));
        feed.box.lower.push_back(side.lo);
        feed.box.upper.push_back(
            std::max(side.hi, side.lo + std::max(kNarrowest * std::abs(side.lo), kShortest)));
      }
      if (!bounded) {
        return Invalid("the part ", Describe(all_, node, task.formula.variables()),
                       " is not proven to stay within float64");
      }
      SN_ASSIGN_OR_RETURN(const Formula function, split_.FunctionOf(step, feed.box));
      feed.meaning = Describe(function.tape(), feed.arguments, task.formula.variables());
      layout_.functions.push_back(function);
      values_[node] = static_cast<int>(layout_.ranges.size());
      layout_.ranges.push_back(all_.Range(node));
    }
    for (const int goal : goals) wiring.outputs.push_back(AffineOf(goal));
    return absl::OkStatus();
  }

  Layout& layout_;
  Split& split_;
  Expressions& all_;
  const std::map<int, std::vector<int>>& opaque_;
  std::vector<int> bases_;
  std::vector<size_t> places_;  // In an order that has each node after its parts.
  std::vector<bool> affine_;    // In its base.
  std::set<int> whole_outputs_;
  std::map<int, Form> forms_;
  std::map<int, int> values_;  // Of the units' nodes.
};

}  // namespace

absl::StatusOr<Layout> LayOut(const Task& task, Split split, const Strategy& strategy,
                              const Interrupt& interrupt) {
  SN_ASSIGN_OR_RETURN(const Rewriting rewriting,
                      Rewrite(split, strategy, task.formula.variables(), interrupt));
  Layout layout = {std::move(split), rewriting.choices};
  SN_RETURN_IF_ERROR(Planner(layout, rewriting).Run(task, interrupt));
  return layout;
}

}  // namespace simplexnet::layered
