#include "compiler/artifact/PendingFile.h"
#include "tools/eddyc/Session.h"

#include <chrono>
#include <fstream>
#include <numeric>

namespace eddy::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct Budget {
  int64_t leastCalls;
  Clock::duration time;
};

/// The third call is the first that finds all its memory waiting in the context.
constexpr Budget kWarmUp = {1, 50ms};
constexpr Budget kDefaultBudget = {3, 1s};

double microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

/// Goes round the steps, each time from a fresh state. Returns each timed call's microseconds, in
/// ascending order.
std::vector<double> timeCalls(Session &session, const Workload &workload, Budget budget) {
  std::vector<double> times;
  Clock::time_point deadline = Clock::now() + budget.time;
  Clock::time_point end;
  size_t next = 0;
  do {
    if (next == 0)
      session.reset();
    Clock::time_point start = Clock::now();
    session.run(workload.steps[next]);
    end = Clock::now();
    if (next >= workload.untimed)
      times.push_back(microseconds(end - start));
    next = (next + 1) % workload.steps.size();
  } while (std::ssize(times) < budget.leastCalls || end < deadline);
  std::ranges::sort(times);
  return times;
}

int64_t peakResidentBytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

} // namespace

void BenchCommand::execute(const Source &source) const {
  int64_t residentBefore = peakResidentBytes();
  Clock::time_point start = Clock::now();
  Sessions sessions(source, threads);
  double loading = microseconds(Clock::now() - start);
  auto [session, workload] = sessions.prepareAll(steps.files());
  std::optional<ProfileView> profile = session.profile(trace);
  double startUp = loading + timeCalls(session, workload, {1, 0s}).front();
  timeCalls(session, workload, kWarmUp);
  int64_t resident = peakResidentBytes() - residentBefore;
  if (profile)
    profile->reset();
  std::vector<double> times =
      timeCalls(session, workload, iterations ? Budget{iterations, 0s} : kDefaultBudget);

  size_t count = times.size();
  double median = (times[(count - 1) / 2] + times[count / 2]) / 2;
  double mean = std::reduce(times.begin(), times.end()) / count;
  double p90 = times[count * 9 / 10];
  if (json)
    fmt::print(R"({{"median_us": {:.3f}, "min_us": {:.3f}, "mean_us": {:.3f}, "p90_us": {:.3f}, )"
               R"("iterations": {}, "threads": {}, "start_up_us": {:.1f}, "resident_bytes": {}}})"
               "\n",
               median, times.front(), mean, p90, count, threads, startUp, resident);
  else
    fmt::print(
        "median {:.2f} us (min {:.2f}, mean {:.2f}, p90 {:.2f}) over {} calls on {} thread{}\n",
        median, times.front(), mean, p90, count, threads, threads == 1 ? "" : "s");
  if (profile)
    fmt::print(json ? stderr : stdout, "{}", profile->tables());
  if (profile && !trace.empty())
    artifact::writeFile(trace, profile->trace());
}

} // namespace eddy::cli
