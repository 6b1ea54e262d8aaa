#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace simplexnet::cli {

// Walks the records of delimited text. Quoting is RFC 4180's. The delimiter ' ' stands for any run
// of blanks.
class Records {
 public:
  Records(std::string_view text, char delimiter, int64_t first_line = 1)
      : text_(text), delimiter_(delimiter), next_line_(first_line) {}

  // Moves to the next record. False at the end.
  bool Next();
  // The same, but past records that have nothing in any field.
  bool NextFilled();

  // Without outer blanks and quotes, and without the empty fields that end the record.
  const std::vector<std::string_view>& fields() const { return fields_; }
  // The number of fields as written, empty ones included. A blank line has none.
  size_t cells() const { return cells_; }
  // As written, without outer blanks and the line break.
  std::string_view text() const;

  // Where this record starts, and where the next one does.
  int64_t line() const { return line_; }
  size_t offset() const { return offset_; }
  int64_t next_line() const { return next_line_; }
  size_t next_offset() const { return at_; }

  // It starts with "# ", so it is a comment whatever follows, and its quotes end with its line.
  bool remark() const { return remark_; }

  // A quote runs over the end of its line and is not closed where a field ends.
  bool broken_quote() const { return broken_quote_; }
  // The record ends in a line break, so more text would not change it.
  bool complete() const { return complete_; }

 private:
  std::string_view ReadField();
  bool ReadQuoted(std::string_view& field);
  bool EndsField(size_t at) const;
  size_t SkipBlanks(size_t at) const;

  std::string_view text_;
  char delimiter_;
  size_t at_ = 0, offset_ = 0, cells_ = 0;
  int64_t next_line_, line_ = 0;
  std::vector<std::string_view> fields_;
  bool remark_ = false, broken_quote_ = false, complete_ = false;
};

}  // namespace simplexnet::cli
