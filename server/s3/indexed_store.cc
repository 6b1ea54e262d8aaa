#include "server/s3/indexed_store.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/network/byte_stream.h"
#include "core/status_macros.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

// Ids that start with the same two digits share a file. That makes 256, each of which a build can
// afford to write again.
constexpr size_t kFileDigits = 2;
// A larger head holds a mesh or a table, and is read from its network.
constexpr uint64_t kLargestHead = 16 << 10;
// Requests wait for the network far longer than they compute.
constexpr size_t kMostThreads = 16;

Id FileOf(const Id& id) {
  return *Id::Parse(id.text().substr(0, kFileDigits).append(Id::kDigits - kFileDigits, '0'));
}

// A file has one line for each network: its id, its version and its head in Base64, between tabs.
using Index = std::map<Id, Store::Entry>;

Index Parse(absl::string_view text) {
  Index index;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    const absl::StatusOr<Id> id = Id::Parse(fields[0]);
    std::string head;
    if (fields.size() != 3 || !id.ok() || !absl::Base64Unescape(fields[2], &head)) continue;
    index[*id] = {.id = *id, .version = fields[1], .head = std::move(head)};
  }
  return index;
}

std::string Print(const Index& index) {
  std::string text;
  for (const auto& [id, entry] : index) {
    absl::StrAppend(&text, id.text(), "\t", entry.version, "\t", absl::Base64Escape(entry.head),
                    "\n");
  }
  return text;
}

}  // namespace

absl::StatusOr<std::vector<Store::Entry>> IndexedStore::ListWithHeads(const IdRange& range) {
  SN_ASSIGN_OR_RETURN(std::vector<Entry> entries, networks_.List(range));
  std::vector<std::span<Entry>> groups;
  for (size_t first = 0, end = 0; first < entries.size(); first = end) {
    const Id file = FileOf(entries[first].id);
    while (end < entries.size() && FileOf(entries[end].id) == file) ++end;
    groups.push_back(std::span(entries).subspan(first, end - first));
  }
  std::atomic<size_t> next = 0;
  const auto fill = [&, &interrupt = this_work::interrupt()] {
    const this_work::Scope scope(interrupt);
    for (size_t i = next++; i < groups.size(); i = next++) {
      // The caller opens whatever is left without a head, and meets the error there.
      if (!FillHeads(FileOf(groups[i][0].id), range, entries.back().id, groups[i]).ok())
        next = groups.size();
    }
  };
  std::vector<std::jthread> threads(std::min(groups.size(), kMostThreads));
  for (std::jthread& thread : threads) thread = std::jthread(fill);
  threads.clear();
  return entries;
}

absl::Status IndexedStore::Note(const Id& id, absl::Status change) {
  if (!change.ok()) return change;
  absl::StatusOr<std::vector<Entry>> entries = networks_.List({.prefix = id});
  if (entries.ok()) FillHeads(FileOf(id), {.prefix = id}, id, *entries).IgnoreError();
  return change;
}

absl::Status IndexedStore::FillHeads(const Id& file, const IdRange& range, const Id& last,
                                     std::span<Entry> entries) {
  const absl::StatusOr<std::string> text = ReadAll(index_.Open(file));
  if (absl::IsUnavailable(text.status())) return text.status();
  Index index = Parse(text.value_or(""));
  bool changed = std::erase_if(index, [&](const auto& item) {
                   const Id& id = item.first;
                   return range.Holds(id) && id <= last &&
                          !std::ranges::binary_search(entries, id, {}, &Entry::id);
                 }) > 0;
  for (Entry& entry : entries) {
    if (entry.version.empty()) continue;
    Entry& known = index[entry.id];
    if (known.version != entry.version) {
      const absl::StatusOr<std::string> head = ReadHead(entry.id);
      if (!absl::IsNotFound(head.status()) && !absl::IsDataLoss(head.status()))
        SN_RETURN_IF_ERROR(head.status());
      known = {.version = entry.version, .head = head.value_or("")};
      changed = true;
    }
    entry.head = known.head;
  }
  if (!changed) return absl::OkStatus();
  // Keys that may only read still list, more slowly.
  (index.empty() ? index_.Delete(file) : index_.Put(file, [&](File& out) {
    return out.Append(Print(index));
  })).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<std::string> IndexedStore::ReadHead(const Id& id) {
  SN_ASSIGN_OR_RETURN(const auto network, networks_.Open(id));
  std::string head(kPreambleBytes, '\0');
  SN_RETURN_IF_ERROR(network->Read(0, head));
  const uint64_t size = HeadSize(head).value_or(0);
  head.resize(size <= kLargestHead ? size : 0);
  SN_RETURN_IF_ERROR(network->Read(0, head));
  return head;
}

}  // namespace simplexnet
