#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/problem/canonical.h"
#include "core/problem/json.h"
#include "tests/support/random.h"

namespace simplexnet {
namespace {

using ::testing::HasSubstr;

const std::string kLine = R"("box":{"axes":[{"name":"x","lower":0,"upper":1}]})";
const std::string kTriangle =
    R"("mesh":{"dimension":2,"vertices":[0,0,1,0,0,1],"simplices":[0,1,2]})";
const std::string kPlain = R"("formula":"x","tolerance":0.1,)" + kLine;
const std::string kSimplicial = R"("formula":"x","method":"METHOD_SIMPLICIAL",)" + kLine;
const std::string kMap = kTriangle + R"(,"target":{)" + kTriangle + "}";

Problem Read(const std::string& fields) { return ProblemFromJson("{" + fields + "}").value(); }
std::string IdOf(const std::string& fields) {
  return NetworkId(Canonicalize(Read(fields)).value());
}

std::string Refusal(const Problem& problem) {
  const absl::Status status = Canonicalize(problem).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

// Each differs from every other in something that decides the network.
std::vector<std::string> DistinctRequests() {
  const std::string pair =
      R"("mesh":{"variables":["x"],"vertices":[0,1],"simplices":[0,1],"homeomorphism":)";
  return {
      kPlain,
      R"("formula":"x+1","tolerance":0.1,)" + kLine,
      R"("formula":"x","tolerance":0.10000000000000002,)" + kLine,
      R"("formula":"[x,x]","tolerances":[0.1,0.2],)" + kLine,
      R"("formula":"[x,x]","tolerances":[0.2,0.1],)" + kLine,
      kPlain + R"(,"relative_tolerance":0.1)",
      kPlain + R"(,"side":"SIDE_BELOW")",
      kPlain + R"(,"side":"SIDE_ABOVE")",
      kPlain + R"(,"interpolate":true)",
      kPlain + R"(,"method":"METHOD_COMPACT")",
      kPlain + R"(,"method":"METHOD_COMPACT","effort":1)",
      kPlain + R"(,"target":{"box":{"axes":[{"lower":0,"upper":1}]}})",
      kPlain + R"(,"target":{"ball":{"center":[0],"radius":1}})",
      kSimplicial + R"(,"tolerance":0.1)",
      kSimplicial + R"(,"tolerance":0.1,"subdivision":"SUBDIVISION_BISECTION")",
      kSimplicial + R"(,"rounds":{})",
      kSimplicial + R"(,"rounds":{"t1":1})",
      kSimplicial + R"(,"rounds":{"t2":1})",
      kSimplicial + R"(,"tolerance":0.1,"target":{)" + pair +
          R"({"to_mesh":"x","from_mesh":"x"}}})",
      R"("formula":"x","tolerance":0.1,"ball":{"variables":["x"],"center":[0],"radius":1})",
      R"("formula":"x","tolerance":0.1,)" + kTriangle,
      R"("formula":"x","tolerance":0.1,)" + pair + R"({"to_mesh":"x","from_mesh":"x"}})",
      R"("formula":"x","tolerance":0.1,)" + pair + R"({"to_mesh":"x/2","from_mesh":"2*x"}})",
      kMap + R"(,"vertex_map":[0,1,2])",
      kMap + R"(,"vertex_map":[0,2,1])",
  };
}

TEST(NetworkId, DiffersWithEveryField) {
  std::set<std::string> ids;
  for (const std::string& fields : DistinctRequests()) {
    EXPECT_THAT(IdOf(fields), testing::MatchesRegex("[0-9a-f]{32}"));
    EXPECT_TRUE(ids.insert(IdOf(fields)).second) << fields;
  }
}

TEST(NetworkId, IsSharedByEqualRequests) {
  EXPECT_EQ(IdOf(R"J("formula":"sin(x)^2","tolerance":0.1,)J" + kLine),
            IdOf(R"J("formula":" (np.sin( x ))**2.0","tolerances":[1e-1],)J"
                 R"("box":{"axes":[{"name":"x","lower":-0.0,"upper":1}]})"));
  EXPECT_EQ(IdOf(kPlain + R"(,"method":"METHOD_COMPACT")"),
            IdOf(kPlain + R"(,"method":"METHOD_COMPACT","effort":5)"));
  EXPECT_EQ(IdOf(kMap + R"(,"vertex_map":[0,1,2])"),
            IdOf(kMap + R"(,"vertex_map":[0,1,2],"method":"METHOD_SIMPLICIAL","tolerance":0)"));
}

// JSON holds the request, which does not say who builds it.
bool SurvivesJson(const Problem& problem) {
  Problem read = ProblemFromJson(ProblemToJson(problem)).value();
  read.builder_version = problem.builder_version;
  return read == problem;
}

TEST(Json, CanonicalProblemsComeBackUnchanged) {
  for (const std::string& fields : DistinctRequests()) {
    const Problem problem = Canonicalize(Read(fields)).value();
    EXPECT_TRUE(SurvivesJson(problem)) << fields;
    EXPECT_TRUE(Canonicalize(problem).value() == problem) << fields;
  }
}

TEST(Json, KeepsEveryBitOfADouble) {
  test::Random random(1);
  Ball ball = {{5e-324, 1.7976931348623157e308, 0.1, 1e22, 9007199254740994.0}, 1};
  for (int i = 0; i < 5000; ++i) {
    ball.center.push_back(std::ldexp(random.Uniform(-1, 1), random.Below(2000) - 1000));
  }
  const Problem problem = {.domain = ball};
  EXPECT_TRUE(SurvivesJson(problem));
}

TEST(Json, RefusesDamage) {
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(100'000, '['), "{" + kPlain,
        "{" + kPlain + R"(,"colour":1})", "{" + kPlain + R"(,"effort":1e30})",
        "{" + kPlain + R"(,"method":"fast"})", "{" + kPlain + R"(,"vertex_map":[-1]})",
        "{" + kPlain + R"(,"vertex_map":[4294967296]})",
        absl::StrCat("{", kPlain, ",", kTriangle, "}")}) {
    EXPECT_EQ(ProblemFromJson(text).status().code(), absl::StatusCode::kInvalidArgument);
  }
  // A changed byte gives an error or a problem that survives its own round trip.
  test::Random random(2);
  const std::vector<std::string> requests = DistinctRequests();
  for (int i = 0; i < 3000; ++i) {
    std::string text = "{" + requests[random.Below(requests.size())] + "}";
    text[random.Below(text.size())] = static_cast<char>(random.Below(128));
    absl::StatusOr<Problem> problem = ProblemFromJson(text);
    if (problem.ok()) problem = Canonicalize(*problem);
    if (!problem.ok()) continue;
    EXPECT_TRUE(SurvivesJson(*problem)) << text;
  }
}

TEST(Canonicalize, NamesWhatIsWrongWithARange) {
  const auto refusal = [](double lower, double upper) {
    return Refusal({"x", {"x"}, Box{{lower}, {upper}}, {{0.1}}});
  };
  EXPECT_THAT(refusal(1, 0), HasSubstr("the range of x is reversed, 1:0"));
  EXPECT_THAT(refusal(1, 1), HasSubstr("a single point"));
  EXPECT_THAT(refusal(0, HUGE_VAL), HasSubstr("0:inf; it must be finite"));
  EXPECT_THAT(refusal(std::nan(""), 1), HasSubstr("must be finite"));
  EXPECT_THAT(refusal(-1e308, 1e308), HasSubstr("at most 1e150"));
  EXPECT_THAT(refusal(1, 1 + 1e-15), HasSubstr("too narrow"));
  for (const double tolerance : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_THAT(Refusal({"x", {"x"}, Box{{0}, {1}}, {{tolerance}}}),
                HasSubstr("the tolerance must be positive"));
  }
}

TEST(Canonicalize, NamesTheFieldAndTheRule) {
  const std::string formula = R"("formula":"x","tolerance":0.1,)";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {formula + R"("box":{"axes":[]})", "the domain is missing"},
      {formula + R"("ball":{"center":[0,0,0,0,0,0,0],"radius":1})", "7 dimensions"},
      {formula + R"("ball":{"center":[0],"radius":-1})", "radius is -1"},
      {formula + R"("ball":{"variables":["x"],"center":[0,0],"radius":1})", "but 1 variables"},
      {formula + R"("mesh":{"dimension":3,"vertices":[0,0,0,1,0,0,0,1,1],"simplices":[0,1,2]})",
       "parametrise"},
      {formula + R"("mesh":{"dimension":1,"vertices":[0,1],"simplices":[0,1,1,2]})",
       "simplex 1 has the vertex number 2"},
      {R"("formula":"x","tolerances":[1,2],)" + kLine, "2 tolerances"},
      {kPlain + R"(,"relative_tolerance":1)", "relative tolerance is 1"},
      {kPlain + R"(,"side":"SIDE_BELOW","interpolate":true)", "one-sided"},
      {kPlain + R"(,"effort":3)", "only the compact method"},
      {kPlain + R"(,"effort":11,"method":"METHOD_COMPACT")", "effort is 11"},
      {formula +
           R"("method":"METHOD_COMPACT","ball":{"variables":["x","y","z","w"],"center":[0,0,0,0],"radius":1})",
       "use the default"},
      {kPlain + R"(,"rounds":{})", "--method simplicial"},
      {kPlain + R"(,"target":{)" + kTriangle + "}", "the target has 2 dimensions"},
      {kSimplicial + R"(,"tolerance":0.1,"rounds":{})", "not both"},
      {kSimplicial + R"(,"tolerance":0.1,"side":"SIDE_ABOVE")", "two-sided"},
      {kMap + R"(,"vertex_map":[0,1])", "2 entries"},
      {kMap + R"(,"vertex_map":[0,3,1])", "sends vertex 1 to 3"},
      {kMap + R"(,"vertex_map":[0,1,2],"tolerance":1)", "takes no tolerance"},
      {kLine + R"(,"vertex_map":[0,1])", "needs a mesh"},
  };
  for (const auto& [fields, message] : cases)
    EXPECT_THAT(Refusal(Read(fields)), HasSubstr(message));

  const absl::Status status =
      Canonicalize(Read(formula + kTriangle), {.max_mesh_simplices = 0}).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(status.message(), HasSubstr("--max-mesh-simplices"));
}

}  // namespace
}  // namespace simplexnet
