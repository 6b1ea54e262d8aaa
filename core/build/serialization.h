#pragma once

// The store's file for a whole Network. docs/evaluation.md gives the format.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/network/byte_stream.h"
#include "core/network/layered.h"

namespace simplexnet {

// What the head of a file says, which is enough to list a network without loading it.
struct NetworkSummary {
  Problem problem;  // If only the head was read, its tables are outlines.
  Certificate certificate;
  int inputs = 0, outputs = 0;
  int64_t simplex_count = 0, vertex_count = 0;
  int64_t first_width = 0, second_width = 0;
  double lipschitz = 0;
  std::optional<Rounds> rounds;    // Of the vertex map, if there is one.
  std::vector<UnitSummary> units;  // Of a layered network.
  int64_t memory_bytes = 0;        // Once loaded.
  std::string note;                // The caller's own bytes, such as the build time.
};

NetworkSummary Summarize(const Network& network, std::string_view note = {});

// How many bytes WriteNetwork gives.
uint64_t SerializedSize(const Network& network, std::string_view note = {});

// Fails only with the sink's error.
absl::Status WriteNetwork(const Network& network, std::string_view note, ByteSink sink);

// The same bytes at once.
std::string SerializeNetwork(const Network& network, std::string_view note = {});

struct StoredNetwork {
  Network network;
  std::string note;
};

// The readers take any bytes, and allocate no more than a small multiple of `size`. They fail with
// the source's error, with DataLoss if the file is damaged or cut short, and with Unimplemented if
// it is intact but needs a later release. ReadSummary reads and checks only the head.
absl::StatusOr<NetworkSummary> ReadSummary(ByteSource source, uint64_t size);
absl::StatusOr<StoredNetwork> ReadNetwork(ByteSource source, uint64_t size);
absl::StatusOr<NetworkSummary> ReadSummary(std::string_view file);
absl::StatusOr<StoredNetwork> ReadNetwork(std::string_view file);

}  // namespace simplexnet
