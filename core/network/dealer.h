#pragma once

// Packing lists of lists into flat arrays, and unpacking them.

#include <cstdint>
#include <span>
#include <vector>

namespace simplexnet {

template <typename T>
void Append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Hands out the entries of arrays in turn. A file that passes its checksums may still have been
// forged, so a request for too many gives none, and is remembered.
class Dealer {
 public:
  template <typename T>
  std::vector<T> Take(std::span<const T>& from, int64_t rows, int64_t columns = 1) {
    failed_ |= rows < 0 || rows > std::ssize(from) / columns;
    if (failed_) return {};
    const std::span<const T> taken = from.first(rows * columns);
    from = from.subspan(taken.size());
    return {taken.begin(), taken.end()};
  }

  template <typename T>
  T One(std::span<const T>& from) {
    const std::vector<T> taken = Take(from, 1);
    return taken.empty() ? T{} : taken[0];
  }

  bool failed() const { return failed_; }

 private:
  bool failed_ = false;
};

}  // namespace simplexnet
