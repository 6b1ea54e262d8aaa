#include "server/registry.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "core/numeric/interrupt_scope.h"
#include "core/problem/canonical.h"
#include "core/status_macros.h"
#include "server/clock.h"
#include "server/cores.h"

namespace simplexnet {

namespace {

// The limits on a formula are on the caller's text. Its canonical form may be longer and deeper.
Limits ForCanonicalText(Limits limits) {
  limits.max_formula_bytes = limits.max_formula_nesting = std::numeric_limits<int64_t>::max();
  return limits;
}

absl::StatusOr<Registry::Order> OrderOf(Problem problem, const Limits& limits,
                                        const Interrupt& interrupt) {
  SN_ASSIGN_OR_RETURN(problem, InterruptScope::Run(interrupt, [&] {
                        return Canonicalize(std::move(problem), limits);
                      }));
  SN_ASSIGN_OR_RETURN(Id id, Id::Parse(NetworkId(problem)));
  return Registry::Order{std::move(id), std::move(problem)};
}

}  // namespace

Registry::Registry(const ServerOptions& options, FileSystem& files, const RemoteStores& remote,
                   Observer& observer)
    : limits_(options.limits),
      max_build_seconds_(options.max_build_seconds),
      observer_(observer),
      cores_(UsableCores()),
      local_(files, options.cache_dir + (remote.networks != nullptr ? "/copies" : "/networks"),
             options.cache_dir + "/tmp"),
      catalog_(options, remote.networks != nullptr ? *remote.networks : local_,
               remote.networks != nullptr ? &local_ : nullptr, observer),
      downloads_(catalog_, cores_, files, options.cache_dir + "/tmp", options.max_export_bytes),
      local_samples_(files, options.cache_dir + "/samples", options.cache_dir + "/tmp"),
      local_pending_(files, options.cache_dir + "/pending", options.cache_dir + "/tmp"),
      samples_(remote.samples != nullptr ? *remote.samples : local_samples_,
               options.max_sample_bytes, observer, limits_.max_build_memory),
      pending_(remote.pending_builds != nullptr ? *remote.pending_builds : local_pending_,
               observer),
      builds_(options, std::bind_front(&Registry::BuildAndStore, this)) {}

absl::StatusOr<Registry::Order> Registry::Check(Problem problem, Interrupt interrupt) const {
  return OrderOf(
      std::move(problem), limits_,
      this_work::WithinBuildTime(std::move(interrupt), max_build_seconds_, "request's check"));
}

absl::StatusOr<Registry::Order> Registry::Recheck(Problem problem) const {
  return OrderOf(std::move(problem), ForCanonicalText(limits_), this_work::interrupt());
}

absl::StatusOr<SizeEstimate> Registry::Estimate(const Order& order, Interrupt interrupt) const {
  return simplexnet::Estimate(
      order.problem, ForCanonicalText(limits_),
      this_work::WithinBuildTime(std::move(interrupt), max_build_seconds_, "estimate"));
}

absl::StatusOr<RecordHandle> Registry::FindStored(const Id& id) {
  // Asking the store afresh means that no caller is promised a network that is gone.
  absl::StatusOr<RecordHandle> record = catalog_.Find(id, Catalog::Freshness::kNow);
  if (absl::IsNotFound(record.status()) || absl::IsDataLoss(record.status())) return nullptr;
  return record;
}

absl::StatusOr<Built> Registry::Keep(Network network, double build_seconds) {
  SN_ASSIGN_OR_RETURN(const Id id, Id::Parse(NetworkId(network.problem)));
  if (RecordHandle stored = FindStored(id).value_or(nullptr)) return Built{std::move(stored), true};
  absl::StatusOr<Built> built = Save(std::move(network), id, build_seconds);
  observer_.BuildEnded(id.text(), built.status(), build_seconds);
  return built;
}

absl::StatusOr<Id> Registry::Resolve(std::string_view text) {
  SN_ASSIGN_OR_RETURN(Id prefix, Id::Parse(text));
  if (prefix.whole()) return prefix;
  SN_ASSIGN_OR_RETURN(const std::vector<Store::Entry> found, List({.prefix = prefix, .limit = 2}));
  if (found.empty()) return NoSuchNetwork(prefix);
  if (found.size() == 1) return found[0].id;
  return absl::InvalidArgumentError(absl::StrCat("the id ", prefix.text(),
                                                 " is ambiguous: it starts both ",
                                                 found[0].id.text(), " and ", found[1].id.text()));
}

absl::StatusOr<RecordHandle> Registry::Acquire(std::string_view text) {
  SN_ASSIGN_OR_RETURN(const Id id, Resolve(text));
  absl::StatusOr<RecordHandle> record = catalog_.Find(id);
  if (!record.ok()) return Explain(id, record.status());
  return record;
}

absl::StatusOr<std::variant<RecordHead, BuildState>> Registry::Describe(
    const Id& id, const Store::Entry* listed) {
  // A build stores its network before it leaves the queue, so this order misses neither.
  std::optional<BuildState> state = builds_.Find(id);
  if (state && state->failure.ok()) return *std::move(state);
  absl::StatusOr<RecordHead> head = catalog_.Describe(id, listed);
  if (head.ok()) return *std::move(head);
  if (state) return *std::move(state);
  return head.status();
}

absl::StatusOr<std::vector<Store::Entry>> Registry::List(const IdRange& range, bool with_heads) {
  std::vector<Store::Entry> building, all;
  for (const Id& id : builds_.List(range)) building.push_back({id});
  SN_ASSIGN_OR_RETURN(const std::vector<Store::Entry> stored, catalog_.List(range, with_heads));
  std::ranges::set_union(stored, building, std::back_inserter(all), {}, &Store::Entry::id,
                         &Store::Entry::id);
  if (all.size() > range.limit) all.resize(range.limit);
  return all;
}

absl::StatusOr<Downloads::Download> Registry::Download(const Id& id, const ExportOptions& options) {
  absl::StatusOr<Downloads::Download> download = downloads_.Start(id, options);
  if (!download.ok()) return Explain(id, download.status());
  return download;
}

absl::Status Registry::Delete(const Id& id) {
  SN_ASSIGN_OR_RETURN(const Pool::Place pause, pending_.PauseForEach());
  const bool was_running = builds_.Remove(id);
  // With its record still there, the build would come back at the next start.
  SN_ASSIGN_OR_RETURN(const bool was_pending, pending_.Remove(id));
  const absl::Status status = catalog_.Delete(id);
  downloads_.Forget(id);
  return (was_running || was_pending) && absl::IsNotFound(status) ? absl::OkStatus() : status;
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
                                              BuildOptions options) {
  // Another build or another process may have stored it since the caller looked.
  if (RecordHandle stored = FindStored(id).value_or(nullptr)) {
    pending_.Finish(id);
    return Built{std::move(stored), true};
  }

  observer_.BuildStarted(id.text());
  const double start = SteadySeconds();
  options.limits = ForCanonicalText(options.limits);
  absl::StatusOr<Built> built = [&]() -> absl::StatusOr<Built> {
    SN_ASSIGN_OR_RETURN(Network network, Build(problem, options));
    SN_RETURN_IF_ERROR(options.Interrupted());
    options.Report({"storing", 1, network.simplex_count()});
    return Save(std::move(network), id, SteadySeconds() - start);
  }();
  // A shutdown or an outage leaves it to the next start.
  if (built.ok() || (!absl::IsUnavailable(built.status()) && this_work::Interrupted().ok()))
    pending_.Finish(id);
  observer_.BuildEnded(id.text(), built.status(), SteadySeconds() - start);
  return built;
}

absl::StatusOr<Built> Registry::Save(Network network, const Id& id, double build_seconds) {
  const Record record{std::move(network), {id, build_seconds, static_cast<int64_t>(UnixSeconds())}};
  Built built;
  // Waiting pays for as long as building again would take.
  SN_RETURN_IF_ERROR(this_work::Retry(std::max(kSecondsToWaitForStore, build_seconds), [&] {
    SN_ASSIGN_OR_RETURN(built.record, catalog_.Add(record));
    return absl::OkStatus();
  }));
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
