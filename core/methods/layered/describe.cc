#include "core/methods/layered/describe.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/formula/functions.h"

namespace simplexnet::layered {
namespace {

constexpr size_t kLongest = 100;  // Bytes.

enum Binding { kSum, kProduct, kPower, kAtom };

struct Text {
  std::string text;
  Binding binding = kAtom;

  std::string Within(Binding least) const { return binding < least ? "(" + text + ")" : text; }
};

std::string Shortened(std::string text) {
  if (text.size() <= kLongest) return text;
  size_t size = kLongest - 3;
  while ((text[size] & 0xc0) == 0x80) --size;  // A name may be Greek.
  return text.substr(0, size) + "...";
}

Text TextOf(const Node& node, std::span<const Text> texts) {
  if (node.op == Op::kConstant) {
    return {node.literal == "pi" ? "pi" : absl::StrCat(node.nearest),
            node.nearest < 0 ? kSum : kAtom};
  }
  std::vector<Text> a;
  for (const int argument : ArgumentsOf(node)) a.push_back(texts[argument]);
  switch (node.op) {
    case Op::kAdd:
      return {a[0].text + " + " + a[1].text, kSum};
    case Op::kSubtract:
      return {a[0].text + " - " + a[1].Within(kProduct), kSum};
    case Op::kNegate:
      return {"-" + a[0].Within(kProduct), kSum};
    case Op::kMultiply:
      if (node.arguments[0] == node.arguments[1]) return {a[0].Within(kAtom) + "^2", kPower};
      return {a[0].Within(kProduct) + "*" + a[1].Within(kProduct), kProduct};
    case Op::kDivide:
      return {a[0].Within(kProduct) + "/" + a[1].Within(kPower), kProduct};
    case Op::kPow:
      return {a[0].Within(kAtom) + "^" + a[1].Within(kAtom), kPower};
    case Op::kMax:
      return {"max(" + a[0].text + ", " + a[1].text + ")"};
    case Op::kIfLess:
    case Op::kIfLessEqual:
      return {absl::StrCat("if(", a[0].text, node.op == Op::kIfLess ? " < " : " <= ", a[1].text,
                           ", ", a[2].text, ", ", a[3].text, ")")};
    default:
      const auto builtin = std::ranges::find(Functions(), node.op, &Builtin::op);
      const auto append = [](std::string* out, const Text& text) { *out += text.text; };
      return {absl::StrCat(builtin == Functions().end() ? "call" : std::string(builtin->name), "(",
                           absl::StrJoin(a, ", ", append), ")")};
  }
}

std::string TextOf(const Tape& tape, std::span<const std::string> names) {
  std::vector<Text> texts;
  for (const Node& node : tape.nodes) {
    Text text = node.op == Op::kInput ? Text{names[node.input]} : TextOf(node, texts);
    texts.push_back({Shortened(std::move(text.text)), text.binding});
  }
  return texts[tape.outputs[0]].text;
}

std::string TextOf(const Affine& affine, std::span<const std::string> names) {
  std::string text;
  const auto add = [&](double weight, const std::string& name) {
    text += text.empty() ? (weight < 0 ? "-" : "") : (weight < 0 ? " - " : " + ");
    const std::string size = absl::StrCat(std::abs(weight));
    text += name.empty() ? size : size == "1" ? name : size + "*" + name;
  };
  for (const auto& [value, weight] : affine.terms) {
    add(weight, value < std::ssize(names) ? names[value] : absl::StrCat("u", value - names.size()));
  }
  if (affine.bias != 0 || text.empty()) add(affine.bias, "");
  return Shortened(text);
}

}  // namespace

std::string Describe(const Expressions& all, int node, std::span<const std::string> names) {
  std::vector<int> inputs(all.inputs());
  for (int k = 0; k < all.inputs(); ++k) inputs[k] = k;
  return TextOf(all.Cut(node, inputs, {}, [](int at) { return at; }).value().tape(), names);
}

std::string Describe(const Tape& function, std::span<const Affine> arguments,
                     std::span<const std::string> names) {
  std::vector<std::string> own, definitions;
  for (const Affine& argument : arguments) {
    own.push_back(TextOf(argument, names));
    if (own.back().find_first_of(" -*") == std::string::npos) continue;
    std::string name = arguments.size() == 1 ? "t" : absl::StrCat("t", own.size());
    while (std::ranges::count(names, name) > 0) name += "_";
    definitions.push_back(name + " = " + std::exchange(own.back(), name));
  }
  return absl::StrCat(TextOf(function, own), definitions.empty() ? "" : " at ",
                      absl::StrJoin(definitions, ", "));
}

}  // namespace simplexnet::layered
