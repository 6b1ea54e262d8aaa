#include "client/cli/terminal.h"

#include <semaphore.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "absl/strings/str_format.h"
#include "core/printable.h"

namespace simplexnet::cli {
namespace {

sem_t signalled;
std::atomic<int> received_signal = 0;

void OnSignal(int number) {
  received_signal = number;
  sem_post(&signalled);
}

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

}  // namespace

std::stop_token StopOnSignal() {
  sem_init(&signalled, 0, 0);
  struct sigaction action{};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A handler may not take locks, so a thread runs the stop callbacks.
  std::stop_source source;
  std::thread([source]() mutable {
    while (sem_wait(&signalled) != 0) continue;
    source.request_stop();
  }).detach();
  return source.get_token();
}

void ExitIfSignalled() {
  if (received_signal != 0) std::raise(received_signal);
}

void PrintMessage(const std::string& text) {
  std::fprintf(stderr, "simplexnet: %s\n", Printable(text).c_str());
}

ProgressBar::ProgressBar(bool wanted) {
  if (wanted && CanRedraw())
    painter_ = std::jthread([this](const std::stop_token& stop) { Paint(stop); });
}

void ProgressBar::Show(double fraction, const std::string& text) {
  const std::lock_guard lock(mutex_);
  fraction_ = fraction > 0 ? std::min(fraction, 1.0) : 0;
  text_ = Printable(text);
}

void ProgressBar::Say(const std::string& line) {
  const std::lock_guard lock(mutex_);
  std::fprintf(stderr, "\r\x1b[K%s\n", Printable(line).c_str());
}

void ProgressBar::Paint(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  constexpr int kCells = 24;
  const auto start = std::chrono::steady_clock::now();
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  bool drawn = false;
  while (
      !timer.wait_for(lock, stop, drawn ? 100ms : 250ms, [&] { return stop.stop_requested(); })) {
    const std::string line = absl::StrFormat(
        "[%-*s] %3.0f%%  %d s  %s", kCells, std::string(static_cast<int>(fraction_ * kCells), '#'),
        100 * fraction_, (std::chrono::steady_clock::now() - start) / 1s, text_);
    winsize window{};
    const bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    std::fprintf(stderr, "\r%.*s\x1b[K", sized ? window.ws_col - 1 : 79, line.c_str());
    drawn = true;
  }
  if (drawn) std::fputs("\r\x1b[K", stderr);
}

}  // namespace simplexnet::cli
