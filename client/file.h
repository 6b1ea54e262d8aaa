#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace simplexnet {

// "cannot ACTION PATH: " and the text of errno.
absl::Status FileError(const std::string& action, const std::string& path);

// "-" is the standard input.
absl::StatusOr<std::string> ReadWholeFile(const std::string& path);

bool IsStandardOutput(const std::string& path);

// A file that gets its name only when it is whole. Until then an older file of that name stays as
// it was. "-" is the standard output; it, pipes and devices are written directly.
class OutputFile {
 public:
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Removes what was not committed.
  ~OutputFile();

  absl::Status Write(std::string_view bytes);
  // Replaces the first bytes that were written. Fails on a pipe.
  absl::Status RewriteStart(std::string_view bytes);
  absl::Status Commit();

 private:
  OutputFile(int descriptor, std::string path, std::string temporary)
      : descriptor_(descriptor), path_(std::move(path)), temporary_(std::move(temporary)) {}

  int descriptor_;
  std::string path_, temporary_;
};

}  // namespace simplexnet
