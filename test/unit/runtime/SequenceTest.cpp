#include "test/unit/runtime/Harness.h"

using namespace eddy::runtime;

namespace {

/// The first element of each item.
Ints heads(const eddy_value &sequence) {
  Ints result;
  for (size_t item = 0; item < sequence.count; ++item)
    result.push_back(elementsOf(sequence.items[item])[0]);
  return result;
}

} // namespace

TEST_CASE("editing a shared sequence leaves the original alone", "[runtime]") {
  Harness model({}, {port("original", EDDY_SEQUENCE), port("edited", EDDY_SEQUENCE)},
                [](State *state, const Slot *, Slot *outputs) {
                  Block *original = eddy_rt_sequence_empty(state);
                  for (int64_t head : {10, 20, 30})
                    original = push(state, original, iota(state, {1}, head));
                  ++original->count;
                  Block *edited = eddy_rt_sequence_erase(state, original, 1);
                  Slot wider = iota(state, {1, 2, 1}, 40);
                  edited = eddy_rt_sequence_insert(state, edited, 1, &wider);
                  const Slot *own = eddy_rt_sequence_at(edited, 2);
                  ++own->owner->count;
                  outputs[0].owner = original;
                  outputs[1].owner = eddy_rt_sequence_insert(state, edited, 0, own);
                });
  for (int run = 0; run < 2; ++run)
    REQUIRE(model.run() == EDDY_OK);
  int64_t calls = model.accounts.calls;
  REQUIRE(model.run() == EDDY_OK);
  CHECK(model.accounts.calls == calls);
  CHECK(heads(model.results[0]) == Ints{10, 20, 30});
  CHECK(heads(model.results[1]) == Ints{30, 10, 40, 30});
  CHECK(shapeOf(model.results[1].items[2]) == Ints{1, 2, 1});
}

TEST_CASE("appending moves a sequence only when it doubles", "[runtime]") {
  int moves = 0;
  Harness model([&](State *state) {
    Block *sequence = eddy_rt_sequence_empty(state);
    for (int item = 0; item < 100'000; ++item) {
      Block *longer = push(state, sequence, Slot{});
      moves += longer != sequence;
      sequence = longer;
    }
  });
  REQUIRE(model.run() == EDDY_OK);
  CHECK(moves <= 17);
}

TEST_CASE("a sequence joins along an old or a new axis", "[runtime]") {
  int64_t axis = 0;
  bool stacks = false;
  Ints widths = {2, 2};
  Harness model({}, {port("y")}, [&](State *state, const Slot *, Slot *outputs) {
    Block *sequence = eddy_rt_sequence_empty(state);
    for (int64_t width : widths)
      sequence =
          push(state, sequence, iota(state, {2, width}, 10 * eddy_rt_sequence_length(sequence)));
    eddy_rt_sequence_join(state, sequence, 8, axis, stacks, "node 'j'", outputs);
    release(state, sequence);
  });
  auto check = [&](const Ints &shape, const Ints &elements) {
    REQUIRE(model.run() == EDDY_OK);
    CHECK(shapeOf(model.results[0]) == shape);
    CHECK(elementsOf(model.results[0]) == elements);
  };
  auto checkFailure = [&](const std::string &message) {
    CHECK(model.run() == EDDY_NODE_FAILED);
    CHECK(model.message() == "node 'j': cannot join " + message);
  };

  check({4, 2}, {0, 1, 2, 3, 10, 11, 12, 13});
  axis = -1;
  stacks = true;
  check({2, 2, 2}, {0, 10, 1, 11, 2, 12, 3, 13});
  widths = {1, 0, 2};
  checkFailure("item 0 of shape [2, 1] with item 1 of shape [2, 0]");
  stacks = false;
  check({2, 3}, {0, 20, 21, 1, 22, 23});
  axis = 2;
  checkFailure("items of rank 2 along axis 2");
  widths = {};
  checkFailure("an empty sequence");
}
