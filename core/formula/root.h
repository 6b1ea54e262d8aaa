#pragma once

#include <optional>

#include "absl/status/status.h"
#include "core/formula/graph.h"
#include "core/formula/syntax.h"

namespace simplexnet {

// root(g, t, lo, hi), as a tape calls it. The call's arguments are the largest parts of g that are
// free of t, and the ends of the bracket that are not constant.
struct Root : Callee {
  Tape equation;  // g, of t and then the arguments.
  Tape bracket;   // lo and hi, of the same inputs. They do not read t.
};

// Refuses an unknown that is used outside its root, and roots that are nested too deeply.
absl::Status CheckUnknowns(const Syntax& syntax);

// The node of root(g, t, lo, hi), or nothing if it would have too many arguments.
std::optional<int> LowerRoot(TapeBuilder& graph, int g, int t, int lo, int hi);

}  // namespace simplexnet
