#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "client/points/records.h"

// What people and spreadsheets write among numbers, and how messages quote it.
namespace simplexnet::cli {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Refuses a file by its first bytes if it is UTF-16, a workbook or an archive.
absl::Status CheckIsText(std::string_view start);

// As Excel for Mac does, in CR alone.
bool EndsLinesInReturns(std::string_view text);

// Nothing, or a word such as "NA".
bool IsMissing(std::string_view field);

// A spreadsheet's #DIV/0! or the like, in any language.
bool IsErrorValue(std::string_view field);

// A label such as "Total:" or "East Total".
bool IsTotal(std::string_view field);

// The record starts with '#', and not with an error value. It must have a field.
bool IsComment(const Records& record);

// A field between quotes, shortened and without control characters.
std::string QuoteField(std::string_view field);

template <typename... Parts>
absl::Status LineError(int64_t line, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", parts...));
}

}  // namespace simplexnet::cli
