#include "compiler/artifact/Depfile.h"

#include "dialects/support/Error.h"

#include <llvm/ADT/StringExtras.h>

namespace eddy::artifact {
namespace {

/// What Make takes for syntax on each side of a rule. Brackets are left alone, as Make keeps a
/// pattern that matches nothing, and Ninja would not understand their escapes.
constexpr llvm::StringLiteral kSpecialInTarget = " #:*?%";
constexpr llvm::StringLiteral kSpecialInPrerequisite = " #:*?|";

std::string escaped(const std::filesystem::path &file, llvm::StringRef special) {
  llvm::StringRef name = file.native();
  if (name.find_first_of("\n\r\t\v\f") != llvm::StringRef::npos || name.ends_with("\\")) {
    std::string shown;
    llvm::raw_string_ostream(shown).write_escaped(name);
    throw Error("a depfile cannot name '{}': Make has no escape for a control character, or for a "
                "backslash at the end",
                shown);
  }
  std::string text;
  size_t backslashes = 0;
  for (char character : name) {
    // Backslashes stand for themselves, except right before an escaped character. Make removes the
    // escape of a semicolon twice, and has none for an equals sign.
    if (special.contains(character))
      text.append(backslashes + 1, '\\');
    if (character == ';')
      text.append(3 * (backslashes + 1), '\\');
    text += character == '$' ? "$$" : character == '=' ? "$(strip =)" : std::string(1, character);
    backslashes = character == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

} // namespace

std::string depfileText(const std::filesystem::path &target,
                        const std::vector<std::filesystem::path> &sources) {
  std::string text = escaped(target, kSpecialInTarget) + ":";
  for (const std::filesystem::path &source : sources)
    text += " \\\n  " + escaped(source, kSpecialInPrerequisite);
  text += "\n";
  // Without these, Make would stop at a file that the model has ceased to use.
  for (const std::filesystem::path &source : llvm::drop_begin(sources))
    text += escaped(source, kSpecialInTarget) + ":\n";
  return text;
}

} // namespace eddy::artifact
