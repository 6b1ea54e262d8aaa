#include <gtest/gtest.h>
#include <oneapi/tbb/task_arena.h>

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <functional>
#include <thread>

#include "core/build/build.h"
#include "core/build/sampled/sampled.h"
#include "core/build/serialization.h"
#include "core/enclosure/sampler.h"
#include "core/export/export.h"
#include "core/problem/canonical.h"
#include "core/problem/json.h"

namespace simplexnet::test {
namespace {

// The register that holds the flags for subnormal numbers, without its record of exceptions.
#if defined(__x86_64__)
constexpr uint32_t kFlushToZero = 0x8000, kDenormalsAreZero = 0x40;
uint32_t Controls() { return __builtin_ia32_stmxcsr() & 0xffc0; }
void AddControls(uint32_t bits) { __builtin_ia32_ldmxcsr(Controls() | bits); }
#elif defined(__aarch64__)
constexpr uint32_t kFlushToZero = 1 << 24, kDenormalsAreZero = kFlushToZero;
uint32_t Controls() {
  uint64_t fpcr = 0;
  asm volatile("mrs %0, fpcr" : "=r"(fpcr));
  return fpcr;
}
void AddControls(uint32_t bits) {
  asm volatile("msr fpcr, %0" : : "r"(uint64_t{Controls() | bits}));
}
#endif

struct HostState {
  const char* name;
  void (*set)();
};

constexpr HostState kStates[] = {
    {"upward", [] { std::fesetround(FE_UPWARD); }},
    {"downward", [] { std::fesetround(FE_DOWNWARD); }},
    {"toward zero", [] { std::fesetround(FE_TOWARDZERO); }},
    {"traps", [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW); }},
    {"flush to zero", [] { AddControls(kFlushToZero); }},
    {"denormals are zero", [] { AddControls(kDenormalsAreZero); }},
};

// In each state, `work` must give the bytes that it gives by default, and leave the state alone.
// The arena is created in that state, so oneTBB hands it to the workers.
void ExpectSameInEveryState(const std::function<std::string()>& work) {
  const std::string expected = work();
  for (const HostState& state : kStates) {
    std::thread([&] {
      state.set();
      tbb::task_arena().execute([&] {
        const auto read = [] { return std::tuple(Controls(), std::fegetround(), fegetexcept()); };
        const auto before = read();
        EXPECT_TRUE(work() == expected) << state.name;
        EXPECT_EQ(read(), before) << state.name;
      });
    }).join();
  }
}

std::string Bytes(std::span<const double> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

Problem OnSegment(const char* formula, double lower, double upper, double tolerance) {
  return {.formula = formula,
          .variables = {"x"},
          .domain = Box{{lower}, {upper}},
          .tolerance = {{tolerance}}};
}

const Problem kSubnormal = OnSegment("exp(-x)^2*1e300*1e12", 360, 361, 1e-4);
const Problem kSurface = {.formula = "sin(3*x)*y + 0.1",
                          .variables = {"x", "y"},
                          .domain = Box{{0.1, 0.1}, {1.3, 0.7}},
                          .tolerance = {{2e-4}}};

TEST(FloatEnvironment, BuildsAndEstimates) {
  for (const Problem& problem : {OnSegment("x^2", 0, 1, 1e-3), kSubnormal, kSurface}) {
    ExpectSameInEveryState([&] {
      return SerializeNetwork(Build(problem).value()) +
             Bytes({{Estimate(problem).value().simplices}});
    });
  }
}

TEST(FloatEnvironment, TheBoundHoldsWhereAStepIsSubnormal) {
  absl::StatusOr<Network> network;
  std::thread([&] {
    AddControls(kFlushToZero | kDenormalsAreZero);
    network = Build(kSubnormal);
  }).join();
  const double x = 360;
  double y = 0;
  ASSERT_TRUE(network.value().Evaluate({&x, 1}, {&y, 1}).ok());
  EXPECT_NEAR(y, std::exp(312 * std::log(10) - 720), network->certificate.error_bounds[0]);
}

TEST(FloatEnvironment, Requests) {
  const Problem problem = OnSegment("0.1*x + 1e-310", 1e-310, 0.3, 1e-3);
  ExpectSameInEveryState([&] {
    const Problem read = ProblemFromJson(ProblemToJson(Canonicalize(problem).value())).value();
    const Formula formula = Formula::Parse(problem.formula, problem.variables).value();
    std::vector<double> numbers = {EvaluateConstant("1/3 + 1e-160^2*1e300*1e19").value()};
    for (const Node& node : formula.tape().nodes)
      numbers.insert(numbers.end(), {node.lower, node.upper});
    return NetworkId(read) + Bytes(numbers);
  });
}

TEST(FloatEnvironment, EvaluatesAStoredNetwork) {
  const std::string file = SerializeNetwork(Build(kSurface).value());
  std::vector<double> points(2 * 50'000);  // Enough for several threads.
  for (size_t i = 0; i < points.size(); ++i) points[i] = 0.4 + 0.29 * std::sin(i);
  points[0] = NAN;
  ExpectSameInEveryState([&] {
    const Network network = ReadNetwork(file).value().network;
    std::vector<double> values(points.size() / 2);
    EXPECT_TRUE(network.Evaluate(points, values, {}, {.outside = Outside::kNan}).ok());
    return Bytes(values);
  });
}

TEST(FloatEnvironment, Exports) {
  const auto network = std::make_shared<const Network>(Build(kSurface).value());
  ExpectSameInEveryState([&] {
    std::string all, buffer(4 << 20, '\0');
    for (const Format format :
         {Format::kSafetensors, Format::kOnnx, Format::kCDouble, Format::kCFloat, Format::kLp}) {
      const auto file = Export::Create(network, {.format = format}).value();
      all += Bytes(file->forward_error_bounds());
      all.append(buffer, 0, file->Open()->Read(buffer));
    }
    return all;
  });
}

TEST(FloatEnvironment, ASampledFunctionMayChangeIt) {
  Problem problem = OnSegment("", 0.1, 1.3, 1e-4);
  problem.sampled = SampledFunction{.name = "square"};
  const auto build = [&](void (*after)()) {
    const auto square = [&](std::span<const double> points) {
      std::vector<double> values;
      for (const double x : points) values.push_back(x * x);
      after();
      return values;
    };
    return SerializeNetwork(BuildFromSamples(problem, {.evaluate = square}).value());
  };
  ExpectSameInEveryState([&] { return build([] {}); });
  const std::string expected = build([] {});
  for (const HostState& state : kStates) EXPECT_TRUE(build(state.set) == expected) << state.name;
}

}  // namespace
}  // namespace simplexnet::test
