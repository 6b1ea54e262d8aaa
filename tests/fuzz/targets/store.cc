#include <algorithm>
#include <cmath>

#include "core/build/serialization.h"
#include "core/network/sections.h"
#include "tests/fuzz/targets/targets.h"

namespace simplexnet::fuzz {
namespace {

constexpr size_t kNameBytes = 24;

std::string_view Take(std::string_view& bytes, uint64_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

void Read(std::string_view file) {
  const absl::Status head = ReadSummary(file).status();
  const absl::StatusOr<StoredNetwork> stored = ReadNetwork(file);
  if (!stored.ok()) {
    Require(absl::IsDataLoss(stored.status()) || absl::IsUnimplemented(stored.status()),
            "a refusal blames the file");
    return;
  }
  Require(head.ok(), "a readable file has a readable head");
  Summarize(stored->network);
  Evaluate(stored->network);
}

}  // namespace

void Evaluate(const Network& network) {
  const int n = network.inputs(), m = network.outputs();
  std::vector<double> vertices =
      network.wiring ? network.wiring->domain.lower : network.map().mesh.vertices;
  if (network.wiring) std::ranges::copy(network.wiring->domain.upper, std::back_inserter(vertices));
  std::vector<double> points;
  for (const double weight : {0.0, 0.3, 0.5, 1.0, 3.0}) {
    for (size_t i = 0; i < std::min<size_t>(vertices.size(), 8 * n); ++i) {
      points.push_back(std::lerp(vertices[i], vertices[vertices.size() - n + i % n], weight));
    }
  }
  std::vector<double> values(points.size() / n * m), jacobians(points.size() * m);
  for (const Outside outside : {Outside::kError, Outside::kClamp, Outside::kNan}) {
    network.Evaluate(points, values, {}, {.outside = outside}).IgnoreError();
    network.Evaluate(points, values, jacobians, {.outside = outside}).IgnoreError();
  }
}

std::vector<RawSection> Split(std::string_view file) {
  std::vector<RawSection> sections;
  Take(file, kPreambleBytes);
  while (!file.empty()) {
    const std::string_view name = Take(file, kNameBytes);
    uint64_t size = 0;
    Take(file, sizeof(size)).copy(reinterpret_cast<char*>(&size), sizeof(size));
    sections.push_back(
        {std::string(name.substr(0, name.find('\0'))), std::string(Take(file, size))});
    Take(file, sizeof(uint64_t));
  }
  return sections;
}

std::string Join(const std::vector<RawSection>& sections, uint64_t version) {
  Parts parts = {.version = version};
  std::vector<Section>* part = &parts.head;
  for (const RawSection& section : sections) {
    if (section.name == "end") {
      part = &parts.body;
    } else {
      (section.name.starts_with("table.") ? &parts.tables : part)
          ->emplace_back(section.name, section.bytes);
    }
  }
  std::string file;
  const auto append = [&](std::string_view bytes) {
    file += bytes;
    return absl::OkStatus();
  };
  parts.Write(append).IgnoreError();
  return file;
}

void ReadStoredFile(std::string_view file) {
  Read(file);
  if (const std::string repaired = Join(Split(file)); repaired != file) Read(repaired);
}

}  // namespace simplexnet::fuzz
