#include "client/points/input.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace simplexnet::cli {
namespace {

constexpr int kIdleMilliseconds = 50;

absl::Status ReadError() {
  return absl::InvalidArgumentError(absl::StrCat("cannot be read: ", std::strerror(errno)));
}

}  // namespace

Input::Input(int descriptor, std::stop_token stop)
    : descriptor_(descriptor), start_(lseek(descriptor, 0, SEEK_CUR)), stop_(std::move(stop)) {}

absl::Status Input::Fill(size_t bytes, bool until_idle) {
  for (bool new_line = false; !ended_ && buffer_.size() < bytes;) {
    if (stop_.stop_requested()) return absl::CancelledError("cancelled");
    pollfd request{.fd = descriptor_, .events = POLLIN};
    if (poll(&request, 1, kIdleMilliseconds) <= 0) {
      if (new_line && until_idle) break;
      continue;
    }
    char chunk[64 << 10];
    const ssize_t count = read(descriptor_, chunk, sizeof chunk);
    if (count < 0) {
      if (errno == EINTR || errno == EAGAIN) continue;
      return ReadError();
    }
    if (translate_returns_) std::replace(chunk, chunk + count, '\r', '\n');
    buffer_.append(chunk, count);
    new_line |= std::memchr(chunk, '\n', count) != nullptr;
    ended_ = count == 0;
  }
  return absl::OkStatus();
}

std::string Input::Take(size_t bytes) {
  std::string taken = buffer_.substr(0, bytes);
  buffer_.erase(0, bytes);
  return taken;
}

void Input::TranslateReturns() {
  translate_returns_ = true;
  std::ranges::replace(buffer_, '\r', '\n');
}

absl::StatusOr<std::string> Input::ReadAt(int64_t offset, size_t bytes) const {
  std::string data(bytes, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, data.data(), bytes, start_ + offset));
  if (count < 0) return ReadError();
  data.resize(count);
  return data;
}

}  // namespace simplexnet::cli
