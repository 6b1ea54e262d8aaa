#include "core/export/export.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <cmath>

#include "core/build/weights_size.h"
#include "core/export/document/description.h"
#include "core/mesh/lattice.h"
#include "tests/support/forgery.h"

namespace simplexnet {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::array kFormats = {Format::kSafetensors, Format::kOnnx, Format::kCDouble,
                                 Format::kCFloat,      Format::kLp,   Format::kOnnxRelu};

// Interpolates scale * sin(x y) on a grid.
std::shared_ptr<Network> Grid(uint32_t cells, double scale = 1) {
  PiecewiseLinear map{KuhnGrid({cells, cells}), 1};
  for (size_t v = 0; v < map.mesh.vertex_count(); ++v) {
    map.values.push_back(scale * std::sin(map.mesh.vertex(v)[0] * map.mesh.vertex(v)[1]));
  }
  auto network = std::make_shared<Network>();
  network->problem = {
      "sin(x*y)", {"x", "y"}, Box{{0, 0}, {1.0 * cells, 1.0 * cells}}, {{2 * scale}}};
  network->units = {{Evaluator::OnMesh(std::move(map)).value()}};
  network->certificate = test::ForgedCertificate(Basis::kProven, {2 * scale});
  return network;
}

std::string ReadAll(std::unique_ptr<Export::Reader> reader, size_t chunk = 1 << 16) {
  std::string bytes, buffer(chunk, '\0');
  for (size_t count = chunk; count == chunk;) bytes.append(buffer, 0, count = reader->Read(buffer));
  EXPECT_EQ(reader->Read(buffer), 0);
  return bytes;
}

std::string Bytes(std::shared_ptr<const Network> network, Format format) {
  return ReadAll(Export::Create(std::move(network), {format}).value()->Open());
}

TEST(Export, ResumesAtAnyOffsetInChunksOfAnySize) {
  const auto network = Grid(20);
  for (const Format format : kFormats) {
    const auto file = Export::Create(network, {format}).value();
    const std::string whole = ReadAll(file->Open());
    const auto size = static_cast<int64_t>(whole.size());
    EXPECT_EQ(file->size().value_or(size), size);
    for (int64_t offset = 1; offset < size; offset += size / 23) {
      ASSERT_EQ(ReadAll(file->Open(offset), 1 + offset % 5000), whole.substr(offset)) << offset;
    }
    EXPECT_EQ(ReadAll(file->Open(size)), "");
    EXPECT_EQ(ReadAll(file->Open(size + 1000)), "");
  }
}

TEST(Export, GivesTheSameBytesOnAnyNumberOfThreads) {
  const auto network = Grid(70);
  for (const Format format : kFormats) {
    const auto on = [&](int threads) {
      return tbb::task_arena(threads).execute([&] { return Bytes(network, format); });
    };
    EXPECT_TRUE(on(1) == on(2));
  }
}

TEST(Export, PredictsTheSizeOfTheWeights) {
  const auto size = Export::Create(Grid(30)).value()->size().value();
  const double header = size - WeightsFileBytes({2, 1, 31 * 31, 2 * 30 * 30});
  EXPECT_GT(header, 0);
  EXPECT_LT(header, 2000);
}

TEST(Export, RefusesAPrefixThatIsNotAName) {
  const auto network = Grid(1);
  for (const std::string& prefix : std::vector<std::string>{"1a", "_a", "a b", "a__b", "a;", "a\n",
                                                            "é", std::string(65, 'a')}) {
    EXPECT_THAT(Export::Create(network, {Format::kCDouble, prefix}).status().ToString(),
                HasSubstr("INVALID_ARGUMENT: the prefix"));
  }
  EXPECT_TRUE(Export::Create(network, {Format::kCDouble, "inflow"}).ok());
  for (const char* number : {"inflow", "NaN", "e1", "E8cats"}) {
    EXPECT_FALSE(Export::Create(network, {Format::kLp, number}).ok()) << number;
  }
  EXPECT_TRUE(Export::Create(network, {Format::kLp, "e"}).ok());
}

TEST(Export, RefusesNumbersThatAFormatCannotHold) {
  const auto network = Grid(2, 1e40);
  EXPECT_THAT(Export::Create(network, {Format::kCFloat}).status().ToString(), HasSubstr("float"));
  EXPECT_THAT(Export::Create(network, {Format::kLp}).status().ToString(), HasSubstr("1e15"));
  EXPECT_TRUE(Export::Create(network, {Format::kCDouble}).ok());
}

TEST(Export, NeverCallsAnEstimateProven) {
  const auto network = Grid(2);
  network->certificate = test::ForgedCertificate(Basis::kEstimated, {2}, "It rests on samples.");
  for (const Format format : kFormats) {
    EXPECT_THAT(Bytes(network, format),
                testing::AllOf(HasSubstr("estimated"), HasSubstr("It rests on samples."),
                               Not(HasSubstr("proven"))));
  }
}

TEST(Export, KeepsTextInsideAComment) {
  EXPECT_EQ(exports::AsComment({{"name", "a*/*b\nEnd\\ ?\?/ 5% θ"}}, "> "),
            "> name: a*%2F*b%0AEnd%5C %3F%3F/ 5%25 %CE%B8\n");
}

}  // namespace
}  // namespace simplexnet
