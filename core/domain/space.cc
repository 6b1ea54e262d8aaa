#include "core/domain/space.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/formula/formula.h"
#include "core/mesh/dimensions.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet {
namespace {

using Names = std::vector<std::string>;

// Squares of lengths within these limits neither overflow nor underflow.
constexpr double kLargest = 1e150, kSmallest = 1e-150;
constexpr char kCoordinateRule[] = "it must be finite and at most 1e150 in magnitude";

// Also turns -0 into 0, so that both spellings share an id.
bool AcceptCoordinate(double& x) {
  x += 0.0;
  return std::abs(x) <= kLargest;
}

// Whether a length at `place` spans too few doubles to be subdivided.
bool TooShort(double length, double place) {
  return length < std::max(kSmallest, 0x1p-46 * std::abs(place));
}

absl::Status CanonicalizeBox(Box& box, const std::string& role, const Names& names) {
  if (box.lower.size() != box.upper.size()) {
    return Invalid("the ", role, "'s box has ", box.lower.size(), " lower and ", box.upper.size(),
                   " upper bounds");
  }
  for (int i = 0; i < box.dimension(); ++i) {
    double &lower = box.lower[i], &upper = box.upper[i];
    const auto refuse = [&](const char* fault, const char* rule) {
      const std::string name =
          names.empty() ? absl::StrCat("the ", role, "'s axis ", i) : names[i].substr(0, 64);
      return Invalid("the range of ", name, " is ", fault, FormatNumber(lower), ":",
                     FormatNumber(upper), "; ", rule);
    };
    if (!AcceptCoordinate(lower) || !AcceptCoordinate(upper)) return refuse("", kCoordinateRule);
    if (lower > upper) return refuse("reversed, ", "the lower bound comes first");
    if (lower == upper) {
      return refuse("a single point, ", "the lower bound must be below the upper one");
    }
    if (TooShort(upper - lower, upper)) {
      return refuse("too narrow for float64, ", "shift or scale the variable");
    }
  }
  return absl::OkStatus();
}

absl::Status CanonicalizeBall(Ball& ball, const std::string& role) {
  const auto refuse_radius = [&](const char* rule) {
    return Invalid("the ", role, "'s radius is ", FormatNumber(ball.radius), "; ", rule);
  };
  if (!AcceptCoordinate(ball.radius)) return refuse_radius(kCoordinateRule);
  if (ball.radius <= 0) return refuse_radius("it must be positive");
  for (double& x : ball.center) {
    if (!AcceptCoordinate(x)) {
      return Invalid("the ", role, "'s center holds ", FormatNumber(x), "; ", kCoordinateRule);
    }
    if (TooShort(ball.radius, x)) return refuse_radius("that is too small for float64 there");
  }
  return absl::OkStatus();
}

absl::Status CanonicalizeComplex(Complex& complex, const std::string& role, const Limits& limits) {
  const size_t n = complex.dimension;
  if (complex.vertices.empty() || complex.vertices.size() % n != 0) {
    return Invalid("the ", role, "'s mesh has ", complex.vertices.size(), " coordinates; it needs ",
                   n, " for each vertex");
  }
  if (complex.simplices.empty() || complex.simplices.size() % (n + 1) != 0 ||
      complex.vertex_count() <= n) {
    return Invalid("the ", role, "'s mesh has ", complex.vertex_count(), " vertices and ",
                   complex.simplices.size(), " vertex numbers, but a simplex in ", n,
                   " dimensions has ", n + 1, " vertices. ", kFullDimensionHint);
  }
  if (std::max(complex.simplex_count(), complex.vertex_count() / (n + 1)) >
      limits.max_mesh_simplices) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the ", role, "'s mesh has ", complex.simplex_count(), " simplices and ",
                     complex.vertex_count(), " vertices; --max-mesh-simplices allows ",
                     limits.max_mesh_simplices, " simplices"));
  }
  for (size_t i = 0; i < complex.vertices.size(); ++i) {
    if (!AcceptCoordinate(complex.vertices[i])) {
      return Invalid("the ", role, "'s vertex ", i / n, " holds ",
                     FormatNumber(complex.vertices[i]), "; ", kCoordinateRule);
    }
  }
  const size_t count = complex.vertex_count();
  for (size_t i = 0; i < complex.simplices.size(); ++i) {
    if (complex.simplices[i] >= count) {
      return Invalid("the ", role, "'s simplex ", i / (n + 1), " has the vertex number ",
                     complex.simplices[i], "; they run from 0 to ", count - 1);
    }
  }
  return absl::OkStatus();
}

absl::Status CanonicalizeMap(std::string& text, const std::string& field, const Names& names,
                             const Limits& limits) {
  const absl::StatusOr<Formula> map = Formula::Parse(text, names, limits);
  if (!map.ok()) return {map.status().code(), absl::StrCat(field, ": ", map.status().message())};
  if (map->outputs() != map->inputs()) {
    return Invalid(field, " has ", map->outputs(), " outputs; it needs one for each of the ",
                   map->inputs(), " coordinates. ", kFullDimensionHint);
  }
  text = map->text();
  return absl::OkStatus();
}

}  // namespace

int Dimension(const Space& space) {
  if (const auto* box = std::get_if<Box>(&space)) return box->dimension();
  if (const auto* ball = std::get_if<Ball>(&space)) return static_cast<int>(ball->center.size());
  return std::get<Triangulation>(space).complex.dimension;
}

const Homeomorphism* DeclaredPair(const Space& space) {
  const auto* mesh = std::get_if<Triangulation>(&space);
  return mesh != nullptr && mesh->homeomorphism ? &*mesh->homeomorphism : nullptr;
}

Names DefaultVariables(int dimension) {
  Names names;
  for (int i = 0; i < dimension; ++i) {
    names.push_back(dimension <= 3 ? std::string(1, "xyz"[i]) : absl::StrCat("x", i + 1));
  }
  return names;
}

absl::Status CanonicalizeSpace(Space& space, const std::string& role, const Names& names,
                               const Limits& limits) {
  const int n = Dimension(space);
  const bool may_be_wide = role == "domain" && std::holds_alternative<Box>(space);
  if (const int most = may_be_wide ? kMaxInputs : kMaxDimension; n < 1 || n > most) {
    return Invalid("the ", role, " has ", n, " dimensions; it must have 1 to ", most,
                   role == "domain" && !may_be_wide ? ", unless it is a box" : "");
  }
  if (!names.empty() && names.size() != n) {
    return Invalid("the ", role, " has ", n, " dimensions, but ", names.size(),
                   " variables; each coordinate needs one name. ", kFullDimensionHint);
  }
  if (auto* box = std::get_if<Box>(&space)) return CanonicalizeBox(*box, role, names);
  if (auto* ball = std::get_if<Ball>(&space)) return CanonicalizeBall(*ball, role);

  auto& [complex, tau] = std::get<Triangulation>(space);
  SN_RETURN_IF_ERROR(CanonicalizeComplex(complex, role, limits));
  if (!tau) return absl::OkStatus();
  tau->variables = names.empty() ? DefaultVariables(n) : names;
  const std::string owner = absl::StrCat("the ", role, "'s ");
  SN_RETURN_IF_ERROR(CanonicalizeMap(tau->to_complex, owner + "to_mesh", tau->variables, limits));
  return CanonicalizeMap(tau->from_complex, owner + "from_mesh", tau->variables, limits);
}

bool Fits(const Space& space, int n) {
  if (const auto* box = std::get_if<Box>(&space)) {
    return box->lower.size() == n && box->upper.size() == n;
  }
  if (const auto* ball = std::get_if<Ball>(&space)) return ball->center.size() == n;
  return Fits(std::get<Triangulation>(space).complex, n);
}

bool Fits(const Complex& complex, int n) {
  return complex.dimension == n && !complex.simplices.empty() &&
         complex.simplices.size() % (n + 1) == 0 && complex.vertices.size() % n == 0 &&
         std::ranges::max(complex.simplices) < complex.vertex_count();
}

size_t Bytes(const Space& space) {
  const auto* triangulation = std::get_if<Triangulation>(&space);
  return triangulation == nullptr ? 0 : triangulation->complex.bytes();
}

}  // namespace simplexnet
