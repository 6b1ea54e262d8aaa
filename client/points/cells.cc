#include "client/points/cells.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/printable.h"

namespace simplexnet::cli {
namespace {

bool IsAnyOf(std::string_view field, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return field.size() == word.size() &&
           absl::EqualsIgnoreCase({field.data(), field.size()}, {word.data(), word.size()});
  });
}

bool IsLetter(char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); }

}  // namespace

absl::Status CheckIsText(std::string_view start) {
  constexpr size_t kSignatureBytes = 10;  // Each of those has a zero among them.
  if (start.substr(0, kSignatureBytes).find('\0') == start.npos) return absl::OkStatus();
  return absl::InvalidArgumentError("is not UTF-8 text or .npy. Save it as \"CSV UTF-8\"");
}

bool EndsLinesInReturns(std::string_view text) {
  return text.find('\n') == text.npos && text.find('\r') != text.npos;
}

bool IsMissing(std::string_view field) {
  return IsAnyOf(field, {"", "na", "n/a", "#n/a", "<na>", "null", "none"});
}

bool IsErrorValue(std::string_view field) {
  if (field.size() < 3 || field[0] != '#') return false;
  if (field.find_first_not_of('#') == field.npos) return true;  // Too wide for its column.
  if (!IsLetter(field[1]) || field.find(' ') != field.npos) return false;
  if (field.ends_with('!') || field.ends_with('?')) return !absl::ascii_islower(field[1]);
  return field == "#NV" || field == "#GETTING_DATA" ||
         (field.find('/') != field.npos && std::ranges::none_of(field, absl::ascii_islower));
}

bool IsTotal(std::string_view field) {
  field = field.substr(0, field.find('('));
  while (!field.empty() && !IsLetter(field.front())) field.remove_prefix(1);
  while (!field.empty() && !IsLetter(field.back())) field.remove_suffix(1);
  // Spreadsheets name a subtotal after its group.
  return IsAnyOf(field.substr(field.find_first_of(" -") + 1), {"total", "totals"}) ||
         IsAnyOf(field, {"subtotal", "sum", "summe", "gesamt", "gesamtergebnis", "somme", "suma",
                         "totale", "totaal", "total général", "Итого", "合计", "合計", "Σ"});
}

bool IsComment(const Records& record) {
  const std::string_view first = record.fields()[0];
  if (!first.starts_with('#')) return false;
  const bool rule = record.fields().size() == 1 && first.find_first_not_of('#') == first.npos;
  return rule || !IsErrorValue(first);
}

std::string QuoteField(std::string_view field) {
  constexpr size_t kShownBytes = 43;
  return absl::StrCat("'", Printable(Shorten(field, kShownBytes)), "'");
}

}  // namespace simplexnet::cli
