#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/formula/tape.h"

namespace simplexnet {

// A tape under construction. Asking twice for the same node gives the same index.
class TapeBuilder {
 public:
  explicit TapeBuilder(int inputs);

  static int Input(int index) { return index; }
  int Number(std::string_view canonical_decimal);
  int Pi();
  int Constant(double value);  // A new node each time.
  int Apply(Op op, int a, int b = -1, int c = -1, int d = -1);
  int Negate(int a);
  // Two calls are one node if they share the callee object and the arguments.
  int Call(std::shared_ptr<const Callee> callee, std::span<const int> arguments);

  // An input beyond those of the tape, which no output may depend on.
  int Unknown();
  // A node of another tape or builder, with each argument replaced by its `place` in this one.
  int Copy(const Node& node, absl::FunctionRef<int(int)> place);
  // Returns the place of each of its nodes.
  std::vector<int> Copy(const Tape& tape);

  // `nodes` and all that they are computed from, in order. The search stops at a `leaf`.
  std::vector<int> Sources(
      std::span<const int> nodes,
      absl::FunctionRef<bool(int)> leaf = [](int) { return false; }) const;

  int size() const { return static_cast<int>(nodes_.size()); }

  // For the node a - b, the node b - a if that came first. Otherwise -1.
  int EarlierOpposite(int node) const;

  // Valid until the next node is added.
  const Node& operator[](int node) const { return nodes_[node]; }
  bool IsConstant(int node) const { return facts_[node].constant; }
  // A constant that is plainly not zero, such as -2*pi.
  bool IsNonzero(int node) const { return facts_[node].nonzero; }

  // The nodes that feed `outputs`, in an order that depends on their structure alone.
  Tape Extract(std::span<const int> outputs) const;

 private:
  using Arguments = decltype(Node::arguments);

  struct Facts {
    bool constant = false;
    bool nonzero = false;
  };

  int Append(const Node& node, Facts facts);

  int inputs_;
  std::vector<Node> nodes_;
  std::vector<Facts> facts_;
  // By exact value: two numbers between the same two doubles are different nodes.
  absl::flat_hash_map<std::string, int> constants_;
  absl::flat_hash_map<std::pair<Op, Arguments>, int> operations_;
  absl::flat_hash_map<std::pair<const Callee*, Arguments>, int> calls_;
};

}  // namespace simplexnet
