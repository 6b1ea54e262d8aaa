#include "server/registry.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/build/build.h"
#include "core/problem/canonical.h"
#include "core/status_macros.h"
#include "server/clock.h"

namespace simplexnet {

Registry::Registry(const ServerOptions& options, FileSystem& files, Store* remote_store,
                   Observer& observer, Store* remote_samples)
    : limits_(options.limits),
      observer_(observer),
      local_(files, options.cache_dir + (remote_store != nullptr ? "/copies" : "/networks"),
             options.cache_dir + "/tmp"),
      catalog_(options, remote_store != nullptr ? *remote_store : local_,
               remote_store != nullptr ? &local_ : nullptr, observer),
      downloads_(catalog_, files, options.cache_dir + "/tmp", options.max_export_bytes),
      local_samples_(files, options.cache_dir + "/samples", options.cache_dir + "/tmp"),
      samples_(remote_samples != nullptr ? *remote_samples : local_samples_,
               options.max_sample_bytes, observer),
      builds_(options, std::bind_front(&Registry::BuildAndStore, this)) {}

absl::StatusOr<Registry::Order> Registry::Check(Problem problem) const {
  SN_ASSIGN_OR_RETURN(problem, Canonicalize(std::move(problem), limits_));
  SN_ASSIGN_OR_RETURN(Id id, Id::Parse(NetworkId(problem)));
  return Order{std::move(id), std::move(problem)};
}

absl::StatusOr<RecordHandle> Registry::FindStored(const Id& id) {
  // Asking the store afresh means that no caller is promised a network that is gone.
  absl::StatusOr<RecordHandle> record = catalog_.Find(id, Catalog::Freshness::kNow);
  if (absl::IsNotFound(record.status()) || absl::IsDataLoss(record.status())) return nullptr;
  if (record.ok() && (*record)->outdated()) return nullptr;
  return record;
}

absl::StatusOr<Built> Registry::Keep(Network network, double build_seconds) {
  SN_ASSIGN_OR_RETURN(const Id id, Id::Parse(NetworkId(network.problem)));
  SN_ASSIGN_OR_RETURN(RecordHandle stored, FindStored(id));
  if (stored) return Built{std::move(stored), true};
  const Origin origin{id, build_seconds, static_cast<int64_t>(UnixSeconds())};
  absl::StatusOr<RecordHandle> record = catalog_.Add({std::move(network), origin});
  observer_.BuildEnded(id.text(), record.status(), build_seconds);
  SN_RETURN_IF_ERROR(record.status());
  return Built{*std::move(record)};
}

absl::StatusOr<Id> Registry::Resolve(std::string_view text) {
  SN_ASSIGN_OR_RETURN(Id prefix, Id::Parse(text));
  if (prefix.whole()) return prefix;
  SN_ASSIGN_OR_RETURN(const std::vector<Id> ids, List({.prefix = prefix, .limit = 2}));
  if (ids.empty()) return NoSuchNetwork(prefix);
  if (ids.size() == 1) return ids[0];
  return absl::InvalidArgumentError(absl::StrCat("the id ", prefix.text(),
                                                 " is ambiguous: it starts both ", ids[0].text(),
                                                 " and ", ids[1].text()));
}

absl::StatusOr<RecordHandle> Registry::Acquire(std::string_view text) {
  SN_ASSIGN_OR_RETURN(const Id id, Resolve(text));
  absl::StatusOr<RecordHandle> record = catalog_.Find(id);
  if (!record.ok()) return Explain(id, record.status());
  return record;
}

absl::StatusOr<std::variant<RecordHead, BuildState>> Registry::Describe(const Id& id,
                                                                        bool for_listing) {
  // A build stores its network before it leaves the queue, so this order misses neither.
  std::optional<BuildState> state = builds_.Find(id);
  if (state && state->failure.ok()) return *std::move(state);
  absl::StatusOr<RecordHead> head = catalog_.Describe(id, for_listing);
  if (head.ok()) return *std::move(head);
  if (state) return *std::move(state);
  return head.status();
}

absl::StatusOr<std::vector<Id>> Registry::List(const IdRange& range) {
  const std::vector<Id> building = builds_.List(range);
  SN_ASSIGN_OR_RETURN(const std::vector<Id> stored, catalog_.List(range));
  std::vector<Id> ids;
  std::ranges::set_union(building, stored, std::back_inserter(ids));
  if (ids.size() > range.limit) ids.resize(range.limit);
  return ids;
}

absl::StatusOr<Downloads::Download> Registry::Download(const Id& id, const ExportOptions& options,
                                                       Downloads::Interrupt interrupt) {
  absl::StatusOr<Downloads::Download> download = downloads_.Start(id, options, interrupt);
  if (!download.ok()) return Explain(id, download.status());
  return download;
}

absl::Status Registry::Delete(const Id& id) {
  const bool was_building = builds_.Remove(id);
  const absl::Status status = catalog_.Delete(id);
  downloads_.Forget(id);
  return was_building && absl::IsNotFound(status) ? absl::OkStatus() : status;
}

ServerStats Registry::stats() const {
  const CacheStats cache = catalog_.stats();
  return {.queued_builds = builds_.queued(),
          .running_builds = builds_.running(),
          .cache_networks = cache.entries,
          .cache_bytes = cache.bytes,
          .cache_hits = cache.hits,
          .cache_misses = cache.misses,
          .cache_evictions = cache.evictions,
          .export_bytes = downloads_.stats().bytes};
}

absl::StatusOr<Built> Registry::BuildAndStore(const Id& id, const Problem& problem,
                                              const BuildOptions& options) {
  // Another build or another process may have stored it since the caller looked.
  SN_ASSIGN_OR_RETURN(RecordHandle stored, FindStored(id));
  if (stored) return Built{std::move(stored), true};

  observer_.BuildStarted(id.text());
  const double start = SteadySeconds();
  absl::StatusOr<Built> built = [&]() -> absl::StatusOr<Built> {
    SN_ASSIGN_OR_RETURN(Network network, Build(problem, options));
    SN_RETURN_IF_ERROR(options.Interrupted());
    const Origin origin{id, SteadySeconds() - start, static_cast<int64_t>(UnixSeconds())};
    SN_ASSIGN_OR_RETURN(RecordHandle record, catalog_.Add({std::move(network), origin}));
    downloads_.Forget(id);  // It may have replaced an outdated network.
    return Built{std::move(record)};
  }();
  observer_.BuildEnded(id.text(), built.status(), SteadySeconds() - start);
  return built;
}

absl::Status Registry::Explain(const Id& id, absl::Status status) const {
  const std::optional<BuildState> state = builds_.Find(id);
  if (!state || !absl::IsNotFound(status)) return status;
  return absl::FailedPreconditionError(
      state->failure.ok() ? absl::StrCat("network ", id.text(), " is still being built")
                          : absl::StrCat("the build of network ", id.text(),
                                         " failed: ", state->failure.message()));
}

}  // namespace simplexnet
