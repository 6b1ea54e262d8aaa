// Runs the fuzzers' targets on the corpus and on seeded mutations of it. With FUZZ_SEEDS=FOLDER it
// also writes the corpus there, for libFuzzer to start from.

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "absl/strings/escaping.h"
#include "client/points/table_file.h"
#include "core/build/build.h"
#include "core/build/serialization.h"
#include "core/export/export.h"
#include "server/rpc/messages.h"
#include "tests/fuzz/targets/targets.h"

namespace simplexnet::fuzz {
namespace {

using Inputs = std::vector<std::string>;

Inputs Lines(const std::string& name) {
  std::ifstream file(FUZZ_CORPUS "/" + name);
  Inputs lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

v1::BuildNetworkRequest Request(const std::string& text) {
  v1::BuildNetworkRequest request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request)) << text;
  return request;
}

void Replay(const std::string& name, void (*target)(std::string_view), const Inputs& inputs) {
  ASSERT_FALSE(inputs.empty());
  if (const char* root = std::getenv("FUZZ_SEEDS")) {
    const std::filesystem::path folder = std::filesystem::path(root) / name;
    std::filesystem::create_directories(folder);
    for (size_t i = 0; i < inputs.size(); ++i)
      std::ofstream(folder / std::to_string(i)) << inputs[i];
    return;
  }
  std::minstd_rand random(1);
  for (const std::string& input : inputs) {
    target(input);
    for (int round = 0; round < 100; ++round) {
      std::string changed = input;
      char& byte = changed[random() % input.size()];
      byte = static_cast<char>(byte ^ (1 << random() % 8));
      target(changed);
      target(input.substr(0, random() % input.size()));
    }
  }
}

TEST(Replay, Formulas) { Replay("formula", ParseFormula, Lines("formulas.txt")); }

TEST(Replay, Requests) {
  Inputs requests;
  for (const char* name : {"requests.txt", "odd_requests.txt"}) {
    for (const std::string& line : Lines(name))
      requests.push_back(Request(line).SerializeAsString());
  }
  Replay("request", CheckRequest, requests);
}

TEST(Replay, StoredFiles) {
  Inputs files;
  for (const std::string& line : Lines("requests.txt")) {
    const absl::StatusOr<Network> network = Build(ReadProblem(Request(line)).value());
    ASSERT_TRUE(network.ok()) << line << network.status();
    const std::string& file = files.emplace_back(SerializeNetwork(*network, "note"));
    ASSERT_TRUE(Join(Split(file), 1) == file || Join(Split(file)) == file) << line;
  }
  Replay("store", ReadStoredFile, files);
}

TEST(Replay, WeightsFiles) {
  Inputs files;
  for (const std::string& line : Lines("requests.txt")) {
    const auto network = std::make_shared<Network>(Build(*ReadProblem(Request(line))).value());
    const auto weights = Export::Create(network).value();
    weights->Open()->Read(files.emplace_back(weights->size().value(), '\0'));
  }
  Replay("weights", LoadWeights, files);
}

TEST(Replay, TableFiles) {
  Inputs files;
  for (const std::string& line : Lines("tables.txt")) {
    ASSERT_TRUE(absl::CUnescape(line, &files.emplace_back())) << line;
    ASSERT_TRUE(cli::ParseTableFile(files.back(), {}).ok()) << line;
  }
  files.emplace_back("a,x,b 7\n\nv 7\n\nv;w;z\n-;5,5;2;;w;z");
  Replay("table", ReadTableFile, files);
}

}  // namespace
}  // namespace simplexnet::fuzz
