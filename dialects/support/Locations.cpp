#include "dialects/support/Locations.h"

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

using namespace mlir;

namespace eddy {
namespace {

void collectPlaces(Location loc, llvm::SetVector<Location> &places) {
  loc->walk([&](Location part) {
    if (!isa<NameLoc, FileLineColRange>(part))
      return WalkResult::advance();
    places.insert(part);
    return WalkResult::skip();
  });
}

unsigned lineOf(Location place) { return cast<FileLineColRange>(place).getStartLine(); }

std::string describePlace(Location place) {
  if (auto name = dyn_cast<NameLoc>(place))
    return name.getName().str();
  auto line = cast<FileLineColRange>(place);
  return fmt::format("{}:{}", llvm::sys::path::filename(line.getFilename()).str(),
                     line.getStartLine());
}

} // namespace

SmallVector<std::string> describeOrigins(Operation *op) {
  llvm::SetVector<Location> places;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    // Arithmetic is shared and moved about, so its locations say little.
    if (inner->getNumRegions() == 0 && !isPure(inner))
      collectPlaces(inner->getLoc(), places);
  });
  auto lines = llvm::filter_to_vector(places, llvm::IsaPred<FileLineColRange>);
  if (lines.empty() || lines.size() < places.size())
    return llvm::map_to_vector(places, describePlace);
  // A program that was read as text has a line for every op, so give their span.
  auto [first, last] = std::ranges::minmax(lines, {}, lineOf);
  std::string start = describePlace(first);
  return {lineOf(first) == lineOf(last) ? start : fmt::format("{}-{}", start, lineOf(last))};
}

std::string describe(Location loc) {
  llvm::SetVector<Location> places;
  collectPlaces(loc, places);
  return places.empty() ? "the model" : describePlace(places.front());
}

std::string identifierFor(Location loc) {
  auto name = loc->findInstanceOf<NameLoc>();
  return name ? name.getName().getValue().take_while(llvm::isAlnum).lower() : "";
}

} // namespace eddy
