#include "server/samples/segment.h"

#include <array>
#include <bit>
#include <cstring>

#include "core/mesh/dimensions.h"
#include "core/sha256.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

constexpr std::array<char, 8> kMagic = {'S', 'N', 'S', 'A', 'M', 'P', 'L', 'E'};
constexpr uint32_t kSamplesVersion = 1, kReceiptVersion = 2;

using Digest = std::array<char, 64>;

struct Head {
  std::array<char, 8> magic;
  uint32_t version, generation, inputs, outputs;
  uint64_t count;
  std::array<char, 256> name;  // Padded with zeros.
  Digest domain, body, checksum;
};
static_assert(sizeof(Head) == 480 && std::endian::native == std::endian::little);

// The gaps follow it.
struct ReceiptBody {
  Digest fingerprint;  // Zeros if there is none.
  Receipt::Coverage coverage;
  uint32_t adds_samples;
  uint64_t stored, checked;
};
static_assert(sizeof(ReceiptBody) == 88);

template <typename T>
std::span<char> Bytes(T* data, size_t count) {
  return {reinterpret_cast<char*>(data), count * sizeof(T)};
}

std::string_view View(const std::vector<double>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

Digest Hash(std::string_view first, std::string_view second = {}) {
  Digest digest;
  Sha256().Add(first).Add(second).Finish().copy(digest.data(), digest.size());
  return digest;
}

Digest Checksum(const Head& head) {
  return Hash({reinterpret_cast<const char*>(&head), offsetof(Head, checksum)});
}

absl::Status Damaged() { return absl::DataLossError("a file of samples is damaged"); }

std::string_view View(const ReceiptBody& body) {
  return {reinterpret_cast<const char*>(&body), sizeof body};
}

absl::StatusOr<Receipt> ReadReceipt(Blob& file, const Head& head) {
  ReceiptBody body;
  std::vector<double> gaps(head.outputs);
  SN_RETURN_IF_ERROR(file.Read(sizeof head, Bytes(&body, 1)));
  SN_RETURN_IF_ERROR(file.Read(ReceiptBytes(0), Bytes(gaps.data(), gaps.size())));
  if (head.body != Hash(View(body), View(gaps))) return Damaged();
  return Receipt{{body.fingerprint.data(), strnlen(body.fingerprint.data(), sizeof(Digest))},
                 body.coverage,
                 body.adds_samples != 0,
                 body.stored,
                 body.checked,
                 std::move(gaps)};
}

}  // namespace

int64_t SegmentBytes(int64_t numbers) { return sizeof(Head) + numbers * sizeof(double); }

int64_t ReceiptBytes(int64_t outputs) { return SegmentBytes(outputs) + sizeof(ReceiptBody); }

std::string EncodeSegment(const Segment& segment) {
  Head head = {kMagic,         kSamplesVersion, segment.generation,
               segment.inputs, segment.outputs, segment.count};
  segment.name.copy(head.name.data(), head.name.size());
  segment.domain.copy(head.domain.data(), head.domain.size());
  const auto encode = [&](std::string_view first, std::string_view second) {
    head.body = Hash(first, second);
    head.checksum = Checksum(head);
    std::string bytes(reinterpret_cast<const char*>(&head), sizeof head);
    return bytes.append(first).append(second);
  };
  if (!segment.receipt) return encode(View(segment.points), View(segment.values));

  const Receipt& receipt = *segment.receipt;
  head.version = kReceiptVersion;
  ReceiptBody body = {{}, receipt.coverage, receipt.adds_samples, receipt.stored, receipt.checked};
  receipt.fingerprint.copy(body.fingerprint.data(), body.fingerprint.size());
  return encode(View(body), View(receipt.gaps));
}

absl::StatusOr<Segment> ReadSegment(Blob& file, bool whole) {
  Head head;
  SN_RETURN_IF_ERROR(file.Read(0, Bytes(&head, 1)));
  if (head.magic != kMagic || head.checksum != Checksum(head)) return Damaged();
  const bool receipt = head.version == kReceiptVersion;
  if (!receipt && head.version != kSamplesVersion) {
    return absl::UnimplementedError("a file of samples needs a later release of simplexnet");
  }
  if (head.inputs < 1 || head.inputs > kMaxDimension || head.outputs < 1 ||
      head.outputs > kMaxOutputs || head.count > (receipt ? 0 : file.size()) ||
      (receipt ? ReceiptBytes(head.outputs)
               : SegmentBytes(head.count * (head.inputs + head.outputs))) != file.size()) {
    return Damaged();
  }
  Segment segment = {{head.name.data(), strnlen(head.name.data(), head.name.size())},
                     {head.domain.data(), head.domain.size()},
                     head.generation,
                     head.inputs,
                     head.outputs,
                     head.count};
  if (!whole) return segment;
  if (receipt) {
    SN_ASSIGN_OR_RETURN(segment.receipt, ReadReceipt(file, head));
    return segment;
  }

  std::vector<double>&points = segment.points, &values = segment.values;
  points.resize(head.count * head.inputs);
  values.resize(head.count * head.outputs);
  SN_RETURN_IF_ERROR(file.Read(sizeof head, Bytes(points.data(), points.size())));
  SN_RETURN_IF_ERROR(file.Read(SegmentBytes(points.size()), Bytes(values.data(), values.size())));
  if (head.body != Hash(View(points), View(values))) return Damaged();
  return segment;
}

}  // namespace simplexnet
