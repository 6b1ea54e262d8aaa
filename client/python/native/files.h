#pragma once

// What the Python module does with a network's files and messages, with no Python in it.

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/network/byte_stream.h"

namespace simplexnet::python {

// The serialized v1::Network that a server would send for it, if it had the id `name`.
absl::StatusOr<std::string> DescribeNetwork(const Network& network, std::string_view name);

// Answers a serialized v1::DownloadWeightsRequest as a server would, with the file's bytes in
// `sink` and its description returned. Where a server would build another network to make room for
// the file's rounding, this gives FailedPrecondition.
absl::StatusOr<std::string> Download(std::shared_ptr<const Network> network,
                                     std::string_view request, ByteSink sink);

}  // namespace simplexnet::python
