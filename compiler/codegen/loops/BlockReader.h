// Loads the parts of a weight that is quantised in blocks, a register of columns at a time.
#pragma once

#include "compiler/codegen/loops/LoopNest.h"

namespace eddy::codegen {

/// The columns from `lane` on, in the block that starts at `start`.
class BlockReader {
public:
  BlockReader(Emitter &emitter, kernel::EncodingAttr encoding, Lanes lanes, Pointer start,
              Index lane)
      : emitter(emitter), encoding(encoding), lanes(lanes), start(start), lane(lane) {}

  mlir::Value scales() const;
  /// As floats. Null if there are none.
  mlir::Value zeroPoints() const;
  mlir::Value codes(Index group) const;
  /// The weights of one term of a group, before they are scaled.
  mlir::Value levels(mlir::Value codes, int64_t term, mlir::Value zeroPoints) const;

private:
  mlir::Value lookUp(mlir::Value codes) const;

  Emitter &emitter;
  kernel::EncodingAttr encoding;
  Lanes lanes;
  Pointer start;
  Index lane;
};

/// Asks for `words` words of the stream that is being read at `now`, some way further on.
void fetchCodesAhead(Emitter &emitter, Pointer now, int64_t words);

} // namespace eddy::codegen
