#pragma once

// One stored file: samples, or a receipt. docs/samples.md gives the format.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/file_system.h"

namespace simplexnet {

// How one caller's function compared with the samples of a series.
struct Receipt {
  // The samples on which it agreed: too few to tell, a spread over the box, or all.
  enum class Coverage : uint32_t { kTooFew, kSpread, kAll };

  std::string fingerprint;  // A SHA-256 in hex, or empty if the caller gave none.
  Coverage coverage = Coverage::kTooFew;
  bool adds_samples = false;  // Later samples may be this function's.
  uint64_t stored = 0;        // The samples that the series had.
  uint64_t checked = 0;       // How far the check came, in their SpreadOrder.
  std::vector<double> gaps;   // The largest difference in each output.
};

struct Segment {
  std::string name;         // Of the function.
  std::string domain;       // The SHA-256 of its variables and box, in hex.
  uint32_t generation = 0;  // Higher for a later version of the function.
  uint32_t inputs = 0, outputs = 0;
  uint64_t count = 0;
  std::vector<double> points, values;  // [count, inputs] and [count, outputs].
  std::optional<Receipt> receipt;      // In place of samples.
};

int64_t SegmentBytes(int64_t numbers);
int64_t ReceiptBytes(int64_t outputs);
std::string EncodeSegment(const Segment& segment);

// Gives DataLoss if the file is damaged, and Unimplemented if it needs a later release. Unless
// `whole` is set, it leaves out the points and values, or the receipt.
absl::StatusOr<Segment> ReadSegment(Blob& file, bool whole);

}  // namespace simplexnet
