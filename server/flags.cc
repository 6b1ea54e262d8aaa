#include "server/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/printable.h"

namespace simplexnet {
namespace {

CLI::Validator Between(double least, double most) {
  return {[=](const std::string& text) {
            const double value = std::strtod(text.c_str(), nullptr);
            if (value >= least && value <= most) return std::string();
            return absl::StrCat(text, " is not between ", least, " and ", most);
          },
          ""};
}

// Adds flags under one heading of the help.
class Group {
 public:
  Group(CLI::App& app, std::string name) : app_(app), name_(std::move(name)) {}
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { AddVariables(app_, name_); }

  template <typename Value>
  CLI::Option* Add(const char* flag, Value& value, const char* type, const char* help) {
    return app_.add_option(flag, value, help)->group(name_)->type_name(type)->capture_default_str();
  }
  void Count(const char* flag, int64_t& value, int least, const char* help) {
    Add(flag, value, "N", help)->check(Between(least, 1e18));
  }
  void Count(const char* flag, int& value, int least, const char* help) {
    Add(flag, value, "N", help)->check(Between(least, 1e6));
  }
  void Seconds(const char* flag, double& value, double least, const char* help) {
    Add(flag, value, "SECONDS", help)->check(Between(least, 1e9));
  }
  void Bytes(const char* flag, int64_t& value, const char* help) {
    Add(flag, value, "BYTES", help)
        ->check(Between(0, 1e18))
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""));
    for (const auto& [shift, unit] : {std::pair{10, "KiB"}, {20, "MiB"}, {30, "GiB"}}) {
      if (value % (int64_t{1} << shift) != 0) break;
      app_.get_option(flag)->default_str(absl::StrCat(value >> shift, unit));
    }
  }
  void Switch(const char* flag, bool& value, const char* help) {
    app_.add_flag(flag, value, help)->group(name_);
  }

 private:
  CLI::App& app_;
  const std::string name_;
};

}  // namespace

void AddVariables(CLI::App& app, const std::string& group) {
  for (CLI::Option* option : app.get_options()) {
    if (option->get_group() != group) continue;
    option->envname("SIMPLEXNET_" + absl::AsciiStrToUpper(absl::StrReplaceAll(
                                        option->get_lnames().front(), {{"-", "_"}})));
  }
}

void AddServiceFlags(CLI::App& app, ServerOptions& options) {
  Group storage(app, "Storage");
  storage.Add("--cache-dir", options.cache_dir, "DIR",
              "Where networks are kept (default: ~/.cache/simplexnet)");
  storage.Bytes("--max-store-bytes", options.max_store_bytes,
                "For stored networks; a full store refuses new builds");
  storage.Bytes("--max-sample-bytes", options.max_sample_bytes,
                "For stored samples; a full store refuses new ones");
  storage.Seconds("--expire-unused-seconds", options.expire_unused_seconds, 0,
                  "Let a full store drop networks unused for this long; 0 is never");
  storage.Bytes("--max-cache-memory", options.max_cache_memory, "For networks held in memory");
  storage.Bytes("--max-export-bytes", options.max_export_bytes,
                "For scratch files that speed up downloads");

  Group limits(app, "Limits");
  Limits& build = options.limits;
  limits.Bytes("--max-formula-bytes", build.max_formula_bytes, "Length of a formula");
  limits.Count("--max-formula-nesting", build.max_formula_nesting, 1, "Depth of a formula");
  limits.Count("--max-mesh-simplices", build.max_mesh_simplices, 1,
               "Simplices in a mesh that a request brings");
  limits.Count("--max-table-nodes", build.max_table_nodes, 1, "Nodes in all tables of a request");
  limits.Count("--max-simplices", build.max_simplices, 1, "Simplices in a network");
  limits.Bytes("--max-build-memory", build.max_build_memory, "Memory of one build");
  limits.Seconds("--max-build-seconds", options.max_build_seconds, 1e-3,
                 "Time of one build or estimate");
  limits.Count("--build-threads", options.build_threads, 0, "Threads of one build; 0 is all cores");
  limits.Count("--max-samples", options.max_samples, 1, "Samples that one build uses");
  limits.Seconds("--max-sample-seconds", options.max_sample_seconds, 1e-3,
                 "Time that a build waits for its client's next values");
  limits.Bytes("--max-request-bytes", options.max_request_bytes, "Size of one request");
  limits.Count("--max-batch-values", options.max_batch_values, 1,
               "Numbers in the reply to one batch of points");
}

void AddServerFlags(CLI::App& app, ServerOptions& options) {
  Group serving(app, "Serving");
  serving.Add("--listen", options.listen, "ADDRESS",
              "HOST:PORT or unix:PATH; port 0 picks a free one");
  serving.Add("--health-listen", options.health_listen, "ADDRESS",
              "Also answer health checks here, without TLS");
  serving.Seconds("--drain-seconds", options.drain_seconds, 0,
                  "Time that SIGTERM gives running calls and builds");
  serving.Seconds("--max-connection-seconds", options.max_connection_seconds, 0,
                  "Age at which clients are asked to connect anew; 0 is never");

  Group security(app, "Security");
  security.Add("--tls-cert", options.tls_cert, "FILE", "The server's certificate chain, in PEM");
  security.Add("--tls-key", options.tls_key, "FILE", "Its private key");
  security.Add("--tls-client-ca", options.tls_client_ca, "FILE",
               "Require client certificates signed by this authority");
  security.Add("--token-file", options.token_file, "FILE",
               "Require a bearer token; each line is TOKEN read-only or TOKEN read-write");
  security.Switch("--allow-anonymous", options.allow_anonymous,
                  "Serve other machines without tokens or client certificates");

  AddServiceFlags(app, options);
  Group storage(app, "Storage");
  storage.Bytes("--max-copy-bytes", options.max_copy_bytes, "For local copies of S3 objects");
  storage.Seconds("--recheck-seconds", options.recheck_seconds, 0,
                  "How soon a delete in S3 reaches this replica");

  Group limits(app, "Limits");
  limits.Count("--concurrent-builds", options.concurrent_builds, 1, "Builds that run at once");
  limits.Count("--max-queued-builds", options.max_queued_builds, 0, "Builds that wait their turn");
  limits.Count("--max-waiting-calls", options.max_waiting_calls, 1,
               "Calls that wait for a build or an estimate");
  limits.Bytes("--max-batch-memory", options.max_batch_memory, "Memory of all batches in flight");
  limits.Count("--max-streams", options.max_streams, 1, "Open evaluation streams");
  limits.Count("--max-sample-builds", options.max_sample_builds, 1, "Open builds from samples");
  limits.Count("--max-downloads", options.max_downloads, 1, "Running downloads");
  limits.Seconds("--max-stall-seconds", options.max_stall_seconds, 0,
                 "Cancel a stream whose caller neither sends nor reads for this long; 0 is never");
}

int ExitCodeOf(const CLI::App& app, const CLI::Error& error) {
  std::ostringstream fault;
  const int code = app.exit(error, std::cout, fault);
  std::cerr << Printable(fault.str(), "\n");
  return code == 0 ? 0 : 2;
}

}  // namespace simplexnet
