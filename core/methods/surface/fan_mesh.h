#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/methods/surface/surface.h"

namespace simplexnet::surface {

inline constexpr int kOutside = -1;  // The neighbour that closes the ring of a boundary vertex.

// A vertex and the ring of its neighbours, counterclockwise, with the loads around it.
struct Fan {
  static constexpr int kMostSpokes = 15;
  // Only insertions take a ring beyond this, so they nearly always find room.
  static constexpr int kUsualSpokes = 12;
  enum Wall : uint8_t { kLeft = 1, kRight = 2, kBottom = 4, kTop = 8 };

  struct Spoke {
    int to = kOutside;
    float edge = 0, triangle = 0;  // The triangle is between this spoke and the next.
  };

  Point point;
  float load = 0;
  uint8_t walls = 0;  // Of the box, that it stays on.
  uint8_t size = 0;   // 0 once the vertex is gone.
  std::array<Spoke, kMostSpokes> spokes;

  std::span<const Spoke> ring() const { return {spokes.data(), size}; }
  int Next(int k) const { return k + 1 == size ? 0 : k + 1; }
  int Previous(int k) const { return (k == 0 ? size : k) - 1; }
  int Find(int neighbour) const;
  bool Add(int neighbour);  // False if the ring is full.
  float Worst() const;
};

// What a search lowers: a sum over vertices, edges and triangles.
double Cost(double load);
double Cost(const Fan& fan);

// A triangulation of a surface's box. Every change but a flip replaces a polygon by a fan.
class FanMesh {
 public:
  // Two triangles. `surface` must outlive this object. The mesh will have at most about
  // `triangles`.
  FanMesh(const Surface& surface, double triangles);

  int slots() const { return static_cast<int>(fans_.size()); }
  int vertex_count() const { return slots() - static_cast<int>(free_.size()); }
  const Fan& operator[](int v) const { return fans_[v]; }

  // Puts the point on its walls, and finds its cell.
  void Place(Fan& fan) const;

  // Fills in a placed fan's loads and gives their cost. Gives up once that passes `most_cost` or a
  // load passes `most_load`, or if a triangle is flat or folded over.
  std::optional<double> Measure(Fan& fan, double most_cost, double most_load) const;

  // The ring around the edge along spoke k of v: around both its ends, and around its two
  // triangles.
  std::optional<Fan> AroundEnds(int v, int k) const;
  Fan AroundEdge(int v, int k) const;

  // Each takes a measured fan, with the ring of v, from AroundEnds, or from AroundEdge.
  void Move(int v, const Fan& fan) { Install(v, fan); }
  void Collapse(int v, int k, const Fan& fan);
  int Insert(const Fan& fan);  // Gives the new vertex, or kOutside if a ring has no room for it.

  // Flips the edge along spoke k of v, if that adds at most `allowed` to the cost and leaves no new
  // load above `most_load`.
  bool TryFlip(int v, int k, double allowed, double most_load);

  // Undo goes back to the last Mark, across anything but an Insert.
  void Mark();
  void Undo();

 private:
  bool TurnsLeft(const Point& p, const Point& q, const Point& r) const;  // And is not flat.
  Fan& Edit(int v);
  void Install(int v, const Fan& fan);

  const Surface& surface_;
  double step_x_, step_y_;
  std::vector<Fan> fans_;
  std::vector<int> free_;
  // Since the last Mark.
  std::vector<std::pair<int, Fan>> journal_;
  std::vector<bool> in_journal_;
  size_t marked_free_ = 0;
};

}  // namespace simplexnet::surface
