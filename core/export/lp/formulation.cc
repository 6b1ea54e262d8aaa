// The formulation of one unit. Every LP file, and through it every model that Python adds a network
// to, takes it from here.

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/export/document/plane_tree.h"
#include "core/export/lp/model.h"
#include "core/text.h"

namespace simplexnet::exports::lp {
namespace {

// Up to this size, HiGHS and SCIP are faster with a binary for each simplex than with a logarithmic
// code.
constexpr size_t kMostSingleBinaries = 40;

std::string Bounds(const Row& row, const std::string& variable) {
  if (row.is_scaled) return "";
  if (!row.needs_bounds()) return absl::StrCat(" ", variable, " free\n");
  return absl::StrCat(" ", FormatNumber(row.lowest), " <= ", variable,
                      " <= ", FormatNumber(row.highest), "\n");
}

// SCIP's tolerances are relative. It gets a row with padding, or far from 0, right only in the
// formulation with a code.
bool IsDelicate(const Row& row) {
  constexpr double kFarthest = 0x1p12;  // In multiples of the range.
  return row.padding > 0 ||
         (!row.is_scaled && row.range() > 0 && row.magnitude() > kFarthest * row.range());
}

// A row reads: factor * variable - (its terms) = `start` + the constant.
std::string Head(const Row& row, const std::string& variable) {
  const double factor = row.is_scaled ? 1 : row.scale;
  return absl::StrCat(" ", variable, "_is: ", FormatNumber(factor), " ", variable, "\n");
}

std::string Minus(double coefficient, const std::string& name, int64_t number) {
  if (coefficient == 0) return "";
  return absl::StrCat(coefficient > 0 ? " - " : " + ", FormatNumber(std::abs(coefficient)), " ",
                      name, number, "\n");
}

std::string Tail(const Row& row, double start) {
  const double constant = row.is_scaled ? 0 : row.lowest * row.scale;
  return absl::StrCat(" = ", FormatNumber(constant + start), "\n");
}

// The vertices from left to right if the mesh is one interval, and otherwise none.
std::vector<VertexId> ChainOf(const Complex& mesh) {
  if (mesh.dimension != 1) return {};
  std::vector<VertexId> chain = mesh.simplices;
  std::ranges::sort(chain, {}, [&](VertexId v) { return mesh.vertices[v]; });
  chain.erase(std::unique(chain.begin(), chain.end()), chain.end());
  return chain.size() == mesh.simplex_count() + 1 ? chain : std::vector<VertexId>();
}

// How much the row's slope rises at each inner vertex of the chain.
std::vector<double> KinksOf(const Complex& mesh, const std::vector<VertexId>& chain,
                            const Row& row) {
  const auto slope = [&](size_t i) {
    return (row.Coefficient(chain[i + 1]) - row.Coefficient(chain[i])) /
           (mesh.vertices[chain[i + 1]] - mesh.vertices[chain[i]]);
  };
  std::vector<double> kinks;
  for (size_t i = 0; i + 2 < chain.size(); ++i) kinks.push_back(slope(i + 1) - slope(i));
  return kinks;
}

// A binary that only keeps the weights off both sides of these kinks is idle where they all bend
// away from the side that matters.
void AddBinary(const std::string& name, std::span<const double> kinks, Model& model) {
  absl::StrAppend(&model.binaries, " ", name, "\n");
  if (kinks.empty()) return;
  if (std::ranges::all_of(kinks, [](double k) { return k >= 0; })) model.convex.push_back(name);
  if (std::ranges::all_of(kinks, [](double k) { return k <= 0; })) model.concave.push_back(name);
}

double Step(const Row& row, const std::vector<VertexId>& chain, size_t i) {
  return row.Coefficient(chain[i + 1]) - row.Coefficient(chain[i]);
}

// Whether a solver keeps each step as it is.
bool HasSoundSteps(const Row& row, const std::vector<VertexId>& chain) {
  for (size_t i = 0; i + 1 < chain.size(); ++i) {
    const double size = std::abs(Step(row, chain, i));
    if (size > 0 && size <= kSmallestCoefficient) return false;
  }
  return true;
}

// The incremental formulation (Markowitz and Manne, 1957). d<i> is how much of piece i the point
// has passed, and z<i> says whether that is all of it.
void AddIncremental(const std::vector<VertexId>& chain, const std::vector<Row>& rows,
                    std::span<const double> kinks, const std::string& prefix, const std::string& p,
                    Model& model) {
  std::string text;
  for (const Row& row : rows) {
    text += Head(row, prefix + row.name);
    for (int i = 0; i + 1 < std::ssize(chain); ++i) text += Minus(Step(row, chain, i), p + "d", i);
    text += Tail(row, row.Coefficient(chain[0]));
  }
  absl::StrAppend(&text, " ", p, "whole: ", p, "d0 <= 1\n");
  for (size_t i = 0; i < kinks.size(); ++i) {
    const std::string z = absl::StrCat(p, "z", i);
    absl::StrAppend(&text, " ", z, "_after: ", z, " - ", p, "d", i, " <= 0\n");
    absl::StrAppend(&text, " ", z, "_before: ", z, " - ", p, "d", i + 1, " >= 0\n");
    AddBinary(z, kinks.subspan(i, 1), model);
  }
  model.constraints.push_back(Literal(std::move(text)));
}

// The simplices around each vertex.
class Incidence {
 public:
  explicit Incidence(const Complex& mesh)
      : starts_(mesh.vertex_count() + 1), simplices_(mesh.simplices.size()) {
    for (const VertexId v : mesh.simplices) ++starts_[v];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t i = simplices_.size(); i-- > 0;) {
      simplices_[--starts_[mesh.simplices[i]]] = i / (mesh.dimension + 1);
    }
  }

  int64_t vertex_count() const { return std::ssize(starts_) - 1; }
  std::span<const SimplexId> Around(int64_t v) const {
    return std::span(simplices_).subspan(starts_[v], starts_[v + 1] - starts_[v]);
  }

 private:
  std::vector<size_t> starts_;
  std::vector<SimplexId> simplices_;
};

// One row: `head`, then " + name<i>" for each i below `count` that `has` accepts, and then `tail`.
template <typename Has>
void AddCount(const std::string& head, const std::string& name, int64_t count, const Has& has,
              const std::string& tail, Model& model) {
  model.constraints.push_back(Literal(absl::StrCat(" ", head, "\n")));
  model.constraints.push_back(TextItems(count, [name, has](int64_t i, std::string& text) {
    if (has(i)) absl::StrAppend(&text, " + ", name, i, "\n");
  }));
  model.constraints.push_back(Literal(absl::StrCat(" ", tail, "\n")));
}

// The convex combination. Vertex v has the weight w<v>, which is at most the shares u<s> of the
// simplices around it.
void AddCombination(const std::shared_ptr<const Incidence>& incidence, int64_t simplices,
                    const std::vector<Row>& rows, const std::string& prefix, const std::string& p,
                    Model& model) {
  const int64_t vertices = incidence->vertex_count();
  const auto used = [incidence](int64_t v) { return !incidence->Around(v).empty(); };
  std::vector<Section>& out = model.constraints;
  for (const Row& row : rows) {
    out.push_back(Literal(Head(row, prefix + row.name)));
    out.push_back(TextItems(vertices, [used, w = p + "w", row](int64_t v, std::string& text) {
      if (used(v)) text += Minus(row.Coefficient(v), w, v);
    }));
    out.push_back(TextItems(row.padding > 0 ? simplices : 0,
                            [u = p + "u", row](int64_t s, std::string& text) {
                              text += Minus(-row.padding * row.scale, u, s);
                            }));
    out.push_back(Literal(Tail(row, 0)));
  }
  AddCount(p + "whole:", p + "w", vertices, used, "= 1", model);
  AddCount(p + "shares:", p + "u", simplices, [](int64_t) { return true; }, "= 1", model);
  out.push_back(TextItems(vertices, [incidence, p](int64_t v, std::string& text) {
    if (incidence->Around(v).empty()) return;
    absl::StrAppend(&text, " ", p, "w", v, "_near: ", p, "w", v, "\n");
    for (const SimplexId s : incidence->Around(v)) absl::StrAppend(&text, " - ", p, "u", s, "\n");
    text += " <= 0\n";
  }));
}

// Each binary z<b> is the sum of the shares whose code has bit b, so whole binaries leave one
// simplex (Vielma, Ahmed and Nemhauser, 2010). The codes are Gray codes of the leaves of a spatial
// tree, so that branching keeps regions together. It also bounds the weights that are wholly on
// one side, which adds nothing to a solution but much to a relaxation.
void AddCode(const Complex& mesh, const std::shared_ptr<const Incidence>& incidence,
             std::span<const double> kinks, const std::string& p, Model& model,
             const Interrupt& interrupt) {
  const std::vector<uint32_t> leaves = PlaneTree::Build(mesh, kDouble, {}, interrupt).leaves;
  const auto codes = std::make_shared<std::vector<uint32_t>>(mesh.simplex_count());
  for (uint32_t i = 0; i < leaves.size(); ++i) (*codes)[leaves[i]] = i ^ (i >> 1);

  for (int b = 0; b < static_cast<int>(std::bit_width(mesh.simplex_count() - 1)); ++b) {
    const std::string z = absl::StrCat(p, "z", b);
    const auto has_bit = [codes, b](int64_t s) { return ((*codes)[s] >> b & 1) != 0; };
    AddCount(absl::StrCat(z, "_is: - ", z), p + "u", std::ssize(*codes), has_bit, "= 0", model);
    for (const bool side : {true, false}) {
      const auto is_wholly = [incidence, has_bit, side](int64_t v) {
        const std::span<const SimplexId> around = incidence->Around(v);
        return !around.empty() &&
               std::ranges::all_of(around, [&](SimplexId s) { return has_bit(s) == side; });
      };
      AddCount(absl::StrCat(z, side ? "_set: - " : "_clear: ", z), p + "w",
               incidence->vertex_count(), is_wholly, side ? "<= 0" : "<= 1", model);
    }
    AddBinary(z, kinks, model);
  }
}

}  // namespace

void AddUnit(const Complex& mesh, const std::vector<Row>& rows, const std::string& prefix,
             const std::string& own_prefix, Model& model, const Interrupt& interrupt) {
  for (const Row& row : rows) model.bounds += Bounds(row, prefix + row.name);
  const std::vector<VertexId> chain = ChainOf(mesh);
  const std::vector<double> kinks = KinksOf(mesh, chain, rows.back());
  const bool delicate = std::ranges::any_of(rows, IsDelicate);
  if (!chain.empty() && mesh.vertex_count() <= kMostChained && !delicate &&
      std::ranges::all_of(rows, [&](const Row& row) { return HasSoundSteps(row, chain); })) {
    return AddIncremental(chain, rows, kinks, prefix, own_prefix, model);
  }
  const size_t count = mesh.simplex_count();
  const auto incidence = std::make_shared<const Incidence>(mesh);
  AddCombination(incidence, static_cast<int64_t>(count), rows, prefix, own_prefix, model);
  if (count > kMostSingleBinaries || count == 1 || delicate) {
    return AddCode(mesh, incidence, kinks, own_prefix, model, interrupt);
  }
  for (size_t s = 0; s < count; ++s) AddBinary(absl::StrCat(own_prefix, "u", s), kinks, model);
}

}  // namespace simplexnet::exports::lp
