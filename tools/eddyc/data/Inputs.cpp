#include "tools/eddyc/data/Inputs.h"

#include "dialects/support/Text.h"
#include "tools/eddyc/data/ConstantInputs.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Npy.h"
#include "tools/eddyc/data/Protobuf.h"

#include <llvm/ADT/StringSet.h>

#include <random>

namespace eddy::cli {
namespace {

eddy_value decode(std::string_view bytes, const eddy_port &port, Values &values) {
  if (!isNpy(bytes))
    return decodeProtobuf(bytes, port, values);
  if (port.kind != EDDY_TENSOR)
    throw Error("a {} needs a .pb file", eddy_value_kind(&port) == EDDY_MAP ? "map" : "sequence");
  eddy_value tensor = decodeNpy(bytes, values);
  return port.optional ? values.makeOptional(tensor) : tensor;
}

eddy_value load(const Stored &stored, const eddy_port &port, Values &values) {
  try {
    return decode(stored.read()->getBuffer(), port, values);
  } catch (const Error &error) {
    throw Error("cannot read {} for '{}': {}", stored.place, port.name, error.what());
  }
}

bool isFolder(const std::filesystem::path &dataSet) {
  return !dataSet.empty() && !isArchive(dataSet);
}

[[noreturn]] void reportMissing(const std::filesystem::path &dataSet, const char *role,
                                const eddy_port &port) {
  if (dataSet.empty())
    throw Error("no --input is given for '{}'", port.name);
  if (isArchive(dataSet))
    throw Error("'{}' has no array for the {} '{}'", dataSet.string(), role, port.name);
  throw Error("nothing is given for '{}': no file holds that name, and '{}' is missing or is named "
              "for another {}",
              port.name, dataSetFile(dataSet, role, port).string(), role);
}

Matches matchInputs(const InputFiles &files, Ports ports, Ports outputs) {
  llvm::StringSet<> outputNames;
  for (const eddy_port &port : outputs)
    outputNames.insert(port.name);
  auto isOutput = [&](llvm::StringRef name) { return outputNames.contains(name); };
  if (files.dataSet.empty())
    return matchArguments(files.named, ports, isOutput);
  return isArchive(files.dataSet) ? matchArchive(files.dataSet, ports, isOutput)
                                  : matchFolder(files.dataSet, "input", ports);
}

eddy_port portOf(const ConstantInput &input) {
  return {.name = input.port.name.c_str(), .kind = EDDY_TENSOR, .position = input.port.position};
}

bool holdsValueOf(const Stored &stored, const ConstantInput &input) {
  Values values;
  return cli::holdsValueOf(load(stored, portOf(input), values), input);
}

/// A data set has a file for each input without an initializer, and `--bind` overrules that file.
void checkBound(const Stored &stored, const ConstantInput &input, bool isOverruled) {
  try {
    if (!holdsValueOf(stored, input))
      throw Error("input '{}' is bound to another value than that of {}", input.port.name,
                  stored.place);
  } catch (const Error &error) {
    if (!isOverruled)
      throw;
    fmt::print(stderr, "warning: {}; the bound value is used\n", printable(error.what()));
  }
}

/// Open dimensions are 1. Floats lie in [0, 1); integers are 0 or 1, which most indices can be,
/// and strings spell them.
eddy_value randomTensor(const eddy_port &port, std::mt19937 &random, Values &values) {
  std::vector<int64_t> dims;
  dims.reserve(std::max(port.rank, 0));
  for (int32_t axis = 0; axis < port.rank; ++axis)
    dims.push_back(port.dims[axis].size < 0 ? 1 : port.dims[axis].size);
  if (port.type == EDDY_STRING) {
    std::vector<std::string> strings(byteSize(EDDY_UINT8, dims));
    for (std::string &text : strings)
      text = std::to_string(random() % 2);
    return values.makeStrings(std::move(dims), std::move(strings));
  }
  std::string bytes;
  int64_t size = byteSize(port.type, dims);
  bytes.reserve(size);
  while (std::ssize(bytes) < size)
    appendElement(bytes, port.type, (random() >> 8) * 0x1p-24);
  return values.makeTensor(port.type, std::move(dims), std::move(bytes));
}

/// A map has one entry.
eddy_value randomItem(const eddy_port &port, std::mt19937 &random, Values &values) {
  if (!eddy_key_type(&port))
    return randomTensor(port, random, values);
  eddy_dimension open{-1, ""};
  auto vector = [&](int32_t type) {
    return randomTensor({.type = type, .rank = 1, .dims = &open}, random, values);
  };
  eddy_value keys = vector(eddy_key_type(&port));
  return values.makeMap(keys, vector(port.type));
}

Values randomInputs(Ports ports) {
  if (!ports.empty())
    fmt::print(stderr,
               "eddyc: no inputs are given, so they are random, with open dimensions of 1\n");
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is meant to get the same inputs.
  std::mt19937 random;
  Values values;
  for (const eddy_port &port : ports) {
    eddy_value value = randomItem(port, random, values);
    if (eddy_value_kind(&port) == EDDY_SEQUENCE)
      value = values.makeSequence({value, randomItem(port, random, values)});
    values.add(port.optional ? values.makeOptional(value) : value);
  }
  return values;
}

} // namespace

GivenInputs gatherInputs(const InputFiles &files, const Interface &interface,
                         std::span<const ConstantInput> constants) {
  Ports ports = interface.inputs, states = interface.isGenerator ? Ports() : interface.states;
  if (files.empty())
    return {randomInputs(ports)};
  std::vector<eddy_port> all(ports.begin(), ports.end());
  llvm::append_range(all, llvm::map_range(constants, portOf));
  llvm::append_range(all, states);
  Matches matches = matchInputs(files, all, interface.outputs);

  GivenInputs given;
  for (auto [port, match] : llvm::zip_first(ports, matches)) {
    if (!match && !port.optional)
      reportMissing(files.dataSet, "input", port);
    given.values.add(match ? load(*match, port, given.values) : eddy_optional(nullptr));
  }
  for (auto [input, match] : llvm::zip_first(constants, llvm::drop_begin(matches, ports.size()))) {
    if (match && input.isBound)
      checkBound(*match, input, isFolder(files.dataSet) && input.port.position >= 0);
    else if (match && !holdsValueOf(*match, input))
      given.overridden.insert(input.port.name);
  }
  auto stateMatches = llvm::drop_begin(matches, ports.size() + constants.size());
  if (llvm::none_of(stateMatches, [](const auto &match) { return match.has_value(); }))
    return given;
  for (auto [port, match] : llvm::zip_equal(states, stateMatches)) {
    if (!match)
      throw Error("some states are given, but not '{}'; give all of them, or none", port.name);
    given.states.add(load(*match, port, given.states));
  }
  return given;
}

Values readExpectedOutputs(const std::filesystem::path &dataSet, Ports ports) {
  Matches matches = isArchive(dataSet)
                        ? matchArchive(dataSet, ports, [](llvm::StringRef) { return true; })
                        : matchFolder(dataSet, "output", ports);
  Values values;
  for (auto [port, match] : llvm::zip_equal(ports, matches)) {
    if (!match)
      reportMissing(dataSet, "output", port);
    values.add(load(*match, port, values));
  }
  return values;
}

} // namespace eddy::cli
