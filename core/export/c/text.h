#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/build/network.h"
#include "core/export/document/sections.h"
#include "core/proof/exports/arithmetic.h"

namespace simplexnet::exports {

// A constant of C that is `value`, rounded to the arithmetic.
std::string CNumber(double value, Arithmetic arithmetic);

// Spells C for one header.
class CText {
 public:
  CText(const Network& network, std::string prefix, Arithmetic arithmetic);

  Arithmetic arithmetic() const { return arithmetic_; }

  // In `code`, @ stands for the prefix, REAL for the number type, and $n and $m for the counts of
  // inputs and outputs. It must hold no text of the user's.
  std::string Expand(const std::string& code) const;

  std::string Number(double value) const { return CNumber(value, arithmetic_); }
  std::string Numbers(std::span<const double> values) const;
  std::string List(std::span<const double> values) const { return "{" + Numbers(values) + "}"; }

  // Adds the constant array `declaration`, with `entry(i)` on line i.
  void AddArray(const std::string& declaration, int64_t lines,
                std::function<std::string(int64_t)> entry, std::vector<Section>& out) const;

  // The smallest type of <stdint.h> that holds 0 to `largest`.
  static std::string IndexType(uint64_t largest);

 private:
  std::string prefix_;
  Arithmetic arithmetic_;
  int inputs_, outputs_;
};

// Straight-line code with a variable for each axis, so that its speed does not hang on how a
// compiler unrolls. In a pattern, # is the axis.
class CCode {
 public:
  explicit CCode(int n) : n_(n) {}

  template <typename... Parts>
  void Add(const Parts&... parts) {
    absl::StrAppend(&text_, parts..., "\n");
  }
  template <typename... Parts>
  void ForAxis(int axis, const Parts&... pattern) {
    Add(absl::StrReplaceAll(absl::StrCat(pattern...), {{"#", absl::StrCat(axis)}}));
  }
  void ForAxes(const std::string& pattern) {
    for (int a = 0; a < n_; ++a) ForAxis(a, pattern);
  }
  const std::string& text() const { return text_; }

 private:
  int n_;
  std::string text_;
};

}  // namespace simplexnet::exports
