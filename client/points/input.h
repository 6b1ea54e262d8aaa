#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"

namespace simplexnet::cli {

// A file or a pipe, and what has been read from it but not yet used.
class Input {
 public:
  // The descriptor stays the caller's.
  Input(int descriptor, std::stop_token stop);

  // Reads until the buffer holds `bytes` or the file ends. With `until_idle`, it is also enough
  // that a line has come and the pipe has no more for now.
  absl::Status Fill(size_t bytes, bool until_idle = false);

  // Removes the first `bytes` of the buffer, and returns them.
  std::string Take(size_t bytes);

  // From now on a CR is read as LF.
  void TranslateReturns();

  // Reads from anywhere, past the buffer. Gives fewer bytes at the end, and fails on a pipe.
  absl::StatusOr<std::string> ReadAt(int64_t offset, size_t bytes) const;

  const std::string& buffer() const { return buffer_; }
  bool ended() const { return ended_; }
  bool seekable() const { return start_ >= 0; }

 private:
  int descriptor_;
  int64_t start_;
  std::stop_token stop_;
  std::string buffer_;
  bool ended_ = false, translate_returns_ = false;
};

}  // namespace simplexnet::cli
