#include <algorithm>
#include <limits>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/export/c/body.h"

namespace simplexnet::exports {

void AddHints(const CText& c, const Box& box, const std::vector<uint32_t>& grid,
              std::vector<SimplexId> hints, size_t simplices, std::vector<Section>& out) {
  static constexpr size_t kPerLine = 32;
  const size_t count = hints.size();
  out.push_back(Literal("\n/* A first guess for each cell of a grid, with axis 0 fastest. */\n"));
  c.AddArray(
      absl::StrCat(CText::IndexType(simplices - 1), " @hints[", count, "]"),
      (count + kPerLine - 1) / kPerLine,
      [all = std::make_shared<const std::vector<SimplexId>>(std::move(hints))](size_t line) {
        const auto rest = std::span(*all).subspan(line * kPerLine);
        return absl::StrJoin(rest.first(std::min(kPerLine, rest.size())), ",");
      },
      out);

  const double largest = c.arithmetic().RoundDown(std::numeric_limits<double>::max());
  CCode code(box.dimension());
  code.Add("\nstatic inline uint32_t @hint(const REAL *u) {\n  uint32_t cell = 0;");
  for (int a = box.dimension() - 1; a >= 0; --a) {
    const std::string last = c.Number(grid[a] - 1);
    code.ForAxis(a, "  REAL f# = (u[#] - ", c.Number(box.lower[a]), ") * ",
                 c.Number(std::min(grid[a] / (box.upper[a] - box.lower[a]), largest)), ";");
    code.ForAxis(a, "  f# = f# > 0 ? f# : 0;\n  f# = f# < ", last, " ? f# : ", last, ";");
    code.ForAxis(a, "  cell = cell * ", grid[a], " + (uint32_t)(int32_t)f#;");
  }
  out.push_back(Literal(c.Expand(code.text() + "  return @hints[cell];\n}\n")));
}

}  // namespace simplexnet::exports
