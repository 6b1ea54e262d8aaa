#include "client/points/table_file.h"
#include "tests/fuzz/targets/targets.h"

namespace simplexnet::fuzz {

void ReadTableFile(std::string_view bytes) {
  using cli::Arrangement;
  for (const cli::TableFormat& format : {cli::TableFormat{},
                                         {',', Arrangement::kRows},
                                         {'.', Arrangement::kMatrix},
                                         {std::nullopt, Arrangement::kValues}}) {
    const absl::StatusOr<cli::TableFile> file = cli::ParseTableFile(std::string(bytes), format);
    if (!file.ok()) {
      Require(absl::IsInvalidArgument(file.status()), "a refusal blames the file");
      continue;
    }
    size_t nodes = 1;
    for (const std::vector<double>& axis : file->axes) {
      Require(!axis.empty(), "an axis has nodes");
      nodes *= axis.size();
    }
    Require(nodes == file->values.size(), "each node has a value");
    Require(file->names.empty() || file->names.size() == file->axes.size(), "each axis has a name");
  }
}

}  // namespace simplexnet::fuzz
