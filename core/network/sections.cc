#include "core/network/sections.h"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr std::array<char, 8> kMagic = {'S', 'I', 'M', 'P', 'L', 'X', 'N', 'T'};
constexpr uint64_t kVersion = 2;
constexpr size_t kChunk = size_t{256} << 10;  // Hashed while it is still in cache.
constexpr std::string_view kClosing = "end";

struct Preamble {
  std::array<char, 8> magic = kMagic;
  uint64_t version = kVersion;  // The oldest reader that understands the file.
  uint64_t head_size = 0;
  uint64_t checksum = 0;

  uint64_t Checksum() const { return XXH3_64bits(this, offsetof(Preamble, checksum)); }
};
static_assert(sizeof(Preamble) == kPreambleBytes);

struct Header {
  std::array<char, 24> name{};
  uint64_t size = 0;
};

constexpr uint64_t kOverhead = sizeof(Header) + sizeof(uint64_t);

// The previous checksum is the seed, so sections cannot be dropped, swapped or mixed between files.
class Checksum {
 public:
  Checksum(uint64_t previous, const Header& header) {
    XXH3_64bits_reset_withSeed(&state_, previous);
    XXH3_64bits_update(&state_, &header, sizeof(header));
  }
  void Add(std::span<const char> bytes) { XXH3_64bits_update(&state_, bytes.data(), bytes.size()); }
  uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

template <class Plain>
std::string_view BytesOf(const Plain& plain) {
  return Section("", plain).bytes;
}

uint64_t PartSize(const std::vector<Section>& part) {
  uint64_t size = kOverhead;
  for (const Section& section : part) size += kOverhead + section.bytes.size();
  return size;
}

absl::Status WriteSection(std::string_view name, std::string_view bytes, uint64_t& previous,
                          ByteSink sink) {
  Header header{.size = bytes.size()};
  name.copy(header.name.data(), header.name.size());
  Checksum checksum(previous, header);
  SN_RETURN_IF_ERROR(sink(BytesOf(header)));
  for (size_t done = 0; done < bytes.size(); done += kChunk) {
    checksum.Add(bytes.substr(done, kChunk));
    SN_RETURN_IF_ERROR(sink(bytes.substr(done, kChunk)));
  }
  previous = checksum.value();
  return sink(BytesOf(previous));
}

absl::Status CutShort() { return Damaged("it is cut short"); }

absl::Status Check(const Preamble& preamble) {
  if (preamble.magic != kMagic) return Damaged("it does not start as a network file does");
  if (preamble.checksum != preamble.Checksum()) return Damaged("its preamble fails its checksum");
  if (preamble.version <= kVersion) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat("the network file has format ", preamble.version,
                                               ", and this release reads up to ", kVersion));
}

}  // namespace

absl::Status Damaged(std::string_view cause) {
  return absl::DataLossError("the network file is damaged: " + std::string(cause));
}

uint64_t Parts::size() const {
  return kPreambleBytes + PartSize(head) + (tables.empty() ? 0 : PartSize(tables)) + PartSize(body);
}

absl::Status Parts::Write(ByteSink sink) const {
  Preamble preamble{.version = version, .head_size = kPreambleBytes + PartSize(head)};
  uint64_t checksum = preamble.checksum = preamble.Checksum();
  SN_RETURN_IF_ERROR(sink(BytesOf(preamble)));
  for (const std::vector<Section>* part : {&head, &tables, &body}) {
    if (part == &tables && tables.empty()) continue;
    for (const Section& section : *part) {
      SN_RETURN_IF_ERROR(WriteSection(section.name, section.bytes, checksum, sink));
    }
    SN_RETURN_IF_ERROR(WriteSection(kClosing, {}, checksum, sink));
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> HeadSize(std::string_view preamble) {
  if (preamble.size() < kPreambleBytes) return CutShort();
  Preamble fields;
  preamble.copy(reinterpret_cast<char*>(&fields), kPreambleBytes);
  SN_RETURN_IF_ERROR(Check(fields));
  return fields.head_size;
}

absl::Status SectionReader::Read(void* bytes, size_t size) {
  if (size > size_ - position_) return CutShort();
  position_ += size;
  return source_({static_cast<char*>(bytes), size});
}

absl::Status SectionReader::ReadSections(Destination destination) {
  if (position_ == 0) {
    Preamble preamble;
    SN_RETURN_IF_ERROR(Read(&preamble, sizeof(preamble)));
    SN_RETURN_IF_ERROR(Check(preamble));
    checksum_ = preamble.checksum;
  }
  std::vector<char> skipped;
  for (;;) {
    Header header;
    SN_RETURN_IF_ERROR(Read(&header, sizeof(header)));
    if (header.size > size_ - position_) return CutShort();
    const std::string_view name(header.name.data(),
                                strnlen(header.name.data(), header.name.size()));
    const std::optional<std::span<char>> room = destination(name, header.size);
    if (room && room->size() != header.size) return Damaged("a section has the wrong size");
    if (!room) skipped.resize(std::min<uint64_t>(header.size, kChunk));
    Checksum checksum(checksum_, header);
    for (uint64_t done = 0; done < header.size; done += kChunk) {
      const std::span<char> chunk(room ? room->data() + done : skipped.data(),
                                  std::min<uint64_t>(kChunk, header.size - done));
      SN_RETURN_IF_ERROR(Read(chunk.data(), chunk.size()));
      checksum.Add(chunk);
    }
    SN_RETURN_IF_ERROR(Read(&checksum_, sizeof(checksum_)));
    if (checksum_ != checksum.value()) return Damaged("a section fails its checksum");
    if (name == kClosing) return absl::OkStatus();
  }
}

}  // namespace simplexnet
