#include "core/export/document/sections.h"

#include <utility>

namespace simplexnet::exports {

std::optional<int64_t> TotalBytes(const std::vector<Section>& sections) {
  int64_t bytes = 0;
  for (const Section& section : sections) {
    if (section.item_bytes == 0) return std::nullopt;
    bytes += section.bytes();
  }
  return bytes;
}

Section Literal(std::string bytes) {
  const auto size = static_cast<int64_t>(bytes.size());
  return {size, 1, [bytes = std::move(bytes)](int64_t first, int64_t last, std::string& out) {
            out.append(bytes, first, last - first);
          }};
}

Section TextItems(int64_t items, std::function<void(int64_t, std::string&)> append) {
  return {items, 0, [append = std::move(append)](int64_t first, int64_t last, std::string& out) {
            for (int64_t i = first; i < last; ++i) append(i, out);
          }};
}

}  // namespace simplexnet::exports
