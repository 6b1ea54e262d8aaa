#include "core/export/c/text.h"

#include <array>
#include <charconv>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/build/header_layout.h"

namespace simplexnet::exports {

std::string CNumber(double value, Arithmetic arithmetic) {
  std::array<char, 32> digits;
  char *const begin = digits.data(), *const end = begin + digits.size();
  std::string text(begin, arithmetic.single
                              ? std::to_chars(begin, end, static_cast<float>(value)).ptr
                              : std::to_chars(begin, end, value).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += '.';
  if (arithmetic.single) text += 'f';
  return text;
}

CText::CText(const Network& network, std::string prefix, Arithmetic arithmetic)
    : prefix_(std::move(prefix)),
      arithmetic_(arithmetic),
      inputs_(network.inputs()),
      outputs_(network.outputs()) {}

std::string CText::Expand(const std::string& code) const {
  return absl::StrReplaceAll(code, {{"@", prefix_},
                                    {"REAL", arithmetic_.name()},
                                    {"$n", absl::StrCat(inputs_)},
                                    {"$m", absl::StrCat(outputs_)}});
}

std::string CText::Numbers(std::span<const double> values) const {
  return absl::StrJoin(values, ",", [this](std::string* out, double x) { *out += Number(x); });
}

void CText::AddArray(const std::string& declaration, int64_t lines,
                     std::function<std::string(int64_t)> entry, std::vector<Section>& out) const {
  out.push_back(Literal(Expand(absl::StrCat("static const ", declaration, " = {\n"))));
  out.push_back(TextItems(lines, [entry = std::move(entry)](int64_t i, std::string& text) {
    absl::StrAppend(&text, entry(i), ",\n");
  }));
  out.push_back(Literal("};\n"));
}

std::string CText::IndexType(uint64_t largest) {
  return absl::StrCat("uint", 8 * IndexBytes(largest), "_t");
}

}  // namespace simplexnet::exports
