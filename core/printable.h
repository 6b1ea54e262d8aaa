#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

// Users' text, made fit to show.
namespace simplexnet {
namespace printable_internal {

inline bool Continues(char byte) { return (byte & 0xC0) == 0x80; }

// The length of the UTF-8 character that starts `text`, or 0 if there is none.
inline size_t Decode(std::string_view text, uint32_t& code) {
  code = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(static_cast<uint8_t>(code));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  code &= 0x7F >> length;
  for (const char byte : text.substr(1, length - 1)) {
    if (!Continues(byte)) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeast[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

// Controls, bidirectional marks, line separators and invisible spaces. The joiners U+200C and
// U+200D are not among them, since words and emoji need those.
inline bool ActsUnseen(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200B ||
         code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2060 && code <= 0x206F) || code == 0xFEFF;
}

}  // namespace printable_internal

// Writes what could steer a terminal or reorder a line as \n, \x1b or \u202e, and likewise bytes
// that are not UTF-8. The characters in `kept` stay as they are.
inline std::string Printable(std::string_view text, std::string_view kept = "") {
  std::string shown;
  while (!text.empty()) {
    uint32_t code = 0;
    const size_t length = printable_internal::Decode(text, code);
    if (length > 0 && (!printable_internal::ActsUnseen(code) || kept.find(text[0]) != kept.npos)) {
      shown += text.substr(0, length);
    } else if (text[0] == '\n' || text[0] == '\t') {
      shown += text[0] == '\n' ? "\\n" : "\\t";
    } else if (length == 0 || code < 0x20) {
      absl::StrAppend(&shown, "\\x", absl::Hex(static_cast<uint8_t>(text[0]), absl::kZeroPad2));
    } else {
      absl::StrAppend(&shown, "\\u", absl::Hex(code, absl::kZeroPad4));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

// At most `bytes` of the text, the last three of them dots if it is cut. No character is split.
inline std::string Shorten(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  size_t end = bytes - 3;
  while (end > 0 && printable_internal::Continues(text[end])) --end;
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace simplexnet
