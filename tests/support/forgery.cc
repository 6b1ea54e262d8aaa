#include "tests/support/forgery.h"

#include <utility>

#include "core/network/sections.h"

namespace simplexnet::test {

Network NetworkOf(Problem problem, std::shared_ptr<const Evaluator> evaluator,
                  std::optional<VertexMap> vertex_map) {
  Network network;
  network.units.push_back({std::move(evaluator), std::move(vertex_map)});
  network.problem = std::move(problem);
  return network;
}

Certificate ForgedCertificate(Basis basis, const std::vector<double>& error_bounds,
                              const std::string& assumption) {
  static constexpr int32_t kAnyProof = INT32_MAX;  // It is never outdated.
  std::string file;
  const Parts parts{.head = {{"basis", basis},
                             {"error_bounds", error_bounds},
                             {"assumption", assumption},
                             {"proof_version", kAnyProof}}};
  parts
      .Write([&](std::string_view bytes) {
        file += bytes;
        return absl::OkStatus();
      })
      .IgnoreError();
  std::string_view rest = file;
  const auto source = [&](std::span<char> bytes) {
    rest.remove_prefix(rest.copy(bytes.data(), bytes.size()));
    return absl::OkStatus();
  };
  SectionReader reader(source, file.size());
  return Certificate::Read(reader,
                           [](auto& certificate, auto& visit) { certificate.Fields(visit); })
      .value();
}

}  // namespace simplexnet::test
