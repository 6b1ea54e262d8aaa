#include "client/points/table_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/points/cells.h"
#include "client/points/npy.h"
#include "client/points/records.h"
#include "client/points/table_grid.h"
#include "core/formula/table.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

constexpr size_t kWidestPoint = kMaxTableAxes + 1;

absl::Status Ambiguous() {
  return Invalid("its first row and column may be axes or values. Say which with --table-layout ",
                 "matrix or --table-layout values");
}

TableFile OnIndices(std::span<const int64_t> shape, std::vector<double> values) {
  TableFile table = {.values = std::move(values)};
  for (const int64_t count : shape) {
    std::vector<double>& axis = table.axes.emplace_back(count);
    std::iota(axis.begin(), axis.end(), 0);
  }
  return table;
}

// For a rectangle without a header.
absl::StatusOr<TableFile> Arrange(NumberRows rows, Arrangement arrangement) {
  std::vector<double>& numbers = rows.block.points;
  if (arrangement == Arrangement::kValues) {
    return OnIndices(
        std::vector<int64_t>{std::ssize(rows.block.lines), static_cast<int64_t>(rows.width)},
        std::move(numbers));
  }
  if (arrangement == Arrangement::kMatrix) {
    const std::vector<double> top(numbers.data() + 1, numbers.data() + rows.width);
    numbers.erase(numbers.begin(), numbers.begin() + std::ssize(top) + 1);
    rows.block.lines.erase(rows.block.lines.begin());
    return GridOfMatrix(rows, top);
  }
  absl::StatusOr<TableFile> table = GridOfPoints(rows, 0, {});
  if (table.ok() || rows.width < 3) return table;
  return Invalid(table.status().message(), ". If its rows are not points, give --table-layout");
}

// Whether the first row and column, but for the corner, each ascend or descend.
bool MayHaveAxes(const NumberRows& rows) {
  const auto monotone = [&](size_t count, size_t stride) {
    size_t rises = 0, falls = 0;
    for (size_t i = 2; i < count; ++i) {
      const double step = rows.block.points[i * stride] - rows.block.points[(i - 1) * stride];
      rises += static_cast<size_t>(step > 0);
      falls += static_cast<size_t>(step < 0);
    }
    return count > 2 && std::max(rises, falls) == count - 2;
  };
  return monotone(rows.width, 1) && monotone(rows.count(), rows.width);
}

// An array's numbers in row-major order, with those of a structured item side by side.
absl::StatusOr<std::vector<double>> ReadArray(const NpyHeader& header, std::string_view data) {
  const std::vector<int64_t>& shape = header.shape;
  const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  for (const NpyField& field : header.fields) SN_RETURN_IF_ERROR(field.CheckReal());
  if (count == 0 || shape.empty() || header.fields.empty())
    return Invalid("holds no array of numbers");
  if (data.size() != count * header.item_bytes) {
    return Invalid("has ", data.size(), " bytes of data, and its header promises ",
                   count * header.item_bytes);
  }
  std::vector<double> numbers;
  numbers.reserve(count * header.fields.size());
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = header.fortran_order ? 0 : i, rest = i;
    for (size_t a = shape.size(); header.fortran_order && a-- > 0; rest /= shape[a])
      place = place * shape[a] + rest % shape[a];
    for (const NpyField& field : header.fields)
      numbers.push_back(field.Read(&data[place * header.item_bytes]));
  }
  return numbers;
}

absl::StatusOr<TableFile> ParseArray(std::string_view file, const TableFormat& format) {
  SN_ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(file));
  SN_ASSIGN_OR_RETURN(std::vector<double> numbers,
                      ReadArray(header, file.substr(header.data_offset)));
  if (!header.structured && header.shape.size() != 2)
    return OnIndices(header.shape, std::move(numbers));

  NumberRows rows = {
      {std::move(numbers)}, header.structured ? header.fields.size() : header.shape[1], "row"};
  rows.block.lines.resize(rows.block.points.size() / rows.width);
  std::iota(rows.block.lines.begin(), rows.block.lines.end(), 0);
  if (header.structured) {
    std::vector<std::string> names;
    names.reserve(header.fields.size());
    for (const NpyField& field : header.fields) names.push_back(field.name);
    return GridOfPoints(rows, 0, std::move(names));
  }
  if (format.arrangement) return Arrange(std::move(rows), *format.arrangement);
  if (std::isnan(rows.at(0, 0)) && MayHaveAxes(rows))
    return Arrange(std::move(rows), Arrangement::kMatrix);
  // The smallest grid has two nodes on each axis.
  if (rows.width <= kWidestPoint && rows.count() >= size_t{1} << (rows.width - 1)) {
    return Arrange(std::move(rows), Arrangement::kRows);
  }
  return MayHaveAxes(rows) ? Ambiguous() : Arrange(std::move(rows), Arrangement::kValues);
}

bool IsCorner(std::string_view cell) {
  return !IsNumber(cell) || std::isnan(ParseNumber(cell, '.').value_or(0));
}

// Of a matrix: a corner, and then two numbers or more.
bool IsTopRow(const std::vector<std::string>& cells) {
  return cells.size() > 2 && IsCorner(cells[0]) &&
         std::all_of(cells.begin() + 1, cells.end(), IsNumber);
}

void StartAt(size_t offset, int64_t line, Layout& layout) {
  layout.data_offset = offset;
  layout.data_line = line;
}

// The rows start at the first that is all numbers, as far as DetectLayout knows. This takes in
// damaged rows above, which must not pass for a title. True if it makes a matrix's top row the
// header.
bool FindStart(std::string_view text, Layout& layout) {
  bool below_names = false;
  for (Records records(text, layout.delimiter);
       records.NextFilled() && records.line() <= layout.data_line;) {
    const std::vector<std::string_view>& fields = records.fields();
    if (IsComment(records)) continue;
    if (std::ranges::none_of(fields, IsNumber)) {
      below_names |= fields.size() == layout.width && layout.delimiter != ' ';
      continue;
    }
    std::vector<std::string> cells(fields.begin(), fields.end());
    // R leaves out the corner, and between blanks an empty one cannot show.
    if (Records next = records; records.line() == layout.data_line && !below_names &&
                                cells.size() > 1 && next.NextFilled() &&
                                next.fields().size() == fields.size() + 1) {
      cells.emplace(cells.begin());
      layout.columns.push_back(layout.width++);
    }
    // Between blanks, a title with a number in it would pass for a damaged top row.
    const bool top =
        layout.delimiter == ' ' ? IsTopRow(cells) : cells.size() > 2 && IsCorner(cells[0]);
    if (top && cells.size() == layout.width && !below_names) {
      layout.header = std::move(cells);
      StartAt(records.next_offset(), records.next_line(), layout);
      return true;
    }
    if (fields.size() == layout.width || (IsNumber(fields[0]) && layout.delimiter != ' ')) {
      if (records.line() < layout.data_line) layout.header.clear();  // It may be this very row.
      StartAt(records.offset(), records.line(), layout);
      break;
    }
  }
  return IsTopRow(layout.header);  // It may be a comment.
}

// For a file with a column of notes: the names in its header that have a number under them.
std::vector<std::string> NumericColumns(std::string_view text) {
  for (const char delimiter : {'\t', ';', ','}) {
    std::vector<std::string> above, names;
    for (Records records(text, delimiter); records.NextFilled();) {
      const std::vector<std::string_view>& fields = records.fields();
      for (size_t i = 0; i < std::min(fields.size(), above.size()); ++i) {
        if (IsNumber(fields[i]) && !above[i].empty()) names.push_back(above[i]);
      }
      if (names.size() > 1) return names;
      if (std::ranges::any_of(fields, IsNumber)) break;
      above.assign(fields.begin(), fields.end());
    }
  }
  return {};
}

absl::StatusOr<TableFile> ParseMatrix(const NumberRows& rows, const Layout& layout) {
  std::vector<double> top;
  for (const std::string& cell : std::span(layout.header).subspan(1)) {
    const std::optional<double> node = layout.style.Parse(cell);
    if (!IsNumber(cell))
      return Invalid("the top row of the matrix has ", QuoteField(cell), ", which is not a number");
    if (!node) {
      return Invalid("the top row has ", QuoteField(cell),
                     ", and the file leaves open whether '.' ",
                     "or ',' is its decimal mark. Say which with --decimal");
    }
    top.push_back(*node);
  }
  SN_ASSIGN_OR_RETURN(TableFile table, GridOfMatrix(rows, top));
  // A corner such as "speed \ load" names the rows and the columns.
  table.names = absl::StrSplit(layout.header[0], '\\');
  for (std::string& name : table.names) absl::StripAsciiWhitespace(&name);
  if (table.names.size() != 2) table.names.clear();
  return table;
}

// As pandas and R write the numbers of the rows.
bool HasIndexColumn(const std::vector<std::string>& header) {
  return header.size() > 2 && (header[0].empty() || header[0] == "Unnamed: 0");
}

absl::StatusOr<TableFile> ParseWithNotes(std::string_view text, PointsFormat format) {
  format.names = NumericColumns(text);
  if (format.names.empty()) return Invalid("has no row of two numbers or more");
  SN_ASSIGN_OR_RETURN(auto table, ParseTable(text, format));
  return GridOfPoints({std::move(table.rows), format.names.size()}, 0, format.names);
}

absl::StatusOr<TableFile> ParseText(std::string_view text, const TableFormat& format) {
  const PointsFormat points = {.decimal = format.decimal, .several_columns = true};
  SN_ASSIGN_OR_RETURN(Layout layout, DetectLayout(text, points));
  if (!layout.has_rows) return ParseWithNotes(text, points);
  const bool matrix = FindStart(text, layout);
  if (matrix) {
    for (const std::string& cell : layout.header) layout.style.Learn(cell);
  }
  NumberRows rows = {.width = layout.width};
  SN_ASSIGN_OR_RETURN(rows.block,
                      ParseRows(text.substr(layout.data_offset), layout.data_line, layout, points));
  if (matrix) return ParseMatrix(rows, layout);
  if (!layout.header.empty()) {
    const int first = HasIndexColumn(layout.header) ? 1 : 0;
    return GridOfPoints(rows, first, {layout.header.begin() + first, layout.header.end()});
  }
  if (!format.arrangement && rows.width > kWidestPoint) return Ambiguous();
  return Arrange(std::move(rows), format.arrangement.value_or(Arrangement::kRows));
}

}  // namespace

absl::StatusOr<TableFile> ParseTableFile(std::string bytes, const TableFormat& format) {
  if (bytes.empty()) return Invalid("is empty");
  if (bytes.starts_with(kNpyMagic)) return ParseArray(bytes, format);
  SN_RETURN_IF_ERROR(CheckIsText(bytes));
  if (EndsLinesInReturns(bytes)) std::ranges::replace(bytes, '\r', '\n');
  return ParseText(
      std::string_view(bytes).substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0),
      format);
}

}  // namespace simplexnet::cli
