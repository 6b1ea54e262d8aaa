#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/points/layout.h"
#include "client/points/rows.h"

namespace simplexnet::cli {

// Whole rows of a points file.
struct RawBlock {
  std::string bytes;
  int64_t first_line = 1;
};

// Reads a table of points, in text as people save it or as .npy, in bounded memory. Cutting the
// file into blocks is cheap and serial; any number of threads may parse them meanwhile.
class PointsReader {
 public:
  static constexpr size_t kMaxRecordBytes = 16 << 20;

  // Reads the start of the file open as `descriptor`, which stays the caller's. The format must
  // have names.
  static absl::StatusOr<std::unique_ptr<PointsReader>> Open(int descriptor, PointsFormat format,
                                                            std::stop_token stop = {});

  virtual ~PointsReader() = default;

  // About `bytes` of the file, or less if a pipe has no more for now. Empty at the end.
  virtual absl::StatusOr<RawBlock> Read(size_t bytes) = 0;

  // An error names the place and the cause.
  virtual absl::StatusOr<PointBlock> Parse(const RawBlock& block) const = 0;

  // For messages, an entry of PointBlock::lines as "line 5" or "row 4".
  virtual std::string Place(int64_t line) const = 0;

  // What was skipped above the first block.
  virtual Skipped title() const { return {}; }
};

}  // namespace simplexnet::cli
