// Runs a hand-written main function in the runtime, on an allocator that keeps accounts.
#pragma once

#include "runtime/core/Model.h"

#include <catch2/catch.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <map>
#include <vector>

namespace eddy::runtime {

using Ints = std::vector<int64_t>;

struct Accounts {
  int64_t calls = 0;
  int64_t bytes = 0;
  /// This call, counted from one, fails. So does the next, with which the pool tries again.
  int64_t failingCall = -1;
  std::map<void *, size_t> live;

  eddy_allocator allocator() { return {allocate, release, this}; }

  static void *allocate(void *user, size_t size, size_t alignment) {
    auto &self = *static_cast<Accounts *>(user);
    ++self.calls;
    if (self.calls == self.failingCall || self.calls == self.failingCall + 1)
      return nullptr;
    void *memory = std::aligned_alloc(alignment, size);
    if (!memory)
      return nullptr;
    // Nothing may count on fresh memory being zero.
    std::fill_n(static_cast<char *>(memory), size, 0x5a);
    self.bytes += size;
    self.live[memory] = size;
    return memory;
  }

  static void release(void *user, void *memory, size_t size) {
    auto &self = *static_cast<Accounts *>(user);
    if (self.live.extract(memory).mapped() != size)
      FAIL("a block was released with another size than it was allocated with");
    self.bytes -= size;
    std::free(memory);
  }
};

/// An int64 port of any shape.
inline eddy_port port(const char *name, int32_t kind = EDDY_TENSOR, bool optional = false) {
  return {.name = name, .kind = kind, .optional = optional, .type = EDDY_INT64, .rank = -1};
}

class Harness {
public:
  static constexpr int64_t kStackBytes = 512 << 10;
  /// It is left by `longjmp` on failure, so its locals must have no destructors.
  using Main = std::function<void(State *, const Slot *inputs, Slot *outputs)>;

  Harness(std::vector<eddy_port> inputs, std::vector<eddy_port> outputs, Main main)
      : inputs(std::move(inputs)), outputs(std::move(outputs)), main(std::move(main)) {
    options.allocator = accounts.allocator();
  }
  explicit Harness(const std::function<void(State *)> &body)
      : Harness({}, {}, [body](State *state, const Slot *, Slot *) { body(state); }) {}
  Harness(const Harness &) = delete;
  Harness &operator=(const Harness &) = delete;
  ~Harness() {
    eddy_rt_destroy(context);
    CHECK(accounts.live.empty());
  }

  eddy_status create() {
    variant = {features,
               [](State *state, const Slot *in, Slot *out) { running->main(state, in, out); }};
    model = {.signature = {EDDY_ABI_VERSION, inputs.size(), inputs.data(), outputs.size(),
                           outputs.data()},
             .variants = &variant,
             .variantCount = 1,
             .arenaBytes = 256,
             .stackBytes = kStackBytes,
             .boxed = boxed.data()};
    results.resize(outputs.size());
    return eddy_rt_create(&model, &options, &context);
  }

  /// Creates the context first, if need be.
  eddy_status run(const std::vector<eddy_value> &values = {}) {
    if (!context)
      create();
    running = this;
    return eddy_rt_run_values(context, values.data(), values.size(), results.data(),
                              results.size());
  }

  std::string message() const { return eddy_rt_message(context); }

  Accounts accounts;
  eddy_options options = eddy_default_options();
  std::array<bool, 4> boxed{};
  const char *features = ",";
  Context *context = nullptr;
  std::vector<eddy_value> results;

private:
  static inline thread_local Harness *running = nullptr;
  std::vector<eddy_port> inputs;
  std::vector<eddy_port> outputs;
  Main main;
  Variant variant{};
  Model model{};
};

inline int64_t *dataOf(Block *block) {
  return reinterpret_cast<int64_t *>(reinterpret_cast<char *>(block) + kBlockHeaderBytes);
}

inline void release(State *state, Block *block) {
  if (block && --block->count == 0)
    eddy_rt_free(state, block);
}

/// A new tensor of the numbers from `first` up.
inline Slot iota(State *state, std::initializer_list<int64_t> dims, int64_t first) {
  Slot slot{};
  int64_t count = 1;
  for (int64_t size : dims)
    count *= slot.dims[slot.rank++] = size;
  slot.owner = eddy_rt_allocate(state, count * 8);
  slot.data = dataOf(slot.owner);
  for (int64_t index = 0; index < count; ++index)
    dataOf(slot.owner)[index] = first + index;
  return slot;
}

inline Block *push(State *state, Block *sequence, const Slot &item) {
  return eddy_rt_sequence_insert(state, sequence, eddy_rt_sequence_length(sequence), &item);
}

inline Ints shapeOf(const eddy_value &tensor) { return {tensor.dims, tensor.dims + tensor.rank}; }

inline Ints elementsOf(const eddy_value &tensor) {
  int64_t count = 1;
  for (int64_t size : shapeOf(tensor))
    count *= size;
  const auto *data = static_cast<const int64_t *>(tensor.data);
  return {data, data + count};
}

inline eddy_value scalar(const int64_t &value) {
  return eddy_tensor(EDDY_INT64, 0, nullptr, &value);
}

} // namespace eddy::runtime
