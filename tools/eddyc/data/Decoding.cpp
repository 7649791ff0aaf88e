#include "tools/eddyc/data/Decoding.h"

#include "tools/eddyc/data/Elements.h"

namespace eddy::cli {
namespace {

constexpr int64_t kPromptTokens = 32, kNewTokens = 32;

bool isCache(const eddy_port &port) {
  return llvm::StringRef(port.name).starts_with("past") && port.rank >= 3;
}

/// A tensor whose open dimensions have `sizes`, from the last one back, and otherwise 1. Its
/// elements count up from `first` by `step`.
eddy_value tensorFor(const eddy_port &port, llvm::ArrayRef<int64_t> sizes, double first,
                     double step, Values &values) {
  std::vector<int64_t> dims(std::max(port.rank, 0), 1);
  for (int32_t axis = port.rank - 1; axis >= 0; --axis)
    if (port.dims[axis].size >= 0)
      dims[axis] = port.dims[axis].size;
    else if (!sizes.empty())
      dims[axis] = sizes.consume_back();
  std::string bytes;
  int64_t size = byteSize(port.type, dims);
  for (int64_t index = 0; std::ssize(bytes) < size; ++index)
    appendElement(bytes, port.type, first + step * static_cast<double>(index));
  return values.makeTensor(port.type, std::move(dims), std::move(bytes));
}

GivenInputs generatorRun(Ports ports) {
  GivenInputs run;
  for (const eddy_port &port : ports)
    run.values.add(!port.optional ? tensorFor(port, kPromptTokens, 1, 0, run.values)
                   : llvm::StringRef(port.name).ends_with("_new_tokens")
                       ? tensorFor(port, {}, kNewTokens, 0, run.values)
                       : eddy_optional(nullptr));
  return run;
}

/// A cache may leave the size of a head open, which its output then tells.
llvm::SmallVector<int64_t> cacheSizes(const eddy_port &cache, Ports outputs, int64_t length) {
  int32_t last = cache.rank - 1;
  if (cache.dims[last].size < 0)
    for (const eddy_port &output : outputs)
      if (output.rank == cache.rank && output.dims[last].size >= 0)
        return {length, output.dims[last].size};
  return {length};
}

GivenInputs decoderStep(const Interface &interface, int64_t seen, int64_t count) {
  GivenInputs step;
  for (const eddy_port &port : interface.inputs) {
    llvm::StringRef name = port.name;
    auto add = [&](llvm::ArrayRef<int64_t> sizes, double first, double increase = 0) {
      step.values.add(tensorFor(port, sizes, first, increase, step.values));
    };
    if (name.contains("encoder"))
      add(kPromptTokens, 1);
    else if (isCache(port))
      add(cacheSizes(port, interface.outputs, seen), 0);
    else if (name == "attention_mask")
      add(seen + count, 1);
    else if (name == "position_ids" || name == "cache_position")
      add(count, static_cast<double>(seen), 1);
    else
      add(count, name != "use_cache_branch" || seen > 0);
  }
  return step;
}

} // namespace

std::optional<Workload> decodingWorkload(const Interface &interface) {
  Workload workload;
  auto explain = [](const std::string &choice) {
    fmt::print(stderr, "eddyc: no inputs are given, so each call {}\n", choice);
  };
  if (interface.isGenerator) {
    explain(fmt::format("makes {} tokens from a prompt of {}", kNewTokens, kPromptTokens));
    workload.steps.push_back(generatorRun(interface.inputs));
    return workload;
  }
  auto isPlain = [](const eddy_port &port) {
    return port.kind == EDDY_TENSOR && !port.optional && port.type != EDDY_STRING;
  };
  auto isTokens = [](const eddy_port &port) { return llvm::StringRef(port.name) == "input_ids"; };
  bool keepsCache = llvm::any_of(interface.states, isCache);
  if (!llvm::all_of(interface.inputs, isPlain) || llvm::none_of(interface.inputs, isTokens) ||
      (!keepsCache && llvm::none_of(interface.inputs, isCache)))
    return std::nullopt;
  int64_t last = keepsCache ? kPromptTokens + kNewTokens - 1 : kPromptTokens;
  explain(fmt::format("reads one token after {}{}", kPromptTokens,
                      keepsCache ? fmt::format(" to {}", last) : ""));
  // One at a time, since the model may take no more.
  workload.untimed = keepsCache ? kPromptTokens : 0;
  for (int64_t seen = keepsCache ? 0 : kPromptTokens; seen <= last; ++seen)
    workload.steps.push_back(decoderStep(interface, seen, 1));
  return workload;
}

} // namespace eddy::cli
