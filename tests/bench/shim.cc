// The core as C functions, which library.py calls through ctypes.

#include <cstdint>
#include <fstream>
#include <string>

#include "core/build/build.h"
#include "core/build/serialization.h"
#include "core/enclosure/sampler.h"
#include "core/problem/json.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

std::string last_error;

template <class T>
T* Own(absl::StatusOr<T> result) {
  if (result.ok()) return new T(*std::move(result));
  last_error = result.status().ToString();
  return nullptr;
}

absl::StatusOr<Network> BuildJson(const char* json, int threads) {
  SN_ASSIGN_OR_RETURN(const Problem problem, ProblemFromJson(json));
  return Build(problem, {.threads = threads});
}

absl::StatusOr<Sampler> SampleJson(const char* json) {
  SN_ASSIGN_OR_RETURN(const Problem problem, ProblemFromJson(json));
  SN_ASSIGN_OR_RETURN(const Formula formula, Formula::Parse(problem.formula, problem.variables));
  return Sampler(formula);
}

absl::StatusOr<Network> Interpolate(PiecewiseLinear map) {
  SN_ASSIGN_OR_RETURN(auto evaluator, Evaluator::OnMesh(std::move(map)));
  return Network{{.units = {{std::move(evaluator)}}}};
}

absl::StatusOr<Network> Load(const char* path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const uint64_t size = file.tellg();
  file.seekg(0);
  const auto source = [&](std::span<char> bytes) {
    return file.read(bytes.data(), bytes.size()) ? absl::OkStatus() : absl::UnknownError(path);
  };
  SN_ASSIGN_OR_RETURN(StoredNetwork stored, ReadNetwork(source, size));
  return std::move(stored.network);
}

}  // namespace

extern "C" {

const char* sn_error() { return last_error.c_str(); }

Network* sn_build(const char* problem, int threads) { return Own(BuildJson(problem, threads)); }

Network* sn_interpolate(int n, const double* vertices, const double* values, size_t vertex_count,
                        const VertexId* simplices, size_t simplex_count) {
  return Own(Interpolate({{n,
                           {vertices, vertices + vertex_count * n},
                           {simplices, simplices + simplex_count * (n + 1)}},
                          1,
                          {values, values + vertex_count}}));
}

Network* sn_load(const char* path) { return Own(Load(path)); }

bool sn_save(const Network* network, const char* path) {
  std::ofstream file(path, std::ios::binary);
  const auto sink = [&](std::string_view bytes) {
    return file.write(bytes.data(), bytes.size()) ? absl::OkStatus() : absl::UnknownError(path);
  };
  return WriteNetwork(*network, "", sink).ok() && file.flush();
}

void sn_free(Network* network) { delete network; }

// Writes inputs, outputs, simplices, vertices and the bytes of the tables.
void sn_sizes(const Network* network, size_t* sizes) {
  sizes[0] = network->inputs();
  sizes[1] = network->outputs();
  sizes[2] = network->simplex_count();
  sizes[3] = network->vertex_count();
  sizes[4] = 0;
  for (const Unit& unit : network->units) sizes[4] += unit.evaluator->table_bytes();
}

double sn_error_bound(const Network* network) { return network->certificate.error_bounds[0]; }

const double* sn_vertices(const Network* network) { return network->map().mesh.vertices.data(); }

// Makes one call for every `batch` points.
bool sn_evaluate(const Network* network, const double* points, size_t count, size_t batch,
                 double* values, double* jacobians, bool parallel) {
  const size_t n = network->inputs(), m = network->outputs();
  for (size_t first = 0; first < count; first += batch) {
    const size_t size = std::min(batch, count - first);
    std::span<double> slopes;
    if (jacobians != nullptr) slopes = {jacobians + first * m * n, size * m * n};
    const absl::Status status =
        network->Evaluate({points + first * n, size * n}, {values + first * m, size * m}, slopes,
                          {.parallel = parallel});
    if (status.ok()) continue;
    last_error = status.ToString();
    return false;
  }
  return true;
}

Sampler* sn_sampler(const char* problem) { return Own(SampleJson(problem)); }

void sn_sample(Sampler* sampler, const double* points, size_t coordinates, double* values,
               size_t value_count) {
  sampler->Sample({points, coordinates}, {values, value_count});
}

}  // extern "C"
}  // namespace simplexnet
