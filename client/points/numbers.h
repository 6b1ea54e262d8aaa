#pragma once

#include <optional>
#include <string_view>

namespace simplexnet::cli {

// Reads a whole field as a number whose decimal mark is `mark`, '.' or ','. Digits may be grouped
// in threes by the other one, by a space or by an apostrophe.
std::optional<double> ParseNumber(std::string_view field, char mark);

// The field is a number with one decimal mark or the other.
bool IsNumber(std::string_view field);

// How one file writes its numbers. That decides "1.234" and "1,234", which can be read two ways.
class NumberStyle {
 public:
  // For a file that is likely to use `mark`.
  static NumberStyle Assumed(char mark) { return {mark, false, false}; }
  // For a file in which a comma or a space may separate columns instead.
  static NumberStyle Plain() { return {'.', true, false, true}; }
  // For a file that the user says uses `mark`.
  static NumberStyle Stated(char mark) { return {mark, true, true}; }

  // Takes note of what a field of the file shows.
  void Learn(std::string_view field);

  // The decimal mark, once a field has shown it.
  std::optional<char> shown_mark() const {
    return certain_ && !plain_ ? std::optional(mark_) : std::nullopt;
  }

  // Empty if the field is no number, goes against the file's style or remains ambiguous.
  std::optional<double> Parse(std::string_view field) const;

 private:
  NumberStyle(char mark, bool certain, bool grouped, bool plain = false)
      : mark_(mark), certain_(certain), grouped_(grouped), plain_(plain) {}

  char mark_;
  bool certain_;
  bool grouped_;  // The other mark is known to group thousands.
  bool plain_;
};

}  // namespace simplexnet::cli
