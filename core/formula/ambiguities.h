#pragma once

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "core/formula/lexer.h"

namespace simplexnet {

// Refuses a formula that parses, but means something else in the language that it seems to come
// from. The error shows how to write each meaning. No canonical text is refused.
absl::Status CheckOneMeaning(std::string_view text, std::span<const Token> tokens);

}  // namespace simplexnet
