#include "server/cache/catalog.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/build/prove_again.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {
namespace {

// Running calls may hold this much however small the budget, or one stream would shut out the rest.
constexpr int64_t kLeastMemoryInUse = int64_t{64} << 20;
constexpr double kSecondsToWaitForMemory = 5;
// A proof of this many takes about a tenth of a second, and a listing may need hundreds.
constexpr int64_t kMostSimplicesToProveInListing = 20'000;

// True for one caller in each `period`.
bool Due(std::atomic<double>& next, double now, double period) {
  double due = next.load(std::memory_order_relaxed);
  return now >= due && next.compare_exchange_strong(due, now + period);
}

absl::Status Named(const Id& id, const absl::Status& status) {
  return absl::IsNotFound(status) ? NoSuchNetwork(id) : status;
}

absl::StatusOr<RecordHead> ReadHead(const Id& id, Store& store) {
  const auto file = store.Open(id);
  if (!file.ok()) return Named(id, file.status());
  return ReadRecordHead(id, **file);
}

// A network from samples needs its caller's function. So may one whose head cannot be read just
// now.
bool CanBeRebuilt(const Id& id, Store& store) {
  const absl::StatusOr<RecordHead> head = ReadHead(id, store);
  return head.ok() ? !head->summary.problem.sampled : absl::IsDataLoss(head.status());
}

}  // namespace

absl::Status NoSuchNetwork(const Id& id) {
  return absl::NotFoundError(absl::StrCat(
      id.whole() ? "no network has the id " : "no network's id starts with ", id.text()));
}

Catalog::Catalog(const ServerOptions& options, Store& store, Store* copies, Observer& observer)
    : store_(store),
      copies_(copies),
      observer_(observer),
      memory_budget_(options.max_cache_memory),
      proof_threads_(options.build_threads),
      proof_seconds_(options.max_build_seconds),
      check_seconds_(copies != nullptr ? options.recheck_seconds : 0),
      mark_seconds_(options.expire_unused_seconds > 0
                        ? std::min(600.0, options.expire_unused_seconds / 10)
                        : 600),
      // A mark can be one period old, so expiry waits that much longer.
      quota_(store, {options.max_store_bytes, "--max-store-bytes",
                     options.expire_unused_seconds > 0
                         ? std::optional(options.expire_unused_seconds + mark_seconds_)
                         : std::nullopt,
                     [this](const Id& id) {
                       Forget(id);
                       observer_.NetworkRemoved(id.text(), "expired");
                     },
                     [this](const Id& id) { return CanBeRebuilt(id, store_); }}),
      memory_(options.max_cache_memory) {
  if (copies != nullptr) {
    copy_quota_.emplace(*copies, Quota::Options{options.max_copy_bytes, "--max-copy-bytes", 0});
  }
}

absl::StatusOr<RecordHandle> Catalog::Find(const Id& id, Freshness freshness) {
  bool loaded = false;
  SN_ASSIGN_OR_RETURN(Memory::Handle resident,
                      memory_.FindOrLoad(id.text(), [&](Memory::Charge charge) {
                        loaded = true;
                        return Load(id, charge);
                      }));
  const double now = SteadySeconds();
  if (!loaded && (freshness == Freshness::kNow || check_seconds_ == 0 ||
                  Due(resident->next_check, now, check_seconds_))) {
    const absl::StatusOr<FileInfo> file = AskStore(id);
    if (absl::IsNotFound(file.status())) return file.status();
    if (!file.ok()) {
      observer_.StoreFault(file.status());
    } else if (freshness == Freshness::kNow &&
               (file->size != resident->record.origin.stored_bytes ||
                file->modified != resident->modified)) {
      resident = nullptr;
      Forget(id);
      return Find(id);
    }
  }
  if (Due(resident->next_mark, now, mark_seconds_)) MarkUsed(*resident);
  const Record* record = &resident->record;
  return RecordHandle(std::move(resident), record);
}

absl::StatusOr<RecordHead> Catalog::Describe(const Id& id, const Store::Entry* listed) {
  SN_ASSIGN_OR_RETURN(RecordHead head, FindHead(id, listed));
  const NetworkSummary& summary = head.summary;
  if (!IsOutdated(summary.problem, summary.certificate) ||
      (listed != nullptr && summary.simplex_count > kMostSimplicesToProveInListing)) {
    return head;
  }
  const absl::StatusOr<RecordHandle> record = Find(id);
  if (!record.ok()) return head;
  return RecordHead{Summarize((*record)->network), (*record)->origin};
}

absl::StatusOr<RecordHead> Catalog::FindHead(const Id& id, const Store::Entry* listed) {
  if (listed != nullptr && !listed->head.empty()) {
    if (absl::StatusOr<RecordHead> head = ReadRecordHead(*listed); head.ok()) return head;
  }
  absl::StatusOr<RecordHead> head = ReadHead(id, store_);
  if (absl::IsDataLoss(head.status())) {
    if (const Memory::Handle resident = memory_.Find(id.text())) resident->modified = -1;
  }
  if (!absl::IsUnavailable(head.status()) || copies_ == nullptr) return head;
  if (const Memory::Handle resident = memory_.Find(id.text())) {
    return RecordHead{Summarize(resident->record.network), resident->record.origin};
  }
  absl::StatusOr<RecordHead> copy = ReadHead(id, *copies_);
  return copy.ok() ? std::move(copy) : std::move(head);
}

absl::Status Catalog::CheckExists(const Id& id) {
  absl::Status status = AskStore(id).status();
  return absl::IsUnavailable(status) ? Describe(id).status() : status;
}

absl::StatusOr<RecordHandle> Catalog::Add(Record record) {
  const Id id = record.origin.id;
  SN_ASSIGN_OR_RETURN(record.origin.stored_bytes, WriteRecord(record, quota_));
  Copy(record);
  SN_ASSIGN_OR_RETURN(Memory::Handle resident,
                      memory_.FindOrLoad(id.text(), [&](Memory::Charge charge) {
                        Memory::Handle added = Admit(std::move(record), charge);
                        added->next_mark = SteadySeconds() + mark_seconds_;
                        return added;
                      }));
  return RecordHandle(resident, &resident->record);
}

absl::Status Catalog::Delete(const Id& id) {
  const absl::Status status = store_.Delete(id);
  if (status.ok() || absl::IsNotFound(status)) Forget(id);
  if (status.ok()) observer_.NetworkRemoved(id.text(), "deleted");
  return Named(id, status);
}

absl::StatusOr<Catalog::Memory::Handle> Catalog::Load(const Id& id, Memory::Charge charge) {
  // Only a shutdown stops it, or a network would never load for callers with short deadlines.
  const this_work::Scope scope([&outer = this_work::interrupt()] {
    const absl::Status status = Poll(outer);
    return status == ShuttingDown() ? status : absl::OkStatus();
  });
  if (copies_ != nullptr) {
    absl::Status status = AskStore(id).status();
    if (absl::IsNotFound(status)) return status;
    absl::StatusOr<Record> copy = Read(id, *copies_, charge);
    // The store may have a newer proof.
    if (copy.ok() && !(copy->outdated() && status.ok())) {
      Renew(*copy);
      return Admit(*std::move(copy), charge);
    }
    if (absl::IsResourceExhausted(copy.status())) return copy.status();
  }
  absl::StatusOr<Record> record = Read(id, store_, charge);
  if (absl::IsDataLoss(record.status())) observer_.StoreFault(record.status());
  SN_RETURN_IF_ERROR(record.status());
  Renew(*record);
  Copy(*record);
  return Admit(*std::move(record), charge);
}

absl::StatusOr<Record> Catalog::Read(const Id& id, Store& store, Memory::Charge charge) const {
  const auto file = store.Open(id);
  if (!file.ok()) return Named(id, file.status());
  const double deadline = SteadySeconds() + kSecondsToWaitForMemory;
  // The file's size stands for the network's until that is known.
  while (!charge((*file)->size(), std::max(memory_budget_, kLeastMemoryInUse))) {
    if (SteadySeconds() > deadline) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the networks that running calls use fill --max-cache-memory (",
                       memory_budget_, " bytes); try again later"));
    }
    SN_RETURN_IF_ERROR(this_work::Sleep(0.005));
  }
  return ReadRecord(id, **file);
}

void Catalog::Renew(Record& record) {
  if (!record.outdated()) return;
  ProveAgain(record.network, {.threads = proof_threads_,
                              .interrupt = this_work::WithinBuildTime(this_work::interrupt(),
                                                                      proof_seconds_, "proof")})
      .IgnoreError();
  // A network that was deleted meanwhile must not come back.
  if (record.outdated() || !store_.Stat(record.origin.id).ok()) return;
  const absl::StatusOr<int64_t> size = WriteRecord(record, quota_);
  if (size.ok()) {
    record.origin.stored_bytes = *size;
  } else {
    observer_.StoreFault(size.status());
  }
}

Catalog::Memory::Handle Catalog::Admit(Record record, Memory::Charge charge) const {
  charge(sizeof(Resident) + record.network.memory_bytes(), Memory::kAlways);
  auto resident = std::make_shared<Resident>();
  resident->modified = Modified(record.origin.id);
  resident->record = std::move(record);
  resident->next_check = SteadySeconds() + check_seconds_;
  return resident;
}

absl::StatusOr<FileInfo> Catalog::AskStore(const Id& id) {
  absl::StatusOr<FileInfo> file = store_.Stat(id);
  if (!absl::IsNotFound(file.status())) return file;
  Forget(id);
  return NoSuchNetwork(id);
}

double Catalog::Modified(const Id& id) const {
  return copies_ != nullptr ? 0 : store_.Stat(id).value_or(FileInfo{}).modified;
}

void Catalog::MarkUsed(const Resident& resident) {
  const Id& id = resident.record.origin.id;
  const bool intact = Modified(id) == resident.modified;
  store_.MarkUsed(id).IgnoreError();
  if (intact) resident.modified = Modified(id);
  if (copies_ != nullptr) copies_->MarkUsed(id).IgnoreError();
}

void Catalog::Copy(const Record& record) {
  if (!copy_quota_) return;
  const absl::Status status = WriteRecord(record, *copy_quota_).status();
  if (!status.ok()) observer_.StoreFault(status);
}

void Catalog::Forget(const Id& id) {
  memory_.Erase(id.text());
  if (copies_ != nullptr) copies_->Delete(id).IgnoreError();
}

}  // namespace simplexnet
