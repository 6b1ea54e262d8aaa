#pragma once

#include <cstdint>
#include <vector>

#include "core/methods/surface/fan_mesh.h"
#include "core/options.h"

namespace simplexnet::surface {

// Looks for a small mesh with no load above 1, by random local changes. The result depends on the
// calls alone. Once the build is interrupted, they do nothing.
class Search {
 public:
  // `surface` and `options` must outlive this object. With `interpolate`, vertices stay on it.
  // `triangles` is as for FanMesh.
  Search(const Surface& surface, double triangles, bool interpolate, const BuildOptions& options)
      : surface_(surface),
        options_(options),
        interpolate_(interpolate),
        mesh_(surface, triangles) {}

  const FanMesh& mesh() const { return mesh_; }
  int64_t steps() const { return steps_; }  // How many fans it has measured.
  double cells_per_vertex() const {
    return static_cast<double>(surface_.xs().size() * surface_.ys().size()) / mesh_.vertex_count();
  }

  // If a load around v is above `level`, puts a vertex where the worst is.
  void Refine(int v, double level);

  // Tries a few moves and flips around v. If no load there is above 1, none becomes so.
  void Relax(int v, double temperature);

  // Merges v with a neighbour, if moves and flips nearby then bring all loads back to 1. There must
  // be none above 1 before.
  void TryRemove(int v, double temperature);

 private:
  bool TryMove(int v, double temperature, double most_load);
  bool Repair(int v, double temperature);
  void Settle(Fan& fan) const;
  bool Stopped();  // Counts a step.

  uint64_t Random();
  int Below(int count) { return static_cast<int>((Random() >> 32) * count >> 32); }
  double Uniform() { return static_cast<double>(Random() >> 11) * 0x1p-53; }
  double Signed() { return 2 * Uniform() - 1; }

  const Surface& surface_;
  const BuildOptions& options_;
  bool interpolate_;
  FanMesh mesh_;
  uint64_t state_ = 0;
  int64_t steps_ = 0, next_poll_ = 0;
  bool stopped_ = false;
  std::vector<int> overloaded_;
};

}  // namespace simplexnet::surface
