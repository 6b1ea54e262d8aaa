#include "core/proof/objection.h"

#include "absl/strings/str_cat.h"
#include "core/text.h"

namespace simplexnet {

std::string Objection::Describe(std::span<const std::string> variables) const {
  const std::string place =
      point.empty() ? "" : (refuted ? " at " : " near ") + FormatPoint(variables, point);
  return absl::StrCat("the bound ", refuted ? "is false" : "cannot be proven", place, ": ", reason);
}

}  // namespace simplexnet
