#include "test/unit/runtime/Harness.h"

#include <atomic>
#include <pthread.h>
#include <thread>

using namespace eddy::runtime;
using namespace std::chrono_literals;

namespace {

/// A loop as generated code spells it.
void loop(State *state, int64_t trips) {
  for (int64_t trip = 0; trip < trips; ++trip)
    if (--state->iterationsLeft < 0 || std::atomic_ref(state->cancelled).load())
      eddy_rt_interrupt(state, "loop 'l'");
}

} // namespace

TEST_CASE("each part of a task runs once, whether workers spin or sleep", "[runtime]") {
  int threads = GENERATE(1, 2, 7);
  Ints runs(threads);
  Harness model([&](State *state) {
    for (int round = 0; round < 5000; ++round) {
      if (round % 1000 == 0)
        std::this_thread::sleep_for(5ms);
      eddy_rt_parallel(
          state,
          [](void *counts, int64_t part, int64_t parts) {
            static_cast<int64_t *>(counts)[part] += parts;
          },
          runs.data());
    }
  });
  model.options.threads = threads;
  REQUIRE(model.run() == EDDY_OK);
  CHECK(runs == Ints(threads, 5000 * threads));
}

TEST_CASE("parts run at the same time, and the caller waits for a slow one", "[runtime]") {
  static std::atomic<int> step;
  step = 0;
  Harness model([](State *state) {
    std::this_thread::sleep_for(20ms);
    auto task = [](void *, int64_t part, int64_t) {
      if (part == 0)
        return step.wait(0);
      step = 1;
      step.notify_one();
      std::this_thread::sleep_for(20ms);
      step = 2;
    };
    eddy_rt_parallel(state, task, nullptr);
    CHECK(step == 2);
  });
  model.options.threads = 2;
  CHECK(model.run() == EDDY_OK);
}

TEST_CASE("a worker has the stack that the model needs, whatever the default", "[runtime]") {
  static std::atomic<size_t> workerBytes;
  workerBytes = 0;
  Harness model([](State *state) {
    auto task = [](void *, int64_t part, int64_t) {
      if (part == 0)
        return workerBytes.wait(0);
      pthread_attr_t own;
      size_t bytes = 1;
      pthread_getattr_np(pthread_self(), &own);
      pthread_attr_getstacksize(&own, &bytes);
      pthread_attr_destroy(&own);
      workerBytes = bytes;
      workerBytes.notify_one();
    };
    eddy_rt_parallel(state, task, nullptr);
  });
  model.options.threads = 2;
  pthread_attr_t usual, small;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  REQUIRE(pthread_setattr_default_np(&small) == 0);
  eddy_status status = model.run();
  pthread_setattr_default_np(&usual);
  CHECK(status == EDDY_OK);
  CHECK(workerBytes > Harness::kStackBytes);
}

TEST_CASE("a task inside a task runs as one part", "[runtime]") {
  static std::atomic<int64_t> innerParts;
  innerParts = 0;
  Harness model([](State *state) {
    auto outer = [](void *argument, int64_t, int64_t) {
      auto inner = [](void *, int64_t, int64_t parts) { innerParts += parts; };
      eddy_rt_parallel(static_cast<State *>(argument), inner, nullptr);
    };
    eddy_rt_parallel(state, outer, state);
  });
  model.options.threads = 3;
  REQUIRE(model.run() == EDDY_OK);
  CHECK(innerParts == 3);
}

TEST_CASE("the iteration limit applies to each run anew", "[runtime]") {
  int64_t trips = 101;
  Harness model([&](State *state) { loop(state, trips); });
  model.options.iteration_limit = 100;
  CHECK(model.run() == EDDY_ITERATION_LIMIT);
  CHECK(model.message() == "loop 'l': the run reached its limit of 100 iterations");
  trips = 100;
  CHECK(model.run() == EDDY_OK);
  CHECK(model.run() == EDDY_OK);
}

TEST_CASE("cancellation stops an endless run, and lasts until it is cleared", "[runtime]") {
  int64_t trips = INT64_MAX;
  std::atomic<bool> started = false;
  Harness model([&](State *state) {
    started = true;
    started.notify_one();
    loop(state, trips);
  });
  REQUIRE(model.create() == EDDY_OK);
  std::jthread other([&] {
    started.wait(false);
    eddy_rt_cancel(model.context);
  });
  CHECK(model.run() == EDDY_CANCELLED);
  CHECK(model.message() == "loop 'l': the run was cancelled");
  trips = 0;
  CHECK(model.run() == EDDY_CANCELLED);
  eddy_rt_clear_cancel(model.context);
  CHECK(model.run() == EDDY_OK);
}
