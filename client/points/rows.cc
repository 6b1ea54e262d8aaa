#include "client/points/rows.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/points/cells.h"
#include "client/points/records.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

std::string_view Cell(const Records& record, size_t column) {
  return column < record.fields().size() ? record.fields()[column] : "";
}

bool Reads(const Layout& layout, size_t column) {
  return std::ranges::find(layout.columns, column) != layout.columns.end();
}

// As when files are joined end to end.
bool RepeatsHeader(const Records& record, const Layout& layout) {
  return std::ranges::equal(record.fields(), layout.header, [](std::string_view field, auto& name) {
    return field.substr(field.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0) == name;
  });
}

// Whether the '#' of a record such as "#7,1,2" can be part of a label.
bool MayBeLabelled(const Records& record, const Layout& layout) {
  return !record.remark() && !Reads(layout, 0) &&
         std::ranges::any_of(layout.columns, [&](size_t column) {
           return column < record.cells() &&
                  (IsNumber(Cell(record, column)) || IsMissing(Cell(record, column)));
         });
}

absl::StatusOr<bool> HoldsPoint(const Records& record, const Layout& layout,
                                const PointsFormat& format) {
  if (record.broken_quote()) return LineError(record.line(), "a quote is not closed");
  // In a lone column, spreadsheets save an empty cell as a blank line.
  if (record.fields().empty()) {
    return format.keep_empty_rows && (record.cells() > 0 || layout.width == 1);
  }
  if (!IsComment(record)) return !RepeatsHeader(record, layout);
  if (!MayBeLabelled(record, layout)) return false;
  if (layout.hash_labels || record.text().starts_with('"')) return true;
  return LineError(record.line(), QuoteField(record.fields()[0]),
                   " may start a comment or be a label. Put a space after the '#' of a comment, "
                   "or quotes around a label");
}

absl::Status ParseRow(const Records& record, const Layout& layout, const PointsFormat& format,
                      std::vector<double>& points) {
  const size_t width = record.fields().size();
  // Blanks cannot show which cell is empty, and a lone cell may be a footer or a whole row with
  // another delimiter.
  const bool lone_text = record.cells() == 1 && !Reads(layout, 0);
  const bool may_be_short = width == 0 || (layout.delimiter != ' ' && !lone_text);
  if (width > layout.width || (width < layout.width && !may_be_short)) {
    return LineError(record.line(), "expected ", layout.width, " and found ", width,
                     width == 1 ? " column" : " columns");
  }
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    const std::string_view field = Cell(record, layout.columns[i]);
    const std::optional<double> value = layout.style.Parse(field);
    points.push_back(value.value_or(std::numeric_limits<double>::quiet_NaN()));
    if (!std::isnan(points.back()) || (format.allow_nan && (value || IsMissing(field)))) continue;
    const std::string name =
        format.names.empty() ? absl::StrCat("column ", i + 1) : format.names[i];
    if (value) return LineError(record.line(), name, " is NaN");
    if (field.empty()) return LineError(record.line(), name, " is empty");
    return LineError(record.line(), name, " is ", QuoteField(field),
                     IsNumber(field) ? ", and the file leaves open whether '.' or ',' is its "
                                       "decimal mark. Say which with --decimal"
                                     : ", which is not a number");
  }
  for (size_t column = 0; column < width; ++column) {
    if (Reads(layout, column) || !IsTotal(record.fields()[column])) continue;
    return LineError(record.line(), "the row with ", QuoteField(record.fields()[column]),
                     " looks like a total, not a point. Remove it or change its label");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PointBlock> ParseRows(std::string_view text, int64_t first_line,
                                     const Layout& layout, const PointsFormat& format) {
  PointBlock block;
  for (Records records(text, layout.delimiter, first_line); records.Next();) {
    SN_ASSIGN_OR_RETURN(const bool holds_point, HoldsPoint(records, layout, format));
    if (holds_point) {
      SN_RETURN_IF_ERROR(ParseRow(records, layout, format, block.points));
      block.lines.push_back(records.line());
    } else {
      block.skipped.Add({1, records.line()});
    }
  }
  return block;
}

absl::StatusOr<Table> ParseTable(std::string_view text, const PointsFormat& format) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  SN_ASSIGN_OR_RETURN(Layout layout, DetectLayout(text, format));
  SN_ASSIGN_OR_RETURN(PointBlock rows,
                      ParseRows(text.substr(layout.data_offset), layout.data_line, layout, format));
  return Table{std::move(layout), std::move(rows)};
}

}  // namespace simplexnet::cli
