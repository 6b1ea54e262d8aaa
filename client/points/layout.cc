#include "client/points/layout.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/points/cells.h"
#include "client/points/records.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

using Fields = std::vector<std::string_view>;

// Those that cannot be part of a number come first.
constexpr std::array kDelimiters = {'\t', ';', '|', ',', ' '};
constexpr int kMaxTitleRecords = 1000;
constexpr size_t kShownNames = 12;  // Of a header, in a message.
constexpr size_t kNoColumn = -1;

bool IsUnit(std::string_view field) {
  return (field.starts_with('[') && field.ends_with(']')) ||
         (field.starts_with('(') && field.ends_with(')') &&
          !IsNumber(field.substr(1, field.size() - 2)));
}

// NumPy and gnuplot write the header as a comment.
std::vector<std::string> HeaderNames(const Fields& fields, char delimiter) {
  std::vector<std::string> names(fields.begin(), fields.end());
  if (names[0] == "#" && delimiter == ' ') {
    names.erase(names.begin());
  } else if (names[0].starts_with('#')) {
    names[0] = std::string(absl::StripAsciiWhitespace(names[0].substr(1)));
  }
  // Between blanks, the "(m)" of "x (m)" is no column.
  if (delimiter == ' ') std::erase_if(names, IsUnit);
  return names;
}

// A name as it is compared at each degree of tolerance: exact, in any case, and without "(unit)".
std::string Loosen(std::string name, int degree) {
  if (degree >= 1) absl::AsciiStrToLower(&name);
  if (degree >= 2 && (name.ends_with(')') || name.ends_with(']'))) {
    name = std::string(absl::StripAsciiWhitespace(name.substr(0, name.find_first_of("(["))));
  }
  return name;
}

// A record read as a header.
struct Header {
  char delimiter = ',';
  int64_t line = 0;
  std::vector<std::string> names;
  std::vector<size_t> columns;  // For each wanted name, or kNoColumn.
  std::string repeated;         // A wanted name that two columns have.

  size_t found() const { return columns.size() - std::ranges::count(columns, kNoColumn); }
};

Header Match(Header header, std::span<const std::string> wanted) {
  header.columns.assign(wanted.size(), kNoColumn);
  for (int degree = 0; degree < 3; ++degree) {
    const std::vector<size_t> taken = header.columns;
    for (size_t column = 0; column < header.names.size(); ++column) {
      if (std::ranges::count(taken, column) > 0) continue;
      const std::string name = Loosen(header.names[column], degree);
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (taken[i] != kNoColumn || name != Loosen(wanted[i], degree)) continue;
        if (header.columns[i] != kNoColumn) header.repeated = wanted[i];
        header.columns[i] = column;
        break;
      }
    }
  }
  return header;
}

Header ReadHeader(const Records& record, char delimiter, std::span<const std::string> wanted) {
  return Match({delimiter, record.line(), HeaderNames(record.fields(), delimiter)}, wanted);
}

// Between commas, a space does not group digits: "20,5 300,1" is two numbers and not three.
bool AllNumbers(const Fields& fields, char delimiter) {
  return std::ranges::all_of(fields, [&](std::string_view field) {
    return IsNumber(field) && (delimiter != ',' || field.find(' ') == field.npos);
  });
}

// What a cell of a numeric column may hold, and a name would not.
bool IsValue(std::string_view field) {
  return IsNumber(field) || IsErrorValue(field) || (!field.empty() && IsMissing(field));
}

bool IsUnitsRow(const Fields& fields) {
  return std::ranges::all_of(fields, [](auto field) { return field.empty() || IsUnit(field); });
}

// The first record that holds only numbers, under the delimiter that explains it best.
struct NumericRecord {
  char delimiter;
  int64_t line;
  size_t width;
};

std::optional<NumericRecord> FirstNumericRecord(std::string_view head, size_t inputs) {
  std::optional<NumericRecord> best;
  for (const char delimiter : kDelimiters) {
    Records records(head, delimiter);
    for (int i = 0; i < kMaxTitleRecords && records.NextFilled(); ++i) {
      if (best && records.line() > best->line) break;
      if (!AllNumbers(records.fields(), delimiter)) continue;
      const size_t width = records.fields().size();
      if (!best || records.line() < best->line || (best->width != inputs && width > best->width)) {
        best = {delimiter, records.line(), width};
      }
      break;
    }
  }
  return best;
}

// A title may hold the names too, so a header counts for more if numbers stand under them.
struct Candidate {
  Header header;
  bool above_numbers = false, has_rows = false;
  size_t data_offset = 0;
  int64_t data_line = 0;

  // Among equals, the first confirmed header wins, or else the widest.
  auto rank() const {
    return std::tuple(header.found(), above_numbers,
                      above_numbers ? -header.line : int64_t{header.delimiter != ' '},
                      above_numbers ? 0 : header.names.size());
  }
};

Candidate Examine(Records records, Header header) {
  Candidate candidate{.data_offset = records.next_offset(), .data_line = records.next_line()};
  // Of several comments, only the last can be the header.
  const bool in_comment = IsComment(records);
  const auto next_row = [&] {
    do {
      candidate.has_rows = records.NextFilled();
    } while (candidate.has_rows && records.remark() && !in_comment);
  };
  next_row();
  if (candidate.has_rows && IsUnitsRow(records.fields())) {
    candidate.data_offset = records.next_offset();
    candidate.data_line = records.next_line();
    next_row();
  }
  const Fields& row = records.fields();
  candidate.above_numbers = candidate.has_rows && row.size() <= header.names.size() &&
                            (header.delimiter != ' ' || row.size() == header.names.size()) &&
                            std::ranges::all_of(header.columns, [&](size_t column) {
                              return column < row.size() && IsValue(row[column]);
                            });
  candidate.header = std::move(header);
  return candidate;
}

// The record above `end_line` that is most like a header.
std::optional<Candidate> BestHeader(std::string_view head, int64_t end_line,
                                    std::span<const std::string> wanted) {
  std::optional<Candidate> best;
  for (const char delimiter : kDelimiters) {
    Records records(head, delimiter);
    for (int i = 0; i < kMaxTitleRecords && records.NextFilled() && records.line() < end_line;
         ++i) {
      Header header = ReadHeader(records, delimiter, wanted);
      if (best && header.found() < best->header.found()) continue;
      // The rows between a header and its repeat are no title, however damaged.
      if (best && delimiter == best->header.delimiter && header.names == best->header.names &&
          header.line > best->data_line) {
        continue;
      }
      Candidate candidate = Examine(records, std::move(header));
      // Any sentence splits at its spaces.
      if (delimiter == ' ' && !candidate.above_numbers && candidate.has_rows &&
          candidate.header.names.size() != wanted.size()) {
        continue;
      }
      if (!best || candidate.rank() > best->rank()) best = std::move(candidate);
    }
  }
  return best;
}

absl::Status CheckColumns(const Header& header, std::span<const std::string> wanted) {
  const std::string place = header.line > 0 ? absl::StrCat("line ", header.line, ": ") : "";
  const size_t missing = std::ranges::find(header.columns, kNoColumn) - header.columns.begin();
  if (missing == wanted.size()) {
    if (header.repeated.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(place, "two columns are named '", header.repeated, "'"));
  }
  std::vector<std::string> shown;
  for (const std::string& name : header.names) {
    if (shown.size() < kShownNames) shown.push_back(QuoteField(name));
  }
  return absl::InvalidArgumentError(
      absl::StrCat(place, "no column is named '", wanted[missing], "'; the header has ",
                   absl::StrJoin(shown, ", "), shown.size() < header.names.size() ? ", ..." : "",
                   ". Rename the column, or give the names to use with --columns"));
}

NumberStyle UsualStyle(char delimiter) {
  return NumberStyle::Assumed(delimiter == ';' ? ',' : '.');
}

absl::StatusOr<Layout> WithHeader(Candidate candidate, std::span<const std::string> wanted) {
  Header& header = candidate.header;
  SN_RETURN_IF_ERROR(CheckColumns(header, wanted));
  const size_t width = header.names.size();
  return Layout{.delimiter = header.delimiter,
                .style = UsualStyle(header.delimiter),
                .header = std::move(header.names),
                .columns = std::move(header.columns),
                .width = width,
                .data_offset = candidate.data_offset,
                .data_line = candidate.data_line,
                .title = {candidate.data_line - 2, header.line == 1 ? 2 : 1},
                .has_rows = candidate.has_rows};
}

// Every column, in order, from the start of the file.
Layout ByPosition(char delimiter, size_t width) {
  // In a lone column without a header, "1,5" may be two columns.
  Layout layout{.delimiter = delimiter,
                .style = width == 1 ? NumberStyle::Plain() : UsualStyle(delimiter),
                .columns = std::vector<size_t>(width),
                .width = width,
                .has_rows = true};
  std::iota(layout.columns.begin(), layout.columns.end(), 0);
  return layout;
}

void StartAt(const Records& record, Layout& layout) {
  layout.data_offset = record.offset();
  layout.data_line = record.line();
  layout.title = {record.line() - 1, 1};
}

// As "Y value  X value" does for x and y.
bool NamesInAnotherOrder(std::string_view text, std::span<const std::string> wanted) {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(text), absl::ByAnyChar(" \t,;|:#\"'()[]_-./"), absl::SkipEmpty());
  Header header = Match({.names = {words.rbegin(), words.rend()}}, wanted);  // First mentions win.
  std::erase(header.columns, kNoColumn);
  return !std::ranges::is_sorted(header.columns, std::greater());
}

// Columns go by position. The text above them must be a title, not a header with other names.
absl::StatusOr<Layout> WithoutHeader(std::string_view head, const NumericRecord& first,
                                     std::span<const std::string> wanted) {
  Records records(head, first.delimiter);
  bool titled = false;
  for (; records.NextFilled() && records.line() < first.line; titled = true) {
    const Fields& fields = records.fields();
    const Header header = ReadHeader(records, first.delimiter, wanted);
    const bool same_width = header.names.size() == first.width;
    const bool comment = IsComment(records);
    // Rows may leave out their last cells, so a header need not have their width.
    const bool in_columns = same_width || (fields.size() > 1 && first.delimiter != ' ');
    if (!comment && (IsValue(fields[0]) || (in_columns && std::ranges::any_of(fields, IsValue)))) {
      break;  // A damaged row.
    }
    const bool commented_row = std::ranges::all_of(header.names, IsValue);
    if (comment ? same_width && first.width > 1 && !commented_row : in_columns) {
      SN_RETURN_IF_ERROR(CheckColumns(header, wanted));
    }
    if (NamesInAnotherOrder(records.text(), wanted)) {
      return LineError(records.line(), QuoteField(records.text()), " suggests another order than ",
                       absl::StrJoin(wanted, ", "),
                       ". Put a header with those names above the rows");
    }
  }
  if (first.width != wanted.size()) {
    return LineError(first.line, "expected ", wanted.size(), " (", absl::StrJoin(wanted, ", "),
                     ") and found ", first.width, first.width == 1 ? " column" : " columns",
                     ", with no header that names them");
  }
  Layout layout = ByPosition(first.delimiter, first.width);
  if (titled) StartAt(records, layout);
  return layout;
}

// Whether each row, such as "20,5", is a number as a whole.
bool EachRowIsOneNumber(std::string_view rows) {
  for (Records records(rows, '\t'); records.NextFilled();) {
    if (!IsComment(records) && !IsNumber(records.text())) return false;
  }
  return true;
}

// Takes the columns of the first row of numbers. A text of that width just above is their header.
absl::StatusOr<Layout> AllColumns(std::string_view head, const PointsFormat& format) {
  const std::optional<NumericRecord> first = FirstNumericRecord(head, format.width);
  if (!first) return Layout{.data_offset = head.size()};
  Records records(head, first->delimiter);
  std::vector<std::string> above;
  while (records.NextFilled() && records.line() < first->line) {
    if (above.empty() || !IsComment(records))
      above = HeaderNames(records.fields(), first->delimiter);
  }
  Layout layout = ByPosition(first->delimiter, first->width);
  if (above.size() == first->width) {
    layout.header = std::move(above);
  } else if (first->delimiter == ',' && format.width == 0 && !format.several_columns &&
             format.decimal != '.' && EachRowIsOneNumber(head.substr(records.offset()))) {
    if (!format.decimal) {
      return LineError(first->line, QuoteField(records.text()), " may be one number or ",
                       first->width, ". Say whether '.' or ',' is the decimal mark with --decimal");
    }
    layout = ByPosition('\t', 1);
  }
  StartAt(records, layout);
  if (!layout.header.empty()) --layout.title.count;
  return layout;
}

absl::StatusOr<Layout> FindColumns(std::string_view head, std::span<const std::string> wanted) {
  const std::optional<NumericRecord> numeric = FirstNumericRecord(head, wanted.size());
  // A lone number above a wider table is part of its title.
  const bool in_title = numeric && numeric->width < wanted.size();
  const int64_t end_line = numeric && !in_title ? numeric->line : INT64_MAX;
  std::optional<Candidate> best = BestHeader(head, end_line, wanted);
  const size_t found = best ? best->header.found() : 0;
  if (numeric && found == 0) return WithoutHeader(head, *numeric, wanted);
  if (best) return WithHeader(*std::move(best), wanted);
  Layout only_empty_rows = ByPosition(',', wanted.size());
  only_empty_rows.has_rows = false;
  return only_empty_rows;
}

}  // namespace

absl::StatusOr<Layout> DetectLayout(std::string_view head, const PointsFormat& format) {
  SN_ASSIGN_OR_RETURN(Layout layout, format.names.empty() ? AllColumns(head, format)
                                                          : FindColumns(head, format.names));
  if (format.decimal) layout.style = NumberStyle::Stated(*format.decimal);
  size_t rows = 0, hashed = 0;
  for (Records records(head.substr(layout.data_offset), layout.delimiter); records.NextFilled();) {
    if (records.remark()) continue;
    ++rows;
    if (IsComment(records)) ++hashed;
    for (const size_t column : layout.columns) {
      if (column < records.fields().size()) layout.style.Learn(records.fields()[column]);
    }
  }
  layout.hash_labels = hashed == rows && rows > 1;
  return layout;
}

absl::StatusOr<std::vector<size_t>> MatchColumns(std::vector<std::string> header,
                                                 std::span<const std::string> wanted) {
  Header matched = Match({.names = std::move(header)}, wanted);
  SN_RETURN_IF_ERROR(CheckColumns(matched, wanted));
  return std::move(matched.columns);
}

}  // namespace simplexnet::cli
