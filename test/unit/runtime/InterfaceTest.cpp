#include "test/unit/runtime/Harness.h"

#include <cstring>

using namespace eddy::runtime;
using Catch::Contains;

namespace {

void identity(State *, const Slot *inputs, Slot *outputs) { outputs[0] = inputs[0]; }

/// Returns the first `count` slots as they came.
Harness::Main passThrough(int count) {
  return [count](State *, const Slot *inputs, Slot *outputs) {
    for (int slot = 0; slot < count; ++slot)
      if (Block *owner = (outputs[slot] = inputs[slot]).owner)
        ++owner->count;
  };
}

} // namespace

TEST_CASE("an input that does not fit is refused by name", "[runtime]") {
  static constexpr eddy_dimension kDims[] = {{-1, "batch"}, {-1, ""}, {2, ""}};
  eddy_port input = port("x");
  input.rank = 3;
  input.dims = kDims;
  Harness model({input}, {port("y")}, identity);
  int64_t dims[] = {1, 1, 2};
  const int64_t data[] = {4, 5};
  eddy_value value = eddy_tensor(EDDY_INT64, 3, dims, data);
  auto refusal = [&] { return model.run({value}) == EDDY_INVALID_INPUT ? model.message() : ""; };
  REQUIRE(model.run({value}) == EDDY_OK);

  SECTION("type") {
    value.type = EDDY_FLOAT64;
    CHECK(refusal() == "input 'x' must be int64, but is float64");
    value.type = 999;
    CHECK_THAT(refusal(), Contains("undefined"));
  }
  SECTION("shape") {
    dims[2] = 3;
    CHECK(refusal() == "input 'x' must have shape [batch, ?, 2], but has [1, 1, 3]");
    value.rank = 1;
    CHECK_THAT(refusal(), Contains("but has [1]"));
    value.rank = GENERATE(-1, 17);
    CHECK_THAT(refusal(), Contains("has rank"));
  }
  SECTION("size") {
    dims[0] = GENERATE(0, 1, 4);
    dims[1] = GENERATE(int64_t{-1}, int64_t{1} << 62);
    CHECK_THAT(refusal(), Contains("impossible shape"));
  }
  SECTION("null pointers") {
    value.data = nullptr;
    CHECK_THAT(refusal(), Contains("null pointer"));
    dims[0] = 0;
    CHECK(model.run({value}) == EDDY_OK);
    value.dims = nullptr;
    CHECK_THAT(refusal(), Contains("null pointer"));
  }
  SECTION("device, kind and count") {
    value.device = EDDY_DEVICE_CUDA;
    CHECK_THAT(refusal(), Contains("host memory"));
    value = eddy_sequence(0, nullptr);
    CHECK(refusal() == "input 'x' must be a tensor, but is a sequence");
    CHECK(model.run({value, value}) == EDDY_INVALID_ARGUMENT);
  }
}

TEST_CASE("the model sees aligned elements, and bools of zero or one", "[runtime]") {
  alignas(8) const char bytes[] = {0, 1, 2, 0, 0, 0, 0, 0, 0};
  const int64_t dims[] = {3};
  Harness numbers({port("x")}, {}, [](State *, const Slot *inputs, Slot *) {
    CHECK(reinterpret_cast<uintptr_t>(inputs[0].data) % 8 == 0);
    CHECK(*static_cast<int64_t *>(inputs[0].data) == 0x201);
  });
  CHECK(numbers.run({eddy_tensor(EDDY_INT64, 0, nullptr, bytes + 1)}) == EDDY_OK);

  eddy_port flags = port("flags");
  flags.type = EDDY_BOOL;
  Harness bools({flags}, {flags}, identity);
  REQUIRE(bools.run({eddy_tensor(EDDY_BOOL, 1, dims, bytes)}) == EDDY_OK);
  CHECK(std::memcmp(bools.results[0].data, "\0\1\1", 3) == 0);
}

TEST_CASE("outputs outlive the input they alias, and the next run", "[runtime]") {
  Harness model({port("x")}, {port("y")}, identity);
  int64_t number = 1;
  REQUIRE(model.run({scalar(number)}) == EDDY_OK);
  eddy_value first = model.results[0];
  number = 2;
  REQUIRE(model.run({scalar(number)}) == EDDY_OK);
  CHECK(elementsOf(first) == Ints{1});

  eddy_value state = model.results[0];
  eddy_value *pointer = &state;
  for (int run = 0; run < 5; ++run)
    REQUIRE(eddy_rt_run(model.context, &pointer, &pointer) == EDDY_OK);
  CHECK(elementsOf(state) == Ints{2});

  eddy_value *none = nullptr;
  CHECK(eddy_rt_run(model.context, &pointer, &none) == EDDY_OK);
  CHECK(eddy_rt_run(model.context, &none, &pointer) == EDDY_INVALID_ARGUMENT);
}

TEST_CASE("sequences and optionals cross the interface both ways", "[runtime]") {
  std::vector ports = {port("both", EDDY_SEQUENCE, true), port("sequence", EDDY_SEQUENCE),
                       port("optional", EDDY_TENSOR, true)};
  Harness model(ports, ports, passThrough(4));
  int64_t data[] = {1, 2};
  const int64_t dims[] = {1, 2};
  eddy_value items[] = {scalar(data[0]), eddy_tensor(EDDY_INT64, 2, dims, data)};
  eddy_value sequence = eddy_sequence(2, items);
  eddy_value empty = eddy_sequence(0, nullptr);
  eddy_value none = eddy_optional(nullptr);

  REQUIRE(model.run({eddy_optional(&sequence), sequence, eddy_optional(items)}) == EDDY_OK);
  data[0] = 9;
  for (int run = 0; run < 4; ++run)
    REQUIRE(model.run(std::vector(model.results)) == EDDY_OK);
  CHECK(elementsOf(model.results[0].items->items[1]) == Ints{1, 2});
  CHECK(shapeOf(model.results[1].items[1]) == Ints{1, 2});
  CHECK(elementsOf(*model.results[2].items) == Ints{1});

  REQUIRE(model.run({none, empty, none}) == EDDY_OK);
  for (const eddy_value &result : model.results)
    CHECK(result.count == 0);
  REQUIRE(model.run({eddy_optional(&empty), empty, none}) == EDDY_OK);
  CHECK(model.results[0].count == 1);

  items[1].type = EDDY_INT32;
  REQUIRE(model.run({none, sequence, none}) == EDDY_INVALID_INPUT);
  CHECK(model.message() == "item 1 of input 'sequence' must be int64, but is int32");
}

TEST_CASE("an output of data-dependent rank comes out as a tensor", "[runtime]") {
  Harness model({}, {port("y")}, [](State *state, const Slot *, Slot *outputs) {
    outputs[0].owner = push(state, eddy_rt_sequence_empty(state), iota(state, {1, 2}, 5));
  });
  model.boxed[0] = true;
  REQUIRE(model.run() == EDDY_OK);
  CHECK(model.results[0].kind == EDDY_TENSOR);
  CHECK(shapeOf(model.results[0]) == Ints{1, 2});
  CHECK(elementsOf(model.results[0]) == Ints{5, 6});
}

TEST_CASE("bad options give a context that only tells why", "[runtime]") {
  Harness model([](State *) { FAIL("the model ran"); });
  const char *word = "";
  SECTION("threads") {
    model.options.threads = -1;
    word = "threads";
  }
  SECTION("size") {
    model.options.struct_size = 0;
    word = "struct_size";
  }
  SECTION("half an allocator") {
    model.options.allocator.release = nullptr;
    word = "allocator";
  }
  CHECK(model.create() == EDDY_INVALID_ARGUMENT);
  CHECK(model.run() == EDDY_INVALID_ARGUMENT);
  CHECK_THAT(model.message(), Contains(word));
}

TEST_CASE("options from a later version are accepted while they are unset", "[runtime]") {
  struct {
    eddy_options known = eddy_default_options();
    int64_t added = 0;
  } options;
  options.known.struct_size = sizeof options;
  options.added = GENERATE(0, 1);
  Variant anywhere{.features = ","};
  Model model{.variants = &anywhere, .variantCount = 1};
  Context *context = nullptr;
  CHECK(eddy_rt_create(&model, &options.known, &context) ==
        (options.added ? EDDY_INVALID_ARGUMENT : EDDY_OK));
  eddy_rt_destroy(context);
}

#ifdef __x86_64__
TEST_CASE("a missing CPU feature is an error", "[runtime]") {
  Harness model([](State *) {});
  // No processor has both.
  model.features = ",avx512f,xop,";
  CHECK(model.create() == EDDY_UNSUPPORTED_HARDWARE);
  CHECK_THAT(model.message(), Contains("avx512f") || Contains("xop"));
}
#endif
