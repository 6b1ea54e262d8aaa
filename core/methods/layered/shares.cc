#include "core/methods/layered/shares.h"

#include <algorithm>
#include <cmath>

namespace simplexnet::layered {
namespace {

// Each round takes out at least half of what is wrong with a share.
constexpr int kRounds = 24;
// A unit without curvature counts as this many simplices, so that its band does not close.
constexpr double kLeastDemand = 0.05;
// So does an output's price stay above 0.
constexpr double kLeastPrice = 1e-6;

std::vector<double> LoadsOf(const Fit& fit, const std::vector<double>& shares) {
  std::vector<double> loads(fit.reaches[0].size());
  for (size_t i = 0; i < shares.size(); ++i) {
    for (size_t k = 0; k < loads.size(); ++k) loads[k] += fit.reaches[i][k] * shares[i];
  }
  return loads;
}

}  // namespace

std::vector<double> Scaled(std::vector<double> shares, double factor) {
  for (double& share : shares) share *= factor;
  return shares;
}

std::vector<double> Demands(const Fit& fit, const std::vector<double>& shares) {
  std::vector<double> demands;
  for (size_t i = 0; i < shares.size(); ++i) {
    double& demand = demands.emplace_back(std::max(fit.units[i].demand, kLeastDemand));
    for (int a = 0; a < fit.units[i].map.mesh.dimension; ++a) {
      demand *= std::sqrt(fit.shares[i] / shares[i]);
    }
  }
  return demands;
}

double LoadOf(const Fit& fit, const std::vector<double>& shares, bool euclidean) {
  if (shares.empty()) return 0;
  const std::vector<double> loads = LoadsOf(fit, shares);
  double squares = 0;
  for (const double load : loads) squares += load * load;
  // Units that reach nothing are held to their shares all the same.
  return std::max(
      {euclidean ? std::sqrt(squares) : std::ranges::max(loads), std::ranges::max(shares)});
}

// At the optimum a unit's share is proportional to its inputs times its demand, over the price of
// the outputs that it reaches. For one input and output that is the power 2/3 of its curvature.
std::vector<double> BestShares(const Fit& fit, const std::vector<double>& burdens, bool euclidean) {
  std::vector<double> shares = fit.shares;
  if (shares.empty()) return shares;
  std::vector<double> prices(fit.reaches[0].size(), 1);
  for (int round = 0;; ++round) {
    shares = Scaled(shares, 1 / LoadOf(fit, shares, euclidean));
    if (round == kRounds) return shares;
    const std::vector<double> loads = LoadsOf(fit, shares), demands = Demands(fit, shares);
    for (size_t k = 0; k < prices.size(); ++k) {
      prices[k] = std::max(kLeastPrice, euclidean ? loads[k] : prices[k] * loads[k]);
    }
    for (size_t i = 0; i < shares.size(); ++i) {
      double price = 0;
      for (size_t k = 0; k < prices.size(); ++k) price += prices[k] * fit.reaches[i][k];
      const double gain = burdens[i] * fit.units[i].map.mesh.dimension * demands[i];
      shares[i] = std::sqrt(shares[i] * gain / (price > 0 ? price : 1));
    }
  }
}

}  // namespace simplexnet::layered
