#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// NumPy's file format, versions 1 to 3, as numpy.lib.format describes it.
namespace simplexnet::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The item of a plain array, or a named part of the item of a structured one.
struct NpyField {
  std::string name;
  std::string type;  // Such as "<f8": the byte order, the kind and the size.
  size_t offset = 0, bytes = 0;

  // Fails unless it is a boolean, an integer, or a float of up to 64 bits.
  absl::Status CheckReal() const;
  // Its value, if it is real, in the item that starts at `item`.
  double Read(const char* item) const;
};

struct NpyHeader {
  std::vector<NpyField> fields;
  bool structured = false;
  bool fortran_order = false;  // The first index varies fastest.
  std::vector<int64_t> shape;  // Its product times `item_bytes` does not overflow.
  size_t item_bytes = 0;
  size_t data_offset = 0;
};

// From the first bytes of a file, which must hold the whole header.
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view file);

// For float64 in C order. With up to two axes, its length does not depend on the shape.
std::string FormatNpyHeader(std::span<const int64_t> shape);

// As Python writes a tuple: "(3,)" or "(3, 2)".
std::string FormatShape(std::span<const int64_t> shape);

}  // namespace simplexnet::cli
