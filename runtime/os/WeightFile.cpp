// Finds a context's weights: in the library, or in a file that is checked against it and mapped.
#include "runtime/core/Context.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace eddy::runtime {
namespace {

const char *besideLibrary(const Model &model, char (&path)[PATH_MAX]) {
  Dl_info unused;
  link_map *library = nullptr;
  dladdr1(&model, &unused, reinterpret_cast<void **>(&library), RTLD_DL_LINKMAP);
  // The loader has no name for the program itself, which is where a static library ends up.
  if (library && library->l_name[0] != '\0')
    snprintf(path, sizeof path, "%s", library->l_name);
  else if (!realpath("/proc/self/exe", path))
    path[0] = '\0';
  char *slash = strrchr(path, '/');
  size_t folder = slash ? slash + 1 - path : 0;
  snprintf(path + folder, sizeof path - folder, "%s", model.weightFile);
  return path;
}

/// Returns why the file is not the one that `wanted` describes, or null.
const char *faultOf(int file, const WeightHeader &wanted) {
  struct stat status = {};
  WeightHeader found = {.magic = {}};
  if (fstat(file, &status) != 0 || pread(file, &found, sizeof found, 0) < 0)
    return strerror(errno);
  auto size = static_cast<uint64_t>(status.st_size);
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
  context.threadPool.run(addPart, &whole);
  return whole.sum == expected.checksum;
}

[[noreturn]] void refuse(Context &context, const char *path, const char *fault) {
  fail(context, EDDY_INVALID_WEIGHTS, "cannot use the weights '%s': %s", path, fault);
}

void mapWeights(Context &context, const char *path) {
  // Opening a pipe would wait for a writer.
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const char *fault =
      file < 0 ? strerror(errno) : faultOf(file, context.model->expectedWeights->header);
  void *mapping = fault ? MAP_FAILED
                        : mmap(nullptr, fileBytes(*context.model), PROT_READ, MAP_PRIVATE, file, 0);
  int error = errno;
  if (file >= 0)
    close(file);
  if (fault)
    refuse(context, path, fault);
  if (mapping == MAP_FAILED)
    fail(context, EDDY_SYSTEM_ERROR, "cannot map the weights '%s': %s", path, strerror(error));
  context.weightMapping = mapping;
  context.weights = static_cast<const char *>(mapping) + sizeof(WeightHeader);
  if (!context.options.trust_weights && !areWeightsIntact(context))
    refuse(context, path, "it is damaged: its checksum is wrong");
}

} // namespace

void openWeights(Context &context) {
  const Model &model = *context.model;
  const char *given = context.options.weights_path;
  char path[PATH_MAX];
  if (model.expectedWeights)
    mapWeights(context, given ? given : besideLibrary(model, path));
  else if (given)
    fail(context, EDDY_INVALID_ARGUMENT, "a weight file is given, but the library has its own");
  else
    context.weights = model.weights;
}

void closeWeights(Context &context) {
  if (context.weightMapping)
    munmap(context.weightMapping, fileBytes(*context.model));
}

} // namespace eddy::runtime
