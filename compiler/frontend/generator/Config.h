// An object in one of a folder's JSON files. Its errors name the file and the key.
#pragma once

#include <llvm/Support/JSON.h>

#include <filesystem>

namespace eddy::importer {

class Config {
public:
  /// Without any keys.
  Config() = default;
  static Config read(const std::filesystem::path &file);

  /// A null counts as absent.
  const llvm::json::Value *find(llvm::StringRef key) const;
  std::vector<std::string> keys() const;

  template <typename T>
  std::optional<T> get(llvm::StringRef key) const {
    const llvm::json::Value *value = find(key);
    if (!value)
      return std::nullopt;
    T result{};
    llvm::json::Path::Root root;
    if (!fromJSON(*value, result, root))
      refuse(key, "is of the wrong type");
    return result;
  }

  /// One token or a list of them; none if absent.
  std::vector<int64_t> tokens(llvm::StringRef key) const;
  /// Without any keys if absent.
  Config child(llvm::StringRef key) const;

  [[noreturn]] void refuse(llvm::StringRef key, llvm::StringRef reason) const;

private:
  std::string file, path;
  llvm::json::Object object;
};

} // namespace eddy::importer
