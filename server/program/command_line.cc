#include "server/program/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>

#include "server/flags.h"

namespace simplexnet {
namespace {

void ReadVariable(const char* name, std::string& value) {
  const char* text = std::getenv(name);
  if (text != nullptr && *text != '\0') value = text;
}

}  // namespace

std::variant<CommandLine, int> ParseCommandLine(int argc, char** argv) {
  CommandLine line;
  // Keys have no flags, which any user of the machine could read.
  ReadVariable("AWS_ACCESS_KEY_ID", line.s3.access_key);
  ReadVariable("AWS_SECRET_ACCESS_KEY", line.s3.secret_key);
  ReadVariable("AWS_SESSION_TOKEN", line.s3.session_token);
  ReadVariable("AWS_REGION", line.s3.region);
  ReadVariable("AWS_ENDPOINT_URL", line.s3.endpoint);

  CLI::App app(
      "Builds, stores, evaluates and exports networks with proven error bounds, over gRPC.",
      "simplexnet-server");
  app.footer("BYTES may have a unit, as in 512MiB or 2GB.");
  app.get_formatter()->column_width(36);
  app.set_version_flag("--version", SIMPLEXNET_VERSION);
  AddServerFlags(app, line.server);

  const auto add = [&](const char* group, const char* flag, std::string& value, const char* type,
                       const char* help) {
    return app.add_option(flag, value, help)->group(group)->type_name(type);
  };
  add("Storage", "--store", line.s3.url, "URL",
      "Keep networks in s3://BUCKET/PREFIX, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  add("Storage", "--s3-endpoint", line.s3.endpoint, "URL",
      "The S3 server (default: AWS_ENDPOINT_URL, or Amazon's)");
  add("Storage", "--s3-region", line.s3.region, "NAME", "(default: AWS_REGION, or us-east-1)");
  add("Serving", "--metrics-listen", line.metrics_listen, "ADDRESS",
      "Serve Prometheus metrics on HOST:PORT");
  add("Serving", "--log-format", line.log_format, "", "Of the log on stderr")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  add("Serving", "--log-level", line.log_level, "", "debug logs every call")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->capture_default_str();
  app.add_flag("--exit-with-stdin", line.exit_with_stdin,
               "Stop at once when stdin closes, as when the parent process dies")
      ->group("Serving");
  app.add_flag("--health-check", line.health_check,
               "Ask the server that runs with these flags; exit with 0 if it is serving")
      ->group("Serving");
  for (const char* group : {"Serving", "Storage"}) AddVariables(app, group);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return ExitCodeOf(app, error);
  }
  return line;
}

}  // namespace simplexnet
