#include "core/network/stored_integer.h"

#include <memory>
#include <span>

#include "absl/strings/str_split.h"
#include "core/network/dealer.h"
#include "core/network/integer.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

class Unpacker {
 public:
  explicit Unpacker(const StoredInteger& stored)
      : units_(stored.units),
        axes_(stored.axes),
        blocks_(stored.blocks),
        tables_(stored.tables),
        entries_(stored.entries),
        sums_(stored.sums),
        terms_(stored.terms),
        reals_(stored.reals) {}

  bool has_unit() const { return !units_.empty() && !dealer_.failed(); }
  bool has_sum() const { return !sums_.empty() && !dealer_.failed(); }
  bool fitted() const {
    return !dealer_.failed() && axes_.size() + blocks_.size() + tables_.size() + entries_.size() +
                                        terms_.size() + reals_.size() ==
                                    0;
  }

  IntegerUnit Unit() {
    const int64_t axes = dealer_.One(units_), tables = dealer_.One(units_);
    IntegerUnit unit = {
        .axes = {}, .fraction_bits = dealer_.One(units_), .shift = dealer_.One(units_)};
    unit.summary.error_share = dealer_.One(reals_);
    while (std::ssize(unit.axes) < axes && !dealer_.failed()) {
      unit.axes.push_back(Axis());
      unit.summary.box.lower.push_back(dealer_.One(reals_));
      unit.summary.box.upper.push_back(dealer_.One(reals_));
    }
    while (std::ssize(unit.tables) < tables && !dealer_.failed()) {
      unit.tables.push_back(
          {dealer_.Take(entries_, dealer_.One(tables_)), dealer_.One(reals_), dealer_.One(reals_)});
    }
    return unit;
  }

  IntegerSum Sum() {
    IntegerSum sum = {dealer_.One(sums_), dealer_.One(sums_), dealer_.One(sums_)};
    const std::vector<int64_t> terms = dealer_.Take(terms_, dealer_.One(sums_), 2);
    for (size_t i = 0; i < terms.size(); i += 2) sum.terms.push_back({terms[i], terms[i + 1]});
    return sum;
  }

 private:
  IntegerAxis Axis() {
    IntegerAxis axis = {Sum(), dealer_.One(axes_), {}};
    const std::vector<int64_t> blocks = dealer_.Take(blocks_, dealer_.One(axes_), 2);
    for (size_t i = 0; i < blocks.size(); i += 2) {
      // What is out of range stays so, but cannot overflow before it is checked.
      axis.Append(std::clamp<uint64_t>(blocks[i], 0, kMaxBlockBits + 1),
                  std::clamp<int64_t>(blocks[i + 1], 0, INT32_MAX));
    }
    axis.searched = dealer_.One(axes_) != 0;
    return axis;
  }

  Dealer dealer_;
  std::span<const int64_t> units_, axes_, blocks_, tables_, entries_, sums_, terms_;
  std::span<const double> reals_;
};

}  // namespace

StoredInteger StoredInteger::Of(const IntegerGraph& graph) {
  StoredInteger stored = {.split = graph.split.value_or("")};
  const auto add = [&](const IntegerSum& sum) {
    Append(stored.sums, {sum.offset, sum.bias, sum.shift, std::ssize(sum.terms)});
    for (const auto& [value, weight] : sum.terms) Append(stored.terms, {value, weight});
  };
  for (const IntegerUnit& unit : graph.units) {
    Append(stored.units,
           {unit.dimension(), std::ssize(unit.tables), unit.fraction_bits, unit.shift});
    stored.meanings += unit.summary.meaning + "\n";
    stored.reals.push_back(unit.summary.error_share);
    for (int a = 0; a < unit.dimension(); ++a) {
      const IntegerAxis& axis = unit.axes[a];
      add(axis.argument);
      Append(stored.axes, {axis.width, std::ssize(axis.blocks), axis.searched ? 1 : 0});
      for (const auto& block : axis.blocks) Append(stored.blocks, {block.bits, block.cells});
      Append(stored.reals, {unit.summary.box.lower[a], unit.summary.box.upper[a]});
    }
    for (const IntegerTable& table : unit.tables) {
      stored.tables.push_back(std::ssize(table.entries));
      Append(stored.entries, table.entries);
      Append(stored.reals, {table.origin, table.quantum});
    }
  }
  std::ranges::for_each(graph.outputs, add);
  for (const auto [lo, hi] : graph.clamps) Append(stored.clamps, {lo, hi});
  return stored;
}

absl::StatusOr<Graph> StoredInteger::Restore(const Box& domain, double scale, bool layered) const {
  IntegerGraph graph = {domain, scale};
  if (layered) graph.split = split;
  Unpacker unpacker(*this);
  for (const auto meaning : absl::StrSplit(meanings, '\n')) {
    if (!unpacker.has_unit()) break;
    graph.units.push_back(unpacker.Unit());
    graph.units.back().summary.meaning = std::string(meaning);
  }
  while (unpacker.has_sum()) graph.outputs.push_back(unpacker.Sum());
  for (size_t i = 1; i < clamps.size(); i += 2) graph.clamps.push_back({clamps[i - 1], clamps[i]});
  if (clamps.size() % 2 != 0 || unpacker.has_unit() || !unpacker.fitted()) {
    return Invalid("the arrays of the integer network do not fit together");
  }
  SN_RETURN_IF_ERROR(CheckIntegerGraph(graph).status());
  return Graph{.integer = std::make_shared<const IntegerGraph>(std::move(graph))};
}

}  // namespace simplexnet
