#pragma once

#include <memory>

#include "client/points/input.h"
#include "client/points/reader.h"

namespace simplexnet::cli {

// Reads an array of shape (count, names), or a structured one whose fields have the names. One
// axis is a lone column or a lone point. Rows are numbered from 0, as NumPy does.
absl::StatusOr<std::unique_ptr<PointsReader>> OpenNpy(Input input, PointsFormat format);

}  // namespace simplexnet::cli
