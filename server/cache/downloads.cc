#include "server/cache/downloads.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/sha256.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr int64_t kChunkBytes = 256 << 10;
constexpr int64_t kLargeNetworkBytes = 16 << 20;
constexpr int64_t kBytesPerManifest = 1 << 10;  // With its key, and a bound for each of 64 outputs.
// Each pass counts for at least this share of the budget, which bounds the open files.
constexpr int kMostPasses = 256;

std::string Key(const Downloads::Download& download) {
  const ExportOptions& options = download.options;
  return absl::StrCat(download.manifest.source.text(), " ", static_cast<int>(options.format),
                      options.as_built ? "=" : " ", options.prefix);
}

}  // namespace

Downloads::Downloads(Catalog& catalog, Pool& cores, FileSystem& files, std::string scratch_folder,
                     int64_t budget)
    : catalog_(catalog),
      cores_(cores),
      files_(files),
      scratch_folder_(std::move(scratch_folder)),
      budget_(budget),
      passes_(budget) {}

absl::StatusOr<Downloads::Download> Downloads::Start(const Id& id, const ExportOptions& options) {
  SN_RETURN_IF_ERROR(catalog_.CheckExists(id));
  Download download{{id}, options};
  const auto load = [&](Manifests::Charge charge) -> absl::StatusOr<Manifests::Handle> {
    SN_RETURN_IF_ERROR(Create(download));
    charge(kBytesPerManifest, Manifests::kAlways);
    return std::make_shared<Manifest>(id, download.file->forward_error_bounds(),
                                      download.file->tolerance_use(), download.file->table_bytes());
  };
  SN_ASSIGN_OR_RETURN(const Manifests::Handle manifest, manifests_.FindOrLoad(Key(download), load));
  download.manifest = *manifest;
  return download;
}

absl::Status Downloads::Send(Download& download, int64_t offset, bool digest_last,
                             Receiver& receiver) {
  Passes::Handle pass = passes_.Find(Key(download));
  if (digest_last && offset == 0 && (!pass || pass->put_off_scratch)) {
    return SendPass(download, /*put_off_scratch=*/!pass, receiver);
  }
  if (!pass) {
    SN_ASSIGN_OR_RETURN(pass, passes_.FindOrLoad(Key(download), [&](Passes::Charge charge) {
      return MakePass(download, /*put_off_scratch=*/false, charge, nullptr);
    }));
  }
  const int64_t size = pass->digest.size;
  if (offset < 0 || offset > size) {
    return absl::OutOfRangeError(
        absl::StrCat("the offset ", offset, " is outside the file of ", size, " bytes"));
  }
  std::unique_ptr<Export::Reader> reader;
  int64_t at = offset;
  if (!pass->scratch) {
    SN_RETURN_IF_ERROR(Create(download));
    // A text cannot be entered in the middle. Skipping it here keeps that interruptible.
    if (!download.file->size()) at = 0;
    reader = download.file->Open(at);
  }
  download.file = nullptr;

  SN_RETURN_IF_ERROR(receiver.Begin(&pass->digest));
  Turns turns(cores_);
  for (std::string chunk; at < size;) {
    const bool wanted = at >= offset;
    chunk.resize(std::min((wanted ? size : offset) - at, kChunkBytes));
    SN_RETURN_IF_ERROR(this_work::Interrupted());
    if (reader) {
      SN_RETURN_IF_ERROR(turns.Take());
      if (reader->Read(chunk) != chunk.size()) return absl::InternalError("the export ended early");
      turns.Pause();
    } else {
      SN_RETURN_IF_ERROR(pass->scratch->Read(at, chunk));
    }
    at += std::ssize(chunk);
    if (wanted) SN_RETURN_IF_ERROR(receiver.Take(chunk));
  }
  return absl::OkStatus();
}

void Downloads::Forget(const Id& id) {
  manifests_.ErasePrefix(id.text());
  passes_.ErasePrefix(id.text());
}

absl::Status Downloads::Create(Download& download) {
  if (download.file) return absl::OkStatus();
  SN_ASSIGN_OR_RETURN(const RecordHandle record, catalog_.Find(download.manifest.source));
  Pool::Place place;
  if (record->origin.stored_bytes > kLargeNetworkBytes) {
    SN_ASSIGN_OR_RETURN(place, large_exports_.Enter());
  }
  Turns turns(cores_);
  SN_RETURN_IF_ERROR(turns.Take());
  ExportOptions options = download.options;
  options.interrupt = turns.interrupt();
  SN_ASSIGN_OR_RETURN(download.file, Export::Create({record, &record->network}, options));
  return absl::OkStatus();
}

// This pass goes at its receiver's pace, so no other download may wait for it: it has a key of its
// own until it is done.
absl::Status Downloads::SendPass(Download& download, bool put_off_scratch, Receiver& receiver) {
  const std::string own_key = absl::StrCat(Key(download), " #", ++sent_passes_);
  SN_ASSIGN_OR_RETURN(const Passes::Handle pass,
                      passes_.FindOrLoad(own_key, [&](Passes::Charge charge) {
                        return MakePass(download, put_off_scratch, charge, &receiver);
                      }));
  // It is gone if the network was deleted or replaced meanwhile.
  if (passes_.Find(own_key)) {
    passes_.Erase(own_key);
    if (!put_off_scratch) passes_.Erase(Key(download));
    const auto keep = [&](Passes::Charge charge) {
      ChargeFor(*pass, charge);
      return std::make_shared<Pass>(*pass);
    };
    SN_RETURN_IF_ERROR(passes_.FindOrLoad(Key(download), keep).status());
  }
  return receiver.End(pass->digest);
}

absl::StatusOr<Downloads::Passes::Handle> Downloads::MakePass(Download& download,
                                                              bool put_off_scratch,
                                                              Passes::Charge charge,
                                                              Receiver* receiver) {
  SN_RETURN_IF_ERROR(Create(download));
  if (receiver != nullptr) SN_RETURN_IF_ERROR(receiver->Begin(nullptr));
  auto pass = std::make_shared<Pass>();
  std::shared_ptr<File>& scratch = pass->scratch;
  pass->put_off_scratch = put_off_scratch;
  if (!put_off_scratch && download.file->size().value_or(0) <= budget_) {
    scratch = CreateScratch(files_, scratch_folder_).value_or(nullptr);
  }

  Turns turns(cores_);
  Sha256 hash;
  int64_t& size = pass->digest.size;
  const auto reader = download.file->Open();
  std::string chunk, next;
  const auto make_next = [&] {
    next.resize(kChunkBytes);
    next.resize(reader->Read(next));
  };
  const auto record = [&] {
    size += std::ssize(chunk);
    hash.Add(chunk);
    if (scratch && !(charge(size, budget_ - size) && scratch->Append(chunk).ok())) scratch.reset();
  };
  do {
    chunk.swap(next);
    SN_RETURN_IF_ERROR(this_work::Interrupted());
    SN_RETURN_IF_ERROR(turns.Take());
    tbb::parallel_invoke(make_next, record);
    turns.Pause();
    if (receiver != nullptr && !chunk.empty()) SN_RETURN_IF_ERROR(receiver->Take(chunk));
  } while (!next.empty());
  pass->digest.sha256 = hash.Finish();
  ChargeFor(*pass, charge);
  return pass;
}

void Downloads::ChargeFor(const Pass& pass, Passes::Charge charge) const {
  charge(std::max(pass.scratch ? pass.digest.size : 0, budget_ / kMostPasses + 1), Passes::kAlways);
}

}  // namespace simplexnet
