#pragma once

#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace simplexnet::cli {

// From now on SIGINT and SIGTERM request a stop. A second one ends the process at once.
std::stop_token StopOnSignal();

// If one of them came, ends the process by it, so that a shell loop stops too.
void ExitIfSignalled();

// Prints "simplexnet: " and the text on stderr, with its control characters escaped.
void PrintMessage(const std::string& text);

// One line on stderr, which appears only on a terminal and once the work has taken a moment.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);

  bool enabled() const { return painter_.joinable(); }
  void Show(double fraction, const std::string& text);
  void Say(const std::string& line);  // It stays, above the bar.

 private:
  // Keeps the clock running between calls of Show, and erases the line at the end.
  void Paint(const std::stop_token& stop);

  std::mutex mutex_;
  double fraction_ = 0;
  std::string text_;
  std::jthread painter_;
};

}  // namespace simplexnet::cli
