#include "compiler/frontend/support/Wildcards.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace eddy::importer {

std::optional<std::string> counterpart(llvm::StringRef name, llvm::StringRef from,
                                       llvm::StringRef to) {
  llvm::SmallVector<std::string> literals;
  for (llvm::StringRef literal : llvm::split(from, '*'))
    literals.push_back(llvm::Regex::escape(literal));
  llvm::SmallVector<llvm::StringRef> texts;
  if (!llvm::Regex("^" + llvm::join(literals, "(.*)") + "$").match(name, &texts))
    return std::nullopt;
  std::string result;
  const llvm::StringRef *text = texts.begin();
  for (char character : to)
    result += character == '*' ? *++text : llvm::StringRef(&character, 1);
  return result;
}

} // namespace eddy::importer
