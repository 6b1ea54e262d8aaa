#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/proof/exports/forward_bound.h"

namespace simplexnet::exports {

static_assert(std::endian::native == std::endian::little, "The binary formats are little-endian");

// A run of items in a file, any of which can be made without those before it.
struct Section {
  int64_t items = 0;
  int64_t item_bytes = 0;  // 0 if the items differ in size.
  // Appends the items from `first` up to `last`. Threads may call it at once.
  std::function<void(int64_t first, int64_t last, std::string& out)> append;

  int64_t bytes() const { return items * item_bytes; }
};

// What a format makes of a network. The sections may refer to the network.
struct Document {
  std::vector<Section> sections;
  ForwardBounds bounds;
  int64_t table_bytes = 0;  // Of a C header.
};

// Empty if some section's items differ in size.
std::optional<int64_t> TotalBytes(const std::vector<Section>& sections);

Section Literal(std::string bytes);

// `append(i, out)` appends item i, of any size.
Section TextItems(int64_t items, std::function<void(int64_t, std::string&)> append);

template <typename T>
void AppendBinary(std::span<const T> numbers, std::string& out) {
  out.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

// `fill(i, row)` writes the `width` numbers of row i.
template <typename T, typename Fill>
Section BinaryRows(int64_t rows, int64_t width, const Fill& fill) {
  return {rows, width * static_cast<int64_t>(sizeof(T)),
          [width, fill](int64_t first, int64_t last, std::string& out) {
            std::vector<T> numbers((last - first) * width);
            for (int64_t i = first; i < last; ++i) fill(i, numbers.data() + (i - first) * width);
            AppendBinary<T>(numbers, out);
          }};
}

// The same for rows of any length, from `entry(row, column)`.
template <typename T, typename Entry>
Section BinaryMatrix(int64_t rows, int64_t columns, const Entry& entry) {
  return {rows * columns, sizeof(T),
          [columns, entry](int64_t first, int64_t last, std::string& out) {
            std::vector<T> numbers(last - first);
            int64_t row = first / columns, column = first % columns;
            for (T& number : numbers) {
              number = entry(row, column);
              if (++column == columns) ++row, column = 0;
            }
            AppendBinary<T>(numbers, out);
          }};
}

// The entries of `array`, which must outlive the section, as numbers of type T.
template <typename T, typename Entry>
Section BinaryArray(const std::vector<Entry>& array) {
  return BinaryRows<T>(array.size(), 1, [data = array.data()](int64_t i, T* to) { *to = data[i]; });
}

}  // namespace simplexnet::exports
