#pragma once

#include <cstdint>

namespace simplexnet {

// What one request may ask for. A refusal names the limit as the programs' flags spell it:
// `max_simplices` is --max-simplices. A limit never changes a network, only whether it is built.
struct Limits {
  int64_t max_formula_bytes = 65'536;
  int64_t max_formula_nesting = 200;
  int64_t max_mesh_simplices = 2'000'000;  // In a complex that the request brings.
  int64_t max_table_nodes = 1 << 24;       // In all of a request's tables.
  int64_t max_simplices = 50'000'000;
  int64_t max_build_memory = int64_t{4} << 30;  // Bytes.
};

}  // namespace simplexnet
