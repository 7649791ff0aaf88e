// The user's names, where they are shown. They may be of any length and hold any bytes.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace eddy {

/// Cuts the middle out of a text of more than `bytes`, between characters.
std::string shorten(const std::string &text, size_t bytes);

/// Spells out what is not a visible character, so that a name cannot break a line, steer a
/// terminal or spoil XML.
std::string printable(std::string_view text);

/// The same for a message, whose line breaks stay.
std::string printableLines(std::string_view text);

/// For JSON, which holds only UTF-8: other bytes are replaced.
std::string validText(llvm::StringRef text);

} // namespace eddy
