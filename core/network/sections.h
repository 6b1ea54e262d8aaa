#pragma once

// The container of the store's files: a preamble, then named sections with chained checksums.

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/network/byte_stream.h"
#include "core/network/huge_pages.h"

namespace simplexnet {

static_assert(std::endian::native == std::endian::little,
              "sections hold arrays as memory has them");

struct Section {
  // A field is a number, a string or a vector of numbers. It must outlive the section.
  template <class Field>
  Section(std::string_view name, const Field& field) : name(name) {
    if constexpr (std::is_trivially_copyable_v<Field>) {
      bytes = {reinterpret_cast<const char*>(&field), sizeof(field)};
    } else {
      bytes = {reinterpret_cast<const char*>(field.data()), std::span(field).size_bytes()};
    }
  }

  std::string_view name;  // At most 24 bytes.
  std::string_view bytes;
};

// A visitor of fields that adds a section to `part` for each that is not empty.
inline auto AddTo(std::vector<Section>& part) {
  return [&part](std::string_view name, const auto& field) {
    if (const Section section(name, field); !section.bytes.empty()) part.push_back(section);
  };
}

// A file's sections. Each part gets a closing section as it is written.
struct Parts {
  std::vector<Section> head, body;
  uint64_t version = 1;              // Of the oldest format whose readers understand them.
  std::vector<Section> tables = {};  // A part between those two, unless it is empty.

  uint64_t size() const;
  absl::Status Write(ByteSink sink) const;
};

absl::Status Damaged(std::string_view cause);
inline absl::Status Inconsistent() { return Damaged("its parts do not fit together"); }

class SectionReader {
 public:
  SectionReader(ByteSource source, uint64_t size) : source_(source), size_(size) {}

  // Reads one part. fields(visit) must call visit(name, field) on each field that it knows.
  // Unknown sections are checked and skipped, and fields without a section stay as they are.
  template <class Fields>
  absl::Status ReadPart(const Fields& fields) {
    return ReadSections([&](std::string_view name, uint64_t size) {
      std::optional<std::span<char>> room;
      fields([&](std::string_view known, auto& field) {
        if (name == known) room = MakeRoom(field, size);
      });
      return room;
    });
  }

  bool at_end() const { return position_ == size_; }

 private:
  // Where a section's bytes go, or nothing to skip them. Room of another size means damage.
  using Destination =
      absl::FunctionRef<std::optional<std::span<char>>(std::string_view name, uint64_t size)>;

  template <class Field>
  static std::span<char> MakeRoom(Field& field, uint64_t size) {
    if constexpr (std::is_trivially_copyable_v<Field>) {
      return {reinterpret_cast<char*>(&field), sizeof(field)};
    } else {
      AssignOnHugePages(field, size / sizeof(field[0]));
      return {reinterpret_cast<char*>(field.data()), std::span(field).size_bytes()};
    }
  }

  absl::Status ReadSections(Destination destination);
  absl::Status Read(void* bytes, size_t size);

  ByteSource source_;
  uint64_t size_, position_ = 0, checksum_ = 0;
};

}  // namespace simplexnet
