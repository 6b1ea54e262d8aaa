#include "core/export/export.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/build/serialization.h"
#include "core/enclosure/inequalities.h"
#include "core/export/document/formats.h"
#include "core/export/tolerance.h"
#include "core/numeric/float_environment.h"
#include "core/status_macros.h"

namespace simplexnet {
namespace {

using namespace exports;

constexpr size_t kMaxPrefixLength = 64;
constexpr size_t kMaxTextSimplices = 4'000'000;
constexpr int64_t kBatchBytes = 32 << 10;  // Stays in the cache between its making and its copy.
constexpr int64_t kTextBatchItems = 64;

class SectionReader : public Export::Reader {
 public:
  SectionReader(std::shared_ptr<const std::vector<Section>> sections, int64_t offset)
      : sections_(std::move(sections)), skip_(offset) {}

  size_t Read(std::span<char> buffer) override {
    const FloatEnvironment environment;
    size_t filled = 0;
    while (filled < buffer.size() && (used_ < batch_.size() || MakeBatch())) {
      const size_t count = std::min(buffer.size() - filled, batch_.size() - used_);
      std::memcpy(buffer.data() + filled, batch_.data() + used_, count);
      filled += count;
      used_ += count;
    }
    return filled;
  }

 private:
  bool MakeBatch() {
    for (; section_ < sections_->size(); ++section_, item_ = 0) {
      const Section& section = (*sections_)[section_];
      int64_t batch_items = kTextBatchItems;
      if (section.item_bytes > 0) {
        const int64_t skipped = std::min(skip_ / section.item_bytes, section.items - item_);
        item_ += skipped;
        skip_ -= skipped * section.item_bytes;
        batch_items = 1 + kBatchBytes / section.item_bytes;
      }
      if (item_ == section.items) continue;
      const int64_t last = std::min(section.items, item_ + batch_items);
      batch_.clear();
      section.append(item_, last, batch_);
      item_ = last;
      used_ = std::min<size_t>(skip_, batch_.size());
      skip_ -= used_;
      return true;
    }
    return false;
  }

  std::shared_ptr<const std::vector<Section>> sections_;
  int64_t skip_;  // Bytes before the offset that are still to pass.
  size_t section_ = 0;
  int64_t item_ = 0;
  std::string batch_;
  size_t used_ = 0;
};

class DocumentExport : public Export, public std::enable_shared_from_this<DocumentExport> {
 public:
  DocumentExport(std::shared_ptr<const Network> network, Document document, ToleranceUse use)
      : network_(std::move(network)), document_(std::move(document)), use_(use) {}

  const std::vector<double>& forward_error_bounds() const override {
    return document_.bounds.total;
  }

  ToleranceUse tolerance_use() const override { return use_; }

  int64_t table_bytes() const override { return document_.table_bytes; }

  std::optional<int64_t> size() const override { return TotalBytes(document_.sections); }

  std::unique_ptr<Reader> Open(int64_t offset) const override {
    return std::make_unique<SectionReader>(
        std::shared_ptr<const std::vector<Section>>(shared_from_this(), &document_.sections),
        std::max<int64_t>(offset, 0));
  }

 private:
  std::shared_ptr<const Network> network_;
  Document document_;
  ToleranceUse use_;
};

Document StoredDocument(const Network& network) {
  const auto file = std::make_shared<std::string>(SerializeNetwork(network));
  Document document{{{std::ssize(*file), 1, [file](int64_t first, int64_t last, std::string& out) {
                        out.append(*file, first, last - first);
                      }}}};
  document.bounds.total = network.certificate.error_bounds;
  if (document.bounds.total.empty()) document.bounds.total = {0};
  return document;
}

// C++ reserves every name with two underscores in a row.
absl::StatusOr<Document> MakeDocument(const Network& network, const ExportOptions& options) {
  std::string prefix = options.prefix.empty() ? "net" : options.prefix;
  if (!IsValidPrefix(prefix)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the prefix must be a letter followed by letters, digits and single "
                     "underscores, at most ",
                     kMaxPrefixLength, " in all"));
  }
  if (prefix.back() != '_') prefix += '_';
  const bool computes_cut =
      options.format != Format::kSafetensors && options.format != Format::kStored;
  if (computes_cut && network.inequalities && !network.inequalities->tables.empty()) {
    return absl::FailedPreconditionError(
        "an inequality calls a table, which only a weights file carries: write it as a formula, or "
        "use safetensors");
  }
  if (network.integer && options.format != Format::kSafetensors &&
      options.format != Format::kStored) {
    if (options.format == Format::kCDouble) return CIntegerDocument(network, prefix);
    return absl::FailedPreconditionError(
        "a network with a scale is integer arithmetic, whose bound holds at integer points only. "
        "Download it as a C header or as safetensors, or build it without a scale for this format");
  }
  switch (options.format) {
    case Format::kSafetensors:
      return SafetensorsDocument(network, options.interrupt);
    case Format::kOnnx:
      return OnnxDocument(network, options.interrupt);
    case Format::kCDouble:
      return CDocument(network, prefix, kDouble, options.interrupt);
    case Format::kCFloat:
      return CDocument(network, prefix, kFloat, options.interrupt);
    case Format::kStored:
      return StoredDocument(network);
    case Format::kLp:
      return LpDocument(network, prefix, options.interrupt);
    case Format::kOnnxRelu:
      if (auto single = OnnxReluDocument(network, kFloat, options.interrupt);
          single.ok() && FloatWillDo(network, single->bounds, options.as_built)) {
        return single;
      }
      [[fallthrough]];
    case Format::kOnnxReluDouble:
      return OnnxReluDocument(network, kDouble, options.interrupt);
    case Format::kOnnxReluFloat:
      return OnnxReluDocument(network, kFloat, options.interrupt);
  }
  return absl::InvalidArgumentError("unknown file format");
}

}  // namespace

absl::Status exports::CheckTextSize(const Network& network, const char* file) {
  const size_t count = network.simplex_count();
  if (count <= kMaxTextSimplices) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the network has ", count, " simplices, and ",
                                                    file, " takes at most ", kMaxTextSimplices,
                                                    ": raise the tolerance, or use safetensors"));
}

bool IsValidPrefix(const std::string& prefix) {
  return !prefix.empty() && prefix.size() <= kMaxPrefixLength &&
         absl::ascii_isalpha(prefix.front()) &&
         std::ranges::all_of(prefix, [](char c) { return absl::ascii_isalnum(c) || c == '_'; }) &&
         !absl::StrContains(prefix, "__");
}

absl::StatusOr<std::shared_ptr<const Export>> Export::Create(std::shared_ptr<const Network> network,
                                                             const ExportOptions& options) {
  auto file = FloatEnvironment::WithTasks([&]() -> absl::StatusOr<std::shared_ptr<const Export>> {
    SN_ASSIGN_OR_RETURN(Document document, MakeDocument(*network, options));
    if (options.format == Format::kStored) {  // It is the network itself, with no further rounding.
      return std::make_shared<DocumentExport>(std::move(network), std::move(document),
                                              ToleranceUse{});
    }
    ToleranceUse use = UseOfTolerance(*network, document.bounds);
    if (!options.as_built && Retreat::IsNeeded(*network, document.bounds)) {
      const std::shared_ptr<const Network> unmoved = network;
      const ForwardBounds bounds = document.bounds;
      for (const double margin : Retreat::kMargins) {
        SN_ASSIGN_OR_RETURN(const Retreat retreat,
                            Retreat::Create(*unmoved, bounds, margin, options.interrupt));
        network = retreat.network();
        SN_ASSIGN_OR_RETURN(document, MakeDocument(*network, options));
        use = retreat.UseOfTolerance(document.bounds);
        if (use.total < kUnbounded) break;
      }
    }
    return std::make_shared<DocumentExport>(std::move(network), std::move(document), use);
  });
  SN_RETURN_IF_ERROR(Poll(options.interrupt));
  return file;
}

}  // namespace simplexnet
