// Maps a library's weight file, and checks that it is the right one.
#include "runtime/os/hosted/WeightFile.h"

#include "runtime/core/Context.h"
#include "runtime/os/hosted/Host.h"

#include <string.h>

namespace eddy::runtime::os {
namespace {

const char *besideLibrary(const Model &model, char (&path)[kLongestPath]) {
  findModule(&model, path);
  char *name = baseName(path);
  Mention ownName = model.weightFile;
  format(name, path + sizeof path - name, "{}", &ownName);
  return path;
}

/// Returns why the file is not the one that `wanted` describes, or null.
const char *faultOf(const Mapping &file, const WeightHeader &wanted) {
  WeightHeader found = {.magic = {}};
  uint64_t size = file.bytes;
  if (size > 0)
    memcpy(&found, file.data, size < sizeof found ? size : sizeof found);
  if (memcmp(found.magic, wanted.magic, sizeof found.magic) != 0)
    return "it is not a weight file";
  if (found.version != wanted.version)
    return "its format is of another version";
  if (size < sizeof found || size - sizeof found < found.bytes)
    return "it is truncated";
  if (size - sizeof found > found.bytes)
    return "it is longer than its header says";
  if (memcmp(&found, &wanted, sizeof found) != 0)
    return "it was written for another library";
  return nullptr;
}

size_t fileBytes(const Model &model) {
  return sizeof(WeightHeader) + model.expectedWeights->header.bytes;
}

bool areWeightsIntact(Context &context) {
  struct Job {
    const char *weights;
    uint64_t bytes;
    uint64_t sum;
  };
  const ExpectedWeights &expected = *context.model->expectedWeights;
  Job whole = {context.weights, expected.header.bytes, 0};
  auto addPart = [](void *argument, int64_t part, int64_t parts) {
    Job &job = *static_cast<Job *>(argument);
    uint64_t share = __builtin_align_down(job.bytes / parts, kChecksumUnitBytes);
    uint64_t start = part * share;
    uint64_t sum =
        checksumOf(job.weights + start, part + 1 < parts ? share : job.bytes - start, start);
    __atomic_add_fetch(&job.sum, sum, __ATOMIC_RELAXED);
  };
  eddy_rt_parallel(&context, addPart, &whole);
  return whole.sum == expected.checksum;
}

[[noreturn]] void refuse(Context &context, const char *path, const char *fault) {
  fail(context, EDDY_INVALID_WEIGHTS, "cannot use the weights '{}': {}", path, fault);
}

} // namespace

void openWeightFile(Context &context) {
  char beside[kLongestPath];
  const char *given = context.options.weights_path;
  const char *path = given ? given : besideLibrary(*context.model, beside);
  Mapping file = mapFile(path);
  if (file.error && file.wasOpened)
    fail(context, EDDY_SYSTEM_ERROR, "cannot map the weights '{}': {}", path,
         ErrorText(file.error).text);
  if (file.error)
    refuse(context, path, ErrorText(file.error).text);
  if (const char *fault = faultOf(file, context.model->expectedWeights->header)) {
    if (file.data)
      unmap(file.data, file.bytes);
    refuse(context, path, fault);
  }
  context.weightMapping = file.data;
  context.weights = file.data + sizeof(WeightHeader);
  if (!context.options.trust_weights && !areWeightsIntact(context))
    refuse(context, path, "it is damaged: its checksum is wrong");
}

void closeWeightFile(Context &context) {
  if (context.weightMapping)
    unmap(context.weightMapping, fileBytes(*context.model));
}

} // namespace eddy::runtime::os
