#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/build/network.h"

namespace simplexnet {

enum class Format {
  kSafetensors,
  kOnnx,
  kCDouble,
  kCFloat,
  kLp,
  kStored,
  kOnnxRelu,  // kOnnxReluFloat if its rounding is small beside the tolerance, else kOnnxReluDouble.
  kOnnxReluFloat,
  kOnnxReluDouble,
};

struct ExportOptions {
  Format format = Format::kSafetensors;
  // Starts every name in a C header or an LP model: a letter, then letters, digits and single
  // underscores. Empty means "net".
  std::string prefix;
  // Keeps the values of a one-sided network, even if the file's rounding may carry them across the
  // function. Otherwise they are moved away from it.
  bool as_built = false;
  Interrupt interrupt;  // Polled by Export::Create, and not kept.
};

// A file's error bound, in multiples of the tolerance that its network was built for. Both are 0
// for a network that has none.
struct ToleranceUse {
  double total = 0;     // The file meets the tolerance if this is at most 1.
  double rounding = 0;  // What the file adds to the network's own error.
};

bool IsValidPrefix(const std::string& prefix);

// A network as a file, whose bytes are made as they are read. The same network and options give the
// same bytes. Immutable, so threads may share it; it keeps the network alive.
class Export {
 public:
  // One pass over the file, for one thread, in constant memory. Dropping it is how to stop.
  class Reader {
   public:
    virtual ~Reader() = default;

    // Fills `buffer` with the next bytes and returns their count, which is smaller than the buffer
    // only at the end of the file.
    virtual size_t Read(std::span<char> buffer) = 0;
  };

  // Takes time near linear in the mesh, so call it where blocking is fine. A bad prefix gives
  // InvalidArgument, and a network that the format cannot express FailedPrecondition.
  static absl::StatusOr<std::shared_ptr<const Export>> Create(
      std::shared_ptr<const Network> network, const ExportOptions& options = {});

  virtual ~Export() = default;

  // Bounds on the error against f when the file is run in its own arithmetic: one in the Euclidean
  // norm, or one per output, as the certificate has, and resting on the same basis. For a network
  // without a function, one Euclidean bound against the exact network.
  virtual const std::vector<double>& forward_error_bounds() const = 0;

  virtual ToleranceUse tolerance_use() const = 0;

  // What the constant tables of a C header take once it is compiled. It is 0 for other formats.
  virtual int64_t table_bytes() const = 0;

  // In bytes. Known in advance for safetensors and ONNX, not for the text formats.
  virtual std::optional<int64_t> size() const = 0;

  // Reads from byte `offset`; past the end there is nothing to read. The reader keeps this alive.
  virtual std::unique_ptr<Reader> Open(int64_t offset = 0) const = 0;
};

}  // namespace simplexnet
