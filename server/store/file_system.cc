#include "server/store/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr std::string_view kTemporaryPrefix = "simplexnet-";
constexpr mode_t kPrivateFile = 0600, kPrivateFolder = 0700;
constexpr mode_t kSharedFile = 0660, kSharedFolder = 02770;

// Its owner has opened it to a group, as with `chmod 2770`.
bool IsShared(const std::string& folder) {
  constexpr mode_t kMarks = S_ISGID | S_IWGRP;
  struct stat info{};
  return stat(folder.c_str(), &info) == 0 && (info.st_mode & kMarks) == kMarks;
}

absl::Status Failure(const char* action, const std::string& path) {
  const int error = errno;
  const std::string message =
      absl::StrCat("cannot ", action, " ", path, ": ", std::generic_category().message(error));
  switch (error) {
    case ENOENT:
      return absl::NotFoundError(message);
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
      return absl::ResourceExhaustedError(message);
    default:
      return absl::InternalError(message);
  }
}

absl::Status Check(int result, const char* action, const std::string& path) {
  return result == 0 ? absl::OkStatus() : Failure(action, path);
}

class PosixFile final : public File {
 public:
  static absl::StatusOr<std::unique_ptr<PosixFile>> Open(const std::string& path, int flags) {
    const int descriptor = open(path.c_str(), flags | O_CLOEXEC, kPrivateFile);
    if (descriptor < 0) return Failure("open", path);
    auto file = std::make_unique<PosixFile>(descriptor, path);
    struct stat info{};
    SN_RETURN_IF_ERROR(Check(fstat(descriptor, &info), "examine", path));
    file->size_ = info.st_size;
    return file;
  }

  PosixFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { close(descriptor_); }

  int64_t size() const override { return size_; }
  const std::string& path() const override { return path_; }

  absl::Status Read(int64_t offset, std::span<char> bytes) override {
    while (!bytes.empty()) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(pread(descriptor_, bytes.data(), bytes.size(), offset));
      if (count < 0) return Failure("read", path_);
      if (count == 0) return absl::DataLossError("the file is cut short");
      offset += count;
      bytes = bytes.subspan(count);
    }
    return absl::OkStatus();
  }

  absl::Status Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
      if (count < 0) return Failure("write", path_);
      size_ += count;
      bytes.remove_prefix(count);
    }
    return absl::OkStatus();
  }

  absl::Status Sync() override { return Check(fsync(descriptor_), "sync", path_); }

  // A file system without modes refuses, and has its own rule for who reads.
  void Share() const { fchmod(descriptor_, kSharedFile); }

  // The lock ends with the process, which is how others tell an abandoned file.
  bool Lock(int flags) const { return TEMP_FAILURE_RETRY(flock(descriptor_, flags)) == 0; }

 private:
  const int descriptor_;
  const std::string path_;
  int64_t size_ = 0;
};

class PosixFileSystem final : public FileSystem {
 public:
  absl::Status MakeFolder(const std::string& path) override {
    return Make(path, /*may_share=*/true);
  }

  absl::Status SyncFolder(const std::string& path) override {
    SN_ASSIGN_OR_RETURN(const auto folder, PosixFile::Open(path, O_RDONLY | O_DIRECTORY));
    return folder->Sync();
  }

  absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& path) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    if (!folder) return Failure("list", path);
    std::vector<std::string> names;
    for (;;) {
      errno = 0;
      const dirent* entry = readdir(folder.get());
      if (entry == nullptr) break;
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    if (errno != 0) return Failure("list", path);
    return names;
  }

  absl::StatusOr<std::unique_ptr<File>> CreateTemporary(const std::string& folder) override {
    std::random_device random;
    for (;;) {
      const std::string path = absl::StrCat(folder, "/", std::string(kTemporaryPrefix),
                                            absl::Hex(random()), absl::Hex(random()));
      SN_ASSIGN_OR_RETURN(auto file, PosixFile::Open(path, O_RDWR | O_CREAT | O_EXCL));
      file->Lock(LOCK_EX);
      if (IsShared(folder)) file->Share();
      // Another process may have taken it for abandoned just before the lock.
      if (access(path.c_str(), F_OK) == 0) return file;
    }
  }

  void RemoveAbandoned(const std::string& folder) override {
    for (const std::string& name : ListFolder(folder).value_or(std::vector<std::string>())) {
      if (!name.starts_with(kTemporaryPrefix)) continue;
      const std::string path = absl::StrCat(folder, "/", name);
      const auto file = PosixFile::Open(path, O_RDWR);
      if (file.ok() && (*file)->Lock(LOCK_EX | LOCK_NB)) unlink(path.c_str());
    }
  }

  absl::StatusOr<std::unique_ptr<Blob>> Open(const std::string& path) override {
    return PosixFile::Open(path, O_RDONLY);
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path) override {
    struct stat info{};
    SN_RETURN_IF_ERROR(Check(stat(path.c_str(), &info), "examine", path));
    return FileInfo{info.st_size, info.st_mtim.tv_sec + 1e-9 * info.st_mtim.tv_nsec};
  }

  absl::Status Touch(const std::string& path) override {
    return Check(utimensat(AT_FDCWD, path.c_str(), nullptr, 0), "touch", path);
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return Check(std::rename(from.c_str(), to.c_str()), "write", to);
  }

  absl::Status Remove(const std::string& path) override {
    return Check(unlink(path.c_str()), "remove", path);
  }

 private:
  absl::Status Make(const std::string& path, bool may_share) {
    if (access(path.c_str(), F_OK) == 0) return absl::OkStatus();
    const size_t slash = path.rfind('/');
    const std::string parent =
        slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
    // A new cache is private even inside a group's folder.
    if (parent != path) SN_RETURN_IF_ERROR(Make(parent, /*may_share=*/false));
    if (mkdir(path.c_str(), kPrivateFolder) == 0) {
      if (may_share && IsShared(parent)) chmod(path.c_str(), kSharedFolder);
    } else if (errno != EEXIST) {
      return Failure("make the folder", path);
    }
    return SyncFolder(parent);
  }
};

}  // namespace

FileSystem& FileSystem::Posix() {
  static PosixFileSystem files;
  return files;
}

absl::StatusOr<std::string> ReadAll(const absl::StatusOr<std::unique_ptr<Blob>>& file) {
  SN_RETURN_IF_ERROR(file.status());
  std::string bytes((*file)->size(), '\0');
  SN_RETURN_IF_ERROR((*file)->Read(0, bytes));
  return bytes;
}

void CloseToOthers(const std::string& folder) {
  struct stat info{};
  if (stat(folder.c_str(), &info) != 0 || info.st_uid != geteuid() || IsShared(folder)) return;
  if ((info.st_mode & (S_IRWXG | S_IRWXO)) != 0) chmod(folder.c_str(), info.st_mode & S_IRWXU);
}

absl::StatusOr<std::unique_ptr<File>> CreateScratch(FileSystem& files, const std::string& folder) {
  SN_RETURN_IF_ERROR(files.MakeFolder(folder));
  SN_ASSIGN_OR_RETURN(auto file, files.CreateTemporary(folder));
  SN_RETURN_IF_ERROR(files.Remove(file->path()));
  return file;
}

}  // namespace simplexnet
