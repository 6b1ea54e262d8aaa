#include "core/export/document/description.h"

#include <algorithm>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/problem/canonical.h"
#include "core/problem/json.h"
#include "core/proof/exports/maps.h"
#include "core/text.h"

namespace simplexnet::exports {
namespace {

// Readers of safetensors refuse a header above 100 MB.
constexpr size_t kMaxRequestNumbers = 20'000;
constexpr size_t kCommentWidth = 96;

std::string JoinNumbers(const std::vector<double>& numbers) {
  return absl::StrJoin(numbers, ",", [](std::string* out, double x) { *out += FormatNumber(x); });
}

void AddBounds(const std::string& key, const std::vector<double>& bounds, Description& out) {
  if (bounds.empty()) return;
  out.emplace_back(key, FormatNumber(EuclideanBound(bounds)));
  if (bounds.size() > 1) out.emplace_back(key + "s", JoinNumbers(bounds));
}

// Empties the space's complex if it is large, and says whether it did.
bool DropLargeComplex(Space& space) {
  auto* triangulation = std::get_if<Triangulation>(&space);
  if (triangulation == nullptr) return false;
  Complex& complex = triangulation->complex;
  if (complex.vertices.size() + complex.simplices.size() <= kMaxRequestNumbers) return false;
  complex = {.dimension = complex.dimension};
  return true;
}

void AddRequest(Problem problem, Description& out) {
  std::vector<std::string> omitted;
  if (DropLargeComplex(problem.domain)) {
    omitted.emplace_back("domain");
    if (!problem.vertex_map.empty()) omitted.emplace_back("vertex_map");
    problem.vertex_map.clear();
  }
  if (problem.target && DropLargeComplex(*problem.target)) omitted.emplace_back("target");
  if (problem.has_budget()) problem.tolerance.absolute.clear();
  out.emplace_back("request", ProblemToJson(problem));
  if (!omitted.empty()) out.emplace_back("request_omits", absl::StrJoin(omitted, ","));
}

void AddMap(const std::string& key, const std::optional<Formula>& map, Description& out) {
  if (!map) return;
  out.emplace_back(key, map->text());
  out.emplace_back(key + "_variables", absl::StrJoin(map->variables(), ","));
}

const char* BasisName(Basis basis) {
  switch (basis) {
    case Basis::kProven:
      return "proven";
    case Basis::kDeclared:
      return "declared";
    case Basis::kEstimated:
      return "estimated";
    case Basis::kNone:
      break;
  }
  return "none";
}

// Percent-encodes what could act in a comment: a line break, a backslash, a trigraph's question
// mark, and the second character of a C comment's delimiter.
std::string Inert(const std::string& text) {
  std::string inert;
  for (const char c : text) {
    const char last = inert.empty() ? ' ' : inert.back();
    if (!absl::ascii_isprint(c) || c == '\\' || c == '?' || c == '%' || (c == '/' && last == '*') ||
        (c == '*' && last == '/')) {
      absl::StrAppendFormat(&inert, "%%%02X", static_cast<unsigned char>(c));
    } else {
      inert += c;
    }
  }
  return inert;
}

}  // namespace

Description Describe(const Network& network, const ForwardBounds& bounds,
                     const std::string& outside) {
  const Problem& problem = network.problem;
  const Certificate& certificate = network.certificate;
  Description out = {{"format_version", "1"}, {"id", NetworkId(problem)}};
  if (!problem.formula.empty()) out.emplace_back("formula", problem.formula);
  if (!problem.variables.empty()) {
    out.emplace_back("variables", absl::StrJoin(problem.variables, ","));
  }
  if (network.wiring) out.emplace_back("unit_count", absl::StrCat(network.units.size()));
  if (network.integer) out.emplace_back("scale", FormatNumber(problem.scale));
  out.emplace_back("bound_basis", BasisName(certificate.basis));
  if (!certificate.assumption.empty()) out.emplace_back("bound_assumption", certificate.assumption);
  AddBounds("error_bound", certificate.error_bounds, out);
  AddBounds("forward_error_bound", bounds.total, out);
  AddBounds("rounding_bound", bounds.rounding, out);
  if (std::string assumption = ForwardAssumption(network); !assumption.empty()) {
    out.emplace_back("forward_assumption", std::move(assumption));
  }
  if (problem.tolerance.relative > 0 || problem.has_budget()) {
    out.emplace_back("absolute_tolerance", JoinNumbers(problem.tolerance.absolute));
  }
  if (problem.tolerance.relative > 0) {
    out.emplace_back("relative_tolerance", FormatNumber(problem.tolerance.relative));
  }
  if (problem.tolerance.side != Side::kBoth) {
    out.emplace_back("side", problem.tolerance.side == Side::kBelow ? "below" : "above");
  }
  if (!problem.where.empty()) out.emplace_back("where", absl::StrJoin(problem.where, " & "));
  out.emplace_back("outside", outside);
  AddMap("input_map", network.input_map, out);
  AddMap("output_map", network.output_map, out);
  AddRequest(problem, out);
  return out;
}

std::string AsComment(const Description& description, const std::string& margin) {
  std::string comment;
  for (const auto& [key, value] : description) {
    const std::string text = absl::StrCat(key, ": ", Inert(value));
    for (size_t start = 0, end = 0; start < text.size(); start = end) {
      end = std::min(text.size(), start + kCommentWidth);
      // A number that is split over two lines reads as another.
      const size_t pause = text.substr(start, end - start).find_last_of(", ");
      if (end < text.size() && pause != std::string::npos && pause > kCommentWidth / 2) {
        end = start + pause + 1;
      }
      absl::StrAppend(&comment, margin, start == 0 ? "" : "    ", text.substr(start, end - start),
                      "\n");
    }
  }
  return comment;
}

}  // namespace simplexnet::exports
