// What eddyc does only for a person at a terminal.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

namespace eddy::cli {

bool isTerminal(std::FILE *stream);

enum class Style : uint8_t { Failure, Success };

/// Colours `text` if `stream` is a terminal that can show it, and NO_COLOR is not set.
std::string styled(std::FILE *stream, Style style, std::string_view text);

/// One line on standard error with a compile's step and seconds, erased when this is destroyed.
/// Shows nothing unless standard error is a terminal.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine();

  void show(std::string_view step);

private:
  using Clock = std::chrono::steady_clock;

  void tick(const std::stop_token &stop);
  void draw();
  void overwrite(std::string_view text);

  Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::string step;
  size_t width = 0;
  std::jthread ticker;
};

} // namespace eddy::cli
