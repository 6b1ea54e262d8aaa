#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/table.h"
#include "core/formula/tape.h"
#include "core/limits.h"

namespace simplexnet {

struct Syntax;

// Refuses too many names, a repeated one, and one that a formula could not use. A name is ASCII or
// Greek letters, digits and underscores, in at most 64 bytes of UTF-8.
absl::Status CheckVariableNames(std::span<const std::string> names);

// A parsed function from R^n to R^m. Immutable, so threads may share it.
class Formula {
 public:
  Formula() = default;

  // `variables` name the inputs in order. An error names the column and the cause.
  static absl::StatusOr<Formula> Parse(std::string_view text,
                                       std::span<const std::string> variables,
                                       const Limits& limits = {},
                                       std::span<const Table> tables = {});

  // Parses a stored text(). It was within the limits when it was sent, so none apply.
  static absl::StatusOr<Formula> Restore(std::string_view text,
                                         std::span<const std::string> variables,
                                         std::span<const Table> tables = {});

  // outer(inner(x)). `inner` has as many outputs as `outer` has inputs.
  static Formula Compose(const Formula& outer, const Formula& inner);

  // A part of some formula's tape, as a function of `variables`. It has no text, so it can be
  // neither stored nor composed.
  static Formula OfTape(Tape tape, std::vector<std::string> variables);

  // The same text with another tape, which is equal to this one wherever this one is defined.
  Formula WithTape(Tape tape) const {
    Formula formula = *this;
    formula.tape_ = std::move(tape);
    return formula;
  }

  // The one spelling shared by texts that differ in white space, aliases, redundant parentheses
  // or how a number is written. Parsing it gives the same tape.
  const std::string& text() const { return text_; }
  const std::vector<std::string>& variables() const { return variables_; }
  const std::vector<Table>& tables() const { return tables_; }  // That it calls, by name.
  const Tape& tape() const { return tape_; }
  int inputs() const { return tape_.inputs; }
  int outputs() const { return static_cast<int>(tape_.outputs.size()); }

 private:
  Formula(const Syntax& syntax, std::span<const std::string> variables);

  std::string text_;
  std::vector<std::string> variables_;
  std::vector<Table> tables_;
  Tape tape_;
};

}  // namespace simplexnet
