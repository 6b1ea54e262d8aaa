#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace simplexnet {

// A safetensors file whose entries all take 8 bytes. It points into the file's bytes.
struct Safetensors {
  static constexpr size_t kEntryBytes = 8;

  struct Tensor {
    std::string type;  // "F64" or "I64".
    std::vector<uint64_t> shape;
    std::string_view bytes;

    size_t size() const { return bytes.size() / kEntryBytes; }
    template <typename Number>
    Number at(size_t i) const {
      static_assert(sizeof(Number) == kEntryBytes);
      Number entry;
      std::memcpy(&entry, bytes.data() + i * kEntryBytes, kEntryBytes);
      return entry;
    }
  };

  // Any bytes are safe to pass. What is not such a file gives InvalidArgument.
  static absl::StatusOr<Safetensors> Read(std::string_view file);

  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

}  // namespace simplexnet
