// The builder that kernels are written with: index arithmetic, loops and memory accesses.
#pragma once

#include <mlir/IR/Builders.h>
#include <mlir/IR/OpDefinition.h>

#include <optional>

namespace eddy::codegen {

class Emitter;

/// An i64 that is known at compile time or computed at run time. Arithmetic folds what is known
/// and emits the rest. Division is for values that are not negative.
class Index {
public:
  Index(int64_t known = 0) : known(known) {}
  /// `value` is an i64 or an index.
  Index(Emitter &emitter, mlir::Value value);

  std::optional<int64_t> constant() const { return value ? std::nullopt : std::optional(known); }
  bool is(int64_t number) const { return constant() == number; }

  friend Index operator+(Index left, Index right);
  friend Index operator-(Index left, Index right);
  friend Index operator*(Index left, Index right);
  friend Index operator/(Index left, Index right);
  friend Index operator%(Index left, Index right);
  friend Index min(Index left, Index right);
  friend Index max(Index left, Index right);

private:
  friend class Emitter;
  template <typename Op, typename Fold>
  static Index apply(Index left, Index right, Fold fold);

  Emitter *emitter = nullptr;
  mlir::Value value;
  int64_t known = 0;
};

using Indices = llvm::SmallVector<Index>;
using Values = llvm::SmallVector<mlir::Value>;

Indices joined(llvm::ArrayRef<Index> outer, llvm::ArrayRef<Index> inner);
Index ceilDiv(Index left, Index right);
Index product(llvm::ArrayRef<Index> factors);
/// The point of a non-empty box that has this row-major number.
Indices pointNumbered(Index number, llvm::ArrayRef<Index> sizes);

/// The elements that one instruction works on. One lane is a plain scalar.
struct Lanes {
  int64_t count = 1;
  /// Null when all lanes are active; otherwise at least one is.
  mlir::Value mask;
  /// Whether they lie at a multiple of their joint size.
  bool isAligned = false;

  mlir::Type typeOf(mlir::Type element) const;
};

/// A pointer to elements of one type.
struct Pointer {
  mlir::Value address;
  mlir::Type element;
};

/// A builder of loops, branches and memory accesses that leaves out what is decided statically.
class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  mlir::Value valueOf(Index index);

  Index indexOf(mlir::OpFoldResult number);
  mlir::Value less(Index left, Index right);
  mlir::Value equal(Index left, Index right);
  Index select(mlir::Value condition, Index chosen, Index otherwise);

  mlir::Value zero(mlir::Type type);
  mlir::Value constant(mlir::TypedAttr scalar, int64_t count);
  /// A scalar as a float, or as a wider integer. Integers are signed.
  mlir::Value convert(mlir::Value scalar, mlir::Type type);
  mlir::Value splat(mlir::Value scalar, int64_t count);
  /// The vector `first, first + step, ...` of i64.
  mlir::Value ramp(Index first, Index step, int64_t count);
  /// The mask of the first `active` of `count` lanes.
  mlir::Value firstLanes(Index active, int64_t count);
  /// `count` lanes of `vector`, from lane `first` on.
  mlir::Value slice(mlir::Value vector, int64_t first, int64_t count);

  Values loop(Index begin, Index end, Index step, const Values &initial,
              llvm::function_ref<Values(Index, const Values &)> body);
  void loop(Index begin, Index end, Index step, llvm::function_ref<void(Index)> body);
  /// A loop whose body says where to go on.
  void walk(Index begin, Index end, llvm::function_ref<Index(Index)> body);
  /// Replaces the values by what `body` makes of them for as long as `holds`.
  Values repeat(const Values &initial, llvm::function_ref<mlir::Value(const Values &)> holds,
                llvm::function_ref<Values(const Values &)> body);
  /// A loop for each of `sizes`, or with `unroll` a copy of the body for each point.
  Values loopNest(llvm::ArrayRef<Index> sizes, const Values &initial, bool unroll,
                  llvm::function_ref<Values(const Indices &, const Values &)> body);
  void loopNest(llvm::ArrayRef<Index> sizes, llvm::function_ref<void(const Indices &)> body);
  /// Visits the points of a non-empty box whose row-major numbers are in [begin, end).
  void loopRange(llvm::ArrayRef<Index> sizes, Index begin, Index end,
                 llvm::function_ref<void(Index number, const Indices &point)> body);

  Values branch(mlir::Value condition, mlir::TypeRange results, llvm::function_ref<Values()> then,
                llvm::function_ref<Values()> otherwise);
  void branch(mlir::Value condition, llvm::function_ref<void()> then,
              llvm::function_ref<void()> otherwise = nullptr);

  mlir::Type pointerType();
  /// Stack memory that starts on a cache line and lasts until the function returns.
  Pointer allocate(mlir::Type element, int64_t count);
  Pointer advance(Pointer pointer, Index elements);
  /// Inactive lanes read as zero.
  mlir::Value load(Pointer pointer, Lanes lanes = {});
  void store(mlir::Value value, Pointer pointer, Lanes lanes = {});
  mlir::Value gather(Pointer base, mlir::Value offsets, Lanes lanes);
  void scatter(mlir::Value value, Pointer base, mlir::Value offsets, Lanes lanes);
  enum class Purpose { ReadLater, Write };
  void prefetch(Pointer pointer, Purpose purpose);

private:
  mlir::Value addresses(Pointer base, mlir::Value offsets, Lanes lanes);
  mlir::Value maskOf(Lanes lanes);
};

inline constexpr int64_t kCacheLineBytes = 64;

/// The size of an integer, a float or an index in memory.
int64_t bytesOf(mlir::Type element);

} // namespace eddy::codegen
