#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/options.h"
#include "server/options.h"

namespace simplexnet::cli {

enum class Command {
  kBuild,
  kEstimate,
  kEval,
  kDownload,
  kList,
  kShow,
  kDelete,
  kSamples,
  kVerify
};

// A domain or a target, as typed. At most one of the first four is set.
struct SpaceFlags {
  std::string box, ball, simplex, mesh;
  std::string radius = "1";
  std::string variables;
};

// For a function that a program evaluates.
struct ProgramFlags {
  std::string command, name;
  std::optional<double> lipschitz, curvature, noise;
  int64_t max_calls = 0;
  int batch_size = 0, jobs = 1;
};

struct RequestFlags {
  std::string formula, request_file;
  ProgramFlags program;
  std::vector<std::string> tables;  // Each is NAME=FILE.
  std::string table_layout, decimal;
  SpaceFlags domain, target;
  std::string tolerance, side, method, subdivision;
  std::optional<double> relative_tolerance, scale;
  std::vector<std::string> where;
  std::optional<int> effort, t1, t2;
  std::optional<int64_t> size, bytes;
  bool interpolate = false, keep_shape = false, detach = false;
};

struct EvalFlags {
  std::string input = "-", output = "-";
  std::string outside = "error", columns, decimal;
  bool jacobians = false, with_points = false, no_header = false;
};

struct DownloadFlags {
  std::string output, format, prefix;
  bool single = false;  // The same as the format "c-float".
  bool as_built = false;
};

struct Arguments {
  Command command = Command::kList;
  ConnectOptions connect;  // Without an address, the service runs in this process.
  ServerOptions embedded;
  double timeout_seconds = 0;
  bool json = false, quiet = false;

  std::string id;
  std::vector<std::string> ids;              // For kDelete.
  std::vector<std::string> names_to_delete;  // For kSamples.
  std::string weights_file;                  // For kVerify.
  RequestFlags request;
  EvalFlags eval;
  DownloadFlags download;
};

// Gives the arguments, or an exit code after printing help or what is wrong.
std::variant<Arguments, int> ParseArguments(int count, char** words);

}  // namespace simplexnet::cli
