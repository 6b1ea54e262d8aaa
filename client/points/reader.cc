#include "client/points/reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/points/cells.h"
#include "client/points/input.h"
#include "client/points/npy.h"
#include "client/points/npy_reader.h"
#include "client/points/records.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

constexpr size_t kHeadBytes = 256 << 10;

int64_t CountLines(std::string_view text) {
  int64_t count = 0;
  for (size_t at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

size_t LengthWithoutLastBlankLines(std::string_view text) {
  const size_t last = text.find_last_not_of(" \r\n");
  return last == text.npos ? 0 : std::min(text.find('\n', last), text.size() - 1) + 1;
}

// Reads until the first point has come, and leaves it at the start of the buffer.
absl::StatusOr<Layout> FindLayout(Input& input, const PointsFormat& format) {
  const std::string& buffer = input.buffer();
  for (size_t bytes = kHeadBytes; bytes <= PointsReader::kMaxRecordBytes;) {
    const bool full = buffer.size() >= bytes;
    if (buffer.starts_with(kByteOrderMark)) input.Take(kByteOrderMark.size());
    SN_RETURN_IF_ERROR(CheckIsText(buffer));
    if (EndsLinesInReturns(buffer)) input.TranslateReturns();
    const size_t length = input.ended() ? buffer.size() : buffer.rfind('\n') + 1;
    absl::StatusOr<Layout> layout = DetectLayout({buffer.data(), length}, format);
    if (layout.ok() && (input.ended() || layout->has_rows)) {
      input.Take(layout->data_offset);
      return layout;
    }
    // The first point may be yet to come: the pipe was idle, or the rows are very wide.
    if (!layout.ok() && (input.ended() || full)) return layout.status();
    if (full) bytes *= 4;
    SN_RETURN_IF_ERROR(input.Fill(bytes, /*until_idle=*/true));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("has no point in its first ", PointsReader::kMaxRecordBytes >> 20, " MiB"));
}

class TextReader final : public PointsReader {
 public:
  TextReader(Input input, PointsFormat format, Layout layout)
      : input_(std::move(input)),
        format_(std::move(format)),
        layout_(std::move(layout)),
        line_(layout_.data_line) {}

  absl::StatusOr<RawBlock> Read(size_t bytes) override {
    size_t length = WholeRecords(bytes);
    while (length == 0 && !ReachesEnd(bytes)) {
      if (input_.buffer().size() >= bytes) {
        if (bytes >= kMaxRecordBytes) {
          return LineError(line_, "the row is longer than ", kMaxRecordBytes >> 20,
                           " MiB, or a quote is not closed");
        }
        bytes = std::min(2 * bytes, kMaxRecordBytes);
      }
      SN_RETURN_IF_ERROR(input_.Fill(bytes, /*until_idle=*/true));
      length = WholeRecords(bytes);
    }
    RawBlock block{input_.Take(length), line_};
    line_ += CountLines(block.bytes);
    return block;
  }

  absl::StatusOr<PointBlock> Parse(const RawBlock& block) const override {
    return ParseRows(block.bytes, block.first_line, layout_, format_);
  }

  std::string Place(int64_t line) const override { return absl::StrCat("line ", line); }
  Skipped title() const override { return layout_.title; }

 private:
  bool ReachesEnd(size_t bytes) const { return input_.ended() && bytes >= input_.buffer().size(); }

  // The length of the whole records within the first `bytes` of the buffer. Blank lines wait for
  // what follows them, since those that end a file are no rows.
  size_t WholeRecords(size_t bytes) const {
    std::string_view text = std::string_view(input_.buffer()).substr(0, bytes);
    if (!ReachesEnd(bytes)) {
      text = text.substr(0, text.rfind('\n') + 1);
      const bool quotes = text.find('"') != text.npos;
      for (Records records(text, layout_.delimiter); quotes && records.Next();) {
        if (!records.complete()) text = text.substr(0, records.offset());
      }
    }
    return LengthWithoutLastBlankLines(text);
  }

  Input input_;
  const PointsFormat format_;
  const Layout layout_;
  int64_t line_;  // Of the start of the buffer.
};

}  // namespace

absl::StatusOr<std::unique_ptr<PointsReader>> PointsReader::Open(int descriptor,
                                                                 PointsFormat format,
                                                                 std::stop_token stop) {
  Input input(descriptor, std::move(stop));
  SN_RETURN_IF_ERROR(input.Fill(kHeadBytes, /*until_idle=*/true));
  if (input.buffer().empty()) return absl::InvalidArgumentError("is empty");
  if (input.buffer().starts_with(kNpyMagic)) return OpenNpy(std::move(input), std::move(format));
  SN_ASSIGN_OR_RETURN(Layout layout, FindLayout(input, format));
  return std::make_unique<TextReader>(std::move(input), std::move(format), std::move(layout));
}

}  // namespace simplexnet::cli
