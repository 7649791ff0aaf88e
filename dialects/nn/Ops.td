include "dialects/nn/Base.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_SizedOp : OpInterface<"SizedOp"> {
  let cppNamespace = "::eddy::nn";
  let description = "An op that lists the dynamic sizes of its results, in order.";
  let methods = [InterfaceMethod<"", "::mlir::OperandRange", "getSizes">];
  let verify = [{ return ::eddy::nn::verifySizeCount($_op); }];
}

def NN_Combiner : I32EnumAttr<"Combiner", "how a reduction joins two values", [
    I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Mul", 1, "mul">,
    I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"Min", 3, "min">,
    I32EnumAttrCase<"MaxUnsigned", 4, "max_unsigned">,
    I32EnumAttrCase<"MinUnsigned", 5, "min_unsigned">,
    I32EnumAttrCase<"And", 6, "and">, I32EnumAttrCase<"Or", 7, "or">,
    I32EnumAttrCase<"ArgMax", 8, "arg_max">, I32EnumAttrCase<"ArgMin", 9, "arg_min">]> {
  let cppNamespace = "::eddy::nn";
}

// Scalars and tensors

def NN_DimOp : NN_Op<"dim", [Pure]> {
  let summary = "The size of a tensor along one axis";
  let description = [{
    Folds to a constant, or to the size that the tensor's producer lists.

    ```mlir
    %n = nn.dim %x[0] : tensor<?x4xf32>
    ```
  }];
  let arguments = (ins NN_Tensor:$source, I64Attr:$axis);
  let results = (outs I64:$result);
  let assemblyFormat = "$source `[` $axis `]` attr-dict `:` type($source)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_ExtractOp : NN_Op<"extract", [NoMemoryEffect,
    TypesMatchWith<"result is an element of the source", "source", "result",
                   "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "One element of a tensor";
  let description = [{
    The indices must be in range wherever the op runs. Reading a view becomes reading its source.

    ```mlir
    %e = nn.extract %x[%i, %j] : tensor<?x4xf32>
    ```
  }];
  let arguments = (ins NN_Tensor:$source, Variadic<I64>:$indices);
  let results = (outs NN_Scalar:$result);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` type($source)";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def NN_FromScalarsOp : NN_Op<"from_scalars", [Pure,
    RangedTypesMatchWith<"there is one scalar per element", "result", "elements",
                         "::eddy::nn::elementTypes($_self)">]> {
  let summary = "A small tensor of fixed shape, from its elements in row-major order";
  let description = [{
    Shape arithmetic stays in registers because `nn.extract` folds through this op.

    ```mlir
    %shape = nn.from_scalars %n, %c4 : tensor<2xi64>
    ```
  }];
  let arguments = (ins Variadic<NN_Scalar>:$elements);
  let results = (outs StaticShapeTensorOf<[NN_Scalar]>:$result);
  let assemblyFormat = "$elements attr-dict `:` type($result)";
  let hasFolder = 1;
}

def NN_EmptyOp : NN_Op<"empty", [NN_SizedOp]> {
  let summary = "A tensor whose elements are yet to be stored";
  let description = [{
    ```mlir
    %t = nn.empty[%n] : tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Variadic<I64>:$sizes);
  let results = (outs Res<NN_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`` `[` $sizes^ `]`)? attr-dict `:` type($result)";
}

// Moving elements

def NN_ViewOp : NN_Op<"view", [NoMemoryEffect, NN_SizedOp, AttrSizedOperandSegments,
                               AllElementTypesMatch<["source", "result"]>]> {
  let summary = "A slice, transposition or broadcast";
  let description = [{
    `map` takes an index of the result to an index of the source. It is linear in the dimensions,
    and its offsets and steps may be symbols. A broadcast that is decided at run time has a step
    that is 0 or 1.

    ```mlir
    // Every other row from %first on, transposed.
    %v = nn.view[%rows] %x at affine_map<(i, j)[first] -> (first + 2 * j, i)> [%first]
        : tensor<?x4xf32> to tensor<4x?xf32>
    ```
  }];
  let arguments = (ins NN_Tensor:$source, AffineMapAttr:$map, Variadic<I64>:$symbols,
                       Variadic<I64>:$sizes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $source `at` $map (` ` `[` $symbols^ `]`)? attr-dict
    `:` type($source) `to` type($result)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_ReshapeOp : NN_Op<"reshape", [NoMemoryEffect, NN_SizedOp,
                                     AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The same elements, in the same order, under another shape";
  let description = [{
    It also serves as a cast between a fixed and a dynamic size, and to state that a size is equal
    to some value. One that only splits axes, or adds or drops axes of size 1, becomes a view.

    ```mlir
    %flat = nn.reshape[%count] %x : tensor<?x4xf32> to tensor<?xf32>
    ```
  }];
  let arguments = (ins NN_Tensor:$source, Variadic<I64>:$sizes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $source attr-dict `:` type($source) `to` type($result)
  }];
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def NN_ConcatOp : NN_Op<"concat", [NoMemoryEffect, NN_SizedOp, AttrSizedOperandSegments]> {
  let summary = "Tensors joined along an axis";
  let description = [{
    ```mlir
    %all = nn.concat[%total] %past, %new along 0
        : (tensor<?x4xf32>, tensor<1x4xf32>) -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Variadic<NN_Tensor>:$pieces, I64Attr:$axis, Variadic<I64>:$sizes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $pieces `along` $axis attr-dict `:` functional-type($pieces, $result)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def NN_GrowOp : NN_Op<"grow", [NN_SizedOp, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "A tensor that starts with all the elements of another";
  let description = [{
    The other elements are yet to be stored. The source's memory is reused when nothing else holds
    it, and its capacity doubles when it runs out, so appending in a loop takes amortised constant
    time.

    ```mlir
    %longer = nn.grow[%next] %rows : tensor<?x4xf32> to tensor<?x4xf32>
    ```
  }];
  let arguments = (ins NN_Tensor:$source, Variadic<I64>:$sizes);
  let results = (outs Res<NN_Tensor, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $source attr-dict `:` type($source) `to` type($result)
  }];
}

// Computing elements

def NN_MapOp : NN_Op<"map", [NoMemoryEffect, NN_SizedOp]> {
  let summary = "A tensor defined element by element";
  let description = [{
    The body takes one index per axis. It may use `arith`, `math`, `scf` and `nn.extract`.

    ```mlir
    %y = nn.map[%n] : tensor<?xf32> {
    ^bb0(%i: i64):
      %e = nn.extract %x[%i] : tensor<?xf32>
      %t = math.tanh %e : f32
      nn.yield %t : f32
    }
    ```
  }];
  let arguments = (ins Variadic<I64>:$sizes);
  let results = (outs NN_Tensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "(`` `[` $sizes^ `]`)? attr-dict `:` type($result) $body";
  let hasRegionVerifier = 1;
}

def NN_ReduceOp : NN_Op<"reduce", [NoMemoryEffect, NN_SizedOp, AttrSizedOperandSegments]> {
  let summary = "A tensor whose every element combines many values";
  let description = [{
    The body takes the indices of the result, then one index for each of the `over` extents. Its
    values are combined in any order, from the combiner's identity: for `max` that is minus infinity
    or the lowest integer. `max` and `min` propagate NaN.

    `arg_max` and `arg_min` go over at most one extent, and give as an `i64` the index at which the
    extreme of their floats or signed integers first occurs. NaN counts as the extreme.

    An optional `then` region takes the indices of the result and the combined value, and gives the
    element, which may have another type.

    ```mlir
    %c = nn.reduce[%m] add over(%k) : tensor<?x8xf32> {
    ^bb0(%i: i64, %j: i64, %r: i64):
      %x = nn.extract %a[%i, %r] : tensor<?x?xf32>
      %y = nn.extract %b[%r, %j] : tensor<?x8xf32>
      %p = arith.mulf %x, %y : f32
      nn.yield %p : f32
    }
    ```
  }];
  let arguments = (ins NN_Combiner:$combiner, Variadic<I64>:$sizes, Variadic<I64>:$extents);
  let results = (outs NN_Tensor:$result);
  let regions = (region SizedRegion<1>:$body, MaxSizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $combiner `over` `(` $extents `)` attr-dict `:` type($result) $body
    (`then` $epilogue^)?
  }];
  let extraClassDeclaration = [{
    ::mlir::Type getCombinedType() {
      return getEpilogue().empty() ? getType().getElementType()
                                   : getEpilogue().getArguments().back().getType();
    }
  }];
  let hasRegionVerifier = 1;
}

def NN_AttentionOp : NN_Op<"attention", [NoMemoryEffect, NN_SizedOp]> {
  let summary = "Sums of values, weighed by the exponentials of their keys' scores";
  let description = [{
    The result's axes are `batch` leading ones, then one or more of rows, then a fixed one of columns.
    Each region takes indices and `f32` values as below, and yields an `f32`.

    | Region | Takes |
    | --- | --- |
    | `query` | batch, rows, feature |
    | `key` | batch, key, feature |
    | `score` | batch, rows, key, and the dot product of the query and the key |
    | `value` | batch, key, column |
    | `then` | batch, rows, column, the weighed sum, and the total of the weights |

    A key's weight is `exp(score - peak)`, where `peak` is the row's highest score, or 0 if that is minus
    infinity. With `masked`, a score that is hugely negative for a dot product of 0 is so for any, and its
    key need not be read.
  }];
  let arguments = (ins Variadic<I64>:$sizes, I64:$keys, I64Attr:$features, I64Attr:$batch,
                       UnitAttr:$masked);
  let results = (outs RankedTensorOf<[F32]>:$result);
  let regions = (region SizedRegion<1>:$query, SizedRegion<1>:$key, SizedRegion<1>:$score,
                        SizedRegion<1>:$value, SizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? `batch` $batch `over` $keys `features` $features (`masked` $masked^)?
    attr-dict `:` type($result) `query` $query `key` $key `score` $score `value` $value
    `then` $epilogue
  }];
  let hasRegionVerifier = 1;
}

def NN_ScatterOp : NN_Op<"scatter", [NoMemoryEffect, AllTypesMatch<["destination", "result"]>]> {
  let summary = "A tensor after a series of stores";
  let description = [{
    The body runs once for every index within the extents, in row-major order, and changes the
    destination with `nn.store`. It sees earlier stores through `nn.load`, so it also expresses
    scans. Runs that differ only in the last `independent` indices touch different elements, and may
    run at once. The update is in place when nothing else holds the destination.

    ```mlir
    %y = nn.scatter %x over(%c4) independent 1 : tensor<?x4xf32> {
    ^bb0(%j: i64):
      %e = nn.extract %row[%j] : tensor<4xf32>
      nn.store %e at[%t, %j] : f32
      nn.yield
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$destination, Variadic<I64>:$extents, I64Attr:$independent);
  let results = (outs NN_Tensor:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $destination `over` `(` $extents `)` `independent` $independent attr-dict `:` type($result) $body
  }];
  let hasRegionVerifier = 1;
}

def NN_LoadOp : NN_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "The present value of an element of the enclosing scatter's destination";
  let arguments = (ins Variadic<I64>:$indices);
  let results = (outs NN_Scalar:$result);
  let assemblyFormat = "`` `[` $indices `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def NN_StoreOp : NN_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Sets an element of the enclosing scatter's destination";
  let arguments = (ins NN_Scalar:$value, Variadic<I64>:$indices);
  let assemblyFormat = "$value `at` `[` $indices `]` attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def NN_YieldOp : NN_Op<"yield", [Pure, Terminator,
                                 ParentOneOf<["MapOp", "ReduceOp", "AttentionOp", "ScatterOp"]>]> {
  let summary = "Ends a region that computes an element";
  let arguments = (ins Optional<NN_Scalar>:$value);
  let assemblyFormat = "attr-dict ($value^ `:` type($value))?";
}

def NN_RoutineOp : NN_Op<"routine", [NoMemoryEffect, NN_SizedOp, AttrSizedOperandSegments]> {
  let summary = "Irregular work, done by a function of the runtime";
  let description = [{
    Calls `void eddy_rt_NAME(State *, arguments..., results...)`. A tensor is passed as the address
    of its elements, and the routine fills in the results.

    ```mlir
    %values, %indices = nn.routine[%k, %k] "top_k_f32"(%x, %c1, %n, %c1, %k, %c1)
        : (tensor<?xf32>, i64, i64, i64, i64, i64) -> (tensor<?xf32>, tensor<?xi64>)
    ```
  }];
  let arguments = (ins StrAttr:$routine, Variadic<AnyTypeOf<[NN_Tensor, I64, F32, F64]>>:$arguments,
                       Variadic<I64>:$sizes);
  let results = (outs Variadic<NN_Tensor>:$results);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $routine `(` $arguments `)` attr-dict
    `:` functional-type($arguments, $results)
  }];
}

include "dialects/nn/SequenceOps.td"
