#include "compiler/frontend/onnx/model/ExternalData.h"

#include "dialects/support/Error.h"

#include <llvm/Support/MathExtras.h>

namespace eddy::importer {
namespace {

namespace fs = std::filesystem;

bool isInside(const fs::path &file, const fs::path &folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// In a Hugging Face cache, CACHE/REPOSITORY/snapshots holds links to CACHE/REPOSITORY/blobs. Each
/// of those is a file, or a link to the store that all repositories share, CACHE/blobs.
bool isBlobOfSnapshot(const fs::path &link, const fs::path &file, fs::path snapshots) {
  while (snapshots.has_filename() && snapshots.filename() != "snapshots")
    snapshots = snapshots.parent_path();
  if (!snapshots.has_filename() || !fs::is_symlink(link))
    return false;
  fs::path repository = snapshots.parent_path();
  fs::path own = repository / "blobs", shared = repository.parent_path() / "blobs";
  if (fs::canonical((link.parent_path() / fs::read_symlink(link)).parent_path()) != own)
    return false;
  return file.parent_path() == own || (file.parent_path().parent_path() == shared &&
                                       fs::exists(shared / ".huggingface-shared-blobs"));
}

/// Links are followed. A model that is itself a link has two folders: the one it is named in, and
/// the one it resolves to.
fs::path locate(const std::string &location, const fs::path &modelFile) {
  if (location.empty() || location.find('\0') != std::string::npos)
    throw Error("its external data has no valid location");
  if (fs::path(location).is_absolute())
    throw Error("the location of its external data, '{}', is an absolute path", location);
  fs::path folder = fs::canonical(fs::absolute(modelFile).parent_path());
  if (fs::path named = (folder / location).lexically_normal(); isInside(named, folder)) {
    std::error_code failure;
    fs::path file = fs::canonical(named, failure);
    if (failure)
      throw Error("cannot read its external data '{}': {}", location, failure.message());
    if (isInside(file, folder) || isInside(file, fs::canonical(modelFile).parent_path()) ||
        isBlobOfSnapshot(named, file, folder))
      return file;
  }
  throw Error("its external data '{}' lies outside the model's folder", location);
}

std::optional<std::string> entryOf(const onnx::TensorProto &tensor, llvm::StringRef key) {
  for (const onnx::StringStringEntryProto &entry : tensor.external_data())
    if (entry.key() == key)
      return entry.value();
  return std::nullopt;
}

uint64_t numberOf(const onnx::TensorProto &tensor, llvm::StringRef key) {
  std::string text = entryOf(tensor, key).value_or("0");
  uint64_t number = 0;
  if (llvm::StringRef(text).getAsInteger(10, number))
    throw Error("the {} of its external data is '{}', which is not a size", key.str(), text);
  return number;
}

} // namespace

ExternalData::Range ExternalData::find(const onnx::TensorProto &tensor, uint64_t size) {
  std::string location = entryOf(tensor, "location").value_or("");
  auto known = byLocation.find(location);
  if (known == byLocation.end())
    known = byLocation.emplace(location, open(location)).first;
  llvm::StringRef all = known->second->getBuffer();
  uint64_t offset = numberOf(tensor, "offset"), length = numberOf(tensor, "length");
  // onnxruntime takes a length of 0 for none, and some exporters rely on that.
  length = length == 0 ? size : length;
  if (llvm::SaturatingAdd(offset, length) > all.size())
    throw Error("its {} bytes at offset {} go past the end of '{}', which has {}", length, offset,
                location, all.size());
  return {all.substr(offset, length), known->second};
}

std::set<fs::path> ExternalData::files() const {
  std::set<fs::path> paths;
  for (const auto &[location, file] : byLocation)
    paths.insert(modelFile.parent_path() / fs::path(location).lexically_normal());
  return paths;
}

MappedFile ExternalData::open(const std::string &location) const {
  fs::path path = locate(location, modelFile);
  if (!fs::is_regular_file(path))
    throw Error("its external data '{}' is not a file", location);
  llvm::ErrorOr<MappedFile> file = mapFile(path);
  if (!file)
    throw Error("cannot read its external data '{}': {}", location, file.getError().message());
  return *file;
}

} // namespace eddy::importer
