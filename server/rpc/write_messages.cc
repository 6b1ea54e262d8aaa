#include <algorithm>

#include "core/proof/exports/forward_bound.h"
#include "server/rpc/messages.h"

namespace simplexnet {
namespace {

// A request's arrays are sent back unasked only up to this many numbers each.
constexpr size_t kMostNumbers = 4096;
// Clients accept 8 KiB of metadata, and percent-encoding can triple a message.
constexpr size_t kMostMessageBytes = 2000;

template <typename Field, typename Values>
void Assign(Field* field, const Values& values) {
  field->Add(values.begin(), values.end());
}

void WriteRounds(const Rounds& rounds, v1::Rounds& out) {
  out.set_t1(rounds.domain);
  out.set_t2(rounds.target);
}

// Returns whether arrays were left out. `Holder` is a request, for its domain, or a Target.
template <typename Holder>
bool WriteSpace(const Space& space, const std::vector<std::string>& variables, bool full,
                Holder& out) {
  if (const auto* box = std::get_if<Box>(&space)) {
    for (int i = 0; i < box->dimension(); ++i) {
      v1::Axis& axis = *out.mutable_box()->add_axes();
      if (i < std::ssize(variables)) axis.set_name(variables[i]);
      axis.set_lower(box->lower[i]);
      axis.set_upper(box->upper[i]);
    }
    return false;
  }
  if (const auto* ball = std::get_if<Ball>(&space)) {
    Assign(out.mutable_ball()->mutable_variables(), variables);
    Assign(out.mutable_ball()->mutable_center(), ball->center);
    out.mutable_ball()->set_radius(ball->radius);
    return false;
  }
  const auto& [complex, homeomorphism] = std::get<Triangulation>(space);
  v1::Mesh& mesh = *out.mutable_mesh();
  mesh.set_dimension(complex.dimension);
  Assign(mesh.mutable_variables(), homeomorphism ? homeomorphism->variables : variables);
  if (homeomorphism) {
    mesh.mutable_homeomorphism()->set_to_mesh(homeomorphism->to_complex);
    mesh.mutable_homeomorphism()->set_from_mesh(homeomorphism->from_complex);
  }
  if (!full && std::max(complex.vertices.size(), complex.simplices.size()) > kMostNumbers) {
    return true;
  }
  Assign(mesh.mutable_vertices(), complex.vertices);
  Assign(mesh.mutable_simplices(), complex.simplices);
  return false;
}

void WriteTable(const Table& table, bool full, v1::Table& out) {
  out.set_name(table.name());
  out.set_digest(table.digest());
  Assign(out.mutable_shape(), table.shape());
  if (!full) return;
  for (const std::vector<double>& axis : table.axes())
    Assign(out.add_axes()->mutable_nodes(), axis);
  Assign(out.mutable_values(), table.values());
}

void WriteProblem(const Id& id, const Problem& problem, bool full, v1::Network& network) {
  network.set_id(id.text());
  Assign(network.mutable_variables(), problem.variables);
  v1::BuildNetworkRequest& out = *network.mutable_request();
  out.set_formula(problem.formula);
  if (problem.sampled) {
    v1::SampledFunction& sampled = *out.mutable_sampled();
    sampled.set_name(problem.sampled->name);
    sampled.set_lipschitz(problem.sampled->lipschitz);
    sampled.set_curvature(problem.sampled->curvature);
    sampled.set_noise(problem.sampled->noise);
    sampled.set_digest(problem.sampled->digest);
  }
  bool abridged = WriteSpace(problem.domain, problem.variables, full, out);
  if (problem.target) abridged |= WriteSpace(*problem.target, {}, full, *out.mutable_target());
  if (full || problem.vertex_map.size() <= kMostNumbers) {
    Assign(out.mutable_vertex_map(), problem.vertex_map);
  } else {
    abridged = true;
  }
  for (const Table& table : problem.tables) WriteTable(table, full, *out.add_tables());
  network.set_request_abridged(abridged || (!full && !problem.tables.empty()));

  const Tolerance& tolerance = problem.tolerance;
  if (tolerance.absolute.size() == 1) {
    if (!problem.has_budget()) out.set_tolerance(tolerance.absolute[0]);
  } else {
    Assign(out.mutable_tolerances(), tolerance.absolute);
  }
  out.set_relative_tolerance(tolerance.relative);
  if (tolerance.side == Side::kBelow) out.set_side(v1::SIDE_BELOW);
  if (tolerance.side == Side::kAbove) out.set_side(v1::SIDE_ABOVE);
  out.mutable_where()->Assign(problem.where.begin(), problem.where.end());
  out.set_interpolate(problem.interpolate);
  out.set_effort(problem.effort);
  out.set_scale(problem.scale);
  out.set_size(problem.size);
  out.set_bytes(problem.bytes);
  out.set_keep_shape(problem.keep_shape);
  out.set_method(problem.method == Method::kCompact ? v1::METHOD_COMPACT : v1::METHOD_ADAPTIVE);
  if (problem.method == Method::kLayered) out.set_method(v1::METHOD_LAYERED);
  if (problem.method == Method::kSimplicial) {
    out.set_method(v1::METHOD_SIMPLICIAL);
    out.set_subdivision(problem.subdivision == Subdivision::kBisection
                            ? v1::SUBDIVISION_BISECTION
                            : v1::SUBDIVISION_BARYCENTRIC);
  }
  if (problem.rounds) WriteRounds(*problem.rounds, *out.mutable_rounds());
}

v1::Basis BasisOf(Basis basis) {
  switch (basis) {
    case Basis::kProven:
      return v1::BASIS_PROVEN;
    case Basis::kDeclared:
      return v1::BASIS_DECLARED;
    case Basis::kEstimated:
      return v1::BASIS_ESTIMATED;
    case Basis::kNone:
      break;
  }
  return v1::BASIS_UNSPECIFIED;
}

// They take up to a megabyte. More are left out, as large meshes are, unless all is asked for.
constexpr size_t kMostUnitsUnasked = 4096;

void WriteUnit(const UnitSummary& unit, v1::Unit& out) {
  out.set_meaning(unit.meaning);
  for (int a = 0; a < unit.box.dimension(); ++a) {
    v1::Axis& axis = *out.mutable_box()->add_axes();
    axis.set_lower(unit.box.lower[a]);
    axis.set_upper(unit.box.upper[a]);
  }
  out.set_simplex_count(unit.simplex_count);
  out.set_error_share(unit.error_share);
}

void WriteReady(const NetworkSummary& summary, const Origin& origin, bool full, v1::Network& out) {
  WriteProblem(origin.id, summary.problem, full, out);
  out.set_state(v1::STATE_READY);
  out.set_input_count(summary.inputs);
  out.set_output_count(summary.outputs);
  out.set_simplex_count(summary.simplex_count);
  out.set_vertex_count(summary.vertex_count);
  out.set_first_layer_width(summary.first_width);
  out.set_second_layer_width(summary.second_width);
  out.set_lipschitz_constant(summary.lipschitz);
  if (summary.rounds) WriteRounds(*summary.rounds, *out.mutable_rounds());
  const bool layered = summary.problem.method == Method::kLayered;
  out.set_unit_count(layered ? static_cast<int>(summary.units.size()) : 1);
  if (summary.units.size() <= kMostUnitsUnasked || full) {
    for (const UnitSummary& unit : summary.units) WriteUnit(unit, *out.add_units());
  }

  const Certificate& certificate = summary.certificate;
  const std::vector<double>& bounds = certificate.error_bounds;
  if (!bounds.empty()) out.set_error_bound(exports::EuclideanBound(bounds));
  if (bounds.size() > 1) Assign(out.mutable_error_bounds(), bounds);
  out.set_basis(BasisOf(certificate.basis));
  out.set_assumption(certificate.assumption);
  out.set_largest_error(certificate.largest_error);
  Assign(out.mutable_largest_error_point(), certificate.largest_error_point);

  out.set_build_seconds(origin.build_seconds);
  out.set_created_unix_seconds(origin.created);
  out.set_stored_bytes(origin.stored_bytes);
}

}  // namespace

void Write(const RecordHead& head, v1::Network& out, bool full_request) {
  WriteReady(head.summary, head.origin, full_request, out);
}

void Write(const Record& record, v1::Network& out) {
  WriteReady(Summarize(record.network), record.origin, false, out);
}

void Write(const BuildState& state, v1::Network& out, bool full_request) {
  WriteProblem(state.id, *state.problem, full_request, out);
  if (!state.failure.ok()) return Write(state.id, state.failure, out);
  out.set_state(state.started ? v1::STATE_BUILDING : v1::STATE_QUEUED);
  Write(state.progress, *out.mutable_progress());
}

void Write(const Id& id, const absl::Status& failure, v1::Network& out) {
  out.set_id(id.text());
  out.set_state(v1::STATE_FAILED);
  out.mutable_failure()->set_code(static_cast<int>(failure.code()));
  out.mutable_failure()->set_message(ShortMessage(failure));
}

void Write(const Progress& progress, v1::Progress& out) {
  out.set_stage(std::string(progress.stage));
  out.set_fraction(progress.fraction);
  out.set_simplex_count(progress.simplices);
}

void Write(const SizeEstimate& estimate, v1::EstimateNetworkResponse& out) {
  out.set_simplex_count(estimate.simplices);
  out.set_vertex_count(estimate.vertices);
  out.set_first_layer_width(estimate.first_width);
  out.set_second_layer_width(estimate.second_width);
  out.set_weights_bytes(estimate.weights_bytes);
  WriteRounds(estimate.rounds, *out.mutable_rounds());
  out.set_unit_count(static_cast<int>(estimate.units));
  out.set_layered_simplex_count(estimate.layered_simplices);
  out.set_exact(estimate.exact);
  out.set_within_limits(estimate.within_limits);
}

void Write(const Id& id, const Downloads::Manifest& manifest, v1::DownloadWeightsResponse& out) {
  out.set_network_id(id.text());
  out.set_source_network_id(manifest.source.text());
  out.set_table_bytes(manifest.table_bytes);
  const std::vector<double>& bounds = manifest.forward_error_bounds;
  out.set_forward_error_bound(exports::EuclideanBound(bounds));
  if (bounds.size() > 1) Assign(out.mutable_forward_error_bounds(), bounds);
}

std::string ShortMessage(const absl::Status& status) {
  std::string message(status.message());
  if (message.size() <= kMostMessageBytes) return message;
  const auto character_start = [&](size_t at) {
    while (at > 0 && (message[at] & 0xC0) == 0x80) --at;
    return at;
  };
  return message.substr(0, character_start(kMostMessageBytes / 2)) + " ... " +
         message.substr(character_start(message.size() - kMostMessageBytes / 2));
}

}  // namespace simplexnet
