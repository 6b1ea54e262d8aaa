#include "core/problem/tables.h"

#include <algorithm>
#include <utility>

#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr size_t kMaxTables = 1000;

}  // namespace

absl::Status CheckTables(std::span<const Table> tables, const Limits& limits) {
  if (tables.size() > kMaxTables) {
    return Invalid("a request has at most ", kMaxTables, " tables, not ", tables.size());
  }
  size_t nodes = 0;
  for (const Table& table : tables) {
    if (std::ranges::count(tables, table.name(), &Table::name) > 1) {
      return Invalid("two tables are named ", table.name());
    }
    nodes += table.values().size();
  }
  if (std::cmp_less_equal(nodes, limits.max_table_nodes)) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the tables have ", nodes,
                                                   " nodes, and the limit is ",
                                                   limits.max_table_nodes, " (--max-table-nodes)"));
}

size_t TableBytes(std::span<const Table> tables) {
  size_t bytes = 0;
  for (const Table& table : tables) bytes += table.bytes();
  return bytes;
}

std::vector<const std::vector<double>*> ArraysOf(const Table& table) {
  std::vector<const std::vector<double>*> arrays;
  for (const std::vector<double>& axis : table.axes()) arrays.push_back(&axis);
  arrays.push_back(&table.values());
  return arrays;
}

std::vector<std::string> TensorNames(const Table& table) {
  const std::string start = "tables." + table.name();
  std::vector<std::string> names;
  names.reserve(table.shape().size() + 1);
  for (size_t a = 0; a < table.shape().size(); ++a)
    names.push_back(absl::StrCat(start, ".axis.", a));
  names.push_back(start + ".values");
  return names;
}

absl::StatusOr<Table> FillOutline(const Table& outline, std::vector<std::vector<double>> arrays) {
  std::vector<double> values = std::move(arrays.back());
  arrays.pop_back();
  SN_ASSIGN_OR_RETURN(Table table,
                      Table::Create(outline.name(), std::move(arrays), std::move(values)));
  if (table == outline && table.shape() == outline.shape()) return table;
  return Invalid("the numbers of the table ", table.name(), " are not those of the request");
}

}  // namespace simplexnet
