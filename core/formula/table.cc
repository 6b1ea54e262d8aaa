#include "core/formula/table.h"

#include "core/formula/grid.h"

namespace simplexnet {

const std::vector<std::vector<double>>& Table::axes() const { return grid_->axes; }
const std::vector<double>& Table::values() const { return grid_->values; }
const std::string& Table::digest() const { return grid_->digest; }

bool Table::operator==(const Table& other) const {
  return name_ == other.name_ && digest() == other.digest();
}

}  // namespace simplexnet
