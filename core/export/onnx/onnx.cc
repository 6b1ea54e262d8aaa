#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <memory>

#include "absl/strings/str_cat.h"
#include "core/domain/cut.h"
#include "core/export/document/formats.h"
#include "core/export/document/piece.h"
#include "core/export/document/units.h"
#include "core/export/onnx/formula.h"
#include "core/export/onnx/graph.h"
#include "core/proof/exports/maps.h"
#include "core/proof/exports/wiring_bound.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

using Graph = OnnxGraph;

// The search of a PlaneTree as a machine whose every step is one test, normal . x >= limit, so that
// all the points of a batch step together. Split i is state 2 i on the way down and 2 i + 1 on the
// way back, and the leaves' facets follow. The search ends in state -1 - leaf, or in -1 - k for a
// point outside.
class Search {
 public:
  Search(const PiecewiseLinear& map, const PieceFormat& format, const Interrupt& interrupt)
      : map_(map),
        format_(format),
        n_(map.mesh.dimension),
        k_(static_cast<int64_t>(map.mesh.simplex_count())),
        tree_(PlaneTree::Build(map.mesh, kDouble, format.leeway(), interrupt)) {}

  static int64_t TableBytes(int64_t k, int64_t n, int64_t m) {
    return 8 * k * ((n + 3) * (n + 2) + n + m * (n + 1));
  }

  int64_t splits() const { return k_ - 1; }
  int64_t leaves() const { return k_; }
  int64_t states() const { return FirstFacet(k_); }
  int32_t start() const { return Enter(tree_.root); }

  // For each state, its normal and then its limit.
  void SplitPlanes(int64_t i, double* to) const {
    for (int a = 0; a < n_; ++a) {
      to[a] = -tree_.normals[i * n_ + a];
      to[n_ + 1 + a] = tree_.normals[i * n_ + a];
    }
    to[n_] = -tree_.splits[i].left_top;
    to[2 * n_ + 1] = tree_.splits[i].right_bottom;
  }
  // For each state, where to go if the test fails and if it holds.
  void SplitLinks(int64_t i, int32_t* to) const {
    const PlaneTree::Split& split = tree_.splits[i];
    to[0] = to[3] = Enter(split.right);
    to[1] = Enter(split.left);
    to[2] = Resume(split.last_leaf);
  }
  void LeafLinks(int64_t leaf, int32_t* to) const {
    for (int i = 0; i <= n_; ++i) {
      to[2 * i] = Resume(leaf);
      to[2 * i + 1] = i < n_ ? FirstFacet(leaf) + i + 1 : -1 - leaf;
    }
  }

  template <typename Use>
  void WithPiece(int64_t leaf, Use use) const {
    const Frame frame(map_.mesh, tree_.leaves[leaf]);
    use(Piece(map_, frame, format_));
  }

 private:
  int64_t FirstFacet(int64_t leaf) const { return 2 * splits() + (n_ + 1) * leaf; }
  int32_t Enter(PlaneTree::Link link) const { return link % 2 ? link - 1 : FirstFacet(link / 2); }
  int32_t Resume(int64_t leaf) const { return leaf < splits() ? 2 * leaf + 1 : -1 - k_; }

  const PiecewiseLinear& map_;
  PieceFormat format_;
  int n_;
  int64_t k_;
  PlaneTree tree_;
};

using SharedSearch = std::shared_ptr<const Search>;

// `fill(piece, row)` writes each leaf's row.
template <typename Fill>
Section PieceRows(const SharedSearch& search, int64_t width, const Fill& fill) {
  return BinaryRows<double>(search->leaves(), width, [search, fill](int64_t leaf, double* to) {
    search->WithPiece(leaf, [&](const Piece& piece) { fill(piece, to); });
  });
}

// Given an empty batch and a negative axis, ONNX Runtime before 1.32 leaves the shape as it is.
std::string Sum(const std::string& value, int axis, Graph& graph) {
  return graph.Node("ReduceSum", {value, graph.Indices({axis})}, {Graph::Attribute("keepdims", 0)});
}

// Returns the leaf of each row of x, or k. `prefix` starts the tables' names.
std::string Locate(const SharedSearch& search, const std::string& prefix, const std::string& x,
                   int n, Graph& graph) {
  const auto facets = [n](const Piece& piece, double* to) {
    for (int i = 0; i <= n; ++i) {
      const Piece::Facet facet = piece.facet(i);
      to = std::copy_n(facet.normal.begin(), n, to);
      *to++ = facet.limit;
    }
  };
  const int64_t splits = search->splits(), states = search->states();
  const std::string planes = graph.Table(
      prefix + "planes", Graph::kFloat64, {states * (n + 1)},
      {BinaryRows<double>(splits, 2 * (n + 1), std::bind_front(&Search::SplitPlanes, search)),
       PieceRows(search, (n + 1) * (n + 1), facets)});
  const std::string links =
      graph.Table(prefix + "links", Graph::kInt32, {states * 2},
                  {BinaryRows<int32_t>(splits, 4, std::bind_front(&Search::SplitLinks, search)),
                   BinaryRows<int32_t>(search->leaves(), 2 * (n + 1),
                                       std::bind_front(&Search::LeafLinks, search))});

  // A point that has ended has a negative state, which counts from the end of a table. In ONNX
  // Runtime, GatherElements takes a tenth of the time of Gather.
  Graph step("step");
  step.Input("count", Graph::kInt64, {});
  step.Input("searching", Graph::kBool, {});
  const std::string state = step.Input("state", Graph::kInt32, {Graph::kBatch});
  const std::string row = step.Node("Mul", {state, step.Int32(n + 1)});
  const auto entry = [&](int i) {
    return step.Node("GatherElements",
                     {planes, i == 0 ? row : step.Node("Add", {row, step.Int32(i)})});
  };
  std::string height;
  for (int a = 0; a < n; ++a) {
    const std::string column =
        graph.Node("Gather", {x, graph.Int32(a)}, {Graph::Attribute("axis", 1)});
    const std::string term = step.Node("Mul", {entry(a), column});
    height = a == 0 ? term : step.Node("Add", {height, term});
  }
  const std::string holds =
      step.Cast(step.Node("GreaterOrEqual", {height, entry(n)}), Graph::kInt32);
  const std::string link = step.Node("Add", {step.Node("Add", {state, state}), holds});
  const std::string zero = step.Int32(0);
  const std::string next = step.Node("Where", {step.Node("Less", {state, zero}), state,
                                               step.Node("GatherElements", {links, link})});
  const std::string running = step.Cast(step.Node("GreaterOrEqual", {next, zero}), Graph::kInt32);
  step.Output("still_searching", step.Node("Less", {zero, Sum(running, 0, step)}), Graph::kBool,
              {});
  step.Output("next_state", next, Graph::kInt32, {Graph::kBatch});

  const std::string start = graph.Node(
      "Expand",
      {graph.Int32(search->start()), graph.Node("Shape", {x}, {Graph::Attribute("end", 1)})});
  const std::string end = graph.Node("Loop", {"", graph.Cast(graph.Int32(1), Graph::kBool), start},
                                     {Graph::Attribute("body", step)});
  return graph.Node("Sub", {graph.Int32(-1), end});
}

// Applies each row's affine map. Each table ends in a row of NaN for the points outside.
std::string Blend(const SharedSearch& search, const std::string& prefix, const std::string& x,
                  const std::string& leaf, int n, int m, Graph& graph) {
  const auto gather = [&](const char* name, Graph::Shape shape, auto fill) {
    const int64_t width = shape.size() == 1 ? shape[0] : shape[0] * shape[1];
    shape.insert(shape.begin(), search->leaves() + 1);
    const Section outside = BinaryMatrix<double>(
        1, width, [](int64_t, int64_t) { return std::numeric_limits<double>::quiet_NaN(); });
    return graph.Node("Gather", {graph.Table(prefix + name, Graph::kFloat64, shape,
                                             {PieceRows(search, width, fill), outside}),
                                 leaf});
  };
  const std::string origins = gather("origins", {n}, [n](const Piece& piece, double* to) {
    std::copy_n(piece.origin().begin(), n, to);
  });
  const std::string slopes = gather("slopes", {m, n}, [n, m](const Piece& piece, double* to) {
    for (int j = 0; j < m; ++j) to = std::copy_n(piece.output(j).slopes.begin(), n, to);
  });
  const std::string values = gather("values", {m}, [m](const Piece& piece, double* to) {
    for (int j = 0; j < m; ++j) to[j] = piece.output(j).value;
  });
  const std::string offsets =
      graph.Node("Unsqueeze", {graph.Node("Sub", {x, origins}), graph.Indices({1})});
  return graph.Node("Add", {values, Sum(graph.Node("Mul", {slopes, offsets}), 2, graph)});
}

// `value` in the rows where `inside`, [batch], holds, and NaN in the others.
std::string OrNan(const std::string& inside, const std::string& value, Graph& graph) {
  return graph.Node("Where", {graph.Node("Unsqueeze", {inside, graph.Indices({1})}), value,
                              graph.Real(std::numeric_limits<double>::quiet_NaN())});
}

struct Applied {
  std::string y;
  ForwardBounds bounds;
};

absl::StatusOr<Applied> ApplyUnit(const Network& network, const std::string& prefix,
                                  const std::string& input, Graph& graph,
                                  const Interrupt& interrupt) {
  const int n = network.inputs(), m = network.outputs();
  const PieceFormat format{kDouble, InputShift(network, kDouble)};
  SN_ASSIGN_OR_RETURN(ForwardBounds bounds, BoundPieces(network, format, interrupt));

  const auto search = std::make_shared<const Search>(network.map(), format, interrupt);
  SN_ASSIGN_OR_RETURN(const std::string x, ApplyInOnnx(network.input_map, input, graph));
  const std::string leaf = Locate(search, prefix, x, n, graph);
  const std::string blend = Blend(search, prefix, x, leaf, n, m, graph);
  SN_ASSIGN_OR_RETURN(std::string y, ApplyInOnnx(network.output_map, blend, graph));
  if (network.input_map || network.output_map) {  // A map could turn a NaN into a number.
    std::string inside = graph.Node("Less", {leaf, graph.Int32(search->leaves())});
    if (const std::optional<WayBack> back = WayBackFromMesh(network, kDouble)) {
      SN_ASSIGN_OR_RETURN(const std::string again, ApplyInOnnx(back->map, x, graph));
      const std::string gap = Sum(graph.Node("Abs", {graph.Node("Sub", {again, input})}), 1, graph);
      inside =
          graph.Node("And", {inside, graph.Node("LessOrEqual", {gap, graph.Real(back->slack)})});
    }
    y = OrNan(inside, y, graph);
  }
  return Applied{std::move(y), std::move(bounds)};
}

// `values` are columns. Gemm takes its numbers as they are, where ONNX Runtime's optimiser would
// drop an Add or a Mul whose constant is 0 or 1 as a float.
std::string ApplyAffine(const std::vector<Affine>& maps, const std::vector<std::string>& values,
                        Graph& graph) {
  std::map<int, std::vector<double>> rows;
  std::vector<double> weights, biases;
  for (const Affine& affine : maps) {
    for (const auto& [value, weight] : affine.terms) {
      rows.try_emplace(value, maps.size()).first->second[biases.size()] = weight;
    }
    biases.push_back(affine.bias);
  }
  if (rows.empty()) rows.try_emplace(0, maps.size());  // It gives the size of the batch.
  std::vector<std::string> columns;
  for (const auto& [value, row] : rows) {
    columns.push_back(values[value]);
    weights.insert(weights.end(), row.begin(), row.end());
  }
  const std::string taken = graph.Node("Concat", columns, {Graph::Attribute("axis", 1)});
  return graph.Node("Gemm", {taken, graph.Reals(weights, {std::ssize(rows), std::ssize(maps)}),
                             graph.Reals(biases, {std::ssize(maps)})});
}

std::string Clamp(const std::string& x, const Box& box, Graph& graph) {
  const Graph::Shape shape = {box.dimension()};
  const std::string raised = graph.Node("Max", {x, graph.Reals(box.lower, shape)});
  return graph.Node("Min", {raised, graph.Reals(box.upper, shape)});
}

absl::StatusOr<Applied> ApplyLayered(const Network& network, const std::string& x, Graph& graph,
                                     const Interrupt& interrupt) {
  const Wiring& wiring = *network.wiring;
  std::vector<std::string> values;
  values.reserve(network.inputs() + network.units.size());
  for (int a = 0; a < network.inputs(); ++a) {
    values.push_back(graph.Node("Gather", {x, graph.Indices({a})}, {Graph::Attribute("axis", 1)}));
  }
  SN_ASSIGN_OR_RETURN(const Measured measured, Measured::Of(network, interrupt));
  WiredFile file{kDouble};
  for (size_t i = 0; i < network.units.size(); ++i) {
    const Feed& feed = wiring.feeds[i];
    const std::string arguments =
        Clamp(ApplyAffine(feed.arguments, values, graph), feed.box, graph);
    SN_ASSIGN_OR_RETURN(Applied unit,
                        ApplyUnit(UnitAlone(measured, i), absl::StrCat("units.", i, "."), arguments,
                                  graph, interrupt));
    values.push_back(std::move(unit.y));
    file.units.push_back(std::move(unit.bounds));
  }
  SN_ASSIGN_OR_RETURN(ForwardBounds bounds, BoundWiredError(measured, file, interrupt));
  const std::string kept =
      graph.Cast(graph.Node("Equal", {x, Clamp(x, wiring.domain, graph)}), Graph::kInt32);
  const std::string inside =
      graph.Node("Equal", {Sum(kept, 1, graph), graph.Int32(network.inputs())});
  return Applied{OrNan(inside, ApplyAffine(wiring.outputs, values, graph), graph),
                 std::move(bounds)};
}

}  // namespace

absl::StatusOr<Document> OnnxDocument(const Network& network, const Interrupt& interrupt) {
  int64_t bytes = 0;
  for (const Unit& unit : network.units) {
    const PiecewiseLinear& map = unit.evaluator->map();
    bytes += Search::TableBytes(map.mesh.simplex_count(), map.mesh.dimension, map.outputs);
  }
  SN_RETURN_IF_ERROR(Graph::CheckSize(bytes));
  Graph graph("network");
  const std::string x = graph.Input("x", Graph::kFloat64, {Graph::kBatch, network.inputs()});
  SN_ASSIGN_OR_RETURN(Applied applied, network.wiring
                                           ? ApplyLayered(network, x, graph, interrupt)
                                           : ApplyUnit(network, "", x, graph, interrupt));
  if (network.inequalities) {
    SN_ASSIGN_OR_RETURN(const std::string inside,
                        ApplyInOnnx(Admission(*network.inequalities, kMarginRounding), x, graph));
    applied.y = OrNan(graph.Node("Less", {graph.Real(0), Sum(inside, 1, graph)}), applied.y, graph);
  }
  graph.Output("y", applied.y, Graph::kFloat64, {Graph::kBatch, network.outputs()});
  return Document{graph.Model(Describe(network, applied.bounds, "every output is NaN")),
                  applied.bounds};
}

}  // namespace simplexnet::exports
