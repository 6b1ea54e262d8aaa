#include "server/samples/sample_store.h"

#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/domain/space_text.h"
#include "core/problem/canonical.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "server/this_work.h"

namespace simplexnet {
namespace {

// A file's id is a hash of the name, then a random number for the series, then a hash of the file.
// In a receipt's, the start of its fingerprint comes before that, so that few files are read to
// find it.
constexpr size_t kNameDigits = 14, kSeriesDigits = kNameDigits + 8, kFingerprintDigits = 4;
constexpr int64_t kSmallFileBytes = 1 << 20;
constexpr size_t kMostSmallFiles = 64;

std::string NamePrefix(const std::string& name) {
  return Sha256().Add(name).Finish().substr(0, kNameDigits);
}

absl::StatusOr<std::vector<Store::Entry>> FilesOf(Store& store, const std::string& name) {
  SN_ASSIGN_OR_RETURN(const Id prefix, Id::Parse(NamePrefix(name)));
  return store.List({.prefix = prefix});
}

// Stored samples are asked for again, so those of a larger domain must not serve a cut of it.
std::string DomainDigest(const Problem& problem) {
  if (!std::holds_alternative<Box>(problem.domain) || !problem.where.empty()) {
    Encoder encoder;
    encoder.Add(problem.variables, problem.domain, problem.where);
    for (const Table& table : problem.tables) encoder.Add(table.digest());
    return Sha256().Add(encoder.bytes()).Finish();
  }
  const Box& box = std::get<Box>(problem.domain);
  return Sha256()
      .Add(FormatPoint(problem.variables, box.lower) + "; " +
           FormatPoint(problem.variables, box.upper))
      .Finish();
}

std::string ReceiptPrefix(const std::string& series, const std::string& fingerprint) {
  return series + fingerprint.substr(0, kFingerprintDigits);
}

// Reads again while another process merges files away.
auto UntilSteady(const auto& read) -> decltype(read()) {
  for (int tries = 0; tries < 5; ++tries) {
    if (auto result = read(); !absl::IsNotFound(result.status())) return result;
  }
  return absl::UnavailableError("the stored samples keep changing; try again later");
}

}  // namespace

absl::StatusOr<std::vector<SampleStore::Version>> SampleStore::Versions(
    const Problem& problem, const std::string& fingerprint) {
  return UntilSteady([&] { return FindVersions(problem, fingerprint); });
}

absl::StatusOr<std::unique_ptr<SampleStore::Series>> SampleStore::Open(const Version& version) {
  return UntilSteady([&] { return Load(version); });
}

std::unique_ptr<SampleStore::Series> SampleStore::Create(const Problem& problem,
                                                         uint32_t generation) {
  const Segment head = {.name = problem.sampled->name,
                        .domain = DomainDigest(problem),
                        .generation = generation,
                        .inputs = static_cast<uint32_t>(problem.variables.size())};
  // Two callers who start at once may have different functions, so they must not share a series.
  return std::make_unique<Series>(
      *this, head, absl::StrFormat("%s%08x", NamePrefix(head.name), std::random_device()()));
}

absl::StatusOr<std::optional<Segment>> SampleStore::Read(const Id& id, bool whole) {
  SN_RETURN_IF_ERROR(this_work::Interrupted());
  const auto file = store_.Open(id);
  absl::StatusOr<Segment> segment = !file.ok() ? file.status() : ReadSegment(**file, whole);
  if (!absl::IsDataLoss(segment.status())) return segment;
  observer_.StoreFault(
      absl::DataLossError(absl::StrCat(segment.status().message(), ": ", id.text())));
  return std::nullopt;
}

absl::StatusOr<std::vector<SampleStore::Version>> SampleStore::FindVersions(
    const Problem& problem, const std::string& fingerprint) {
  SN_ASSIGN_OR_RETURN(const std::vector<Store::Entry> files,
                      FilesOf(store_, problem.sampled->name));
  std::vector<Version> versions;
  for (const Store::Entry& file : files) {
    const std::string prefix = file.id.text().substr(0, kSeriesDigits);
    if (versions.empty() || versions.back().prefix != prefix) {
      SN_ASSIGN_OR_RETURN(const std::optional<Segment> head, Read(file.id, false));
      if (!head) continue;
      versions.push_back({*head, prefix});
    }
    if (fingerprint.empty() || file.size != ReceiptBytes(versions.back().head.outputs) ||
        !file.id.text().starts_with(ReceiptPrefix(prefix, fingerprint))) {
      continue;
    }
    SN_ASSIGN_OR_RETURN(const std::optional<Segment> whole, Read(file.id, true));
    versions.back().has_fingerprint |= whole && whole->receipt &&
                                       whole->receipt->fingerprint == fingerprint &&
                                       whole->receipt->coverage != Receipt::Coverage::kTooFew;
  }
  const std::string domain = DomainDigest(problem);
  std::erase_if(versions, [&](const Version& version) {
    return version.head.name != problem.sampled->name || version.head.domain != domain;
  });
  std::ranges::stable_sort(versions, std::greater(),
                           [](const Version& version) { return version.head.generation; });
  return versions;
}

absl::StatusOr<std::unique_ptr<SampleStore::Series>> SampleStore::Load(const Version& version) {
  SN_ASSIGN_OR_RETURN(const Id prefix, Id::Parse(version.prefix));
  SN_ASSIGN_OR_RETURN(std::vector<Store::Entry> files, store_.List({.prefix = prefix}));
  std::ranges::stable_sort(files, std::greater(), &Store::Entry::size);
  auto series = std::make_unique<Series>(*this, version.head, version.prefix);
  const size_t n = version.head.inputs, m = version.head.outputs;
  for (const Store::Entry& file : files) {
    SN_ASSIGN_OR_RETURN(const std::optional<Segment> segment, Read(file.id, true));
    if (!segment || segment->inputs != n || segment->outputs != m) continue;
    SN_RETURN_IF_ERROR(series->Hold(segment->count, 0));
    for (size_t i = 0; i < segment->count; ++i) {
      series->samples_.Add({&segment->points[i * n], n}, {&segment->values[i * m], m});
    }
    if (segment->receipt) {
      series->receipts_.push_back(*segment->receipt);
    } else if (file.size < kSmallFileBytes) {
      series->small_files_.push_back(file.id);
    } else {
      series->first_small_ = series->samples_.size();
    }
  }
  return series;
}

absl::StatusOr<SampleStore::Page> SampleStore::List(const Id& after, size_t most_names) {
  SN_ASSIGN_OR_RETURN(const std::vector<Store::Entry> files, store_.List({.after = after}));
  Page page;
  for (size_t i = 0; i < files.size(); ++i) {
    if (i == 0 || !files[i].id.text().starts_with(files[i - 1].id.text().substr(0, kNameDigits))) {
      if (page.names.size() == most_names) {
        page.next = files[i - 1].id;
        break;
      }
      page.names.emplace_back();
    }
    const auto head = Read(files[i].id, false);
    if (absl::IsNotFound(head.status())) continue;
    if (!absl::IsUnimplemented(head.status())) SN_RETURN_IF_ERROR(head.status());
    Summary& summary = page.names.back();
    summary.bytes += files[i].size;
    if (!head.ok() || !*head) continue;
    summary.name = (*head)->name;
    summary.samples += (*head)->count;
  }
  std::erase_if(page.names, [](const Summary& summary) { return summary.name.empty(); });
  return page;
}

absl::Status SampleStore::Delete(const std::string& name) {
  SN_RETURN_IF_ERROR(CheckSampledName(name));
  SN_ASSIGN_OR_RETURN(const std::vector<Store::Entry> files, FilesOf(store_, name));
  if (files.empty()) return absl::NotFoundError("no samples are stored under \"" + name + "\"");
  for (const Store::Entry& file : files) {
    const absl::Status status = store_.Delete(file.id);
    if (!absl::IsNotFound(status)) SN_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

SampleStore::Series::Series(SampleStore& store, Segment head, std::string prefix)
    : store_(store), head_(std::move(head)), prefix_(std::move(prefix)), samples_(head_.inputs) {}

absl::Status SampleStore::Series::Hold(size_t more, int64_t other_bytes) {
  const int64_t bytes = (samples_.size() + more) * sample_bytes() + other_bytes;
  if (bytes <= store_.max_memory_) return store_.memory_.Raise(memory_, bytes);
  return absl::ResourceExhaustedError(
      absl::StrCat("the build and its samples need more memory than --max-build-memory (",
                   store_.max_memory_, " bytes)"));
}

int64_t SampleStore::Series::sample_bytes() const {
  constexpr int64_t kTableBytes =
      12;  // An index and a control byte, in a table that may be half empty.
  return sizeof(double) * (head_.inputs + std::max<size_t>(head_.outputs, 1)) + kTableBytes;
}

absl::Status SampleStore::Series::CheckRoom(size_t count) {
  const size_t m = std::max<size_t>(samples_.outputs(), 1);
  return store_.quota_.CheckRoom(SegmentBytes(count * (head_.inputs + m)) +
                                 (pending_ ? ReceiptBytes(m) : 0));
}

absl::Status SampleStore::Series::Record(Receipt receipt) {
  Segment segment = head_;
  segment.count = 0;
  receipt.gaps.resize(head_.outputs);
  segment.receipt = receipt;
  SN_RETURN_IF_ERROR(Put(ReceiptPrefix(prefix_, receipt.fingerprint), segment).status());
  receipts_.push_back(std::move(receipt));
  return absl::OkStatus();
}

void SampleStore::Series::RecordBeforeAppend(Receipt receipt) {
  receipt.adds_samples = true;
  pending_ = std::move(receipt);
}

absl::Status SampleStore::Series::Append(std::span<const double> points,
                                         std::span<const double> values) {
  if (points.empty()) return absl::OkStatus();
  const size_t first = samples_.size(), n = head_.inputs, count = points.size() / n;
  const size_t m = head_.outputs = values.size() / count;
  if (pending_) SN_RETURN_IF_ERROR(Record(*pending_));
  pending_.reset();
  for (size_t i = 0; i < count; ++i)
    samples_.Add(points.subspan(i * n, n), values.subspan(i * m, m));
  SN_ASSIGN_OR_RETURN(const Id id, Write(first));
  small_files_.push_back(id);
  if (SegmentBytes((samples_.size() - first_small_) * (n + m)) >= 2 * kSmallFileBytes) {
    small_files_.clear();
    first_small_ = samples_.size();
  } else if (small_files_.size() >= kMostSmallFiles) {
    Merge();
  }
  return absl::OkStatus();
}

absl::StatusOr<Id> SampleStore::Series::Write(size_t first) {
  Segment segment = head_;
  segment.count = samples_.size() - first;
  const auto points = samples_.point(first, segment.count);
  const auto values = samples_.value(first, segment.count);
  segment.points.assign(points.begin(), points.end());
  segment.values.assign(values.begin(), values.end());
  return Put(prefix_, segment);
}

absl::StatusOr<Id> SampleStore::Series::Put(const std::string& prefix, const Segment& segment) {
  const std::string bytes = EncodeSegment(segment);
  SN_ASSIGN_OR_RETURN(Id id,
                      Id::Parse((prefix + Sha256().Add(bytes).Finish()).substr(0, Id::kDigits)));
  SN_RETURN_IF_ERROR(this_work::Retry(kSecondsToWaitForStore, [&] {
    return store_.quota_.Put(id, bytes.size(), [&](File& file) { return file.Append(bytes); });
  }));
  return id;
}

// A slow function sends a few values at a time. Their files go only once one file has them all, so
// a failure here loses nothing.
void SampleStore::Series::Merge() {
  const absl::StatusOr<Id> merged = Write(first_small_);
  if (!merged.ok()) return;
  for (const Id& id : std::exchange(small_files_, {*merged})) {
    if (id != *merged) store_.store_.Delete(id).IgnoreError();
  }
}

}  // namespace simplexnet
