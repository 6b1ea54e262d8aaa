#include "client/cli/report.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "client/cli/units.h"

namespace simplexnet::cli {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(FormatBound, RoundsUp) {
  EXPECT_EQ(FormatBound(0.00123401), "0.001235");
  EXPECT_EQ(FormatBound(0.25), "0.25");
  EXPECT_EQ(FormatBound(0.00099999), "0.001");
  EXPECT_EQ(FormatBound(0.1), "0.1001");  // The double is above a tenth.
  EXPECT_EQ(FormatBound(0), "0");

  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const double bound =
        std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 400) - 300);
    const long double printed = std::strtold(FormatBound(bound).c_str(), nullptr);
    ASSERT_GE(printed, bound);
    ASSERT_LE(printed, bound * 1.001);
  }
}

TEST(FormatBound, AddsDigitsToStayWithinTheTolerance) {
  EXPECT_EQ(FormatBound(0.1234501, 0.123456), "0.123451");
}

TEST(Report, OnlyAProofIsCalledProven) {
  v1::Network network;
  network.set_state(v1::STATE_READY);
  network.set_error_bound(0.5);
  const auto texts = [&] {
    return std::vector{Describe(network), Describe({}, "file", network), Tabulate({&network, 1})};
  };
  for (const v1::Basis basis : {v1::BASIS_UNSPECIFIED, v1::BASIS_DECLARED, v1::BASIS_ESTIMATED}) {
    network.set_basis(basis);
    EXPECT_THAT(texts(), Each(testing::AnyOf(Not(HasSubstr("proven")), HasSubstr("not proven"))));
  }
  network.set_basis(v1::BASIS_PROVEN);
  EXPECT_THAT(texts(), Each(testing::AllOf(HasSubstr("proven"), Not(HasSubstr("not proven")))));
}

}  // namespace
}  // namespace simplexnet::cli
