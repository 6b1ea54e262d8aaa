#include "server/store/quota.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {

absl::Status Quota::Put(const Id& id, int64_t size, Store::Writer write) {
  SN_RETURN_IF_ERROR(Reserve(id, size));
  absl::Status status = store_.Put(id, write);
  if (status.ok()) stored_ += size;
  writing_ -= size;
  return status;
}

absl::Status Quota::CheckRoom(int64_t size) {
  SN_RETURN_IF_ERROR(Reserve(Id(), size));
  writing_ -= size;
  return absl::OkStatus();
}

absl::Status Quota::Reserve(const Id& id, int64_t size) {
  SN_ASSIGN_OR_RETURN(const Pool::Place place, reserving_.Enter());
  const auto excess = [&] {
    const int64_t writing = writing_;  // First, so that a Put that ends now is not missed.
    return stored_ + writing + size - options_.bytes;
  };
  const double start = SteadySeconds();
  if (excess() <= 0 && start < count_expiry_) {
    writing_ += size;
    return absl::OkStatus();
  }

  int64_t change = -stored_;
  SN_ASSIGN_OR_RETURN(std::vector<Store::Entry> entries, store_.List({}));
  // Counting shows what other processes have put. This pause keeps it to 5% of the time.
  count_expiry_ = start + 20 * (SteadySeconds() - start);
  std::erase_if(entries, [&](const Store::Entry& entry) { return entry.id == id; });
  for (const Store::Entry& entry : entries) change += entry.size;
  stored_ += change;

  // Nothing is removed unless that makes enough room.
  std::vector<Store::Entry> expired;
  int64_t freed = 0;
  if (excess() > 0 && options_.expire_seconds) {
    std::ranges::sort(entries, {}, &Store::Entry::last_used);
    const double cutoff = UnixSeconds() - *options_.expire_seconds;
    for (const Store::Entry& entry : entries) {
      if (freed >= excess() || entry.last_used > cutoff) break;
      if (options_.may_expire(entry.id)) freed += expired.emplace_back(entry).size;
    }
  }
  if (freed < excess()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the store is full: it holds ", stored_.load(), " bytes, ", size,
                     " more are needed, and ", options_.flag, " is ", options_.bytes, "; delete ",
                     options_.contents, " or raise the limit"));
  }
  for (const Store::Entry& entry : expired) {
    const absl::Status status = store_.Delete(entry.id);
    if (!absl::IsNotFound(status)) SN_RETURN_IF_ERROR(status);
    stored_ -= entry.size;
    options_.on_expiry(entry.id);
  }
  writing_ += size;
  return absl::OkStatus();
}

}  // namespace simplexnet
