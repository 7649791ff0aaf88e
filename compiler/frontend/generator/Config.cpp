#include "compiler/frontend/generator/Config.h"

#include "dialects/support/Error.h"

#include <llvm/Support/MemoryBuffer.h>

namespace eddy::importer {

Config Config::read(const std::filesystem::path &file) {
  Config config;
  config.file = file.filename();
  auto contents = llvm::MemoryBuffer::getFile(file.string());
  if (!contents)
    throw Error("cannot read {}: {}", config.file, contents.getError().message());
  llvm::StringRef text = (*contents)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  llvm::Expected<llvm::json::Value> parsed = llvm::json::parse(text);
  if (!parsed)
    throw Error("{} is not JSON in UTF-8: {}", config.file, llvm::toString(parsed.takeError()));
  if (!parsed->getAsObject())
    throw Error("{} does not hold an object", config.file);
  config.object = std::move(*parsed->getAsObject());
  return config;
}

const llvm::json::Value *Config::find(llvm::StringRef key) const {
  const llvm::json::Value *value = object.get(key);
  return value && !value->getAsNull() ? value : nullptr;
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys;
  for (const auto &entry : object)
    keys.push_back(entry.first.str());
  llvm::sort(keys);
  return keys;
}

std::vector<int64_t> Config::tokens(llvm::StringRef key) const {
  if (const llvm::json::Value *value = find(key); value && value->getAsInteger())
    return {*value->getAsInteger()};
  return get<std::vector<int64_t>>(key).value_or(std::vector<int64_t>());
}

Config Config::child(llvm::StringRef key) const {
  Config inner;
  inner.file = file;
  inner.path = path + key.str() + ".";
  if (const llvm::json::Value *value = find(key)) {
    if (!value->getAsObject())
      refuse(key, "must be an object");
    inner.object = *value->getAsObject();
  }
  return inner;
}

void Config::refuse(llvm::StringRef key, llvm::StringRef reason) const {
  throw Error("{}: '{}{}' {}", file, path, key.str(), reason.str());
}

} // namespace eddy::importer
