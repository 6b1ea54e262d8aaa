#include "server/cache/record.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

// Words are only ever added at the end. The fixed width gives every build of a request one size.
std::string Note(const Origin& origin) {
  return absl::StrFormat("%s %.16e %d", origin.id.text(), origin.build_seconds, origin.created);
}

absl::StatusOr<Origin> ParseNote(const Id& id, const std::string& note, int64_t size) {
  const std::vector<std::string> words = absl::StrSplit(note, ' ');
  Origin origin{.id = id, .stored_bytes = size};
  if (words.size() < 3 || words[0] != id.text() ||
      !absl::SimpleAtod(words[1], &origin.build_seconds) ||
      !absl::SimpleAtoi(words[2], &origin.created)) {
    return absl::DataLossError("it holds another network");
  }
  return origin;
}

// `read` is ReadNetwork or ReadSummary, and `part` picks what the result keeps of theirs.
template <typename Result, typename Stored, typename Part>
absl::StatusOr<Result> Read(const Id& id, Blob& file,
                            absl::StatusOr<Stored> (*read)(ByteSource, uint64_t), Part part) {
  int64_t offset = 0;
  const auto source = [&](std::span<char> bytes) {
    SN_RETURN_IF_ERROR(this_work::Interrupted());
    return file.Read(std::exchange(offset, offset + bytes.size()), bytes);
  };
  absl::StatusOr<Stored> stored = read(source, file.size());
  absl::StatusOr<Origin> origin =
      stored.ok() ? ParseNote(id, stored->note, file.size()) : stored.status();
  if (absl::IsDataLoss(origin.status())) {
    return absl::DataLossError(absl::StrCat("the stored file of network ", id.text(),
                                            " is damaged (", origin.status().message(),
                                            "); building the same request again replaces it"));
  }
  SN_RETURN_IF_ERROR(origin.status());
  return Result{std::move(part(*stored)), *std::move(origin)};
}

// A file of which only the head can be read.
class ListedFile final : public Blob {
 public:
  explicit ListedFile(const Store::Entry& entry) : entry_(entry) {}

  int64_t size() const override { return entry_.size; }
  absl::Status Read(int64_t offset, std::span<char> bytes) override {
    if (offset + bytes.size() > entry_.head.size())
      return absl::DataLossError("its head is cut short");
    entry_.head.copy(bytes.data(), bytes.size(), offset);
    return absl::OkStatus();
  }

 private:
  const Store::Entry& entry_;
};

}  // namespace

absl::StatusOr<int64_t> WriteRecord(const Record& record, Quota& quota) {
  const std::string note = Note(record.origin);
  const int64_t size = SerializedSize(record.network, note);
  SN_RETURN_IF_ERROR(quota.Put(record.origin.id, size, [&](File& file) {
    return WriteNetwork(record.network, note, [&](std::string_view bytes) {
      SN_RETURN_IF_ERROR(this_work::Interrupted());
      return file.Append(bytes);
    });
  }));
  return size;
}

absl::StatusOr<Record> ReadRecord(const Id& id, Blob& file) {
  return Read<Record, StoredNetwork>(id, file, ReadNetwork,
                                     [](StoredNetwork& s) -> Network& { return s.network; });
}

absl::StatusOr<RecordHead> ReadRecordHead(const Id& id, Blob& file) {
  return Read<RecordHead, NetworkSummary>(id, file, ReadSummary,
                                          [](NetworkSummary& s) -> NetworkSummary& { return s; });
}

absl::StatusOr<RecordHead> ReadRecordHead(const Store::Entry& entry) {
  ListedFile file(entry);
  return ReadRecordHead(entry.id, file);
}

}  // namespace simplexnet
