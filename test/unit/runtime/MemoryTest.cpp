#include "test/unit/runtime/Harness.h"

#include <numeric>
#include <random>

using namespace eddy::runtime;
using Catch::Contains;

namespace {

Storage extend(decltype(eddy_rt_grow) way, State *state, Block *owner, void *data, int64_t bytes,
               int64_t newBytes) {
  Block *grown = way(state, owner, data, bytes, newBytes);
  return {grown, grown == owner ? data : dataOf(grown)};
}

/// Grows a tensor and a sequence once per iteration, and fails at the end if the count is 13.
void loopingMain(State *state, const Slot *inputs, Slot *outputs) {
  int64_t count = *static_cast<const int64_t *>(inputs[0].data);
  Block *sequence = eddy_rt_sequence_empty(state);
  Storage grown{};
  for (int64_t step = 0; step < count; ++step) {
    sequence = push(state, sequence, iota(state, {step + 1}, step));
    grown = extend(eddy_rt_grow, state, grown.owner, grown.data, step * 8, (step + 1) * 8);
    static_cast<int64_t *>(grown.data)[step] = step;
  }
  if (count == 13)
    eddy_rt_fail(state, "node {{0}: {0} is unlucky", &count);
  outputs[0] = {grown.owner, grown.data, 1, {count}};
  outputs[1].owner = sequence;
}

struct LoopingModel : Harness {
  LoopingModel()
      : Harness({port("n")}, {port("grown"), port("items", EDDY_SEQUENCE)}, loopingMain) {}

  void checkResults(int64_t count) {
    Ints expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(elementsOf(results[0]) == expected);
    REQUIRE(results[1].count == expected.size());
    CHECK(elementsOf(results[1].items[2]) == Ints{2, 3, 4});
  }
};

} // namespace

TEST_CASE("a warmed-up run allocates nothing", "[runtime]") {
  LoopingModel model;
  for (int run = 0; run < 2; ++run)
    REQUIRE(model.run({scalar(300)}) == EDDY_OK);
  int64_t calls = model.accounts.calls;
  for (int run = 0; run < 20; ++run)
    REQUIRE(model.run({scalar(300)}) == EDDY_OK);
  CHECK(model.accounts.calls == calls);
  model.checkResults(300);
}

TEST_CASE("after many sizes the pool holds little more than the largest run needs", "[runtime]") {
  constexpr int64_t kLargest = 4 << 20;
  Ints sizes;
  for (int64_t bytes = kLargest; bytes > 1000; bytes -= bytes / 12)
    sizes.push_back(bytes);
  std::string order = GENERATE("shrinking", "growing", "random");
  if (order == "growing")
    std::ranges::reverse(sizes);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must be repeatable.
  std::mt19937 random(1);
  if (order == "random")
    std::ranges::shuffle(sizes, random);

  int64_t bytes = 0;
  Harness model({}, {port("y")}, [&](State *state, const Slot *, Slot *outputs) {
    Block *temporary = eddy_rt_allocate(state, bytes / 2);
    Block *output = eddy_rt_allocate(state, bytes);
    outputs[0] = {output, dataOf(output), 1, {bytes / 8}};
    release(state, temporary);
  });
  // A run takes 1.5 times the size, and the output of the one before is still valid.
  constexpr int64_t kBound = (kLargest * 3 / 2 * 3 / 2) + kLargest + (1 << 20);
  for (size_t index = 0; index < sizes.size(); ++index) {
    CAPTURE(order, index);
    bytes = sizes[index];
    REQUIRE(model.run() == EDDY_OK);
    CHECK(model.accounts.bytes <= kBound);
    if (index % 5 != 0)
      continue;
    REQUIRE(model.run() == EDDY_OK);
    int64_t calls = model.accounts.calls;
    for (int run = 0; run < 3; ++run)
      REQUIRE(model.run() == EDDY_OK);
    CHECK(model.accounts.calls == calls);
  }
}

TEST_CASE("a failed run leaks nothing and keeps the last outputs", "[runtime]") {
  LoopingModel model;
  REQUIRE(model.run({scalar(20)}) == EDDY_OK);
  REQUIRE(model.run({scalar(13)}) == EDDY_NODE_FAILED);
  CHECK(model.message() == "node {0}: 13 is unlucky");
  int64_t calls = model.accounts.calls;
  for (int run = 0; run < 20; ++run)
    REQUIRE(model.run({scalar(13)}) == EDDY_NODE_FAILED);
  CHECK(model.accounts.calls == calls);
  model.checkResults(20);

  REQUIRE(model.run({scalar(5)}) == EDDY_OK);
  CHECK(model.message().empty());
  model.checkResults(5);
}

TEST_CASE("any allocation may fail", "[runtime]") {
  int failedRuns = 0;
  for (int64_t call = 1;; ++call) {
    LoopingModel model;
    model.accounts.failingCall = call;
    eddy_status status = model.create();
    if (status != EDDY_OK) {
      REQUIRE(status == EDDY_OUT_OF_MEMORY);
      continue;
    }
    status = model.run({scalar(40)});
    if (status == EDDY_OK)
      break;
    ++failedRuns;
    REQUIRE(status == EDDY_OUT_OF_MEMORY);
    REQUIRE(model.run({scalar(40)}) == EDDY_OK);
    model.checkResults(40);
  }
  CHECK(failedRuns > 40);
}

TEST_CASE("the memory limit holds, and spare blocks make room", "[runtime]") {
  int64_t bytes = 0;
  Harness model([&](State *state) { release(state, eddy_rt_allocate(state, bytes)); });
  model.options.memory_limit = 1 << 20;
  for (int64_t size : {600'000, 400'000, 700'000}) {
    bytes = size;
    CHECK(model.run() == EDDY_OK);
    CHECK(model.accounts.bytes <= 1 << 20);
  }
  bytes = 1 << 20;
  CHECK(model.run() == EDDY_MEMORY_LIMIT);
  CHECK_THAT(model.message(), Contains("1048576"));
  bytes = GENERATE(int64_t{-1}, INT64_MIN, INT64_MAX);
  CHECK(model.run() == EDDY_OUT_OF_MEMORY);
}

TEST_CASE("a block is aligned, and wastes at most a quarter", "[runtime]") {
  int64_t bytes = GENERATE(0, 1, 64, 65, 512, 513, 640, 641, 4096, 4097, 1'000'000);
  Block *block = nullptr;
  Harness model([&](State *state) { block = eddy_rt_allocate(state, bytes); });
  REQUIRE(model.run() == EDDY_OK);
  CHECK(reinterpret_cast<uintptr_t>(block) % 64 == 0);
  int64_t capacity = model.accounts.live.at(block) - kBlockHeaderBytes;
  CHECK(capacity >= bytes);
  CHECK(capacity <= bytes + std::max<int64_t>(64, bytes / 4));
}

TEST_CASE("growing is in place only for a sole owner", "[runtime]") {
  Harness model([](State *state) {
    Slot tensor = iota(state, {4}, 7);
    Storage grown = extend(eddy_rt_grow, state, tensor.owner, tensor.data, 32, 40);
    CHECK(grown.data == tensor.data);
    ++tensor.owner->count;
    grown = extend(eddy_rt_grow, state, tensor.owner, tensor.data, 32, 40);
    CHECK(grown.data != tensor.data);
    CHECK(tensor.owner->count == 1);
    CHECK(static_cast<int64_t *>(grown.data)[3] == 10);
    // A view near the end of its block has less room than the block.
    grown = extend(eddy_rt_grow, state, tensor.owner, dataOf(tensor.owner) + 3, 8, 48);
    CHECK(grown.owner != tensor.owner);
    CHECK(*static_cast<int64_t *>(grown.data) == 10);
  });
  CHECK(model.run() == EDDY_OK);
}

TEST_CASE("appending is in place beside other owners, but never over what they see", "[runtime]") {
  Harness model([](State *state) {
    Slot tensor = iota(state, {4}, 7);
    tensor.owner->count += 2;
    Storage first = extend(eddy_rt_append, state, tensor.owner, tensor.data, 32, 40);
    CHECK(first.data == tensor.data);
    CHECK(tensor.owner->count == 3);
    Storage second = extend(eddy_rt_append, state, tensor.owner, tensor.data, 32, 40);
    CHECK(second.data != tensor.data);
    CHECK(static_cast<int64_t *>(second.data)[3] == 10);
    CHECK(extend(eddy_rt_append, state, first.owner, first.data, 40, 48).data == tensor.data);
  });
  CHECK(model.run() == EDDY_OK);
}

TEST_CASE("a long chain of records is freed without recursion", "[runtime]") {
  Harness model([](State *state) {
    Block *chain = nullptr;
    for (int link = 0; link < 300'000; ++link) {
      Block *record = eddy_rt_record(state, 2, 24);
      reinterpret_cast<Block **>(dataOf(record))[1] = chain;
      chain = record;
    }
    release(state, chain);
  });
  for (int run = 0; run < 2; ++run)
    REQUIRE(model.run() == EDDY_OK);
  CHECK(model.accounts.calls < 300'100);
}

TEST_CASE("frames keep their contents, up to the depth limit", "[runtime]") {
  int64_t depth = 1000;
  int64_t intact = 0;
  Harness model([&](State *state) {
    for (int64_t level = 0; level < depth; ++level)
      *static_cast<int64_t *>(eddy_rt_push(state, 8 + level % 40, "call 'f'")) = level;
    CHECK(eddy_rt_top(state, depth) == nullptr);
    for (intact = 0; void *frame = eddy_rt_top(state, 0); eddy_rt_pop(state))
      intact += *static_cast<int64_t *>(frame) == eddy_rt_depth(state) - 1 &&
                reinterpret_cast<uintptr_t>(frame) % 16 == 0;
  });
  model.options.depth_limit = 1000;
  REQUIRE(model.run() == EDDY_OK);
  CHECK(intact == 1000);
  depth = 1001;
  REQUIRE(model.run() == EDDY_DEPTH_LIMIT);
  CHECK_THAT(model.message(), Contains("call 'f'") && Contains("1000"));
  depth = 10;
  REQUIRE(model.run() == EDDY_OK);
  CHECK(intact == 10);
}
