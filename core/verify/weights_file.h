#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/domain/chart.h"
#include "core/formula/table.h"
#include "core/mesh/region.h"
#include "core/network/graph.h"
#include "core/network/stored_integer.h"
#include "core/network/vertex_map.h"
#include "core/problem/problem.h"
#include "core/proof/objection.h"
#include "core/verify/safetensors_reader.h"

namespace simplexnet {

// The parts of a weights file, as docs/weights.md has them. It points into the file's bytes.
// Objections have their points in the coordinates of the mesh.
class WeightsFile {
 public:
  // Checks the names, types and shapes of the tensors, but not what they hold.
  static absl::StatusOr<WeightsFile> Read(std::string_view bytes);

  // Empty if the key is absent.
  std::string Text(const std::string& key) const;
  // The list under key + "s" if there is one, whose norm `key` must bound, or else that one number.
  absl::StatusOr<std::vector<double>> Bounds(const std::string& key) const;

  // A ball's map has one rounding. That of a user's map is an assumption, which the file states.
  absl::StatusOr<double> RoundingOf(const std::string& map, const Space& space,
                                    const MapRounding& usual) const;

  // Fills the outlines of the request's tables. Refuses a file with any other tensor.
  absl::Status ReadTables(std::vector<Table>& tables) const;

  // Makes the file's request canonical, with the tolerance that a budget came to. Of the limits
  // only that on nesting applies, since the file is already in memory.
  absl::Status Complete(Problem& request, const Limits& limits) const;

  std::optional<Objection> ReadMap(PiecewiseLinear& map) const;

  bool layered() const { return file_.tensors.contains("output.weight"); }
  bool integer() const { return file_.tensors.contains("integer.sums"); }
  // The graph of a file of either kind, for its canonical request. It fails unless that is well
  // formed.
  absl::StatusOr<Graph> ReadGraph(const Problem& problem) const;
  // Whether the tensors are of the kind that the request builds.
  bool IsOf(const Problem& problem) const;

  // Takes the complex L of a simplicial map from the third layer.
  std::optional<Objection> ReadTarget(const PiecewiseLinear& map, Complex& target) const;

  // Checks that the vertex map's L tiles `region`, and finds the map's values among its vertices.
  std::optional<Objection> FindImages(const PiecewiseLinear& map, const Region& region,
                                      VertexMap& vertex_map) const;

  // The second half of that.
  std::optional<Objection> MatchImages(const PiecewiseLinear& map, VertexMap& vertex_map) const;

  // Objects to the first entry of the layers that differs from that of a file with the same graph.
  std::optional<Objection> CompareLayers(const WeightsFile& expected, const Graph& graph) const;

 private:
  using Tensor = Safetensors::Tensor;

  const Tensor& tensor(const std::string& name) const { return file_.tensors.at(name); }
  absl::Status CheckUnit() const;
  absl::Status FindUnits();
  absl::Status FindIntegers();
  absl::StatusOr<Graph> ReadLayered(const Box& domain) const;
  absl::StatusOr<std::vector<Affine>> ReadAffine(const std::string& prefix, size_t values) const;
  std::optional<Objection> CompareUnit(const WeightsFile& expected, const Complex& mesh) const;
  // A point at which an entry of a layer counts most.
  std::vector<double> PlaceOf(const std::string& name, size_t entry, const Complex& mesh) const;

  Safetensors file_;
  std::vector<WeightsFile> units_;  // Of a layered file: the tensors under each units.N.
  StoredInteger integers_;
  size_t integer_tensors_ = 0;
};

}  // namespace simplexnet
