#include "core/domain/cut.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/enclosure/functions.h"
#include "core/enclosure/limits.h"
#include "core/formula/graph.h"
#include "core/formula/lexer.h"
#include "core/formula/messages.h"
#include "core/numeric/float_environment.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using Names = std::span<const std::string>;

// Every point that is evaluated is tested against each of them.
constexpr size_t kMostComparisons = 256;
// Anchors are sought from random points. The tries have a budget of steps of the tapes, which is
// a fraction of a second.
constexpr size_t kAnchors = 32, kLeastTries = 8, kMostTries = 4096, kSearchSteps = 1 << 18;
// A root or a table takes about as long as this many plain steps.
constexpr size_t kStepsPerCall = 256;

constexpr char kExample[] = "x^2 + y^2 <= 1";

// A text as the list of its sides, which is a formula, and what stood between them.
struct Sides {
  std::string list;
  std::string masked;  // With a minus for each joint: its errors have the text's own columns.
  std::vector<std::string> joints;
};

absl::StatusOr<Sides> SplitSides(const std::string& text) {
  SN_ASSIGN_OR_RETURN(const std::vector<Token> tokens, Tokenize(text));
  size_t first = 0;
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].kind == Token::kSeparator) first = i + 1;
  }
  size_t done = tokens[first].offset;
  Sides sides = {text.substr(0, done) + "[", text.substr(0, done)};
  int depth = 0;
  for (size_t i = first; tokens[i].kind != Token::kEnd; ++i) {
    const Token& token = tokens[i];
    depth += (token.kind == Token::kOpen) - (token.kind == Token::kClose);
    if (depth > 0) continue;
    const std::string word(token.text);
    const bool follows_side = i > first && tokens[i - 1].EndsOperand();
    if (follows_side && (word == "or" || word.starts_with('|'))) {
      return Invalid("write a union with min or max, as in min(x, y) <= 0");
    }
    if (token.kind == Token::kAssign || word == "==" || word == "!=") {
      return Invalid("an equation cuts out no volume; write an inequality, as in ", kExample);
    }
    const bool is_and = follows_side && (word == "and" || word.starts_with('&'));
    if (!is_and && token.kind != Token::kComparison) continue;
    const std::string side = text.substr(done, token.offset - done);
    done = tokens[i + 1].offset;
    const auto columns = std::count_if(text.begin() + token.offset + 1, text.begin() + done,
                                       [](char byte) { return !IsContinuation(byte); });
    absl::StrAppend(&sides.list, side, ",");
    absl::StrAppend(&sides.masked, side, "-", std::string(columns, ' '));
    sides.joints.push_back(is_and ? "and" : word);
  }
  sides.list += text.substr(done) + "\n]";
  sides.masked += text.substr(done);
  const std::vector<std::string>& joints = sides.joints;
  const auto both_and = [](const auto& a, const auto& b) { return a == "and" && b == "and"; };
  if (joints.empty() || joints.front() == "and" || joints.back() == "and" ||
      std::ranges::adjacent_find(joints, both_and) != joints.end()) {
    return Invalid("it needs <, <=, > or >= outside all parentheses, as in ", kExample);
  }
  return sides;
}

// From the canonical text of the list.
std::string Rejoin(const std::string& list, const std::vector<std::string>& joints) {
  std::string text;
  auto joint = joints.begin();
  int depth = 0;
  for (const char c : list) {
    depth += (c == '(') - (c == ')');
    if (c == ',' && depth == 0) {
      absl::StrAppend(&text, " ", *joint++);
    } else if (c != '[' && c != ']') {
      text += c;
    }
  }
  return text;
}

// For each node of a tape that is at `place` in `graph`, the size of the terms that it is summed
// from.
std::vector<int> SizesOf(const Tape& tape, const std::vector<int>& place, TapeBuilder& graph) {
  std::vector<int> sizes;
  for (const Node& node : tape.nodes) {
    const auto size = [&](int k) { return sizes[node.arguments[k]]; };
    const auto height = [&](int i) { return graph.Apply(Op::kAbs, place[i]); };
    const auto times = [&](int k) {
      return graph.Apply(Op::kMultiply, size(k), height(node.arguments[1 - k]));
    };
    if (node.op == Op::kAdd || node.op == Op::kSubtract) {
      sizes.push_back(graph.Apply(Op::kAdd, size(0), size(1)));
    } else if (node.op == Op::kMax) {
      sizes.push_back(graph.Apply(Op::kIfLess, place[node.arguments[0]], place[node.arguments[1]],
                                  size(1), size(0)));
    } else if (node.op == Op::kMultiply) {
      sizes.push_back(graph.Apply(Op::kAdd, times(0), times(1)));
    } else if (node.op == Op::kDivide) {
      sizes.push_back(graph.Apply(node.op, size(0), height(node.arguments[1])));
    } else if (node.op == Op::kNegate || node.op == Op::kAbs) {
      sizes.push_back(size(0));
    } else if (node.op == Op::kSin || node.op == Op::kCos) {
      sizes.push_back(graph.Apply(Op::kAdd, size(0), height(static_cast<int>(sizes.size()))));
    } else {
      sizes.push_back(height(static_cast<int>(sizes.size())));
    }
  }
  return sizes;
}

// `value` where the tape's output is defined, and 0 elsewhere. A file's own arithmetic cannot tell,
// since it clamps the arguments of roots, and a comparison hides a NaN.
int WhereDefined(const Tape& tape, const std::vector<int>& place, const std::vector<int>& sizes,
                 int share, int value, TapeBuilder& graph) {
  const int zero = graph.Number("0"), largest = graph.Constant(std::numeric_limits<double>::max());
  const auto when = [&](Op less, int a, int b, int then, int otherwise) {
    return then == otherwise ? then : graph.Apply(less, a, b, then, otherwise);
  };
  const auto height = [&](int node) { return graph.Apply(Op::kAbs, node); };
  std::vector<int> defined;
  for (const Node& node : tape.nodes) {
    const auto argument = [&](int k) { return place[node.arguments[k]]; };
    int result = value;
    const bool chooses = node.op == Op::kIfLess || node.op == Op::kIfLessEqual;
    if (chooses) {
      result = when(node.op, argument(0), argument(1), defined[node.arguments[2]],
                    defined[node.arguments[3]]);
    }
    for (const int operand : std::span(node.arguments).first(chooses ? 2 : 4)) {
      if (operand >= 0 && defined[operand] != value)
        result = when(Op::kIfLess, zero, defined[operand], result, zero);
    }

    // The first argument may pass an edge by `share` of its size.
    const auto within = [&](Interval domain) {
      const int slack = graph.Apply(Op::kMultiply, share, sizes[node.arguments[0]]);
      const int above = when(Op::kIfLessEqual, graph.Constant(domain.lo),
                             graph.Apply(Op::kAdd, argument(0), slack), result, zero);
      if (std::isinf(domain.hi)) return above;
      return when(Op::kIfLessEqual, graph.Apply(Op::kSubtract, argument(0), slack),
                  graph.Constant(domain.hi), above, zero);
    };
    const Function* const function =
        node.op >= Op::kSqrt && node.op <= Op::kEllipe ? &FunctionOf(node.op) : nullptr;
    if (function != nullptr && std::isfinite(function->domain.lo)) {
      result = within(function->domain);
    } else if (node.op == Op::kPow) {
      const int floor = graph.Apply(Op::kFloor, argument(1));
      result = when(Op::kIfLess, floor, argument(1), within(kNotNegative), result);
    }

    // At a pole the value is infinite, and the output may still have a limit.
    if (function != nullptr
            ? function->poles != Poles::kNone
            : node.op == Op::kDivide || node.op == Op::kPow || node.op == Op::kXlogy) {
      const int own = height(place[defined.size()]);
      const int limit =
          when(Op::kIfLessEqual, height(place[tape.outputs[0]]), largest, result, zero);
      result =
          when(Op::kIfLessEqual, own, largest, result, when(Op::kIfLess, zero, own, limit, zero));
    }
    defined.push_back(result);
  }
  return defined[tape.outputs[0]];
}

// larger - smaller, which are outputs of `sides`.
Inequalities::Margin MarginOf(const Formula& sides, size_t smaller, size_t larger, const Box& box) {
  TapeBuilder written(sides.inputs());
  const std::vector<int> at = written.Copy(sides.tape());
  const std::vector<int>& ends = sides.tape().outputs;
  const int gap = written.Apply(Op::kSubtract, at[ends[larger]], at[ends[smaller]]);
  // Points are tested on the same tape as the proof assumes.
  const Formula margin =
      WithLimits(Formula::OfTape(written.Extract({&gap, 1}), sides.variables()), box);
  const Tape& tape = margin.tape();
  TapeBuilder graph(tape.inputs);
  const std::vector<int> place = graph.Copy(tape);
  const int g = tape.outputs[0];
  const std::vector<int> outputs = {place[g], SizesOf(tape, place, graph)[g]};
  return {margin, Formula::OfTape(graph.Extract(outputs), sides.variables())};
}

absl::Status Add(const std::string& text, Names variables, std::span<const Table> tables,
                 const Limits& limits, Inequalities& inequalities) {
  SN_ASSIGN_OR_RETURN(const Sides sides, SplitSides(text));
  SN_RETURN_IF_ERROR(Formula::Parse(sides.masked, variables, limits, tables).status());
  SN_ASSIGN_OR_RETURN(const Formula list, Formula::Parse(sides.list, variables, limits, tables));
  std::ranges::copy(list.tables(), std::back_inserter(inequalities.tables));
  if (list.outputs() != sides.joints.size() + 1) return Invalid("a side must be one number");
  for (size_t i = 0; i < sides.joints.size(); ++i) {
    const std::string& joint = sides.joints[i];
    if (joint == "and") continue;
    const bool less = joint.starts_with('<');
    Inequalities::Margin margin =
        MarginOf(list, less ? i : i + 1, less ? i + 1 : i, inequalities.box);
    margin.strict = !joint.ends_with('=');
    margin.text = inequalities.texts.size();
    inequalities.margins.push_back(std::move(margin));
  }
  inequalities.texts.push_back(Rejoin(list.text(), sides.joints));
  return absl::OkStatus();
}

std::vector<std::vector<double>> FindAnchors(const Inequalities& inequalities) {
  const Box& box = inequalities.box;
  size_t steps = 0;
  for (const Inequalities::Margin& margin : inequalities.margins) {
    for (const Node& node : margin.formula.tape().nodes)
      steps += node.op == Op::kCall ? kStepsPerCall : box.dimension();
  }
  const size_t tries = std::clamp(kSearchSteps / steps, kLeastTries, kMostTries);
  Membership membership(inequalities);
  std::vector<std::vector<double>> anchors;
  std::mt19937_64 random;  // Unseeded, so equal problems give equal networks.
  std::vector<double> point(box.dimension());
  for (size_t i = 0; i < tries && anchors.size() < kAnchors; ++i) {
    for (size_t a = 0; a < point.size(); ++a)
      point[a] = box.lower[a] + (random() >> 11) * 0x1p-53 * (box.upper[a] - box.lower[a]);
    if (membership.MoveInside(point)) anchors.push_back(point);
  }
  // A way from an anchor on the boundary would leave the cut at once, so each goes towards their
  // mean.
  std::vector<double> mean(point.size());
  for (const std::vector<double>& anchor : anchors) {
    for (size_t a = 0; a < mean.size(); ++a) mean[a] += anchor[a] / std::ssize(anchors);
  }
  for (std::vector<double>& anchor : anchors) {
    for (size_t a = 0; a < mean.size(); ++a)
      point[a] = std::clamp(std::midpoint(anchor[a], mean[a]), box.lower[a], box.upper[a]);
    if (membership.IsWellInside(point)) anchor = point;
  }
  return anchors;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Inequalities>> CutBox(const Space& domain, Names texts,
                                                           Names variables,
                                                           std::span<const Table> tables,
                                                           const Limits& limits) {
  const FloatEnvironment environment;
  const auto* box = std::get_if<Box>(&domain);
  if (box == nullptr) {
    return Invalid("where cuts only a box; give a box around the domain, and the rest of its ",
                   "shape as more inequalities");
  }
  int64_t bytes = 0;
  for (const std::string& text : texts) bytes += std::ssize(text);
  if (bytes > limits.max_formula_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the inequalities have ", bytes, " bytes, and the limit is ",
                     limits.max_formula_bytes, " (--max-formula-bytes)"));
  }
  auto inequalities = std::make_shared<Inequalities>();
  inequalities->box = *box;
  for (const std::string& text : texts) {
    if (const absl::Status status = Add(text, variables, tables, limits, *inequalities);
        !status.ok()) {
      const std::string cause = absl::StrReplaceAll(status.message(), {{"formula, ", ""}});
      return absl::Status(status.code(), absl::StrCat("where ", Quote(text), ": ", cause));
    }
    if (inequalities->margins.size() > kMostComparisons) {
      return Invalid("where takes at most ", kMostComparisons, " comparisons");
    }
  }
  inequalities->anchors = FindAnchors(*inequalities);
  if (!inequalities->anchors.empty()) return inequalities;
  return Invalid("no part of the box was found where ",
                 Quote(absl::StrJoin(inequalities->texts, " and ")),
                 " holds with room to spare; check the signs, or fit the box more closely");
}

absl::StatusOr<std::shared_ptr<const Inequalities>> RestoreCut(const Space& domain, Names texts,
                                                               Names variables,
                                                               std::span<const Table> tables) {
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  return CutBox(domain, texts, variables, tables,
                {.max_formula_bytes = kAny, .max_formula_nesting = kAny});
}

Formula Admission(const Inequalities& inequalities, double rounding) {
  TapeBuilder graph(inequalities.box.dimension());
  const int share = graph.Constant(rounding), zero = graph.Number("0");
  int admitted = graph.Number("1");
  for (const Inequalities::Margin& margin : inequalities.margins) {
    const Tape& tape = margin.formula.tape();
    const std::vector<int> place = graph.Copy(tape), sizes = SizesOf(tape, place, graph);
    const int defined = WhereDefined(tape, place, sizes, share, admitted, graph);
    // A strict margin may be 0 on an open set, so it gets no slack. A term that overflows makes the
    // sum NaN, which fails.
    const int g = place[tape.outputs[0]];
    const int slack = graph.Apply(Op::kMultiply, share, sizes[tape.outputs[0]]);
    admitted = margin.strict ? graph.Apply(Op::kIfLess, zero, g, defined, zero)
                             : graph.Apply(Op::kIfLessEqual, zero, graph.Apply(Op::kAdd, g, slack),
                                           defined, zero);
  }
  return Formula::OfTape(graph.Extract({&admitted, 1}),
                         inequalities.margins[0].formula.variables());
}

}  // namespace simplexnet
