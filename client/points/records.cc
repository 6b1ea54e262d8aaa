#include "client/points/records.h"

#include <algorithm>

namespace simplexnet::cli {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

std::string_view Trim(std::string_view text) {
  while (!text.empty()) {
    if (IsBlank(text.front())) {
      text.remove_prefix(1);
    } else if (IsBlank(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return text;
}

}  // namespace

bool Records::Next() {
  fields_.clear();
  if (at_ == text_.size()) return false;
  offset_ = at_;
  line_ = next_line_;
  broken_quote_ = complete_ = false;
  remark_ = text_.substr(SkipBlanks(at_)).starts_with("# ");
  while (true) {
    fields_.push_back(ReadField());
    if (at_ == text_.size()) break;
    complete_ = text_[at_++] == '\n';
    if (complete_) break;
  }
  ++next_line_;
  cells_ = fields_.size();
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  if (fields_.empty() && (cells_ == 1 || delimiter_ == ' ') && text().empty()) cells_ = 0;
  return true;
}

bool Records::NextFilled() {
  while (Next()) {
    if (!fields_.empty()) return true;
  }
  return false;
}

std::string_view Records::text() const {
  return Trim(text_.substr(offset_, at_ - offset_ - (complete_ ? 1 : 0)));
}

bool Records::EndsField(size_t at) const {
  if (at == text_.size()) return true;
  const char c = text_[at];
  return c == delimiter_ || c == '\n' || (c == '\t' && delimiter_ == ' ');
}

size_t Records::SkipBlanks(size_t at) const {
  while (at < text_.size() && IsBlank(text_[at]) && (text_[at] != '\t' || delimiter_ != '\t')) ++at;
  return at;
}

std::string_view Records::ReadField() {
  const size_t start = at_ = SkipBlanks(at_);
  std::string_view field;
  if (at_ < text_.size() && text_[at_] == '"' && ReadQuoted(field)) return Trim(field);
  size_t end = start;
  while (!EndsField(end)) ++end;
  at_ = end;
  return Trim(text_.substr(start, end - start));
}

// False if the quote is only a character of the field, as in: "Big" sample.
bool Records::ReadQuoted(std::string_view& field) {
  size_t close = text_.find('"', at_ + 1);
  while (close < text_.size() - 1 && text_[close + 1] == '"') close = text_.find('"', close + 2);
  if (remark_ && close > text_.find('\n', at_)) return false;
  if (close == std::string_view::npos) {
    broken_quote_ = true;
    field = text_.substr(at_);
    at_ = text_.size();
    return true;
  }
  field = text_.substr(at_ + 1, close - at_ - 1);
  const int64_t breaks = std::ranges::count(field, '\n');
  const size_t end = EndsField(close + 1) ? close + 1 : SkipBlanks(close + 1);
  if (!EndsField(end)) {
    broken_quote_ |= breaks > 0;
    return false;
  }
  next_line_ += breaks;
  at_ = end;
  return true;
}

}  // namespace simplexnet::cli
