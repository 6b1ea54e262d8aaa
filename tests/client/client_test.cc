#include "client/client.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "absl/strings/str_cat.h"
#include "server/server.h"

namespace simplexnet {
namespace {

using ::testing::HasSubstr;

v1::BuildNetworkRequest Request(const std::string& formula, double tolerance) {
  v1::BuildNetworkRequest request;
  request.set_formula(formula);
  request.set_tolerance(tolerance);
  for (const char* name : {"x", "y"}) {
    v1::Axis& axis = *request.mutable_box()->add_axes();
    axis.set_name(name);
    axis.set_upper(1);
  }
  return request;
}

class ClientTest : public ::testing::Test {
 protected:
  ~ClientTest() override {
    server_.reset();
    std::filesystem::remove_all(folder_);
  }

  std::string folder_ = absl::StrCat(::testing::TempDir(), "simplexnet-client-", getpid());
  std::unique_ptr<Server> server_ =
      Server::Start({.listen = "127.0.0.1:0", .cache_dir = folder_}).value();
  Client client_ = Client::Connect({.address = server_->address()}).value();
};

TEST_F(ClientTest, EvaluatesABatchOfManyChunks) {
  const v1::Network network = client_.Build(Request("[x*y, 2*x-3*y]", 1e-3)).value().network();
  constexpr size_t kCount = 200'001;
  std::vector<double> points(2 * kCount), values(2 * kCount), jacobians(4 * kCount);
  std::mt19937_64 random(1);
  for (double& x : points) x = std::uniform_real_distribution()(random);
  ASSERT_TRUE(client_.Evaluate(network, points, values, jacobians).ok());
  for (size_t i = 0; i < kCount; ++i) {
    const double x = points[2 * i], y = points[2 * i + 1];
    ASSERT_LE(std::hypot(values[2 * i] - x * y, values[2 * i + 1] - (2 * x - 3 * y)),
              network.error_bound());
    ASSERT_NEAR(jacobians[4 * i + 2], 2, 0.5);
    ASSERT_NEAR(jacobians[4 * i + 3], -3, 0.5);
  }

  points[2 * 190'000] = 2;
  const absl::Status outside = client_.Evaluate(network, points, values);
  EXPECT_TRUE(absl::IsOutOfRange(outside));
  EXPECT_THAT(std::string(outside.message()), HasSubstr("row 190000 "));
  EXPECT_TRUE(absl::IsInvalidArgument(client_.Evaluate(network, points, jacobians)));
}

TEST_F(ClientTest, ABuildStopsOnRequestOrAtItsDeadline) {
  const v1::BuildNetworkRequest slow = Request("erf(sin(9*x*y))", 1e-6);
  std::stop_source source;
  const auto stop = [&](const v1::Progress&) { source.request_stop(); };
  EXPECT_TRUE(absl::IsCancelled(client_.Build(slow, stop, {.stop = source.get_token()}).status()));
  EXPECT_TRUE(
      absl::IsDeadlineExceeded(client_.Build(slow, {}, {.timeout_seconds = 0.02}).status()));
}

TEST_F(ClientTest, ADownloadStopsWithItsSinksError) {
  v1::DownloadWeightsRequest request;
  request.set_network_id(client_.Build(Request("x*y", 1e-4)).value().network().id());
  const auto refuse = [](std::string_view) { return absl::ResourceExhaustedError("full"); };
  EXPECT_EQ(client_.Download(request, refuse).status(), absl::ResourceExhaustedError("full"));
}

TEST_F(ClientTest, BuildsFromACallableAndPassesOnItsFaults) {
  v1::BuildNetworkRequest request = Request("", 1e-3);
  request.mutable_sampled()->set_name("product");
  using Values = absl::StatusOr<std::vector<double>>;
  const auto refuse = [](std::span<const double>) -> Values {
    return absl::UnavailableError("no licence");
  };
  EXPECT_EQ(client_.BuildFromSamples(request, refuse).status(),
            absl::UnavailableError("no licence"));
  const auto fail = [](std::span<const double>) -> Values { throw std::domain_error("diverged"); };
  EXPECT_THROW(client_.BuildFromSamples(request, fail).IgnoreError(), std::domain_error);

  int64_t calls = 0;
  const auto built = client_.BuildFromSamples(request, [&](std::span<const double> points) {
    std::vector<double> values;
    for (size_t i = 0; i < points.size(); i += 2) values.push_back(points[i] * points[i + 1]);
    // The server stops while a batch is under way, and another takes its place.
    if (calls < 300 && calls + values.size() >= 300) {
      const std::string address = server_->address();
      server_.reset();
      server_ = Server::Start({.listen = address, .cache_dir = folder_}).value();
    }
    calls += values.size();
    return values;
  });
  ASSERT_TRUE(built.ok()) << built.status();
  EXPECT_LE(calls, client_.ListSamples()->at(0).sample_count() + 16);
  std::vector<double> value(1);
  ASSERT_TRUE(client_.Evaluate(built->network(), std::vector{0.3, 0.7}, value).ok());
  EXPECT_NEAR(value[0], 0.21, 1e-3);
}

TEST_F(ClientTest, NoticesALocalEditWithOrWithoutAFingerprint) {
  v1::BuildNetworkRequest request = Request("", 1e-2);
  int calls = 0, notices = 0;
  const auto build = [&](double height, const std::string& fingerprint) {
    calls = notices = 0;
    const auto function = [&](std::span<const double> points) {
      std::vector<double> values;
      for (size_t i = 0; i < points.size(); i += 2, ++calls) {
        const double x = points[i] - 0.3, y = points[i + 1] - 0.6;
        values.push_back(x * y + height * std::max(0.01 - x * x - y * y, 0.0));
      }
      return values;
    };
    const SampleOptions options = {.on_notice = [&](const std::string&) { ++notices; },
                                   .fingerprint = fingerprint};
    return client_.BuildFromSamples(request, function, options).value().network().id();
  };
  for (const bool labelled : {false, true}) {
    request.mutable_sampled()->set_name(labelled ? "labelled" : "bare");
    const std::string old = build(0, labelled ? "old" : "");
    EXPECT_NE(build(10, labelled ? "new" : ""), old);
    EXPECT_EQ(notices, 1);
    EXPECT_EQ(build(0, labelled ? "old" : ""), old);
    EXPECT_EQ(calls == 16, labelled);
  }
}

}  // namespace
}  // namespace simplexnet
