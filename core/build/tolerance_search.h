#pragma once

#include <optional>

namespace simplexnet {

// Chooses the tolerances to try, to find the least whose network fits a budget. A network's load is
// its share of the budget. The load is taken to be near a power of the tolerance, so the search is
// by secants on logarithms, with bisection where those stall.
class ToleranceSearch {
 public:
  struct Settings {
    double start;      // The first tolerance.
    double floor;      // Below it, errors are all rounding.
    double ceiling;    // Above it, the search goes on only while the load falls.
    double exponent;   // The load is expected to go as tolerance^-exponent.
    double precision;  // It ends when a miss is this near below a fit, as a logarithm.
  };

  explicit ToleranceSearch(const Settings& settings);

  // Empty at the end.
  std::optional<double> Next() const;

  // What the tolerance from Next gave. The load is infinite if it gave no network.
  void Note(double load, double error);

 private:
  struct Trial {
    double x, y;  // The logarithms of the tolerance and of the load.
  };

  std::optional<double> Between(const Trial& miss, const Trial& fit) const;
  std::optional<double> Beyond(const Trial& trial, const std::optional<Trial>& before) const;

  Settings settings_;
  std::optional<double> next_;
  std::optional<Trial> fit_, miss_, last_;  // The least fit, and the greatest miss below it.
  int trials_ = 0, streak_ = 0;             // The latter of trials on one side.
};

}  // namespace simplexnet
