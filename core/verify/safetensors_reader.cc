#include "core/verify/safetensors_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace simplexnet {
namespace {

using Json = nlohmann::json;
using Range = std::pair<uint64_t, uint64_t>;

constexpr uint64_t kMostHeaderBytes = 100'000'000;  // As in the format's own reader.

absl::Status Malformed(const std::string& cause) {
  return absl::InvalidArgumentError(absl::StrCat("this is not a whole weights file: ", cause));
}

std::optional<std::vector<uint64_t>> Counts(const Json& tensor, const char* key) {
  const auto list = tensor.find(key);
  if (list == tensor.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&Json::is_number_unsigned))) {
    return std::nullopt;
  }
  return list->get<std::vector<uint64_t>>();
}

absl::StatusOr<Range> ReadTensor(const std::string& name, const Json& entry, std::string_view data,
                                 Safetensors::Tensor& tensor) {
  const auto type = entry.find("dtype");
  const auto shape = Counts(entry, "shape"), offsets = Counts(entry, "data_offsets");
  if (type == entry.end() || !type->is_string() || !shape || !offsets || offsets->size() != 2) {
    return Malformed(absl::StrCat("the tensor ", name, " lacks its type, shape or offsets"));
  }
  tensor.type = type->get<std::string>();
  if (tensor.type != "F64" && tensor.type != "I64") {
    return Malformed(absl::StrCat("the tensor ", name, " is ", tensor.type, ", not F64 or I64"));
  }
  const uint64_t begin = offsets->front(), end = offsets->back();
  if (begin > end || end > data.size()) {
    return Malformed(absl::StrCat("it ends before the tensor ", name, " does"));
  }
  uint64_t bytes = Safetensors::kEntryBytes;
  bool overflow = false;
  for (const uint64_t length : *shape) overflow |= __builtin_mul_overflow(bytes, length, &bytes);
  if (overflow || bytes != end - begin) {
    return Malformed(absl::StrCat("the shape of the tensor ", name, " does not fit its size"));
  }
  tensor.shape = *shape;
  tensor.bytes = data.substr(begin, bytes);
  return Range(begin, end);
}

}  // namespace

absl::StatusOr<Safetensors> Safetensors::Read(std::string_view file) {
  uint64_t header_bytes = 0;
  file.remove_prefix(file.copy(reinterpret_cast<char*>(&header_bytes), sizeof header_bytes));
  if (!file.starts_with('{') || header_bytes > kMostHeaderBytes) {
    return absl::InvalidArgumentError(
        "this is not a safetensors file; download the network as NAME.safetensors");
  }
  if (header_bytes > file.size()) return Malformed("it ends within its header");
  const Json header = Json::parse(file.substr(0, header_bytes), nullptr, false);
  if (!header.is_object()) return Malformed("its header is not a JSON object");
  const std::string_view data = file.substr(header_bytes);

  Safetensors result;
  std::vector<Range> ranges = {{data.size(), data.size()}};
  for (const auto& [name, entry] : header.items()) {
    if (!entry.is_object()) return Malformed(absl::StrCat("the entry ", name, " is no object"));
    if (name != "__metadata__") {
      const absl::StatusOr<Range> range = ReadTensor(name, entry, data, result.tensors[name]);
      if (!range.ok()) return range.status();
      ranges.push_back(*range);
      continue;
    }
    for (const auto& [key, value] : entry.items()) {
      if (!value.is_string()) return Malformed(absl::StrCat("the key ", key, " holds no text"));
      result.metadata[key] = value.get<std::string>();
    }
  }
  // The format leaves no room for bytes that another reader might take for a tensor.
  std::ranges::sort(ranges);
  uint64_t position = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != position) return Malformed("its tensors overlap, or do not fill it");
    position = end;
  }
  return result;
}

}  // namespace simplexnet
