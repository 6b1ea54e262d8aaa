#pragma once

// The body of the store's file. docs/evaluation.md gives the format.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/network/mapped.h"
#include "core/network/sections.h"
#include "core/network/stored_integer.h"
#include "core/network/stored_layered.h"

namespace simplexnet {

// The body's fields that a Graph does not hold in the file's form. A map is its variables, joined
// by commas, then a line break and its text.
struct GraphExtras {
  double lipschitz = 0;
  std::string input_map, output_map;
};

// A graph's sections. They point into this object and the graph.
class GraphSections {
 public:
  explicit GraphSections(const Graph& graph);
  GraphSections(const GraphSections&) = delete;
  GraphSections& operator=(const GraphSections&) = delete;

  const std::vector<Section>& sections() const { return sections_; }
  uint64_t version() const { return version_; }  // As in Parts.

 private:
  GraphExtras extras_;
  StoredLayered layered_;
  StoredInteger integer_;
  std::vector<Section> sections_;
  uint64_t version_ = 1;
};

// Reads the rest of a file whose head gave the other arguments. `rounds` go with a vertex map.
absl::StatusOr<Graph> ReadGraph(SectionReader& reader, const Spaces& spaces, int n, int m,
                                std::optional<Rounds> rounds);
absl::StatusOr<Graph> ReadLayered(SectionReader& reader, const Box& domain, int m,
                                  const std::vector<UnitSummary>& units);
absl::StatusOr<Graph> ReadInteger(SectionReader& reader, const Box& domain, int m, double scale,
                                  bool layered);

}  // namespace simplexnet
