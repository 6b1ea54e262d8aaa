#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/formula/formula.h"
#include "core/interrupt.h"
#include "core/mesh/box.h"
#include "core/mesh/dimensions.h"
#include "core/numeric/interval.h"

namespace simplexnet {

// The arguments that a node has.
std::span<const int> ArgumentsOf(const Node& node);

// A formula's nodes on a box, to which more can be added, each with its proven range. Node k is
// input k. A node never changes, and its range does not depend on what else was added or asked.
class Expressions {
 public:
  static absl::StatusOr<Expressions> Make(const Tape& tape, const Box& box,
                                          const Interrupt& interrupt);

  int inputs() const { return inputs_; }
  int size() const { return static_cast<int>(nodes_.size()); }
  const std::vector<int>& outputs() const { return outputs_; }     // The formula's.
  const Node& operator[](int node) const { return nodes_[node]; }  // Until a node is added.

  // Asking twice gives the same node.
  int Number(double finite_value);
  int Apply(Op op, int a, int b = -1);

  bool IsConstant(int node) const { return facts_[node].support.none(); }
  // Whether it is proven defined and finite on the whole box.
  bool IsBounded(int node) const { return facts_[node].range.finite(); }
  // A sum, difference or negative of bounded nodes, or one times or over a constant.
  bool IsLinear(int node) const { return facts_[node].linear; }

  // For a node that may take a limit at a pole, its inputs if one unit can take them all. A limit
  // rests on exact relations among the parts, so these must not be approximated apart.
  std::vector<int> InputsAtPole(int node) const;

  // Whole unless it is bounded. The first is at hand; the second may be tighter, and takes a
  // search.
  Interval RoughRange(int node) const { return facts_[node].range; }
  Interval Range(int node);

  // `root` as a function of the nodes `arguments`, which lie in `box`. Every other node is first
  // replaced by meaning(node). Empty if it also depends on something else, or on itself. A box may
  // hold points that the arguments never reach, so there a root's argument is clamped to its
  // domain.
  std::optional<Formula> Cut(int root, std::span<const int> arguments,
                             std::span<const Interval> box,
                             absl::FunctionRef<int(int)> meaning) const;

 private:
  struct Facts {
    std::bitset<kMaxInputs> support;  // The inputs that it depends on.
    bool linear = false;
    bool at_pole = false;
    Interval range = Interval::Whole();
    bool searched = false;
    Interval tight = Interval::Whole();  // If searched.
  };

  Expressions() = default;

  int Append(const Node& node);
  Interval RangeFromArguments(int node);
  Interval Search(int node, bool to_inputs, bool defined);
  Interval EdgesPassed(int index) const;
  std::optional<Interval> SearchOn(int node, std::span<const int> variables, bool subdivide);
  std::vector<int> InputsOf(int node) const;
  std::vector<std::vector<int>> Frontiers(int node, bool to_inputs) const;
  bool IsSumOfSquares(int node) const;

  int inputs_ = 0;
  bool thin_poles_ = false;
  std::vector<Node> nodes_;
  std::vector<Facts> facts_;
  std::vector<int> outputs_;
  absl::flat_hash_map<double, int> numbers_;
  absl::flat_hash_map<std::tuple<Op, int, int>, int> operations_;
};

// The nodes under `roots`, each after its arguments. `arguments` gives those of a node that are to
// be followed. Empty if a node is under itself.
std::vector<int> InOrder(std::span<const int> roots,
                         absl::FunctionRef<std::vector<int>(int)> arguments);

}  // namespace simplexnet
