#include "client/points/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/points/cells.h"

namespace simplexnet::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kLengthOffset = kNpyMagic.size() + 2;  // After the version.
constexpr int64_t kMaxItemBytes = 1 << 20;              // Far above any row of a table.

double FromHalf(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

// Walks a Python literal. Commas are passed over like spaces.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool Take(std::string_view token) {
    Skip();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool TakeString(std::string& text) {
    const char quote = Take("'") ? '\'' : Take("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == rest_.npos) return false;
    text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return true;
  }

  bool TakeCount(int64_t& count) {
    Skip();
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    rest_.remove_prefix(end - rest_.data());
    Take("L");  // Python 2.
    return error == std::errc() && count >= 0;
  }

 private:
  void Skip() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,"), rest_.size())); }

  std::string_view rest_;
};

// Takes a type, and appends a field of it. Python objects have no size, and fail.
bool TakeField(Literal& literal, std::string name, NpyHeader& header) {
  std::string type;
  int64_t size = 0;
  if (!literal.TakeString(type) || type.size() < 3 || type[1] == 'O' ||
      !Literal(std::string_view(type).substr(2)).TakeCount(size) || size > kMaxItemBytes) {
    return false;
  }
  const size_t bytes = type[1] == 'U' ? size * sizeof(char32_t) : size;
  header.fields.push_back({std::move(name), std::move(type), header.item_bytes, bytes});
  header.item_bytes += bytes;
  return header.item_bytes <= kMaxItemBytes;
}

bool TakeFields(Literal& literal, NpyHeader& header) {
  header.structured = literal.Take("[");
  if (!header.structured) return TakeField(literal, "", header);
  for (std::string name; literal.Take("(");) {
    if (!literal.TakeString(name) || !TakeField(literal, name, header) || !literal.Take(")")) {
      return false;
    }
  }
  return literal.Take("]");
}

bool TakeShape(Literal& literal, std::vector<int64_t>& shape) {
  if (!literal.Take("(")) return false;
  while (!literal.Take(")")) {
    if (!literal.TakeCount(shape.emplace_back())) return false;
  }
  return true;
}

bool SizeFits(const NpyHeader& header) {
  // Half the range leaves room for the header's length.
  auto bytes = static_cast<int64_t>(2 * header.item_bytes);
  return bytes > 0 && std::ranges::none_of(header.shape, [&](int64_t count) {
           return __builtin_mul_overflow(bytes, std::max<int64_t>(count, 1), &bytes);
         });
}

}  // namespace

absl::Status NpyField::CheckReal() const {
  const char kind = type[1];
  if (std::has_single_bit(bytes) && bytes <= sizeof(double) &&
      (kind == 'i' || kind == 'u' || kind == 'b' || (kind == 'f' && bytes > 1))) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(name.empty() ? "the array" : QuoteField(name),
                                                 " has the type ", QuoteField(type),
                                                 ". Save real numbers, as with astype(float)"));
}

double NpyField::Read(const char* item) const {
  uint64_t bits = 0;
  std::memcpy(&bits, item + offset, bytes);
  const size_t unused = 8 * (sizeof bits - bytes);
  if (type[0] == '>') bits = __builtin_bswap64(bits) >> unused;
  if (type[1] == 'i') return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
  if (type[1] != 'f') return static_cast<double>(bits);
  if (bytes == sizeof(double)) return std::bit_cast<double>(bits);
  if (bytes == sizeof(float)) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return FromHalf(bits);
}

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view file) {
  absl::Status damaged =
      absl::InvalidArgumentError("has a .npy header that is damaged or cut short");
  uint32_t length = 0;
  if (file.size() < kLengthOffset + sizeof length) return damaged;
  const int version = static_cast<unsigned char>(file[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    return absl::InvalidArgumentError(
        absl::StrCat("is .npy of version ", version, ", and only 1 to 3 are known"));
  }
  const size_t start = kLengthOffset + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
  std::memcpy(&length, &file[kLengthOffset], start - kLengthOffset);
  NpyHeader header{.data_offset = start + length};
  Literal literal(file.substr(start, length));
  if (header.data_offset > file.size() || !literal.Take("{")) return damaged;

  bool has_order = false, has_shape = false;
  for (std::string key; literal.TakeString(key) && literal.Take(":");) {
    if (key == "descr" && header.fields.empty()) {
      if (TakeFields(literal, header)) continue;
      return absl::InvalidArgumentError(
          "holds Python objects or nested fields. Save real numbers, as with astype(float)");
    }
    if (key == "fortran_order") {
      header.fortran_order = literal.Take("True");
      has_order = header.fortran_order || literal.Take("False");
    } else if (key == "shape" && !has_shape && TakeShape(literal, header.shape)) {
      has_shape = true;
    } else {
      return damaged;
    }
  }
  if (!literal.Take("}") || !has_order || !has_shape || !SizeFits(header)) return damaged;
  return header;
}

std::string FormatNpyHeader(std::span<const int64_t> shape) {
  constexpr size_t kTotalBytes = 128;  // The format wants a multiple of 64.
  constexpr size_t kLength = kTotalBytes - kLengthOffset - sizeof(uint16_t);
  std::string header(kNpyMagic);
  header += {1, 0, kLength, 0};
  absl::StrAppend(&header, "{'descr': '<f8', 'fortran_order': False, 'shape': ", FormatShape(shape),
                  ", }");
  header.resize(kTotalBytes - 1, ' ');
  return header + "\n";
}

std::string FormatShape(std::span<const int64_t> shape) {
  return absl::StrCat("(", absl::StrJoin(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

}  // namespace simplexnet::cli
