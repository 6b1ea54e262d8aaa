#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/build/network.h"
#include "core/export/document/sections.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

// Refuses a network that would give gigabytes of text, which no compiler or solver reads. `file` is
// the format's name in the message.
absl::Status CheckTextSize(const Network& network, const char* file);

// Of a file that holds an integer network, which has no rounding of its own.
inline ForwardBounds BoundsOfIntegers(const Network& network) {
  const std::vector<double>& bounds = network.certificate.error_bounds;
  return {std::vector<double>(bounds.size()), bounds, std::vector<double>(bounds.size())};
}

// What these return is of no use once `interrupt` has given an error.
absl::StatusOr<Document> SafetensorsDocument(const Network& network, const Interrupt& interrupt);
absl::StatusOr<Document> OnnxDocument(const Network& network, const Interrupt& interrupt);
absl::StatusOr<Document> OnnxReluDocument(const Network& network, Arithmetic arithmetic,
                                          const Interrupt& interrupt);
absl::StatusOr<Document> CDocument(const Network& network, const std::string& prefix,
                                   Arithmetic arithmetic, const Interrupt& interrupt);
absl::StatusOr<Document> CIntegerDocument(const Network& network, const std::string& prefix);
absl::StatusOr<Document> LpDocument(const Network& network, const std::string& prefix,
                                    const Interrupt& interrupt);

}  // namespace simplexnet::exports
