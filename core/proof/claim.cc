#include "core/proof/claim.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/domain/ball.h"
#include "core/domain/space.h"
#include "core/enclosure/limits.h"
#include "core/enclosure/restriction.h"
#include "core/network/mesh_gaps.h"
#include "core/proof/graph_proof.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

// The share of a tolerance that is set aside for the rounding of a network's maps.
constexpr double kMapShare = 0x1p-8;

absl::Status TooFine(const char* role) {
  return Invalid("the tolerance is below what float64 can hold through the ", role,
                 "'s homeomorphism; choose a larger one");
}

// Moves every value by `shift` and rebuilds the evaluator. Returns a bound, for any output, on how
// far what it computes is from the old N moved exactly.
absl::StatusOr<double> ShiftValues(double shift, Unit& unit) {
  PiecewiseLinear map = unit.evaluator->map();
  double largest = 0;
  for (double& value : map.values) largest = std::max(largest, std::abs(value += shift));
  SN_ASSIGN_OR_RETURN(unit.evaluator, Evaluator::OnMesh(std::move(map)));
  return AddUp(0x1p-52 * largest, std::ranges::max(unit.evaluator->rounding()));
}

}  // namespace

absl::StatusOr<Claim> Claim::Make(Terms terms, const Space& domain,
                                  const std::optional<Space>& target, const BuildOptions& options) {
  Claim claim;
  SN_ASSIGN_OR_RETURN(claim.domain_, MakeChart(domain, "domain", terms.variables, options));
  if (const auto* ball = std::get_if<Ball>(&domain)) claim.ball_ = *ball;
  claim.declared_domain_ = DeclaredPair(domain) != nullptr;
  if (target) {
    const std::vector<std::string> names = DefaultVariables(Dimension(*target));
    SN_ASSIGN_OR_RETURN(claim.target_, MakeChart(*target, "target", names, options));
    claim.declared_target_ = DeclaredPair(*target) != nullptr;
  }
  claim.terms_ = std::move(terms);
  claim.SetTask();
  return claim;
}

Claim Claim::OnCubeAroundBall() const {
  Claim claim;
  claim.terms_ = terms_;
  claim.domain_ = CubeAroundBall(ball_.value(), terms_.variables);
  claim.target_ = target_;
  claim.declared_target_ = declared_target_;
  claim.SetTask();
  return claim;
}

const Chart* Claim::output_chart() const {
  return terms_.into_target_mesh && target_ && target_->from_mesh ? &*target_ : nullptr;
}

void Claim::SetTask() {
  task_ = std::make_unique<Task>();
  const std::optional<Formula>& f = terms_.formula;
  if (!f) return;
  *task_ = {.formula = domain_.from_mesh ? Formula::Compose(*f, *domain_.from_mesh) : *f,
            .domain = domain_.mesh,
            .tolerance = LessSpare(terms_.tolerance),
            .interpolate = terms_.interpolate,
            .cells = domain_.cells,
            .to_real = domain_.from_mesh};
  task_->formula = WithLimits(task_->formula, BoundsOf(task_->domain));
  if (const Chart* output = output_chart()) {
    task_->output_map = output->from_mesh;
    const Box box = BoundsOf(output->mesh);
    for (int k = 0; k < box.dimension(); ++k)
      task_->output_bounds[k] = {box.lower[k], box.upper[k]};
  }
  if (terms_.inequalities) {
    const bool only_relative = std::ranges::count(terms_.tolerance.absolute, 0.0) > 0;
    task_->inequalities = terms_.inequalities;
    task_->formula = terms_.layered ? Extend(task_->formula, *terms_.inequalities)
                                    : Restrict(task_->formula, terms_.inequalities, only_relative);
  }
  if (domain_.to_mesh || task_->output_map) {
    for (double& limit : task_->tolerance.absolute) limit *= 1 - kMapShare;
  }
}

absl::StatusOr<CertifiedGraph> Claim::Assemble(Unit unit) const {
  if (const std::optional<VertexMap>& map = unit.vertex_map) {
    if (ValuesOf(*map) != unit.evaluator->map().values) {
      return absl::InternalError("the vertex map does not give the network's values");
    }
    SN_RETURN_IF_ERROR(CheckSimplicial(unit.evaluator->map().mesh, *map));
  }
  CertifiedGraph network = {{.input_map = domain_.to_mesh}};
  network.graph.units.push_back(std::move(unit));
  if (domain_.to_mesh) network.certificate.input_rounding.value_ = domain_.to_rounding.preferred;
  if (const Chart* output = output_chart()) {
    network.graph.output_map = output->from_mesh;
    network.certificate.output_rounding.value_ = output->from_rounding.preferred;
  }
  return network;
}

absl::StatusOr<CertifiedGraph> Claim::OfVertexMap(const Complex& mesh, VertexMap vertex_map) const {
  SN_ASSIGN_OR_RETURN(auto evaluator,
                      Evaluator::OnMesh({mesh, vertex_map.target.dimension, ValuesOf(vertex_map)}));
  return Assemble({std::move(evaluator), std::move(vertex_map)});
}

absl::StatusOr<CertifiedGraph> Claim::Certify(const ProvenMap& proven,
                                              std::optional<VertexMap> vertex_map) const {
  if (proven.task_ != task_.get() || proven.error_bounds_.empty() ||
      proven.value_slack_.has_value() != task_->output_map.has_value()) {
    return absl::InternalError("the map was not proven for this claim");
  }
  SN_ASSIGN_OR_RETURN(CertifiedGraph network, Assemble({proven.evaluator_, std::move(vertex_map)}));
  Certificate& certificate = network.certificate;
  certificate.error_bounds.value_ = proven.error_bounds_;
  SN_RETURN_IF_ERROR(CoverMaps(proven.value_slack_.value_or(0), network));
  StateBasis(certificate);
  return network;
}

absl::StatusOr<CertifiedGraph> Claim::Certify(const ProvenGraph& proven) const {
  if (proven.task_ != task_.get() || domain_.to_mesh || target_) {
    return absl::InternalError("the graph was not proven for this claim");
  }
  CertifiedGraph network = {proven.graph_};
  network.certificate.error_bounds.value_ = proven.error_bounds_;
  StateBasis(network.certificate);
  return network;
}

void Claim::StateBasis(Certificate& certificate) const {
  certificate.basis.value_ = Basis::kProven;
  if (declared_domain_ || declared_target_) {
    certificate.basis.value_ = Basis::kDeclared;
    certificate.assumption.value_ = absl::StrFormat(
        "The to_mesh and from_mesh of the %s are inverse to each other, as declared.",
        !declared_target_ ? "domain" : (declared_domain_ ? "domain and of the target" : "target"));
  }
}

// A computed tau(x) that is off by d moves N by at most lipschitz * d. The reserve pays for that,
// for the output map's rounding, and for a shift that keeps a one-sided network on its side.
absl::Status Claim::CoverMaps(double value_slack, CertifiedGraph& network) const {
  const Chart* const target = output_chart();
  Unit& unit = network.graph.units[0];
  std::vector<double>& bounds = network.certificate.error_bounds.value_;
  double& input_rounding = network.certificate.input_rounding.value_;
  double& output_rounding = network.certificate.output_rounding.value_;
  if (!domain_.to_mesh && target == nullptr) return absl::OkStatus();

  const Tolerance& tolerance = terms_.tolerance;
  const double scale = std::ranges::min(tolerance.absolute.empty() ? bounds : tolerance.absolute);
  const double norm = std::sqrt(network.graph.outputs());  // Of an error of 1 in every output.
  const double part = kMapShare * scale / (4 * norm);
  double added = 0;
  if (tolerance.side != Side::kBoth) {
    SN_ASSIGN_OR_RETURN(const double rounding,
                        ShiftValues(tolerance.side == Side::kAbove ? part : -part, unit));
    if (rounding > part / 4) return TooFine("domain");
    added = 1.5 * norm * part;
  }
  if (domain_.to_mesh) {
    const double slope = unit.evaluator->lipschitz();
    const double room = target != nullptr ? value_slack : part / 2;
    if (slope > 0) {
      input_rounding = std::min(input_rounding, DivDown(room, slope));
    }
    if (input_rounding < domain_.to_rounding.least) return TooFine("domain");
    double change = MulUp(slope, input_rounding);
    if (const auto* mesh = std::get_if<Complex>(&domain_.mesh)) {
      SN_ASSIGN_OR_RETURN(change, NarrowForGaps(*mesh, *unit.evaluator, domain_.to_rounding.least,
                                                room, input_rounding));
    }
    if (target == nullptr) added = AddUp(added, change);
  }
  if (target != nullptr) {
    output_rounding = std::min(output_rounding, part);
    if (output_rounding < target->from_rounding.least) return TooFine("target");
    added = AddUp(added, output_rounding);
  }
  for (double& bound : bounds) bound = AddUp(bound, added);
  return absl::OkStatus();
}

}  // namespace simplexnet
