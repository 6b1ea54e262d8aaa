#pragma once

#include <span>
#include <vector>

#include "server/store/store.h"

namespace simplexnet {

// A remote store of networks, with copies of their heads gathered in a few files of `index`, so
// that a listing need not open each network.
//
// The index is only a cache. A head counts if its version is the one that `networks` lists, and
// every listing mends the files that it reads. So replicas need no lock to write them, and a
// program that knows nothing of them may share the store.
class IndexedStore final : public Store {
 public:
  IndexedStore(Store& networks, Store& index) : networks_(networks), index_(index) {}

  absl::Status Put(const Id& id, Writer write) override {
    return Note(id, networks_.Put(id, write));
  }
  absl::Status Delete(const Id& id) override { return Note(id, networks_.Delete(id)); }
  absl::StatusOr<std::unique_ptr<Blob>> Open(const Id& id) override { return networks_.Open(id); }
  absl::StatusOr<FileInfo> Stat(const Id& id) override { return networks_.Stat(id); }
  absl::Status MarkUsed(const Id& id) override { return networks_.MarkUsed(id); }
  absl::StatusOr<std::vector<Entry>> List(const IdRange& range) override {
    return networks_.List(range);
  }
  absl::StatusOr<std::vector<Entry>> ListWithHeads(const IdRange& range) override;

 private:
  // Returns `change`, after bringing the index up to date with it if it succeeded.
  absl::Status Note(const Id& id, absl::Status change);
  // `entries` are all that the store has in `range` and in that file of the index, up to `last`.
  absl::Status FillHeads(const Id& file, const IdRange& range, const Id& last,
                         std::span<Entry> entries);
  absl::StatusOr<std::string> ReadHead(const Id& id);

  Store& networks_;
  Store& index_;
};

}  // namespace simplexnet
