#include "server/cache/downloads.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/sha256.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
constexpr int64_t kLargeNetworkBytes = 16 << 20;
// Each entry counts for at least this share of the budget, which bounds the open files.
constexpr int kMostEntries = 256;

}  // namespace

Downloads::Downloads(Catalog& catalog, FileSystem& files, std::string scratch_folder,
                     int64_t budget)
    : catalog_(catalog),
      files_(files),
      scratch_folder_(std::move(scratch_folder)),
      budget_(budget),
      cache_(budget) {}

absl::StatusOr<Downloads::Download> Downloads::Start(const Id& id, const ExportOptions& options,
                                                     Interrupt interrupt) {
  std::shared_ptr<const Export> file;
  const auto create = [&]() -> absl::Status {
    SN_ASSIGN_OR_RETURN(const RecordHandle record, catalog_.Find(id));
    Gate::Pass turn;
    if (record->origin.stored_bytes > kLargeNetworkBytes) {
      SN_ASSIGN_OR_RETURN(turn, large_exports_.Wait(interrupt));
    }
    SN_ASSIGN_OR_RETURN(file, Export::Create({record, &record->network}, options));
    return absl::OkStatus();
  };

  SN_RETURN_IF_ERROR(catalog_.CheckExists(id));
  const std::string key = absl::StrCat(id.text(), " ", static_cast<int>(options.format),
                                       options.as_built ? "=" : " ", options.prefix);
  SN_ASSIGN_OR_RETURN(
      const Cache::Handle prepared,
      cache_.FindOrLoad(key, [&](Cache::Charge charge) -> absl::StatusOr<Cache::Handle> {
        SN_RETURN_IF_ERROR(create());
        return Prepare(id, *file, charge, interrupt);
      }));
  Download download{prepared->manifest};
  if (prepared->scratch) {
    download.read = [prepared](int64_t offset, std::span<char> bytes) {
      return prepared->scratch->Read(offset, bytes);
    };
    return download;
  }
  if (!file) SN_RETURN_IF_ERROR(create());
  download.read = [file, reader = std::shared_ptr<Export::Reader>()](
                      int64_t offset, std::span<char> bytes) mutable {
    if (!reader) reader = file->Open(offset);
    return reader->Read(bytes) == bytes.size() ? absl::OkStatus()
                                               : absl::InternalError("the export ended early");
  };
  return download;
}

absl::StatusOr<Downloads::Cache::Handle> Downloads::Prepare(const Id& id, const Export& file,
                                                            Cache::Charge charge,
                                                            Interrupt interrupt) {
  auto prepared = std::make_shared<Prepared>();
  std::unique_ptr<File>& scratch = prepared->scratch;
  if (file.size().value_or(0) <= budget_) {
    scratch = CreateScratch(files_, scratch_folder_).value_or(nullptr);
  }

  Sha256 hash;
  int64_t size = 0;
  std::string block(kBlockBytes, '\0'), next = block;
  const auto reader = file.Open();
  for (block.resize(reader->Read(block)); !block.empty(); block.swap(next)) {
    SN_RETURN_IF_ERROR(interrupt());
    size += std::ssize(block);
    const auto keep = [&] {
      if (scratch && !(charge(size, budget_ - size) && scratch->Append(block).ok()))
        scratch.reset();
    };
    // The three take about equally long.
    tbb::parallel_invoke([&] { next.resize(reader->Read(next)); }, [&] { hash.Add(block); }, keep);
  }
  charge(std::max(scratch ? size : 0, budget_ / kMostEntries + 1), Cache::kAlways);
  prepared->manifest = {id, size, hash.Finish(), file.forward_error_bounds(), file.tolerance_use()};
  return prepared;
}

}  // namespace simplexnet
