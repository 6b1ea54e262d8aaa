#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/mesh/dimensions.h"
#include "core/status_macros.h"
#include "server/rpc/messages.h"

namespace simplexnet {
namespace {

using Names = std::vector<std::string>;

template <typename Field>
auto ToVector(const Field& field) {
  return std::vector(field.begin(), field.end());
}

// `choices` is in the order of the enum's numbers.
template <typename Choice>
absl::StatusOr<Choice> ReadEnum(const char* field, int number,
                                std::initializer_list<Choice> choices) {
  if (number >= 0 && number < std::ssize(choices)) return choices.begin()[number];
  return absl::InvalidArgumentError(absl::StrCat(field, " has the unknown value ", number));
}

absl::Status NotFullDimensional(const std::string& detail) {
  return absl::InvalidArgumentError(absl::StrCat(
      detail,
      ". A surface or curve is not full-dimensional: parametrise it, and build on the parameters"));
}

absl::StatusOr<Space> ReadSimplex(const v1::Simplex& simplex) {
  const int numbers = simplex.vertices_size();
  // floor(sqrt(n (n + 1))) = n.
  const int n =
      simplex.variables().empty() ? static_cast<int>(std::sqrt(numbers)) : simplex.variables_size();
  if (int64_t{n} * (n + 1) != numbers) {
    return NotFullDimensional(absl::StrCat("a simplex in ", n, " dimensions needs ", n + 1,
                                           " vertices of ", n, " numbers each, but has ", numbers,
                                           " numbers"));
  }
  Complex complex{n, ToVector(simplex.vertices()), std::vector<VertexId>(n + 1)};
  std::iota(complex.simplices.begin(), complex.simplices.end(), 0);
  return Triangulation{std::move(complex)};
}

absl::StatusOr<Space> ReadMesh(const v1::Mesh& mesh) {
  const int n = mesh.dimension() != 0 ? mesh.dimension() : mesh.variables_size();
  if (n <= 0) return absl::InvalidArgumentError("a mesh needs its variables or its dimension");
  const int64_t corners = int64_t{n} + 1;
  if ((mesh.corners() != 0 && mesh.corners() != corners) || mesh.simplices_size() % corners != 0) {
    return NotFullDimensional(
        absl::StrCat("each simplex of a mesh in ", n, " dimensions needs ", corners, " corners"));
  }
  Triangulation space{{n, ToVector(mesh.vertices()), ToVector(mesh.simplices())}};
  if (mesh.has_homeomorphism()) {
    space.homeomorphism = {ToVector(mesh.variables()), mesh.homeomorphism().to_mesh(),
                           mesh.homeomorphism().from_mesh()};
  }
  return space;
}

// `Holder` is a request, for its domain, or a Target.
template <typename Holder>
absl::StatusOr<Space> ReadSpace(const Holder& holder, const char* role, Names& variables) {
  if (holder.has_box()) {
    Box box;
    for (const v1::Axis& axis : holder.box().axes()) {
      variables.push_back(axis.name());
      box.lower.push_back(axis.lower());
      box.upper.push_back(axis.upper());
    }
    return box;
  }
  if (holder.has_ball()) {
    variables = ToVector(holder.ball().variables());
    return Ball{ToVector(holder.ball().center()), holder.ball().radius()};
  }
  if (holder.has_simplex()) {
    variables = ToVector(holder.simplex().variables());
    return ReadSimplex(holder.simplex());
  }
  if (holder.has_mesh()) {
    variables = ToVector(holder.mesh().variables());
    return ReadMesh(holder.mesh());
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the ", role, " is missing: give a box, ball, simplex or mesh"));
}

absl::StatusOr<Table> ReadTable(const v1::Table& table) {
  if (table.values().empty() && !table.digest().empty()) {
    return Invalid("the table ", table.name(),
                   " comes from an abridged request, without its numbers; GetNetwork gives them "
                   "with full_request");
  }
  std::vector<std::vector<double>> axes;
  for (const v1::TableAxis& axis : table.axes()) axes.push_back(ToVector(axis.nodes()));
  return Table::Create(table.name(), std::move(axes), ToVector(table.values()));
}

absl::StatusOr<Tolerance> ReadTolerance(const v1::BuildNetworkRequest& request) {
  Tolerance tolerance{ToVector(request.tolerances()), request.relative_tolerance()};
  SN_ASSIGN_OR_RETURN(tolerance.side,
                      ReadEnum("side", request.side(), {Side::kBoth, Side::kBelow, Side::kAbove}));
  if (!tolerance.absolute.empty()) {
    if (request.tolerance() == 0) return tolerance;
    return absl::InvalidArgumentError("give either tolerance or tolerances, not both");
  }
  const bool needed = !request.has_rounds() && request.vertex_map().empty() &&
                      request.size() == 0 && request.bytes() == 0;
  if (needed || request.tolerance() != 0) tolerance.absolute = {request.tolerance()};
  return tolerance;
}

}  // namespace

absl::StatusOr<Problem> ReadProblem(const v1::BuildNetworkRequest& request) {
  Problem problem{.formula = request.formula(),
                  .interpolate = request.interpolate(),
                  .effort = request.effort(),
                  .vertex_map = ToVector(request.vertex_map()),
                  .scale = request.scale(),
                  .size = request.size(),
                  .bytes = request.bytes(),
                  .keep_shape = request.keep_shape()};
  problem.where.assign(request.where().begin(), request.where().end());
  SN_ASSIGN_OR_RETURN(problem.domain, ReadSpace(request, "domain", problem.variables));
  SN_ASSIGN_OR_RETURN(problem.tolerance, ReadTolerance(request));
  SN_ASSIGN_OR_RETURN(problem.method,
                      ReadEnum("method", request.method(),
                               {Method::kAdaptive, Method::kAdaptive, Method::kCompact,
                                Method::kSimplicial, Method::kLayered}));
  if (request.method() == v1::METHOD_ADAPTIVE && request.box().axes_size() > kMaxDimension) {
    return Invalid("there are ", request.box().axes_size(),
                   " inputs, and only the layered method takes more than ", kMaxDimension);
  }
  SN_ASSIGN_OR_RETURN(
      problem.subdivision,
      ReadEnum("subdivision", request.subdivision(),
               {Subdivision::kBarycentric, Subdivision::kBarycentric, Subdivision::kBisection}));
  if (request.has_target()) {
    Names unused;
    SN_ASSIGN_OR_RETURN(problem.target, ReadSpace(request.target(), "target's space", unused));
  }
  if (const v1::SampledFunction& f = request.sampled(); request.has_sampled()) {
    problem.sampled = {f.name(), f.lipschitz(), f.curvature(), f.noise()};
  }
  for (const v1::Table& message : request.tables()) {
    SN_ASSIGN_OR_RETURN(Table table, ReadTable(message));
    problem.tables.push_back(std::move(table));
  }
  if (request.has_rounds()) problem.rounds = {request.rounds().t1(), request.rounds().t2()};
  return problem;
}

absl::StatusOr<ExportOptions> ReadExportOptions(const v1::DownloadWeightsRequest& request) {
  if (request.format() == v1::FORMAT_STORED) return ExportOptions{Format::kStored};
  SN_ASSIGN_OR_RETURN(const Format format,
                      ReadEnum("format", request.format(),
                               {Format::kSafetensors, Format::kSafetensors, Format::kOnnx,
                                Format::kCDouble, Format::kCFloat, Format::kLp, Format::kOnnxRelu,
                                Format::kOnnxReluFloat, Format::kStored, Format::kOnnxReluDouble}));
  return ExportOptions{format, request.name_prefix(), request.as_built()};
}

absl::StatusOr<Outside> ReadOutside(v1::Outside outside) {
  return ReadEnum("outside", outside,
                  {Outside::kError, Outside::kError, Outside::kClamp, Outside::kNan});
}

}  // namespace simplexnet
