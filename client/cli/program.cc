#include "client/cli/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <future>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/points/cells.h"
#include "client/points/rows.h"
#include "core/domain/space.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace simplexnet::cli {
namespace {

constexpr size_t kBytesPerRow = 8192, kSpareBytes = 1 << 20;
constexpr int kPollMilliseconds = 50;

absl::Status CannotRun(int error) {
  return absl::InternalError(absl::StrCat("cannot run the command: ", std::strerror(error)));
}

// Starts it in the process group `group`, or for 0 in a new one.
absl::StatusOr<pid_t> Spawn(std::string command, int input, int output, pid_t group) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // The child must not inherit this program's handling of signals.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::string shell = "/bin/sh", flag = "-c";
  const std::array<char*, 4> words = {shell.data(), flag.data(), command.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return CannotRun(error);
  return child;
}

// A command with all that it starts, which ends when this object does. The group's leader only
// waits for a pipe from this program to close, so the group also ends if this program is killed.
class ProcessGroup {
 public:
  explicit ProcessGroup(const Program& program) : program_(program) {}
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;

  ~ProcessGroup() {
    if (command_ != 0) {
      kill(-leader_, SIGTERM);
      std::this_thread::sleep_for(kTimeToCleanUp);
      kill(command_, SIGKILL);  // It may have left the group.
      waitpid(command_, nullptr, 0);
    }
    if (leader_ != 0) {
      kill(-leader_, SIGKILL);
      waitpid(leader_, nullptr, 0);
    }
    close(lifeline_);
  }

  absl::Status Start(int input, int output) {
    std::array<int, 2> ends;
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return CannotRun(errno);
    const absl::Cleanup close_end = [&] { close(ends[0]); };
    lifeline_ = ends[1];
    SN_ASSIGN_OR_RETURN(leader_,
                        Spawn("trap '' TERM HUP; read _; kill -KILL 0", ends[0], STDERR_FILENO, 0));
    SN_ASSIGN_OR_RETURN(command_, Spawn(program_.command, input, output, leader_));
    return absl::OkStatus();
  }

  // An error if there is no use in waiting for the command.
  absl::Status Check() const {
    siginfo_t stop = {};
    waitid(P_PID, leader_, &stop, WSTOPPED | WNOHANG);
    if (stop.si_status != SIGTTIN && stop.si_status != SIGTTOU) return program_.interrupt();
    return Invalid(
        "the command tried to use the terminal, as for a password; it must run without one");
  }

  // The command's wait status.
  absl::StatusOr<int> Wait() {
    int ending = 0;
    while (waitpid(command_, &ending, WNOHANG) == 0) {
      SN_RETURN_IF_ERROR(Check());
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    command_ = 0;
    return ending;
  }

 private:
  static constexpr std::chrono::milliseconds kTimeToCleanUp{200};  // From SIGTERM to SIGKILL.

  const Program& program_;
  pid_t leader_ = 0, command_ = 0;
  int lifeline_ = -1;
};

absl::StatusOr<std::string> Drain(const ProcessGroup& group, int pipe, size_t most_bytes) {
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (text.size() <= most_bytes) {
    SN_RETURN_IF_ERROR(group.Check());
    pollfd source = {pipe, POLLIN};
    if (poll(&source, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count <= 0) return text;
    text.append(buffer.data(), count);
  }
  return Invalid("the command prints far more than a row for each point");
}

// Its input is a file in memory, so it may read all of it first or a line at a time.
absl::StatusOr<std::string> Run(const Program& program, const std::string& input, size_t rows) {
  const int file = memfd_create("points", MFD_CLOEXEC);
  const absl::Cleanup close_file = [&] { close(file); };
  std::array<int, 2> ends;
  if (pwrite(file, input.data(), input.size(), 0) != std::ssize(input) ||
      pipe2(ends.data(), O_CLOEXEC) != 0) {
    return CannotRun(errno);
  }
  const absl::Cleanup close_pipe = [&] { close(ends[0]); };
  ProcessGroup group(program);
  const absl::Status started = group.Start(file, ends[1]);
  close(ends[1]);
  SN_RETURN_IF_ERROR(started);

  SN_ASSIGN_OR_RETURN(std::string output, Drain(group, ends[0], rows * kBytesPerRow + kSpareBytes));
  SN_ASSIGN_OR_RETURN(const int ending, group.Wait());
  if (ending == 0) return output;
  return absl::AbortedError(absl::StrCat(
      WIFEXITED(ending) ? absl::StrCat("the command exited with status ", WEXITSTATUS(ending))
                        : absl::StrCat("the command was ended by signal ", WTERMSIG(ending)),
      " after ", std::ranges::count(output, '\n'), " lines, on ", rows, " points that start with ",
      input.substr(0, input.find('\n'))));
}

// What one copy printed for its share of a batch.
struct Output {
  std::string text;
  size_t points = 0;
};

absl::StatusOr<Output> Evaluate(const Program& program, std::span<const double> points) {
  std::string input;
  for (size_t i = 0; i < points.size(); ++i) {
    absl::StrAppend(&input, FormatNumber(points[i]), (i + 1) % program.inputs == 0 ? "\n" : ",");
  }
  const size_t rows = points.size() / program.inputs;
  SN_ASSIGN_OR_RETURN(std::string text, Run(program, input, rows));
  return Output{std::move(text), rows};
}

// Also notes in `format` what the rows show, which settles later rows that leave it open.
absl::StatusOr<std::vector<double>> Parse(const Output& output, PointsFormat& format) {
  absl::StatusOr<Table> table = ParseTable(output.text, format);
  if (!table.ok()) return Invalid("the command's output, ", table.status().message());
  const Layout& layout = table->layout;
  if (table->rows.lines.size() != output.points) {
    const std::string first_line = output.text.substr(0, output.text.find('\n'));
    return Invalid("the command printed ", table->rows.lines.size(), " rows of numbers for ",
                   output.points,
                   " points; it must print one for each line that it reads, and there is no header",
                   layout.data_offset == 0 ? "" : ". It also printed " + QuoteField(first_line));
  }
  if (format.width != 0 && layout.width != format.width) {
    return Invalid("the command printed rows of ", layout.width, " numbers where ", format.width,
                   format.width == 1 ? " was" : " were", " due");
  }
  format.width = layout.width;
  if (!format.decimal) format.decimal = layout.style.shown_mark();
  return std::move(table->rows.points);
}

bool IsOnlyAmbiguous(const Output& output, PointsFormat format) {
  format.decimal = '.';
  return Parse(output, format).ok();
}

}  // namespace

absl::StatusOr<std::vector<double>> Program::operator()(std::span<const double> points) {
  const size_t count = points.size() / inputs, copies = std::min<size_t>(jobs, count);
  std::vector<std::future<absl::StatusOr<Output>>> runs;
  for (size_t i = 0; i < copies; ++i) {
    const size_t first = i * count / copies, end = (i + 1) * count / copies;
    runs.push_back(std::async(std::launch::async, Evaluate, std::cref(*this),
                              points.subspan(first * inputs, (end - first) * inputs)));
  }
  std::vector<Output> outputs(copies);
  for (size_t i = 0; i < copies; ++i) {
    SN_ASSIGN_OR_RETURN(outputs[i], runs[i].get());
    // One copy's rows may settle what those of an earlier one leave open.
    if (rows.width == 0) Parse(outputs[i], rows).IgnoreError();
  }
  // A first batch of corners may give only rows such as "0,1". A point off the grid tells more.
  if (rows.width == 0 && !off_grid_point.empty() && IsOnlyAmbiguous(outputs[0], rows)) {
    SN_ASSIGN_OR_RETURN(const Output extra, Evaluate(*this, off_grid_point));
    Parse(extra, rows).IgnoreError();
  }
  std::vector<double> values;
  for (const Output& output : outputs) {
    SN_ASSIGN_OR_RETURN(const std::vector<double> part, Parse(output, rows));
    values.insert(values.end(), part.begin(), part.end());
  }
  return values;
}

}  // namespace simplexnet::cli
