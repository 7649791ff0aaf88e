#include "tools/eddyc/Terminal.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <unistd.h>

namespace eddy::cli {
namespace {

bool isCapableTerminal(std::FILE *stream) {
  return isTerminal(stream) && llvm::StringRef(std::getenv("TERM")) != "dumb";
}

} // namespace

bool isTerminal(std::FILE *stream) { return isatty(fileno(stream)) != 0; }

std::string styled(std::FILE *stream, Style style, std::string_view text) {
  if (!isCapableTerminal(stream) || !llvm::StringRef(std::getenv("NO_COLOR")).empty())
    return std::string(text);
  return fmt::format("\x1b[1;{}m{}\x1b[0m", style == Style::Failure ? 31 : 32, text);
}

ProgressLine::~ProgressLine() {
  if (!ticker.joinable())
    return;
  ticker.request_stop();
  ticker.join();
  overwrite("");
}

void ProgressLine::show(std::string_view next) {
  if (!isCapableTerminal(stderr))
    return;
  std::scoped_lock lock(mutex);
  step = next;
  draw();
  if (!ticker.joinable())
    ticker = std::jthread([this](const std::stop_token &stop) { tick(stop); });
}

void ProgressLine::tick(const std::stop_token &stop) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex);
  while (
      !timer.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); }))
    draw();
}

void ProgressLine::draw() {
  auto elapsed = std::chrono::floor<std::chrono::seconds>(Clock::now() - start);
  overwrite(fmt::format("compiling: {}, {} s", step, elapsed.count()));
}

/// Leaves the cursor at the start of the line, so that a warning takes its place.
void ProgressLine::overwrite(std::string_view text) {
  std::fputs(fmt::format("{:{}}\r", text, std::max<size_t>(width, 1)).c_str(), stderr);
  width = text.size();
}

} // namespace eddy::cli
