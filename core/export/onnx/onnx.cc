#include <algorithm>
#include <functional>
#include <limits>
#include <memory>

#include "absl/strings/str_cat.h"
#include "core/export/document/formats.h"
#include "core/export/document/piece.h"
#include "core/export/onnx/formula.h"
#include "core/export/onnx/graph.h"
#include "core/proof/exports/maps.h"
#include "core/status_macros.h"

namespace simplexnet::exports {
namespace {

// Protocol Buffers reads no more than 2 GiB. This leaves room for all but the tables.
constexpr int64_t kMaxTableBytes = (int64_t{2} << 30) - (64 << 20);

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

// Returns the leaf of each row of x, or k.
std::string Locate(const SharedSearch& search, const std::string& x, int n, Graph& graph) {
  const auto facets = [n](const Piece& piece, double* to) {
    for (int i = 0; i <= n; ++i) {
      const Piece::Facet facet = piece.facet(i);
      to = std::copy_n(facet.normal.begin(), n, to);
      *to++ = facet.limit;
    }
  };
  const int64_t splits = search->splits(), states = search->states();
  const std::string planes = graph.Table(
      "planes", Graph::kFloat64, {states * (n + 1)},
      {BinaryRows<double>(splits, 2 * (n + 1), std::bind_front(&Search::SplitPlanes, search)),
       PieceRows(search, (n + 1) * (n + 1), facets)});
  const std::string links =
      graph.Table("links", Graph::kInt32, {states * 2},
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
std::string Blend(const SharedSearch& search, const std::string& x, const std::string& leaf, int n,
                  int m, Graph& graph) {
  const auto gather = [&](const char* name, Graph::Shape shape, auto fill) {
    const int64_t width = shape.size() == 1 ? shape[0] : shape[0] * shape[1];
    shape.insert(shape.begin(), search->leaves() + 1);
    const Section outside = BinaryMatrix<double>(
        1, width, [](int64_t, int64_t) { return std::numeric_limits<double>::quiet_NaN(); });
    return graph.Node("Gather", {graph.Table(name, Graph::kFloat64, shape,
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

}  // namespace

absl::StatusOr<Document> OnnxDocument(const Network& network, const Interrupt& interrupt) {
  const PiecewiseLinear& map = network.map();
  const int n = network.inputs(), m = network.outputs();
  const int64_t bytes = Search::TableBytes(map.mesh.simplex_count(), n, m);
  if (bytes > kMaxTableBytes) {
    return absl::FailedPreconditionError(
        absl::StrCat("the ONNX file would take ", bytes >> 20,
                     " MiB, and the format holds 2 GiB: raise the tolerance, or use safetensors"));
  }
  const PieceFormat format{kDouble, InputShift(network, kDouble)};
  SN_ASSIGN_OR_RETURN(const ForwardBounds bounds, BoundPieces(network, format, interrupt));

  const auto search = std::make_shared<const Search>(map, format, interrupt);
  Graph graph("network");
  const std::string input = graph.Input("x", Graph::kFloat64, {Graph::kBatch, n});
  SN_ASSIGN_OR_RETURN(const std::string x, ApplyInOnnx(network.input_map, input, graph));
  const std::string leaf = Locate(search, x, n, graph);
  SN_ASSIGN_OR_RETURN(std::string y,
                      ApplyInOnnx(network.output_map, Blend(search, x, leaf, n, m, graph), graph));
  if (network.input_map || network.output_map) {  // A map could turn a NaN into a number.
    std::string inside = graph.Node("Less", {leaf, graph.Int32(search->leaves())});
    if (const std::optional<WayBack> back = WayBackFromMesh(network, kDouble)) {
      SN_ASSIGN_OR_RETURN(const std::string again, ApplyInOnnx(back->map, x, graph));
      const std::string gap = Sum(graph.Node("Abs", {graph.Node("Sub", {again, input})}), 1, graph);
      inside =
          graph.Node("And", {inside, graph.Node("LessOrEqual", {gap, graph.Real(back->slack)})});
    }
    y = graph.Node("Where", {graph.Node("Unsqueeze", {inside, graph.Indices({1})}), y,
                             graph.Real(std::numeric_limits<double>::quiet_NaN())});
  }
  graph.Output("y", y, Graph::kFloat64, {Graph::kBatch, m});
  return Document{graph.Model(Describe(network, bounds, "every output is NaN")), bounds};
}

}  // namespace simplexnet::exports
