// The target's instruction for products of bytes, behind one interface.
#pragma once

#include "compiler/codegen/loops/Emitter.h"
#include "compiler/target/Target.h"

namespace eddy::codegen::cpu {

/// Factors are registers of `i32`, each of which holds a group of four bytes. Their products gather
/// in *partial* sums, which are two 16-bit halves where the instruction gives no more.
class ByteProducts {
public:
  ByteProducts(Emitter &emitter, const Target &target)
      : lanes{target.lanes(32)}, kind(target.byteProduct().kind), emitter(emitter), target(target) {
  }

  /// One group for each lane, or the same one for all.
  mlir::Value load(Pointer groups) const;
  mlir::Value broadcast(Pointer group) const;
  mlir::Value repeat(uint32_t group) const;

  mlir::Value zero() const;
  /// `partial` may be null. `left` is unsigned unless the kind says otherwise.
  mlir::Value multiplyAdd(mlir::Value partial, mlir::Value left, mlir::Value right) const;
  /// The whole sums, times `factor`.
  mlir::Value widen(mlir::Value partial, int16_t factor = 1) const;

  const Lanes lanes;
  const ByteProduct::Kind kind;

private:
  /// Where there are only products of 16-bit pairs.
  mlir::Value multiplyAddInHalves(mlir::Value sums, mlir::Value left, mlir::Value right) const;
  mlir::Value call(std::string_view intrinsic, mlir::Type result, mlir::ValueRange operands) const;

  Emitter &emitter;
  const Target &target;
};

} // namespace eddy::codegen::cpu
