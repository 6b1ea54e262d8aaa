#include <gtest/gtest.h>

#include <fstream>

#include "core/printable.h"
#include "core/proxy.h"

namespace simplexnet {
namespace {

TEST(Printable, EscapesWhatActsAndKeepsWhatShows) {
  EXPECT_EQ(Printable("a\n\t\r\x1b[2J\x7f"), R"(a\n\t\x0d\x1b[2J\u007f)");
  EXPECT_EQ(Printable("\u009b\u202e\u202c\u2066\u2069\u2028"),
            R"(\u009b\u202e\u202c\u2066\u2069\u2028)");
  // A lone C1 byte, an overlong escape, a surrogate, and a character that is cut short.
  EXPECT_EQ(Printable("\x9b\xc0\x9b\xed\xa0\x80\xe2\x80"), R"(\x9b\xc0\x9b\xed\xa0\x80\xe2\x80)");
  const std::string words = "Größe 温度 שלום \U0001F469\u200d\U0001F52C";
  EXPECT_EQ(Printable(words), words);
  EXPECT_EQ(Printable("a\nb\t", "\n"), "a\nb\\t");
}

TEST(Shorten, SplitsNoCharacter) {
  EXPECT_EQ(Shorten("温度温度", 12), "温度温度");
  EXPECT_EQ(Shorten("温度温度", 11), "温度...");
}

// The Python package is tested on the same list.
TEST(MayUseProxy, OnlyForAPublicHostAndWithNoSecretInTheClear) {
  std::ifstream cases(PROXY_CASES);
  int count = 0;
  for (std::string route, address; cases >> route >> address; ++count) {
    EXPECT_EQ(MayUseProxy(address, false), route == "proxy") << address;
    EXPECT_FALSE(MayUseProxy(address, true)) << address;
  }
  EXPECT_GT(count, 0);
  EXPECT_FALSE(MayUseProxy("http://s3:8333/bucket/a.b", false));
  EXPECT_FALSE(MayUseProxy("https://user:pass@[::1]/bucket/a.b", false));
  EXPECT_TRUE(MayUseProxy("https://s3.example.com/bucket/localhost", false));
}

}  // namespace
}  // namespace simplexnet
