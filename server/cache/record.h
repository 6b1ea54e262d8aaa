#pragma once

// A network as the stores hold it: the core's file, with a note of its id and its build.

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/build/serialization.h"
#include "server/store/quota.h"

namespace simplexnet {

// What is known about a network that does not follow from its request.
struct Origin {
  Id id;
  double build_seconds = 0;
  int64_t created = 0;  // Seconds since 1970.
  int64_t stored_bytes = 0;
};

struct Record {
  Network network;
  Origin origin;

  bool outdated() const { return IsOutdated(network.problem, network.certificate); }
};

// All but the mesh and its values.
struct RecordHead {
  NetworkSummary summary;
  Origin origin;
};

// Returns the bytes stored.
absl::StatusOr<int64_t> WriteRecord(const Record& record, Quota& quota);

// These give DataLoss if the file is damaged or belongs to another id.
absl::StatusOr<Record> ReadRecord(const Id& id, Blob& file);
absl::StatusOr<RecordHead> ReadRecordHead(const Id& id, Blob& file);
// From the head that came with a listing.
absl::StatusOr<RecordHead> ReadRecordHead(const Store::Entry& entry);

}  // namespace simplexnet
