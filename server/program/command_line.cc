#include "server/program/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>

#include "server/flags.h"

namespace simplexnet {
namespace {

// Takes the first that is set and not empty, and returns whether there is one.
bool ReadVariable(std::initializer_list<const char*> names, std::string& value) {
  for (const char* name : names) {
    const char* text = std::getenv(name);
    if (text == nullptr || *text == '\0') continue;
    value = text;
    return true;
  }
  return false;
}

// The variables that AWS's own tools read. Keys have no flags, which any user of the machine could
// see.
S3Options S3FromEnvironment() {
  S3Options s3;
  ReadVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}, s3.region);
  ReadVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, s3.endpoint);
  KeySources& sources = s3.keys;
  ReadVariable({"AWS_ACCESS_KEY_ID"}, sources.keys.access_key);
  ReadVariable({"AWS_SECRET_ACCESS_KEY"}, sources.keys.secret_key);
  ReadVariable({"AWS_SESSION_TOKEN"}, sources.keys.session_token);
  ReadVariable({"AWS_WEB_IDENTITY_TOKEN_FILE"}, sources.token_file);
  ReadVariable({"AWS_ROLE_ARN"}, sources.role);
  ReadVariable({"AWS_ROLE_SESSION_NAME"}, sources.session_name);
  ReadVariable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}, sources.sts_endpoint);
  if (ReadVariable({"HOME"}, sources.file)) sources.file += "/.aws/credentials";
  sources.named_by_user = ReadVariable({"AWS_SHARED_CREDENTIALS_FILE"}, sources.file);
  sources.named_by_user |= ReadVariable({"AWS_PROFILE"}, sources.profile);
  return s3;
}

}  // namespace

std::variant<CommandLine, int> ParseCommandLine(int argc, char** argv) {
  CommandLine line{.s3 = S3FromEnvironment()};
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
      "Keep networks in s3://BUCKET/PREFIX, with keys from the AWS_ variables or files");
  add("Storage", "--s3-endpoint", line.s3.endpoint, "URL",
      "The S3 server (default: AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, or Amazon's)");
  add("Storage", "--s3-region", line.s3.region, "NAME",
      "(default: AWS_REGION, AWS_DEFAULT_REGION, or us-east-1)");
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
  line.server.resume_builds = !line.exit_with_stdin;
  return line;
}

}  // namespace simplexnet
