#include "client/cli/fingerprint.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/sha256.h"

namespace simplexnet::cli {
namespace {

namespace fs = std::filesystem;

// A larger file counts by its size and time, so that a build starts at once.
constexpr uintmax_t kMostHashedBytes = 64 << 20;
// A larger file is data, in which no names are looked for.
constexpr uintmax_t kMostScriptBytes = 1 << 20;
// Code and settings. Any other file that a script names may be one that it writes.
constexpr std::array kSourceExtensions = {".awk",  ".bash", ".c",  ".cc",   ".cfg",  ".conf",
                                          ".cpp",  ".f90",  ".h",  ".ini",  ".jl",   ".js",
                                          ".json", ".lua",  ".m",  ".pl",   ".py",   ".R",
                                          ".rb",   ".sh",   ".so", ".toml", ".yaml", ".yml"};
constexpr const char* kSeparators = " \t\r\n\"'`;|&<>()[]{}=,:$@\\";

// The shell's words, unquoted, but for those that name what it writes: after `>`, and after `tee`.
std::vector<std::string> WordsRead(const std::string& command) {
  std::vector<std::string> words;
  std::string word;
  char quote = 0;
  bool redirected = false, in_tee = false;
  const auto end_word = [&] {
    if (word.empty()) return;
    if (!redirected && !in_tee) words.push_back(word);
    in_tee |= word == "tee";
    redirected = false;
    word.clear();
  };
  for (size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (c == '\\' && quote != '\'' && i + 1 < command.size()) {
      word += command[++i];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote != 0 || !absl::StrContains(" \t\n;|&<>()", c)) {
      word += c;
    } else {
      end_word();
      redirected |= c == '>';
      in_tee &= absl::StrContains(" \t>", c);
    }
  }
  end_word();
  return words;
}

std::string Environment(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

class Fingerprint {
 public:
  explicit Fingerprint(const std::string& command) {
    Add(command);
    bool after_cd = false;
    for (const std::string& word : WordsRead(command)) {
      if (after_cd) folders_.push_back(folders_.back() / Expand(word));
      after_cd = word == "cd";
      AddNamed(Expand(word));
      // Such as --table=a.csv, or a program in quotes.
      for (const auto part :
           absl::StrSplit(word, absl::ByAnyChar(kSeparators), absl::SkipEmpty())) {
        AddNamed(std::string(part));
        AddModule(std::string(part), folders_.back());
      }
    }
  }

  std::string Finish() { return hash_.Finish(); }

 private:
  void Add(std::string_view text) { hash_.Add(absl::StrCat(text.size(), ":")).Add(text); }

  // Replaces ~ and variables, and counts the variables' values.
  std::string Expand(std::string word) {
    if (word.starts_with("~/")) word.replace(0, 1, "$HOME");
    for (size_t i = 0; (i = word.find('$', i)) != std::string::npos;) {
      const size_t brace = word[i + 1] == '{' ? 1 : 0, first = i + 1 + brace;
      size_t end = first;
      while (absl::ascii_isalnum(word[end]) || word[end] == '_') ++end;
      const std::string value = Environment(word.substr(first, end - first));
      Add(value);
      word.replace(i, end + brace - i, value);
      i += value.size();
    }
    return word;
  }

  void AddNamed(const std::string& name) {
    AddVariable(name);
    for (const fs::path& folder : folders_) AddFile(folder / name);
    if (absl::StrContains(name, '/')) return;
    const std::string path = Environment("PATH");
    for (const auto folder : absl::StrSplit(path, ':')) {
      if (AddFile(fs::path(std::string(folder)) / name)) break;
    }
  }

  void AddVariable(const std::string& name) {
    // The shell changes these from one command to the next.
    if (name == "_" || name == "OLDPWD" || name == "SHLVL") return;
    if (const std::string value = Environment(name); !value.empty()) Add(name + "=" + value);
  }

  // What `import a.b` would read in Python, or a call of `a` in Octave.
  void AddModule(const std::string& name, const fs::path& folder) {
    if (absl::StrContains(name, '/')) return;
    fs::path path = folder;
    for (const auto part : absl::StrSplit(name, '.', absl::SkipEmpty())) {
      path /= std::string(part);
      for (const char* ending : {".py", ".m", "/__init__.py", "/__main__.py"}) {
        AddFile(path.string() + ending);
      }
    }
  }

  // Returns whether there is such a file.
  bool AddFile(const fs::path& path) {
    std::error_code error;
    if (path.extension() == ".log" || !fs::is_regular_file(path, error)) return false;
    if (!files_.insert(fs::canonical(path, error)).second) return true;
    const uintmax_t size = fs::file_size(path, error);
    if (size > kMostHashedBytes) {
      Add(absl::StrCat(size, " ", fs::last_write_time(path, error).time_since_epoch().count()));
      return true;
    }
    std::string text(size, '\0');
    std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text));
    Add(text);
    if (size <= kMostScriptBytes && !absl::StrContains(text, '\0')) {
      AddNamesIn(text, path.parent_path());
    }
    return true;
  }

  void AddNamesIn(const std::string& script, const fs::path& own_folder) {
    const std::set<std::string> names =
        absl::StrSplit(script, absl::ByAnyChar(kSeparators), absl::SkipEmpty());
    for (const std::string& name : names) {
      if (std::ranges::none_of(name, absl::ascii_isalpha)) continue;
      AddVariable(name);
      AddModule(name, own_folder);
      const bool source = std::ranges::count(kSourceExtensions, fs::path(name).extension()) > 0;
      // A name such as "$(dirname "$0")/model.py" is left with its slash.
      for (const fs::path& path :
           {folders_.back() / name, own_folder / fs::path(name).relative_path()}) {
        if (source || access(path.c_str(), X_OK) == 0) AddFile(path);
      }
    }
  }

  Sha256 hash_;
  std::vector<fs::path> folders_ = {"."};  // Where the command runs, and each that it goes to.
  std::set<fs::path> files_;
};

}  // namespace

std::string FingerprintOf(const std::string& command) { return Fingerprint(command).Finish(); }

}  // namespace simplexnet::cli
