#include "client/points/writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/points/npy.h"

namespace simplexnet::cli {
namespace {

// Programs would take a file with one of these for what it is not. Names such as values.out and
// run.7 promise nothing.
constexpr std::array kOtherFormats = {
    ".7z",          ".arrow",   ".avro",   ".bin",     ".bz2", ".db",      ".dta",    ".f32",
    ".f64",         ".feather", ".fits",   ".gz",      ".h5",  ".hdf",     ".hdf5",   ".jld2",
    ".joblib",      ".json",    ".jsonl",  ".lz4",     ".mat", ".msgpack", ".nc",     ".npz",
    ".ods",         ".onnx",    ".orc",    ".parquet", ".pb",  ".pdf",     ".pickle", ".pkl",
    ".png",         ".pq",      ".pt",     ".pth",     ".raw", ".rda",     ".rdata",  ".rds",
    ".safetensors", ".sav",     ".sqlite", ".tar",     ".tgz", ".tif",     ".tiff",   ".xls",
    ".xlsb",        ".xlsm",    ".xlsx",   ".xml",     ".xz",  ".zarr",    ".zip",    ".zst"};

}  // namespace

absl::StatusOr<TableWriter> TableWriter::For(const std::string& path,
                                             std::vector<std::string> names, bool with_names) {
  const std::string extension =
      absl::AsciiStrToLower(path.substr(std::min(path.rfind('.'), path.size())));
  if (std::ranges::count(kOtherFormats, extension) > 0) {
    return absl::InvalidArgumentError(absl::StrCat("cannot write ", extension, " files. End ", path,
                                                   " in .csv, .tsv or .npy instead"));
  }
  TableWriter writer;
  writer.names_ = std::move(names);
  writer.with_names_ = with_names;
  writer.npy_ = extension == ".npy";
  if (extension == ".tsv") writer.delimiter_ = '\t';
  return writer;
}

std::string TableWriter::Header(int64_t rows) const {
  if (!npy_) return with_names_ ? absl::StrJoin(names_, std::string(1, delimiter_)) + "\n" : "";
  std::vector<int64_t> shape = {rows};
  if (columns() > 1) shape.push_back(std::ssize(names_));
  return FormatNpyHeader(shape);
}

std::string TableWriter::Rows(std::initializer_list<std::span<const double>> tables,
                              size_t rows) const {
  constexpr size_t kLongestNumber = 25;  // With its delimiter.
  std::string bytes(rows * columns() * (npy_ ? sizeof(double) : kLongestNumber), '\0');
  char* at = bytes.data();
  for (size_t row = 0; row < rows; ++row) {
    for (const auto table : tables) {
      const size_t width = table.size() / rows;
      for (const double value : table.subspan(row * width, width)) {
        if (npy_) {
          std::memcpy(at, &value, sizeof value);
          at += sizeof value;
        } else {
          at = std::to_chars(at, at + kLongestNumber, value).ptr;
          *at++ = delimiter_;
        }
      }
    }
    if (!npy_) at[-1] = '\n';
  }
  bytes.resize(at - bytes.data());
  return bytes;
}

}  // namespace simplexnet::cli
