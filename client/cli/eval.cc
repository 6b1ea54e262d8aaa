#include "client/cli/eval.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <tbb/info.h>
#include <tbb/parallel_pipeline.h>
#include <unistd.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/request.h"
#include "client/cli/terminal.h"
#include "client/cli/units.h"
#include "client/file.h"
#include "client/points/reader.h"
#include "client/points/writer.h"
#include "core/status_macros.h"

namespace simplexnet::cli {
namespace {

constexpr size_t kBlockBytes = 512 << 10;  // Of input, for a single column of output.
constexpr size_t kMaxBlocksAtOnce = 32;

std::vector<std::string> OutputNames(const v1::Network& network, const EvalFlags& flags) {
  std::vector<std::string> names;
  if (flags.with_points) names.assign(network.variables().begin(), network.variables().end());
  const auto output = [&](int i) {
    return network.output_count() == 1 ? "f" : absl::StrCat("f", i + 1);
  };
  for (int i = 0; i < network.output_count(); ++i) names.push_back(output(i));
  for (int i = 0; flags.jacobians && i < network.output_count(); ++i) {
    for (const std::string& variable : network.variables()) {
      names.push_back(absl::StrCat("d", output(i), "/d", variable));
    }
  }
  return names;
}

// What passes down the pipeline: a block's input and then its output, or why there is none.
struct Block {
  absl::Status status;
  RawBlock raw;
  size_t input_bytes = 0, rows = 0;
  Skipped skipped;
};

class Evaluation {
 public:
  Evaluation(const Client& client, const v1::Network& network, const EvalFlags& flags,
             const TableWriter& writer, const CallOptions& call)
      : client_(client), network_(network), flags_(flags), writer_(writer), call_(call) {
    v1::Outside_Parse("OUTSIDE_" + absl::AsciiStrToUpper(flags.outside), &outside_);
  }

  absl::Status Run(int input, OutputFile& output) {
    // The first error stops the reader too, which may be waiting on a pipe.
    std::stop_source failed;
    const std::stop_callback forward(call_.stop, [&] { failed.request_stop(); });
    SN_ASSIGN_OR_RETURN(PointsFormat format, Format());
    const auto opened = PointsReader::Open(input, std::move(format), failed.get_token());
    if (!opened.ok()) return InFile(opened.status());
    PointsReader& reader = **opened;
    skipped_ = reader.title();

    std::string header = writer_.Header(0);
    struct stat file{};
    ProgressBar bar(fstat(input, &file) == 0 && file.st_size > 0 && flags_.output != "-");
    absl::Status status;
    size_t bytes = 0, rows = 0;

    const auto read = [&](tbb::flow_control& flow) {
      absl::StatusOr<RawBlock> raw = reader.Read(kBlockBytes / writer_.columns());
      if (failed.stop_requested() || (raw.ok() && raw->bytes.empty())) flow.stop();
      if (!raw.ok()) return Block{InFile(raw.status())};
      return Block{.raw = *std::move(raw)};
    };
    const auto compute = [&](Block block) {
      if (block.status.ok()) block.status = Compute(reader, block);
      return block;
    };
    const auto write = [&](const Block& block) {
      if (status.ok()) status = block.status;
      if (status.ok()) status = output.Write(std::exchange(header, ""));
      if (status.ok()) status = output.Write(block.raw.bytes);
      if (!status.ok()) failed.request_stop();
      bytes += block.input_bytes;
      rows += block.rows;
      skipped_.Add(block.skipped);
      if (bar.enabled()) bar.Show(1.0 * bytes / file.st_size, FormatCount(rows) + " points");
    };
    tbb::parallel_pipeline(
        std::min<size_t>(2 * tbb::info::default_concurrency() + 2, kMaxBlocksAtOnce),
        tbb::make_filter<void, Block>(tbb::filter_mode::serial_in_order, read) &
            tbb::make_filter<Block, Block>(tbb::filter_mode::parallel, compute) &
            tbb::make_filter<Block, void>(tbb::filter_mode::serial_in_order, write));
    if (call_.stop.stop_requested()) return absl::CancelledError("cancelled");
    SN_RETURN_IF_ERROR(status);
    SN_RETURN_IF_ERROR(output.Write(header));
    return writer_.header_counts_rows() ? output.RewriteStart(writer_.Header(rows)) : status;
  }

  // Values line up with the input's rows only if none was skipped.
  void ReportSkipped() const {
    if (skipped_.count == 0) return;
    const bool one = skipped_.count == 1;
    PrintMessage(absl::StrCat(InputName(), ": skipped ", FormatCount(skipped_.count),
                              one ? " row" : " rows", " without a point, ", one ? "" : "the first ",
                              "at line ", skipped_.first_line));
  }

 private:
  std::string InputName() const { return flags_.input == "-" ? "stdin" : flags_.input; }

  absl::Status InFile(const absl::Status& status) const {
    return {status.code(), absl::StrCat(InputName(), ": ", status.message())};
  }

  absl::StatusOr<PointsFormat> Format() const {
    PointsFormat format{.names = SplitList(flags_.columns, ','),
                        .allow_nan = outside_ == v1::OUTSIDE_NAN,
                        .keep_empty_rows = outside_ == v1::OUTSIDE_NAN};
    if (format.names.empty())
      format.names.assign(network_.variables().begin(), network_.variables().end());
    if (format.names.size() != network_.input_count()) {
      return absl::InvalidArgumentError(absl::StrCat("--columns needs one name for each of ",
                                                     absl::StrJoin(network_.variables(), ", ")));
    }
    if (!flags_.decimal.empty()) format.decimal = flags_.decimal[0];
    return format;
  }

  absl::Status Compute(const PointsReader& reader, Block& block) const {
    const absl::StatusOr<PointBlock> parsed = reader.Parse(block.raw);
    if (!parsed.ok()) return InFile(parsed.status());
    block.input_bytes = block.raw.bytes.size();
    block.skipped = parsed->skipped;
    block.rows = parsed->lines.size();
    std::vector<double> values(block.rows * network_.output_count());
    std::vector<double> jacobians(flags_.jacobians ? values.size() * network_.input_count() : 0);
    bool about_row = false;
    const auto name_row = [&](int64_t row) {
      about_row = true;
      return reader.Place(parsed->lines[row]);
    };
    const absl::Status status =
        client_.Evaluate(network_, parsed->points, values, jacobians,
                         {.outside = outside_, .name_row = name_row, .call = call_});
    if (!status.ok()) return about_row ? InFile(status) : status;
    const std::span<const double> points(parsed->points.data(),
                                         flags_.with_points ? parsed->points.size() : 0);
    block.raw.bytes = writer_.Rows({points, values, jacobians}, block.rows);
    return absl::OkStatus();
  }

  const Client& client_;
  const v1::Network& network_;
  const EvalFlags& flags_;
  const TableWriter& writer_;
  const CallOptions& call_;
  Skipped skipped_;
  v1::Outside outside_ = v1::OUTSIDE_ERROR;
};

}  // namespace

absl::Status EvaluateFile(const Client& client, const v1::Network& network, const EvalFlags& flags,
                          const CallOptions& call) {
  SN_ASSIGN_OR_RETURN(
      const TableWriter writer,
      TableWriter::For(flags.output, OutputNames(network, flags), !flags.no_header));
  const int input =
      flags.input == "-" ? dup(STDIN_FILENO) : open(flags.input.c_str(), O_RDONLY | O_CLOEXEC);
  if (input < 0) return FileError("open", flags.input);
  const absl::Cleanup close_input = [input] { close(input); };
  struct stat from{}, to{};
  if (fstat(input, &from) == 0 && S_ISREG(from.st_mode) && stat(flags.output.c_str(), &to) == 0 &&
      from.st_dev == to.st_dev && from.st_ino == to.st_ino) {
    return absl::InvalidArgumentError(
        absl::StrCat("the values would replace the points in ", flags.output));
  }
  SN_ASSIGN_OR_RETURN(const auto output, OutputFile::Create(flags.output));
  Evaluation evaluation(client, network, flags, writer, call);
  SN_RETURN_IF_ERROR(evaluation.Run(input, *output));
  evaluation.ReportSkipped();
  return output->Commit();
}

}  // namespace simplexnet::cli
