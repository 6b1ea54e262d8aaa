#include "client/points/npy_reader.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/points/npy.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

constexpr size_t kMaxHeaderBytes = 1 << 20;  // Enough for tens of thousands of named fields.

// An array as rows of points.
struct Rows {
  int64_t count = 0;
  size_t bytes = 0;               // Of one.
  std::vector<NpyField> columns;  // For each name, with its offset in the row.
  bool by_columns = false;        // The file holds one whole column after another.
};

absl::StatusOr<Rows> FindRows(const NpyHeader& header, const std::vector<std::string>& names) {
  const std::vector<int64_t>& shape = header.shape;
  const int64_t width = header.structured ? 1 : std::ssize(names);
  const bool lone_column = width == 1 && shape.size() <= 1;
  if (!lone_column && (shape.empty() || shape.size() > 2 || shape.back() != width)) {
    return absl::InvalidArgumentError(absl::StrCat("has the shape ", FormatShape(shape),
                                                   ", but needs (count, ", width, ") for ",
                                                   absl::StrJoin(names, ", ")));
  }
  Rows rows{.count = shape.size() == (lone_column ? 1 : 2) ? shape[0] : 1,
            .bytes = header.item_bytes * width};
  rows.by_columns = header.fortran_order && width > 1 && rows.count > 1;
  if (header.structured) {
    std::vector<std::string> given;
    given.reserve(header.fields.size());
    for (const NpyField& field : header.fields) given.push_back(field.name);
    SN_ASSIGN_OR_RETURN(const std::vector<size_t> columns, MatchColumns(std::move(given), names));
    for (const size_t column : columns) rows.columns.push_back(header.fields[column]);
  } else {
    rows.columns.assign(width, header.fields[0]);
    for (int64_t i = 0; i < width; ++i) rows.columns[i].offset = i * header.item_bytes;
  }
  for (const NpyField& column : rows.columns) SN_RETURN_IF_ERROR(column.CheckReal());
  return rows;
}

class NpyReader final : public PointsReader {
 public:
  NpyReader(Input input, PointsFormat format, Rows rows, size_t data_offset)
      : input_(std::move(input)),
        format_(std::move(format)),
        rows_(std::move(rows)),
        data_offset_(data_offset) {}

  absl::StatusOr<RawBlock> Read(size_t bytes) override {
    const int64_t count =
        std::min<int64_t>(std::max<size_t>(bytes / rows_.bytes, 1), rows_.count - done_);
    SN_ASSIGN_OR_RETURN(std::string data, count > 0 ? Next(count) : Beyond());
    if (data.size() != count * rows_.bytes) {
      return absl::InvalidArgumentError(absl::StrCat(
          count > 0 ? "is cut short: its header promises " : "has more data after its array of ",
          rows_.count, " rows"));
    }
    return RawBlock{std::move(data), std::exchange(done_, done_ + count)};
  }

  absl::StatusOr<PointBlock> Parse(const RawBlock& block) const override {
    const size_t count = block.bytes.size() / rows_.bytes;
    PointBlock result;
    result.points.reserve(count * rows_.columns.size());
    for (size_t row = 0; row < count; ++row) {
      result.lines.push_back(block.first_line + static_cast<int64_t>(row));
      for (size_t i = 0; i < rows_.columns.size(); ++i) {
        const NpyField& column = rows_.columns[i];
        const size_t at =
            rows_.by_columns ? column.offset * (count - 1) + row * column.bytes : row * rows_.bytes;
        result.points.push_back(column.Read(&block.bytes[at]));
        if (format_.allow_nan || !std::isnan(result.points.back())) continue;
        return absl::InvalidArgumentError(
            absl::StrCat(Place(result.lines.back()), ": ", format_.names[i], " is NaN"));
      }
    }
    return result;
  }

  std::string Place(int64_t line) const override { return absl::StrCat("row ", line); }

 private:
  // The next rows, in the file's own order.
  absl::StatusOr<std::string> Next(int64_t count) {
    if (!rows_.by_columns) return Take(count * rows_.bytes);
    std::string data;
    for (const NpyField& column : rows_.columns) {
      const size_t start = data_offset_ + column.offset * rows_.count + done_ * column.bytes;
      SN_ASSIGN_OR_RETURN(const std::string part, input_.ReadAt(start, count * column.bytes));
      data += part;
    }
    return data;
  }

  // The byte after the array, if there is one, as when np.save was called twice on one file.
  absl::StatusOr<std::string> Beyond() {
    return rows_.by_columns ? input_.ReadAt(data_offset_ + rows_.count * rows_.bytes, 1) : Take(1);
  }

  absl::StatusOr<std::string> Take(size_t bytes) {
    SN_RETURN_IF_ERROR(input_.Fill(bytes));
    return input_.Take(bytes);
  }

  Input input_;
  const PointsFormat format_;
  const Rows rows_;
  const size_t data_offset_;
  int64_t done_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<PointsReader>> OpenNpy(Input input, PointsFormat format) {
  SN_RETURN_IF_ERROR(input.Fill(kMaxHeaderBytes));
  SN_ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(input.buffer()));
  SN_ASSIGN_OR_RETURN(Rows rows, FindRows(header, format.names));
  if (rows.by_columns && !input.seekable()) {
    return absl::InvalidArgumentError(
        "is in Fortran order, which cannot be read from a pipe. Name the file instead");
  }
  input.Take(header.data_offset);
  return std::make_unique<NpyReader>(std::move(input), std::move(format), std::move(rows),
                                     header.data_offset);
}

}  // namespace simplexnet::cli
