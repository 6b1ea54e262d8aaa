#pragma once

#include <string>

#include "server/options.h"

namespace CLI {
class App;
class Error;
}  // namespace CLI

namespace simplexnet {

// Adds the flags that matter wherever the service runs: the cache folder, the budgets and the
// limits on one build. Each can also be set by its environment variable.
void AddServiceFlags(CLI::App& app, ServerOptions& options);

// Adds those and the rest of ServerOptions.
void AddServerFlags(CLI::App& app, ServerOptions& options);

// Gives each flag in a group of `app` its variable: SIMPLEXNET_CACHE_DIR for --cache-dir.
void AddVariables(CLI::App& app, const std::string& group);

// Prints the help or the fault that ended the parsing, and gives 0 or 2.
int ExitCodeOf(const CLI::App& app, const CLI::Error& error);

}  // namespace simplexnet
