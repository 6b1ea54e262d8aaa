#include "client/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>

#include "absl/strings/str_cat.h"

namespace simplexnet {

absl::Status FileError(const std::string& action, const std::string& path) {
  const std::string cause = std::strerror(errno);
  return absl::FailedPreconditionError(absl::StrCat("cannot ", action, " ", path, ": ", cause));
}

absl::StatusOr<std::string> ReadWholeFile(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), std::fclose);
  if (!file) return FileError("open", path);
  std::string text;
  char chunk[64 << 10];
  while (!std::feof(file.get())) {
    text.append(chunk, std::fread(chunk, 1, sizeof chunk, file.get()));
    if (std::ferror(file.get())) return FileError("read", path);
    if (text.size() > kMaxBytes) return absl::InvalidArgumentError(path + " is larger than 1 GiB");
  }
  return text;
}

bool IsStandardOutput(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path) {
  const auto wrap = [&](int descriptor, std::string name,
                        std::string temporary) -> absl::StatusOr<std::unique_ptr<OutputFile>> {
    if (descriptor < 0) return FileError("write", path);
    return std::unique_ptr<OutputFile>(
        new OutputFile(descriptor, std::move(name), std::move(temporary)));
  };
  if (IsStandardOutput(path)) return wrap(dup(STDOUT_FILENO), "the standard output", "");
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    return wrap(open(path.c_str(), O_WRONLY | O_CLOEXEC), path, "");
  if (exists && access(path.c_str(), W_OK) != 0) return FileError("write", path);

  // A symbolic link keeps pointing at the file, and the file keeps its permissions.
  std::error_code error;
  std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) target = path;
  const std::string temporary =
      target.parent_path() /
      absl::StrCat(".simplexnet-", absl::Hex(std::random_device()()), ".part");
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              exists ? old.st_mode & 0777 : 0666);
  return wrap(descriptor, target, temporary);
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError("write", path_);
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::RewriteStart(std::string_view bytes) {
  const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), 0);
  return count == std::ssize(bytes) ? absl::OkStatus() : FileError("write", path_);
}

absl::Status OutputFile::Commit() {
  if (temporary_.empty()) return absl::OkStatus();
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    return FileError("write", path_);
  }
  temporary_.clear();
  return absl::OkStatus();
}

}  // namespace simplexnet
