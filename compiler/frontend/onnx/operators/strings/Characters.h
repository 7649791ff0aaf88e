// Sets of characters, for the classes of regular expressions.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

namespace eddy::importer {

/// A set of Unicode characters.
class Characters {
public:
  /// Both ends are included.
  using Range = std::pair<int32_t, int32_t>;

  Characters() = default;
  Characters(int32_t first, int32_t last) : sorted{{first, last}} {}

  /// One of the ASCII classes that `[[:name:]]` stands for, if there is one of this name.
  static std::optional<Characters> named(llvm::StringRef name);

  void add(const Characters &others);
  Characters complement() const;
  Characters withOtherCases() const;

  /// In ascending order, with gaps between them.
  llvm::ArrayRef<Range> ranges() const { return sorted; }

private:
  llvm::SmallVector<Range, 1> sorted;
};

} // namespace eddy::importer
