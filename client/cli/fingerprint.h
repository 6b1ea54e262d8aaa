#pragma once

#include <string>

namespace simplexnet::cli {

// A SHA-256 of what can be seen of a shell command without running it: its text, the files and
// environment variables that it names, and the scripts, settings and variables that those name.
std::string FingerprintOf(const std::string& command);

}  // namespace simplexnet::cli
