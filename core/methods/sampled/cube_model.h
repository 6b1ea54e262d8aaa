#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/methods/sampled/black_box.h"

namespace simplexnet::sampled {

// A cubic model of the function on one cube of a lattice, from second differences at its corners,
// and how far to distrust it. The differences reach one cube out, to points that are mostly
// vertices anyway. Inside the cube, coordinates run from -1/2 to 1/2.
class CubeModel {
 public:
  // Wants the cube's samples. `parent` is the cube of twice the side that holds it, if there is
  // one. The lattice is a Root's.
  CubeModel(BlackBox& f, const Lattice& lattice, const Coordinates& centre, double side,
            const CubeModel* parent);

  // Once the samples are fetched and the parent is fitted. Returns the load of the largest gap
  // between a second difference and the parent's model of it, and where that is.
  struct Gap {
    double load = 0;
    int axis = 0;
    unsigned corner = 0;  // Bit a is set on the upper side of axis a.
  };
  Gap Fit(const BlackBox& f);

  // Distrusts the model by as much as it misses a sample at the lattice point t, if that is inside.
  void Heed(const BlackBox& f, const Coordinates& t, Index sample);

  // Once it has heeded: the share of the tolerance that is lost if the model's values stand in for
  // samples. It is infinite without a parent to compare with.
  double DoubtLoad(const BlackBox& f) const;
  // The same for the model's miss of a sample at the lattice point t.
  double MissLoad(const BlackBox& f, const Coordinates& t, Index sample) const;

  // A trusted model stands for the function on its whole cube, which takes no more samples.
  void Trust() { trusted_ = true; }
  bool trusted() const { return trusted_; }
  // The largest trusted cube that holds this one, if there is one.
  const CubeModel* TrustedModel() const;
  double Value(const BlackBox& f, int k, const Coordinates& t) const {
    return LocalValue(f, k, Local(t));
  }

  // The range of f - I in output k on a simplex in the cube, whose vertices are given in lattice
  // coordinates and as samples.
  Interval Range(const BlackBox& f, int k, std::span<const Coordinates> vertices,
                 std::span<const Index> samples) const;

  const Coordinates& centre() const { return centre_; }
  double side() const { return side_; }
  size_t bytes() const {
    return sizeof *this + std::span(numbers_).size_bytes() + std::span(lines_).size_bytes() +
           std::span(chords_).size_bytes();
  }

 private:
  // What the edges along one axis show of one output, with no model.
  struct Chords {
    Interval range = {0, 0};  // Of f less its chord.
    Interval bends = {0, 0};  // The second differences.
    double turn = 0;          // The most that the slope changes, in lattice coordinates.
  };

  // Per output: for each entry of the Hessian its value and gradient, then a roughness for each
  // axis, then the largest miss.
  size_t stride() const { return (EdgeCount(n_) + 1) * (n_ + 1); }
  size_t Entry(int k, int a, int b) const {
    return k * stride() + SymmetricIndex(std::min(a, b), std::max(a, b)) * (n_ + 1);
  }
  size_t Roughness(int k) const { return (k + 1) * stride() - n_ - 1; }

  double Hessian(int k, int a, int b, const Coordinates& u) const;
  double Inherited(int k, int a, int b, Coordinates u) const;
  Coordinates Corner(unsigned corner) const;
  Coordinates Local(const Coordinates& t) const;
  void FitBends(const BlackBox& f, int axis, Gap& worst);
  void FitChords(const BlackBox& f, int k, int axis);
  Interval KinkRange(const BlackBox& f, int k, const Coordinates& extents) const;
  void FitTwists(const BlackBox& f, int k, int a, int b);
  double LocalValue(const BlackBox& f, int k, const Coordinates& u) const;
  // Once in the sample, once in the corners' blend, and half of it in each axis's bend.
  double ValueNoise(const BlackBox& f) const { return f.function().noise * (2 + n_ / 2.0); }
  double Doubt(const BlackBox& f, int k) const;
  double Rough(const BlackBox& f, int k, std::span<const Coordinates> u,
               std::span<const Index> samples, const Coordinates& extents) const;
  double Load(const BlackBox& f, absl::FunctionRef<double(int k)> error) const;
  double Miss(const BlackBox& f, int k, const Coordinates& u, Index sample) const;

  int n_;
  Coordinates centre_;
  double side_;
  const CubeModel* parent_;
  bool trusted_ = false;
  // Four samples on the line through each edge, axis by axis. The edge starts at the `offsets_`-th.
  std::vector<Index> lines_;
  std::array<uint8_t, kMaxDimension> offsets_, lengths_;
  std::vector<Index> corners_;
  std::vector<double> numbers_;
  std::vector<Chords> chords_;  // [outputs, n]
};

}  // namespace simplexnet::sampled
