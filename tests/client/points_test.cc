#include <gmock/gmock.h>

#include <cmath>
#include <cstdio>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/points/npy.h"
#include "client/points/reader.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsNan;

absl::StatusOr<PointBlock> Read(const std::string& text, const PointsFormat& format = {{"x", "y"}},
                                size_t block_bytes = 16) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  std::fwrite(text.data(), 1, text.size(), file.get());
  std::fseek(file.get(), 0, SEEK_SET);
  SN_ASSIGN_OR_RETURN(const auto reader, PointsReader::Open(fileno(file.get()), format));
  PointBlock all{.skipped = reader->title()};
  while (true) {
    SN_ASSIGN_OR_RETURN(const RawBlock block, reader->Read(block_bytes));
    if (block.bytes.empty()) return all;
    SN_ASSIGN_OR_RETURN(const PointBlock part, reader->Parse(block));
    all.skipped.Add(part.skipped);
    all.points.insert(all.points.end(), part.points.begin(), part.points.end());
    all.lines.insert(all.lines.end(), part.lines.begin(), part.lines.end());
  }
}

std::vector<double> Points(const std::string& text, const PointsFormat& format = {{"x", "y"}}) {
  const absl::StatusOr<PointBlock> block = Read(text, format);
  EXPECT_TRUE(block.ok()) << block.status();
  return block.ok() ? block->points : std::vector<double>();
}

std::string Refusal(const std::string& text, const PointsFormat& format = {{"x", "y"}}) {
  return std::string(Read(text, format).status().message());
}

TEST(Points, FilesAsPeopleSaveThemGiveTheCleanResult) {
  for (const char* text : {
           "x,y\n1.5,-2\n0.25,1200\n",
           "x,y\n1.5,-2\n0.25,1200",
           "\xEF\xBB\xBFx,y\r\n1.5,-2\r\n0.25,1200\r\n",
           "x,y\r1.5,-2\r0.25,1200\r",
           "x;y\n1,5;-2\n0,25;1200\n",
           "x;y\n1.5;-2\n0.25;1200\n",
           "sep=;\nx;y\n1,5;-2,0\n0,25;1.200,0\n",
           "x\ty\n1,5\t-2\n0,25\t1 200\n",
           "x|y\n1.5|-2\n0.25|1200\n",
           "# x y\n 1.5e+00  -2\n 2.5D-01\t+1200\n",
           "\"x\",\"y\"\n\"1.5\",\"\u22122\"\n\".25\",\"1,200.0\"\n",
           "x,y\n\"1,5\",-2\n\"0,25\",1200\n",
           "Values of x and y\nRun,5\n\nx,y\n1.5,-2\n0.25,1200\n",
           "2024\nx,y,,\n,,,\n1.5,-2,,\n\n  \n0.25,1200,,\n,,,\n",
           "note, Y , X\n\"a, \"\"b\"\"\nc\", -2 , 1.5\n5\" pipe,1200,0.25\n",
           ",x (m),y [s]\n0,1.5,-2\n1,0.25,1200\n",
           "x,y\n[m],[s]\n1.5,-2\n# a remark\nx,y\n0.25,1200\n",
           "1.5,-2\n0.25,1200\n",
           "1,5;-2\n0,25;1200\n",
           "1.5 -2\n0.25 1200\n",
           "id,x,y\na,1.5,-2\n# 2,3,4\n#b\n## run 2\n#####\nb,0.25,1200\n",
           "id x y\n# first\na 1.5 -2\n# 3 4\n#run number two\nb 0.25 1200\n",
           "id,x,y\n#1,1.5,-2\n# 2,3,4\n#3,0.25,1200\n",
           "id,x,y\na,1.5,-2\n\"#2\",0.25,1200\n",
           "x,y\n# sizes,\"in\n1.5,-2\n# 5\"\n0.25,1200\n",
           "#3,4\n1.5,-2\n0.25,1200\n",
           "# x (m) y (s)\n1.5 -2\n0.25 1200\n",
           "x,y,note\n1.5,-2,total pressure\n0.25,1200,mean\n",
           "x,y,Total\n1.5,-2,1\nx,y,Total\n0.25,1200,2\n",
           "Run 5 of May\n\n1.5,-2\n0.25,1200\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(Points(text), ElementsAre(1.5, -2, 0.25, 1200));
  }
}

TEST(Points, OneColumn) {
  for (const char* text : {"x\n0.5\n2\n", "0.5\n2\n", "Table of x\nX\n0,5\n2\n",
                           "# a run\n0.5\n2\n", "y,x\n7,0.5\n8,2\n", "y x\n7 0.5\n8 2\n"}) {
    SCOPED_TRACE(text);
    EXPECT_THAT(Points(text, {{"x"}}), ElementsAre(0.5, 2));
  }
  for (const char* text : {"0,5\n1,5\n", "1,234.5\n", "1 234\n"}) {
    EXPECT_THAT(Refusal(text, {{"x"}}), HasSubstr("--decimal")) << text;
  }
  EXPECT_THAT(Points("0,5\n1,5\n", {{"x"}, ','}), ElementsAre(0.5, 1.5));
  EXPECT_THAT(Refusal("time\n1\n", {{"x"}}), HasSubstr("no column is named 'x'"));
}

TEST(Points, ExactNamesComeFirst) {
  EXPECT_THAT(Points("T,t\n1,2\n", {{"t", "T"}}), ElementsAre(2, 1));
  EXPECT_THAT(Refusal("t,u\n1,2\n", {{"t", "T"}}), HasSubstr("no column is named 'T'"));
}

TEST(Points, NoRows) {
  for (const char* text : {"x,y\n", "x,y", "x,y\n,\n"}) EXPECT_THAT(Points(text), IsEmpty());
}

TEST(Points, RefusalsNameTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"x,y\n1,2\n\n3,abc\n", "line 4: y is 'abc', which is not a number"},
      {"x,y\nabc,2\n1,2\n", "line 2: x is 'abc'"},
      {"1,abc\n1,2\n", "line 1: y is 'abc'"},
      {"x,y\n1,nan\n", "line 2: y is NaN"},
      {"x,y\n,2\n", "line 2: x is empty"},
      {"x,y\n1,2\n#DIV/0!,2\n", "line 3: x is '#DIV/0!'"},
      {"x,y\n1,2\nTotal,2\n", "line 3: x is 'Total'"},
      {"n,x,y\na,1,2\nTotal,1,2\n", "line 3: the row with 'Total' looks like a total"},
      {"n,x,y\na,1,2\nTotal:,1,2\n\n# end\n", "line 3: the row with 'Total:'"},
      {"x,y,n\n1,2,a\n1,2,TOTAL\n", "line 3: the row with 'TOTAL'"},
      {"n,x,y\na,1,2\nEast Total,1,2\nb,3,4\n", "line 3: the row with 'East Total'"},
      {"n;x;y\na;1;2\nSumme (n=1);1;2\n", "line 3: the row with 'Summe (n=1)'"},
      {"#DIV/0!,#DIV/0!\n1,2\n", "line 1: x is '#DIV/0!'"},
      {"#NV;2\n1;2\n", "line 1: x is '#NV'"},
      {"x,y\n#\u00A1VALOR!,2\n", "line 2: x is '#\u00A1VALOR!'"},
      {"NA,\n1,2\n", "line 1: x is 'NA'"},
      {"x,y\nabc,2\nx,y\n1,2\n", "line 2: x is 'abc'"},
      {"id,x,y\na,1,2\n#2,3,4\n", "line 3: '#2' may start a comment or be a label"},
      {"Y value;X value;note\n1;2\n", "line 1: no column is named 'x'"},
      {"speed;load;note\n1;2\n", "line 1: no column is named 'x'"},
      {"Y value  X value\n1 2\n", "line 1: 'Y value  X value' suggests another order than x, y"},
      {"# y_pos, x_pos, note\n1,2\n", "suggests another order"},
      {"x,y\n1,a\u202Eb\u202C\x9b\n", "'a\\u202eb\\u202c\\x9b'"},
      {"", "is empty"},
      {"x,y\n0,5,1,5\n", "line 2: expected 2 and found 4 columns"},
      {"n x y\n1 2 3\n2 3\n", "line 3: expected 3 and found 2 columns"},
      {"1,2,3\n", "line 1: expected 2 (x, y) and found 3 columns"},
      {"a,b\n1,2\n", "line 1: no column is named 'x'; the header has 'a', 'b'"},
      {"title\ny,z,w\n1,2,3\n", "line 2: no column is named 'x'"},
      {"x,y,x\n1,2,3\n", "line 1: two columns are named 'x'"},
      {"x;y\n1.234;2\n", "line 2: x is '1.234', and the file leaves open"},
      {"x\ty\n1,234\t2\n", "line 2: x is '1,234', and the file leaves open"},
      {"x;y\n0,5;2\n0.5;2\n", "line 3: x is '0.5', and the file leaves open"},
      {"x,y,n\n1,2,\"a\n3,4,b\n", "line 2: a quote is not closed"},
      {"x,y,n\n1,2,\"a\n3,4,\"b\"\n", "line 2: a quote is not closed"},
      {"x,y\n1,\x1b[2J\n", "'\\x1b[2J'"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Refusal(text), HasSubstr(message)) << text;
  EXPECT_THAT(Refusal(std::string("\xFF\xFEx\0,\0y\0", 8)), HasSubstr("not UTF-8"));
}

TEST(Points, AStatedMarkSettlesAmbiguity) {
  EXPECT_THAT(Points("x;y\n1.234;2\n", {{"x", "y"}, ','}), ElementsAre(1234, 2));
  EXPECT_THAT(Points("x;y\n1.234;2\n", {{"x", "y"}, '.'}), ElementsAre(1.234, 2));
}

TEST(Points, MissingValuesAreNanOnRequest) {
  EXPECT_THAT(Points("x,y\nNA,1\n2,\n", {.names = {"x", "y"}, .allow_nan = true}),
              ElementsAre(IsNan(), 1, 2, IsNan()));
  EXPECT_THAT(Refusal("id,x,y\na,1,2\nb;3;4\n", {.names = {"x", "y"}, .allow_nan = true}),
              HasSubstr("line 3: expected 3 and found 1 column"));
}

TEST(Points, AnErrorValueInTheFirstRowIsNoComment) {
  for (const bool allow_nan : {false, true}) {
    EXPECT_THAT(Refusal("#DIV/0!\n1\n", {.names = {"x"}, .allow_nan = allow_nan}),
                HasSubstr("line 1: x is '#DIV/0!'"));
  }
}

TEST(Points, EmptyRowsKeepTheirPlaceOnRequest) {
  const auto shown = [](const char* text, std::vector<std::string> names, size_t block_bytes) {
    const auto block = Read(
        text, {.names = std::move(names), .allow_nan = true, .keep_empty_rows = true}, block_bytes);
    return block.ok() ? absl::StrJoin(block->points, " ") : block.status().ToString();
  };
  const std::pair<const char*, const char*> two_columns[] = {
      {"x,y\n1,2\n,\n3,4", "1 2 nan nan 3 4"},
      {"x\ty\r\n\t\r\n1\t2\r\n\r\n\t\r\n", "nan nan 1 2 nan nan"},
      {"x,y\n1,2\n,", "1 2 nan nan"},
      {",\nNA,NA\n1,2\n", "nan nan nan nan 1 2"},
      {"Title,\n,\nx,y\nNA,1\nx,y\n1,2\n\n", "nan 1 1 2"},
      {"id,x,y\na,1,2\n# run 2\nb,3,4", "1 2 3 4"},
      {"x y\n1 2\n\"\" \"\"\n  \n3 4\n", "1 2 nan nan 3 4"},
  };
  const std::pair<const char*, const char*> one_column[] = {
      {"x\n1\n\"\"\n3", "1 nan 3"},
      {"x\n\"\"\n1\n\"\"\n", "nan 1 nan"},
      {"x\n1\n\n\n3\n\n\n", "1 nan nan 3"},
      {"\"\"\n", "nan"},
      {"NA\n1\n", "nan 1"},
      {"#N/A\n1\n", "nan 1"},
      {"# a run\n\n1\n", "1"},
  };
  for (const size_t bytes : {1, 3, 1000}) {
    for (const auto& [text, points] : two_columns) {
      EXPECT_EQ(shown(text, {"x", "y"}, bytes), points) << text;
    }
    for (const auto& [text, points] : one_column) {
      EXPECT_EQ(shown(text, {"x"}, bytes), points) << text;
    }
  }
}

TEST(Points, SkippedRowsAreCounted) {
  const std::tuple<const char*, int, int> cases[] = {
      {"x,y\n1,2\n\n\n", 0, 0},
      {"x,y\n1,2\n,\n\n# c\nx,y\n3,4\n", 4, 3},
      {"A title\n\nx,y\n[m],[s]\n,\n1,2\n", 4, 1},
      {"x,y\n[m],[s]\n1,2\n", 1, 2},
      {"A title\n1,2\n", 1, 1},
  };
  for (const auto& [text, count, first_line] : cases) {
    EXPECT_THAT(Read(text).value().skipped, testing::FieldsAre(count, first_line)) << text;
  }
}

TEST(Table, TheColumnsAreFoundOrTheDoubtIsNamed) {
  const auto shown = [](const char* text, const PointsFormat& format = {}) {
    const absl::StatusOr<Table> table = ParseTable(text, format);
    if (!table.ok()) return std::string(table.status().message());
    return absl::StrCat(table->layout.width, ": ", absl::StrJoin(table->rows.points, " "));
  };
  for (const char* text : {"20.5,3\n", "20.5, 3\n", "20,5;3\n", "20,5\t3\n", "20,5 3\n",
                           "\xEF\xBB\xBFStarting\nu v\n\n2.05D+01 3\r\n# done\n"}) {
    EXPECT_EQ(shown(text), "2: 20.5 3") << text;
  }
  EXPECT_EQ(shown("20,5 300,1\n"), "2: 20.5 300.1");
  EXPECT_EQ(shown("20,5\n0.5,1\n"), "2: 20 5 0.5 1");
  EXPECT_EQ(shown("u,v\n20,5\n"), "2: 20 5");
  EXPECT_EQ(shown("20,5\n", {.width = 2}), "2: 20 5");
  EXPECT_EQ(shown("20,5\n", {.decimal = '.'}), "2: 20 5");
  EXPECT_EQ(shown("20,5\n21\n", {.decimal = ','}), "1: 20.5 21");
  for (const char* text : {"20,5\n", "20,5\n21\n", "21\n20,5\n", "f\n20,5\n", "1,234.5\n"}) {
    EXPECT_THAT(shown(text), HasSubstr("--decimal")) << text;
  }
}

TEST(Npy, ADamagedFileIsRefusedOrReadButNeverOverrun) {
  const std::vector<double> numbers = {1, 2, 3, 4};
  const std::string whole = FormatNpyHeader(std::vector<int64_t>{2, 2}) +
                            std::string(reinterpret_cast<const char*>(numbers.data()), 32);
  EXPECT_EQ(Points(whole), numbers);
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(Read(whole.substr(0, size)).ok()) << size;
  }
  EXPECT_THAT(Refusal(whole + whole), HasSubstr("more data after its array"));
  EXPECT_THAT(Refusal(FormatNpyHeader(std::vector<int64_t>{INT64_MAX, 2})), HasSubstr("damaged"));
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string damaged = whole;
    damaged[kNpyMagic.size() + random() % 70] = "0129(),'[] <>fiU\xff"[random() % 18];
    if (const auto block = Read(damaged); block.ok()) {
      ASSERT_EQ(block->points.size(), numbers.size()) << damaged;
    }
  }
}

TEST(Points, AnEndlessRowIsRefused) {
  const std::string endless(PointsReader::kMaxRecordBytes + 1, 'a');
  EXPECT_THAT(Refusal("x,y\n1,2\n\"" + endless),
              HasSubstr("line 3: the row is longer than 16 MiB"));
}

TEST(Points, BlockSizeChangesNeitherValuesNorLines) {
  std::mt19937_64 random(1);
  std::string text = "note,x,y\n";
  PointBlock expected;
  for (int64_t line = 2; text.size() < 400'000; ++line) {
    const bool tall = random() % 8 == 0;
    const double x =
        std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 200) - 150);
    absl::StrAppend(&text, tall ? "\"1,2\n3,4,\"\"5\"" : "a", ",", FormatNumber(x), ",", line,
                    "\n");
    expected.points.insert(expected.points.end(), {x, static_cast<double>(line)});
    expected.lines.push_back(line);
    line += int{tall};
  }
  for (const size_t bytes : {100, 4097, 1 << 20}) {
    const absl::StatusOr<PointBlock> block = Read(text, {{"x", "y"}}, bytes);
    ASSERT_TRUE(block.ok()) << block.status();
    EXPECT_EQ(block->points, expected.points);
    EXPECT_EQ(block->lines, expected.lines);
  }
}

}  // namespace
}  // namespace simplexnet::cli
