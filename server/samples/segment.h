#pragma once

// One stored file: samples, or a receipt. Numbers are little-endian, and hashes are SHA-256 in hex.
// Its name is 14 hex digits of the hash of the function's name, 8 for the series, which is one
// version of the function, and 10 of the file's own hash.
//   8 bytes   "SNSAMPLE"
//   4 x 4     The format's version (1 for samples, 2 for a receipt), the generation, n and m
//   8         The count of samples
//   256       The function's name, padded with zeros
//   3 x 64    Hashes of the variables and domain, of the body, and of all bytes before this last
//   one The body  The points, [count, n], then the values, [count, m], as float64
// A receipt records how one function compared with a series. Its count is 0, and the first 4 digits
// of its fingerprint take the place of 4 of its hash in its name. Its body is:
//   64        The hash of the fingerprint, or zeros
//   4         The samples that agreed: too few to tell (0), a spread over the domain (1), or all
//   (2) 4         1 if later samples may come from this function 2 x 8     The samples that the
//   series had, and how many of them were checked m x 8     The largest difference in each output,
//   as float64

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
