// Models. Each is imported and verified; some are also compiled to the end, and run.
#include "compiler/driver/Pipeline.h"
#include "test/fuzzers/Fuzzing.h"
#include "test/fuzzers/Mutations.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Values.h"

#include <llvm/Support/xxhash.h>

#include <dlfcn.h>

namespace eddy::fuzz {
namespace {

/// Compiling costs a hundred imports.
constexpr uint64_t kImportsPerRun = 24;
constexpr int64_t kLargestInputBytes = 1 << 16;

/// Sizes and elements are small, so that most fit each other and some just fail to.
eddy_value randomTensor(const eddy_port &port, Random &random, cli::Values &values) {
  int64_t usualSize = random() % 4;
  std::vector<int64_t> dims(std::max(port.rank, 0), usualSize);
  for (auto [axis, size] : llvm::enumerate(dims))
    size = port.dims[axis].size < 0 ? size : port.dims[axis].size;
  int64_t size = cli::byteSize(port.type, dims);
  if (size > kLargestInputBytes)
    throw Error("the input is too large to try");
  if (port.type == EDDY_STRING)
    return values.makeStrings(dims, std::vector<std::string>(size / sizeof(eddy_string), "1 a"));
  std::string bytes;
  while (std::ssize(bytes) < size)
    cli::appendElement(bytes, port.type,
                       random() % 16 ? random() % 3 : static_cast<double>(random() % 12) - 4);
  return values.makeTensor(port.type, dims, bytes);
}

cli::Values randomInputs(const eddy_signature &signature, Random &random) {
  cli::Values values;
  for (const eddy_port &port : std::span(signature.inputs, signature.input_count)) {
    eddy_value value = randomTensor(port, random, values);
    if (port.kind == EDDY_SEQUENCE)
      value = values.makeSequence({value, randomTensor(port, random, values)});
    values.add(port.optional ? values.makeOptional(value) : value);
  }
  return values;
}

template <typename Result, typename... Arguments>
Result call(void *library, const char *name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

/// A run may fail, but only with a status.
void run(const std::filesystem::path &path, Random random) {
  std::unique_ptr<void, int (*)(void *)> library(dlopen(path.c_str(), RTLD_NOW), dlclose);
  expect(library != nullptr, "the library loads");
  const eddy_signature &signature = *call<const eddy_signature *>(library.get(), "model_signature");
  eddy_options options = eddy_default_options();
  options.memory_limit = 8 << 20;
  options.iteration_limit = 100;
  for (int attempt = 0; attempt < 6; ++attempt) {
    cli::Values inputs = randomInputs(signature, random);
    std::vector<eddy_value> outputs(signature.output_count);
    void *context = nullptr;
    call<eddy_status>(library.get(), "model_create", &options, &context);
    call<eddy_status>(library.get(), "model_run_values", context, inputs.views().data(),
                      signature.input_count, outputs.data(), outputs.size());
    call<void>(library.get(), "model_destroy", context);
  }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static const std::filesystem::path externalData = scratchFile("data", std::string(256, '\1'));
  llvm::StringRef bytes(data, size);
  CompileOptions options{.model = scratchFile("model.onnx", bytes)};
  if (!accepts(bytes, [&] { expectValid(importOnnx(options.model, {}, {}, sharedContext())); }))
    return 0;
  if (uint64_t hash = llvm::xxh3_64bits(bytes); hash % kImportsPerRun == 0)
    accepts(bytes, [&] {
      compileToLibrary(options, {.library = scratchPath("model.so")});
      run(scratchPath("model.so"), Random(hash));
    });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
  onnx::ModelProto model;
  model.ParseFromArray(data, static_cast<int>(size));
  Random random(seed);
  mutate(model, random);
  return model.SerializeToArray(data, static_cast<int>(room)) ? model.ByteSizeLong() : size;
}

} // namespace eddy::fuzz
