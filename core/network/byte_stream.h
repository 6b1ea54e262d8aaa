#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace simplexnet {

// Takes the next bytes of a file, at most 1 MiB at a time.
using ByteSink = absl::FunctionRef<absl::Status(std::string_view bytes)>;
// Fills all of `bytes` with the next bytes of a file. It is never asked to pass the stated size.
using ByteSource = absl::FunctionRef<absl::Status(std::span<char> bytes)>;

// For ranged reads: given a file's first kPreambleBytes, the size of its head. ReadSummary accepts
// that prefix in place of the file.
inline constexpr size_t kPreambleBytes = 32;
absl::StatusOr<uint64_t> HeadSize(std::string_view preamble);

}  // namespace simplexnet
