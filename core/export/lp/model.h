#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/export/document/sections.h"
#include "core/export/lp/row.h"

namespace simplexnet::exports::lp {

// The parts of an LP file, without their headings.
struct Model {
  std::vector<Section> constraints;
  std::string bounds, binaries;
  // The binaries that may be continuous if only y >= N(x) matters, and if only y <= N(x) does.
  std::vector<std::string> convex, concave;
};

// Adds the formulation of one unit: a point of the mesh, and for each of `rows` the variable
// `prefix` + name, which is that row's value there. Its other names start with `own_prefix`. Each
// row is then within Row::Error of exact. The mesh must outlive the model.
void AddUnit(const Complex& mesh, const std::vector<Row>& rows, const std::string& prefix,
             const std::string& own_prefix, Model& model, const Interrupt& interrupt);

// The bounds of a unit whose inputs and outputs are `rows`, in that order.
absl::StatusOr<ForwardBounds> BoundUnit(const Network& unit, const std::vector<Row>& rows,
                                        const Interrupt& interrupt);

// An output that varies by less than this may be written as a constant.
double FlatRange(const Tolerance& tolerance, int output);

// A whole network.
struct Formulation {
  Model model;
  std::vector<Row> rows;  // Of its inputs, and then of its outputs.
  ForwardBounds bounds;
};

absl::StatusOr<Formulation> OfLayered(const Network& network, const std::string& prefix,
                                      const Interrupt& interrupt);

}  // namespace simplexnet::exports::lp
