#include "client/python/native/files.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/sha256.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "server/rpc/messages.h"

namespace simplexnet::python {
namespace {

constexpr size_t kBlockBytes = 1 << 20;

}  // namespace

absl::StatusOr<std::string> DescribeNetwork(const Network& network, std::string_view name) {
  SN_ASSIGN_OR_RETURN(const Id id, Id::Parse(name));
  v1::Network info;
  Write(RecordHead{Summarize(network), {id}}, info);
  return info.SerializeAsString();
}

absl::StatusOr<std::string> Download(std::shared_ptr<const Network> network,
                                     std::string_view request, ByteSink sink) {
  v1::DownloadWeightsRequest message;
  if (!message.ParseFromArray(request.data(), static_cast<int>(request.size()))) {
    return absl::InvalidArgumentError("the request does not parse");
  }
  SN_ASSIGN_OR_RETURN(const Id id, Id::Parse(message.network_id()));
  SN_ASSIGN_OR_RETURN(const ExportOptions options, ReadExportOptions(message));
  SN_ASSIGN_OR_RETURN(const auto file, Export::Create(std::move(network), options));
  if (!options.as_built && file->tolerance_use().total > 1) {
    return absl::FailedPreconditionError(absl::StrCat(
        "in this format the file may take ", FormatNumber(file->tolerance_use().total),
        " times the tolerance, and there is no server to build a network with room for its "
        "rounding. Save the network that `build` returns, or pass as_built=True"));
  }

  v1::DownloadWeightsResponse description;
  Write(id, {id, file->forward_error_bounds(), {}, file->table_bytes()}, description);
  Sha256 hash;
  std::string block(kBlockBytes, '\0');
  const auto reader = file->Open();
  while (const size_t size = reader->Read(block)) {
    hash.Add({block.data(), size});
    SN_RETURN_IF_ERROR(sink({block.data(), size}));
    description.set_size(description.size() + static_cast<int64_t>(size));
  }
  description.set_sha256(hash.Finish());
  return description.SerializeAsString();
}

}  // namespace simplexnet::python
