// Numbers the strings that a model holds.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <string>
#include <vector>

namespace eddy::importer {

/// While it lives, it numbers the constant strings of the model being imported. A run gives the
/// same handles to equal strings of its own, so comparing strings is comparing integers.
class ConstantStrings {
public:
  /// Lists the strings in `byHandle`.
  explicit ConstantStrings(std::vector<std::string> &byHandle);
  ConstantStrings(const ConstantStrings &) = delete;
  ConstantStrings &operator=(const ConstantStrings &) = delete;
  ~ConstantStrings();

  static int64_t handleOf(llvm::StringRef text);

private:
  std::vector<std::string> &byHandle;
  llvm::StringMap<int64_t> handles;
  ConstantStrings *previous;
};

} // namespace eddy::importer
