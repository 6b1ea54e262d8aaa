#include "server/pending_builds.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"

namespace simplexnet {

absl::Status PendingBuilds::Add(const Id& id, std::string_view request) {
  SN_RETURN_IF_ERROR(store_.Put(id, [&](File& file) { return file.Append(request); }));
  const std::lock_guard lock(mutex_);
  added_.insert(id);
  return absl::OkStatus();
}

void PendingBuilds::Finish(const Id& id) {
  if (!Forget(id)) return;
  if (const absl::Status status = Remove(id).status(); !status.ok()) observer_.StoreFault(status);
}

absl::StatusOr<bool> PendingBuilds::Remove(const Id& id) {
  const absl::Status status = store_.Delete(id);
  if (!absl::IsNotFound(status)) SN_RETURN_IF_ERROR(status);
  Forget(id);
  return status.ok();
}

bool PendingBuilds::ForEach(absl::FunctionRef<absl::Status(const Id&, const std::string&)> resume) {
  absl::StatusOr<std::vector<Store::Entry>> entries = store_.List({});
  if (!entries.ok()) {
    observer_.StoreFault(entries.status());
    kept_back_ = absl::IsUnavailable(entries.status());
    return !kept_back_;
  }
  bool complete = true;
  std::ranges::stable_sort(*entries, {}, &Store::Entry::last_used);
  for (const Store::Entry& entry : *entries) {
    const absl::Status status = [&] {
      SN_ASSIGN_OR_RETURN(const Pool::Place place, resuming_.Enter());
      SN_ASSIGN_OR_RETURN(const std::string request, ReadAll(store_.Open(entry.id)));
      return resume(entry.id, request);
    }();
    if (status.ok() || absl::IsNotFound(status)) continue;
    complete &= !absl::IsUnavailable(status);
    observer_.StoreFault({status.code(), absl::StrCat("the build of ", entry.id.text(),
                                                      " is not resumed: ", status.message())});
  }
  kept_back_ = !complete;
  return complete;
}

absl::StatusOr<Pool::Place> PendingBuilds::PauseForEach() {
  return kept_back_ ? resuming_.Enter() : Pool::Place();
}

bool PendingBuilds::Forget(const Id& id) {
  const std::lock_guard lock(mutex_);
  return added_.erase(id) > 0;
}

}  // namespace simplexnet
