#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace simplexnet {

// Bytes that stay readable even if their name is removed.
class Blob {
 public:
  virtual ~Blob() = default;

  virtual int64_t size() const = 0;
  // Fills all of `bytes`. Reading past the end gives DataLoss.
  virtual absl::Status Read(int64_t offset, std::span<char> bytes) = 0;
};

// A file being written. Threads may read it together once the writing is over.
class File : public Blob {
 public:
  virtual const std::string& path() const = 0;
  virtual absl::Status Append(std::string_view bytes) = 0;
  // Makes the contents survive a power cut. The name needs FileSystem::SyncFolder.
  virtual absl::Status Sync() = 0;
};

struct FileInfo {
  int64_t size = 0;
  double modified = 0;  // Seconds since 1970.
};

// All that the server does to a disk, so that tests can fill it or cut its power. A missing file
// gives NotFound and a full disk ResourceExhausted. Thread-safe.
//
// What it makes is private. Only in a folder that is setgid and writable by its group is it open
// to that group, whatever the umask.
class FileSystem {
 public:
  static FileSystem& Posix();

  virtual ~FileSystem() = default;

  // Makes the folder and its parents, durably, unless they exist.
  virtual absl::Status MakeFolder(const std::string& path) = 0;
  // Makes the folder's names survive a power cut.
  virtual absl::Status SyncFolder(const std::string& path) = 0;
  virtual absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& path) = 0;

  // Makes an empty file with a fresh name.
  virtual absl::StatusOr<std::unique_ptr<File>> CreateTemporary(const std::string& folder) = 0;
  // Removes the folder's temporary files that no process has open.
  virtual void RemoveAbandoned(const std::string& folder) = 0;

  virtual absl::StatusOr<std::unique_ptr<Blob>> Open(const std::string& path) = 0;
  virtual absl::StatusOr<FileInfo> Stat(const std::string& path) = 0;
  virtual absl::Status Touch(const std::string& path) = 0;
  // Atomically replaces `to`.
  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;
  virtual absl::Status Remove(const std::string& path) = 0;
};

// The bytes of a file that has just been opened, or the error of opening it.
absl::StatusOr<std::string> ReadAll(const absl::StatusOr<std::unique_ptr<Blob>>& file);

// Takes the folder away from other users, if it is this user's and is not shared.
void CloseToOthers(const std::string& folder);

// Makes a file with no name, whose space returns when it is closed or the process dies.
absl::StatusOr<std::unique_ptr<File>> CreateScratch(FileSystem& files, const std::string& folder);

}  // namespace simplexnet
