#include "tools/eddyc/data/Inputs.h"

#include "compiler/Suggestion.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Npy.h"
#include "tools/eddyc/data/Protobuf.h"

#include <llvm/Support/MemoryBuffer.h>

#include <random>

namespace eddy::cli {
namespace {

using Ports = std::span<const eddy_port>;

eddy_value decode(std::string_view bytes, const eddy_port &port, Values &values) {
  if (!isNpy(bytes))
    return decodeProtobuf(bytes, port, values);
  if (port.kind == EDDY_SEQUENCE)
    throw Error("a sequence needs a .pb file");
  eddy_value tensor = decodeNpy(bytes, values);
  return port.optional ? values.makeOptional(tensor) : tensor;
}

void addFile(const std::filesystem::path &path, const eddy_port &port, Values &values) {
  try {
    auto file = llvm::MemoryBuffer::getFile(path.string());
    if (!file)
      throw Error("{}", file.getError().message());
    values.add(decode((*file)->getBuffer(), port, values));
  } catch (const Error &error) {
    throw Error("cannot read '{}' for '{}': {}", path.string(), port.name, error.what());
  }
}

/// Names and paths may both hold an `=`, so the longest input name that fits is the one meant.
const eddy_port &findPort(llvm::StringRef argument, Ports ports) {
  if (!argument.contains('='))
    throw UsageError("--input takes NAME=FILE, not '{}'", argument.str());
  const eddy_port *found = nullptr;
  std::vector<std::string> names;
  for (const eddy_port &port : ports) {
    names.push_back(fmt::format("'{}'", port.name));
    if (argument.starts_with(std::string(port.name) + "=") &&
        (!found || std::strlen(port.name) > std::strlen(found->name)))
      found = &port;
  }
  if (found)
    return *found;
  std::string name = argument.split('=').first.str();
  throw Error("the model has no input '{}'{}; its inputs are: {}", name,
              suggestion(name, llvm::map_range(ports, std::mem_fn(&eddy_port::name))),
              fmt::join(names, ", "));
}

Values readNamed(const std::vector<std::string> &arguments, Ports ports) {
  std::map<const eddy_port *, std::string> paths;
  for (const std::string &argument : arguments) {
    const eddy_port &port = findPort(argument, ports);
    if (!paths.emplace(&port, argument.substr(std::strlen(port.name) + 1)).second)
      throw UsageError("--input is given twice for '{}'", port.name);
  }
  Values values;
  for (const eddy_port &port : ports) {
    if (paths.contains(&port))
      addFile(paths[&port], port, values);
    else if (port.optional)
      values.add(eddy_optional(nullptr));
    else
      throw Error("no --input is given for '{}'", port.name);
  }
  return values;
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

Values randomInputs(Ports ports) {
  if (!ports.empty())
    fmt::print(stderr,
               "eddyc: no inputs are given, so they are random, with open dimensions of 1\n");
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is meant to get the same inputs.
  std::mt19937 random;
  Values values;
  for (const eddy_port &port : ports) {
    eddy_value value = randomTensor(port, random, values);
    if (port.kind == EDDY_SEQUENCE)
      value = values.makeSequence({value, randomTensor(port, random, values)});
    values.add(port.optional ? values.makeOptional(value) : value);
  }
  return values;
}

} // namespace

std::filesystem::path dataSetFile(const std::filesystem::path &folder, const char *role,
                                  const eddy_port &port) {
  return folder / fmt::format("{}_{}.pb", role, port.position);
}

Values readDataSet(const std::filesystem::path &folder, const char *role, Ports ports) {
  Values values;
  for (const eddy_port &port : ports)
    addFile(dataSetFile(folder, role, port), port, values);
  return values;
}

Values gatherInputs(const InputFiles &files, Ports ports) {
  if (!files.dataSet.empty())
    return readDataSet(files.dataSet, "input", ports);
  return files.named.empty() ? randomInputs(ports) : readNamed(files.named, ports);
}

} // namespace eddy::cli
