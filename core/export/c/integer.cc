// The header of an integer network: IntegerMachine, written out. All arithmetic is unsigned and has
// an operand of at least 32 bits, so nothing is undefined or depends on the size of int. A partial
// sum may wrap around, and each type is chosen by the range of the whole.

#include "core/network/integer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/export/c/text.h"
#include "core/export/document/description.h"
#include "core/export/document/formats.h"
#include "core/network/integer_layout.h"
#include "core/problem/canonical.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

using absl::StrCat;

constexpr size_t kEntriesPerLine = 16;

constexpr char kUsage[] = R"(/* A simplexnet network in integers, for C99 and C++.
 *
 *   int @eval(const int32_t x[$n], int32_t y[$m]);
 *
 * It writes the outputs in counts of 1 / @scale and returns 0, or for a point outside the domain
 * writes nothing and returns 1.
 *
)";

// A wider int would make uint32_t operands signed.
constexpr char kIncludes[] = R"(

#include <stdint.h>

typedef char @needs_an_int_of_at_most_32_bits[sizeof(int) <= sizeof(uint32_t) ? 1 : -1];

)";

uint64_t Size(int64_t x) { return x < 0 ? 0 - static_cast<uint64_t>(x) : x; }

// An unsigned type of 32 or 64 bits.
class Word {
 public:
  explicit Word(int64_t largest) : wide_(largest > UINT32_MAX) {}

  const char* name() const { return wide_ ? "uint64_t" : "uint32_t"; }
  std::string Cast(const std::string& operand) const { return StrCat("(", name(), ")", operand); }
  // Modulo this type.
  std::string Number(uint64_t size) const { return StrCat(wide_ ? size : size & UINT32_MAX, "u"); }
  std::string Plus(int64_t x) const {
    return x == 0 ? "" : StrCat(x < 0 ? " - " : " + ", Number(Size(x)));
  }

 private:
  bool wide_;
};

std::string Shifted(const std::string& operand, const char* direction, int64_t bits) {
  return bits == 0 ? operand : StrCat("(", operand, " ", direction, " ", bits, ")");
}

std::string Mask(int64_t bits) { return StrCat((int64_t{1} << bits) - 1, "u"); }

// Values are v0, v1 and so on. Within a unit, axis # has the argument u#, the block b#, the
// position p#, the cell c#, the fraction f# and the stride s#.
class Writer {
 public:
  Writer(const IntegerGraph& graph, std::vector<IntegerRange> ranges, const CText& c)
      : graph_(graph), ranges_(std::move(ranges)), c_(c) {}

  std::vector<Section> Run() && {
    const int n = graph_.domain.dimension();
    code_ = "\nstatic inline int @eval(const int32_t x[$n], int32_t y[$m]) {\n";
    const Word word(0);
    for (int a = 0; a < n; ++a) {
      Line("const int32_t v", a, " = x[", a, "];");
      const int64_t width = ranges_[a].hi - ranges_[a].lo;
      if (width == UINT32_MAX) {
        Line("(void)v", a, ";");
      } else {
        Line("if ((uint32_t)v", a, word.Plus(-ranges_[a].lo), " > ", width, "u) return 1;");
      }
    }
    value_ = n;
    for (size_t i = 0; i < graph_.units.size(); ++i) {
      AddUnit(graph_.units[i], graph_.split ? StrCat("@unit", i, "_") : "@");
    }
    for (size_t k = 0; k < graph_.outputs.size(); ++k) AddOutput(k);
    sections_.push_back(Literal(c_.Expand(code_ + "  return 0;\n}\n\n#endif\n")));
    return std::move(sections_);
  }

 private:
  void Line(const auto&... parts) { absl::StrAppend(&code_, indent_, StrCat(parts...), "\n"); }
  void AxisLine(int axis, const auto&... parts) {
    Line(absl::StrReplaceAll(StrCat(parts...), {{"#", StrCat(axis)}}));
  }

  // Returns the entries' type.
  std::string AddArray(const std::string& name, const std::vector<int64_t>& entries) {
    const std::string type = StrCat("uint", 8 * EntryBytes(entries), "_t");
    c_.AddArray(
        StrCat(type, " ", name, "[", entries.size(), "]"),
        (entries.size() + kEntriesPerLine - 1) / kEntriesPerLine,
        [entries](size_t line) {
          const auto rest = std::span(entries).subspan(line * kEntriesPerLine);
          return absl::StrJoin(rest.first(std::min(kEntriesPerLine, rest.size())), ",");
        },
        sections_);
    return type;
  }

  IntegerRange RangeOfShifted(const IntegerSum& sum) const {
    const IntegerRange total = RangeBeforeShift(sum, ranges_).value();
    return {total.lo >> sum.shift, total.hi >> sum.shift};
  }

  // Without the offset.
  std::string ShiftedSum(const IntegerSum& sum) const {
    const int64_t largest = RangeBeforeShift(sum, ranges_).value().hi;
    const Word word(std::max(largest, int64_t{1} << sum.shift));
    std::string text;
    for (const auto& [value, weight] : sum.terms) {
      absl::StrAppend(&text, weight < 0 ? " - " : " + ", word.Cast(StrCat("v", value)),
                      Size(weight) == 1 ? "" : " * " + word.Number(Size(weight)));
    }
    text = text.starts_with(" + ") ? text.substr(3) + word.Plus(sum.bias)
                                   : word.Cast(word.Number(sum.bias)) + text;
    return Shifted("(" + text + ")", ">>", sum.shift);
  }

  // Declares `name` as the sum, clamped to `clamp`, minus the clamp's lower end.
  void AddClamped(const std::string& name, const IntegerSum& sum, IntegerRange clamp) {
    const IntegerRange range = RangeOfShifted(sum);
    const int64_t offset = sum.offset - clamp.lo, width = clamp.hi - clamp.lo;
    const Word word(std::max({range.hi, range.hi + offset, -offset}));
    Line(word.name(), " ", name, " = ", word.Cast(ShiftedSum(sum)), ";");
    if (range.lo + offset < 0)
      Line("if (", name, " < ", -offset, "u) ", name, " = ", -offset, "u;");
    if (offset != 0) Line(name, " = ", name, word.Plus(offset), ";");
    if (range.hi + offset > width)
      Line("if (", name, " > ", width, "u) ", name, " = ", width, "u;");
  }

  // In units of 2^-axis.precision() of a cell.
  void AddPosition(const IntegerAxis& axis, int a, const std::string& prefix, const Word& word) {
    const AxisArrays arrays = AxisArrays::Of(axis);
    const std::string u = "(uint32_t)u#", start = StrCat("const ", word.name(), " p# = ");
    if (!arrays.directory.empty()) {
      const std::string name = StrCat(prefix, "directory", a);
      AxisLine(a, "const ", AddArray(name, arrays.directory), " *b# = ", name, " + ",
               Shifted(u, ">>", arrays.step_bits), ";");
      AxisLine(a, start, Shifted(word.Cast("b#[0]"), "<<", arrays.step_bits), " + (", u, " & ",
               Mask(arrays.step_bits), ") * (", word.Cast("b#[1]"), " - ", word.Cast("b#[0]"),
               ");");
    } else if (!arrays.starts.empty()) {
      const std::string starts = StrCat(prefix, "starts", a), cells = StrCat(prefix, "cells", a),
                        bits = StrCat(prefix, "bits", a);
      AddArray(starts, arrays.starts);
      AddArray(cells, arrays.first_cells);
      AddArray(bits, arrays.bits);
      AxisLine(a, "uint32_t b# = 0;");
      AxisLine(a, "for (uint32_t left = ", arrays.starts.size(),
               "u; left > 1; left -= left >> 1) {");
      AxisLine(a, "  if (", starts, "[b# + (left >> 1)] <= u#) b# += left >> 1;");
      Line("}");
      const std::string first = word.Cast(cells + "[b#]");
      AxisLine(a, start, Shifted(first, "<<", axis.precision()), " + ((", u, " - ", starts,
               "[b#]) * (", word.Cast(cells + "[b# + 1]"), " - ", first, ") << (", axis.precision(),
               " - ", bits, "[b#]));");
    } else {
      AxisLine(a, start, word.Cast("u#"), " * ", axis.blocks[0].cells, "u;");
    }
  }

  void AddAxis(const IntegerUnit& unit, int a, const std::string& prefix) {
    const IntegerAxis& axis = unit.axes[a];
    const int bits = axis.precision();
    const int64_t top = axis.blocks.back().Position(axis.width, bits);
    const Word word(top);
    AddClamped(StrCat("u", a), axis.argument, {0, axis.width});
    AddPosition(axis, a, prefix, word);
    std::string fraction = StrCat("(p# & ", Mask(bits), ")");
    AxisLine(a, "uint32_t c# = (uint32_t)", Shifted("p#", ">>", bits), ";");
    if (EndsOnVertex(axis) && !RepeatsLastEntry(unit)) {
      AxisLine(a, "if (c# == ", axis.cells(), "u) --c#;");
      fraction = StrCat("(p# - ", Shifted(word.Cast("c#"), "<<", bits), ")");
    }
    const int64_t more = unit.fraction_bits - bits;
    AxisLine(a, "uint32_t f# = (uint32_t)",
             Shifted(fraction, more > 0 ? "<<" : ">>", std::abs(more)), ";");
  }

  void AddUnit(const IntegerUnit& unit, const std::string& prefix) {
    const IntegerGrid grid(unit);
    const int n = unit.dimension();
    for (size_t t = 0; t < unit.tables.size(); ++t) {
      Line(Word(ranges_[value_ + t].hi).name(), " v", value_ + t, ";");
    }
    Line("{");
    indent_ = "    ";
    std::string vertex = "c0";
    int64_t diagonal = 0;
    for (int a = 0; a < n; ++a) {
      AddAxis(unit, a, prefix);
      diagonal += grid.stride(a);
      AxisLine(a, "uint32_t s# = ", grid.stride(a), "u;");
      if (a > 0) absl::StrAppend(&vertex, " + c", a, " * ", grid.stride(a), "u");
    }
    if (n > 1) Line("/* The simplex steps along the axes with the largest fractions first. */");
    for (int a = 1; a < n; ++a) {
      for (int b = a; b > 0; --b) {
        Line(absl::StrReplaceAll(
            "if (fA < fB) { uint32_t t = fA; fA = fB; fB = t; t = sA; sA = sB; sB = t; }",
            {{"A", StrCat(b - 1)}, {"B", StrCat(b)}}));
      }
    }
    for (int a = 1; a + 1 < n; ++a) Line("s", a, " += s", a - 1, ";");
    if (n > 1) Line("s", n - 1, " = ", diagonal, "u;");
    for (size_t t = 0; t < unit.tables.size(); ++t, ++value_) {
      const std::string name = StrCat(prefix, "table", t), e = StrCat("e", t);
      std::vector<int64_t> entries = unit.tables[t].entries;
      if (RepeatsLastEntry(unit)) entries.push_back(entries.back());
      Line("const ", AddArray(name, entries), " *", e, " = ", name, " + (", vertex, ");");
      const Word word(ranges_[value_].hi << unit.shift);
      std::string previous = word.Cast(e + "[0]");
      std::string blend = Shifted(previous, "<<", unit.fraction_bits);
      for (int a = 0; a < n; ++a) {
        const std::string entry = word.Cast(StrCat(e, "[s", a, "]"));
        absl::StrAppend(&blend, " + (", entry, " - ", std::exchange(previous, entry), ") * f", a);
      }
      Line("v", value_, " = ",
           Word(ranges_[value_].hi).Cast(Shifted("(" + blend + ")", ">>", unit.shift)), ";");
    }
    indent_ = "  ";
    Line("}");
    for (size_t v = value_ - unit.tables.size(); graph_.split && v < value_; ++v)
      Line("(void)v", v, ";");
  }

  void AddOutput(size_t k) {
    const IntegerSum& sum = graph_.outputs[k];
    const IntegerRange range = RangeOfShifted(sum);
    IntegerRange clamp = {sum.offset + range.lo, sum.offset + range.hi};
    if (!graph_.clamps.empty()) clamp = graph_.clamps[k];
    AddClamped(StrCat("y", k), sum, clamp);
    // Only a number that fits may become an int32_t.
    const bool narrow = clamp.hi - clamp.lo <= INT32_MAX && clamp.lo > INT32_MIN;
    Line("y[", k, "] = (int32_t)((", narrow ? "int32_t" : "int64_t", ")y", k,
         clamp.lo < 0 ? " - " : " + ", std::abs(clamp.lo), ");");
  }

  const IntegerGraph& graph_;
  std::vector<IntegerRange> ranges_;
  const CText& c_;
  size_t value_ = 0;  // The next.
  std::string code_, indent_ = "  ";
  std::vector<Section> sections_;
};

}  // namespace

absl::StatusOr<Document> CIntegerDocument(const Network& network, const std::string& prefix) {
  const IntegerGraph& graph = *network.integer;
  SN_ASSIGN_OR_RETURN(std::vector<IntegerRange> ranges, CheckIntegerGraph(graph));
  const CText c(network, prefix, kDouble);
  const ForwardBounds bounds = BoundsOfIntegers(network);
  // With the id in the guard, two networks under one prefix fail to compile; else one would vanish.
  const std::string guard = StrCat("@int_", NetworkId(network.problem));
  const bool whole = graph.scale == std::floor(graph.scale) && graph.scale <= INT32_MAX;
  const std::string opening =
      StrCat(c.Expand(kUsage), AsComment(Describe(network, bounds, "returns 1"), " * "), " */\n",
             c.Expand(StrCat("#ifndef ", guard, "\n#define ", guard, kIncludes,
                             "#define @inputs $n\n#define @outputs $m\n#define @scale ",
                             whole ? StrCat(std::llround(graph.scale)) : c.Number(graph.scale),
                             "\n#define @forward_error_bound ",
                             c.Number(EuclideanBound(bounds.total)), "\n\n")));
  Document document = {Writer(graph, std::move(ranges), c).Run(), bounds, TableBytes(graph)};
  document.sections.insert(document.sections.begin(), Literal(opening));
  return document;
}

}  // namespace simplexnet::exports
