include "dialects/nn/Base.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::eddy::kernel";
  let summary = "The loops of one kernel, in the form that both back ends generate code from";
  let description = [{
    A kernel is a `func.func` of scalars and flat buffers, without results. It computes sizes, makes
    views, and then has exactly one of six forms: a map, an ordered map, a reduction, a window, a
    contraction or an attention. A buffer that it writes overlaps no other argument.

    Each form lists the sizes of its loops, outermost first, and its regions take one `i64` index for
    each. Any size may be zero. The last parallel loop runs over the *columns*. Regions hold `arith`,
    `math` and `scf` ops, reads and writes of views, and loads and stores for irregular accesses.
  }];
  let dependentDialects = ["::eddy::nn::NNDialect"];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class Kernel_Type<string name, string keyword> : TypeDef<Kernel_Dialect, name> {
  let mnemonic = keyword;
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def Kernel_Buffer : Kernel_Type<"Buffer", "buffer"> {
  let summary = "the address of a tensor's elements, in which a boolean is an `i8`";
}

def Kernel_View : Kernel_Type<"View", "view"> {
  let summary = "an element of a buffer for each point of some loops";
}

def Kernel_Encoding : AttrDef<Kernel_Dialect, "Encoding"> {
  let mnemonic = "encoding";
  let summary = "how the weight of a contraction is stored";
  let description = [{
    The weight has the axes `[batch..., columns, terms...]`. Its columns are padded with zeros and
    cut into panels of `panel` columns, and it is stored as `[batch..., panels, terms..., panel]`, in
    elements of the given type. With a `group` above 1, so many neighbouring terms of each column lie
    side by side, as a dot product instruction takes them.

    ```mlir
    #kernel.encoding<i8, panel = 16, group = 2>
    ```

    Groups of four bytes take a left factor of unsigned bytes. With `marks`, each panel is followed by a
    byte for each of its groups, padded to a multiple of 64, and is stored flat. The mark is 0 if the two
    products of half a group may overflow a 16-bit sum. Otherwise it is 1 more than the number of pairs of
    groups, from this one on, in which the same halves of both can share such a sum.

    With a `block`, the elements are signed codes of 2, 4 or 8 bits, and each group fills an `i32`, from
    its lowest bits up. A column's weights in one block of terms are `(code - zero point) * scale`, or with
    `levels` the code's level, counted from the lowest code, times the scale. The weight is then stored as
    `[batch..., panels, blocks, words]`: for each block, a panel's `f32` scales, its `zero_points` in `i8`
    or `f32` if it has any, and its groups. `rounds` allows the left factor to be rounded to 8 bits, with a
    scale for each block.

    ```mlir
    #kernel.encoding<i4, panel = 32, group = 8, block = 32, zero_points = i8, rounds = true>
    ```
  }];
  let parameters = (ins "::mlir::Type":$element, "int64_t":$panel,
                        DefaultValuedParameter<"int64_t", "1">:$group,
                        DefaultValuedParameter<"bool", "false">:$marks,
                        DefaultValuedParameter<"int64_t", "0">:$block,
                        OptionalParameter<"::mlir::Type">:$zero_points,
                        OptionalParameter<"::mlir::DenseF32ArrayAttr">:$levels,
                        DefaultValuedParameter<"bool", "false">:$rounds);
  let builders = [
    AttrBuilderWithInferredContext<(ins "::mlir::Type":$element, "int64_t":$panel, "int64_t":$group,
                                        CArg<"bool", "false">:$marks), [{
      return $_get(element.getContext(), element, panel, group, marks, 0, ::mlir::Type(),
                   ::mlir::DenseF32ArrayAttr(), false);
    }]>
  ];
  let assemblyFormat = [{
    `<` $element `,` struct($panel, $group, $marks, $block, $zero_points, $levels, $rounds) `>`
  }];
  let extraClassDeclaration = [{
    /// The type in which a weight with this many axes of terms is stored.
    ::mlir::RankedTensorType storageOf(::llvm::ArrayRef<int64_t> shape, size_t termAxes) const;
    /// The types of the elements in memory, and of the weights that they stand for.
    ::mlir::Type getStoredType() const;
    ::mlir::Type getDecodedType() const;
    /// The stored elements of a panel with this many terms.
    int64_t getPanelStride(int64_t terms) const;
    bool hasByteGroups() const { return !getBlock() && getGroup() == 4; }
    /// Where the groups of a block start, and where it ends, in words. Its zero points follow the scales.
    int64_t getFirstGroupWord() const;
    int64_t getBlockWords() const { return getFirstGroupWord() + getBlock() / getGroup() * getPanel(); }
  }];
  let genVerifyDecl = 1;
}

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits>;

// Memory

def Kernel_DecodeOp : Kernel_Op<"decode", [Pure]> {
  let summary = "The weight that an encoded tensor stands for, until kernels are outlined";
  let description = [{
    The result never exists in memory. A sum of products that has it as a factor becomes a
    contraction with this encoding. Its last `terms` axes are summed over.

    ```mlir
    %w = kernel.decode %packed <f16, panel = 16> terms 1 : tensor<2x64x16xf16> to tensor<32x64xf16>
    ```
  }];
  let arguments = (ins NN_Tensor:$source, Kernel_Encoding:$encoding, I64Attr:$terms);
  let results = (outs StaticShapeTensorOf<[NN_Scalar]>:$result);
  let assemblyFormat =
      "$source $encoding `terms` $terms attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Kernel_ViewOp : Kernel_Op<"view", [Pure, AttrSizedOperandSegments,
    TypesMatchWith<"the view has the buffer's elements", "buffer", "result",
                   "::eddy::kernel::viewOf($_self)">]> {
  let summary = "Positions in a buffer that are linear in the indices";
  let description = [{
    There is one stride for each loop. Strides count elements, and may be zero or negative.

    ```mlir
    %transposed = kernel.view %x from %first by [1, %width] : !kernel.buffer<f32>
    ```
  }];
  let arguments = (ins Kernel_Buffer:$buffer, Optional<I64>:$offset, Variadic<I64>:$strides,
                       DenseI64ArrayAttr:$static_strides);
  let results = (outs Kernel_View:$result);
  let assemblyFormat = [{
    $buffer (`from` $offset^)? `by` custom<DynamicIndexList>($strides, $static_strides) attr-dict
    `:` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Kernel_ReadOp : Kernel_Op<"read", [NoMemoryEffect,
    TypesMatchWith<"it reads a view of such elements", "result", "view",
                   "::eddy::kernel::ViewType::get($_ctxt, $_self)">]> {
  let summary = "The element of a view at the present indices";
  let description = "It stands directly in a region of a form, so that every point makes it.";
  let arguments = (ins Kernel_View:$view);
  let results = (outs NN_Scalar:$result);
  let assemblyFormat = "$view attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Kernel_WriteOp : Kernel_Op<"write", [MemoryEffects<[MemWrite]>,
    TypesMatchWith<"it writes a view of such elements", "value", "view",
                   "::eddy::kernel::ViewType::get($_ctxt, $_self)">]> {
  let summary = "Sets the element of a view at the present indices";
  let description = "It stands directly in the last region of a form.";
  let arguments = (ins NN_Scalar:$value, Kernel_View:$view);
  let assemblyFormat = "$value `to` $view attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Kernel_LoadOp : Kernel_Op<"load", [MemoryEffects<[MemRead]>,
    TypesMatchWith<"it reads a buffer of such elements", "result", "buffer",
                   "::eddy::kernel::BufferType::get($_ctxt, $_self)">]> {
  let summary = "The element of a buffer at any position";
  let arguments = (ins Kernel_Buffer:$buffer, I64:$position);
  let results = (outs NN_Scalar:$result);
  let assemblyFormat = "$buffer `[` $position `]` attr-dict `:` type($result)";
}

def Kernel_StoreOp : Kernel_Op<"store", [MemoryEffects<[MemWrite]>,
    TypesMatchWith<"it writes a buffer of such elements", "value", "buffer",
                   "::eddy::kernel::BufferType::get($_ctxt, $_self)">]> {
  let summary = "Sets the element of a buffer at any position";
  let arguments = (ins NN_Scalar:$value, Kernel_Buffer:$buffer, I64:$position);
  let assemblyFormat = "$value `to` $buffer `[` $position `]` attr-dict `:` type($value)";
}

// Forms

def Kernel_Form : OpInterface<"Form"> {
  let cppNamespace = "::eddy::kernel";
  let description = "The loops of a kernel. Its last region runs once for each result.";
  let methods = [
    InterfaceMethod<"", "::mlir::OperandRange", "getSizes">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getStaticSizes">
  ];
}

class Kernel_FormOp<string mnemonic, list<Trait> traits = []> :
    Kernel_Op<mnemonic, traits # [Kernel_Form, RecursiveMemoryEffects]> {
  dag parallel = (ins Variadic<I64>:$sizes, DenseI64ArrayAttr:$static_sizes);
  dag serial = (ins Variadic<I64>:$extents, DenseI64ArrayAttr:$static_extents);
  string parallelFormat = " custom<DynamicIndexList>($sizes, $static_sizes) ";
  string serialFormat = " custom<DynamicIndexList>($extents, $static_extents) ";
  let hasRegionVerifier = 1;
}

def Kernel_MapOp : Kernel_FormOp<"map"> {
  let summary = "Runs a body for each point, in any order";
  let description = [{
    ```mlir
    kernel.map [%n] {
    ^bb0(%i: i64):
      %x = kernel.read %in : f32
      %y = math.tanh %x : f32
      kernel.write %y to %out : f32
      kernel.yield
    }
    ```
  }];
  let arguments = parallel;
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = parallelFormat # "attr-dict-with-keyword $body";
}

def Kernel_OrderedOp : Kernel_FormOp<"ordered", [AttrSizedOperandSegments]> {
  let summary = "Runs one map after another, each of which sees what the earlier ones stored";
  let description = [{
    ```mlir
    kernel.ordered [%steps] across [4] {
    ^bb0(%step: i64, %column: i64):
      ...
    }
    ```
  }];
  let arguments = !con(parallel, serial);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = serialFormat # "`across`" # parallelFormat # "attr-dict-with-keyword $body";
}

def Kernel_ReduceOp : Kernel_FormOp<"reduce", [AttrSizedOperandSegments]> {
  let summary = "Combines terms into one or more results, in one pass";
  let description = [{
    The first region yields a term for each combiner. Those are the combiners of `nn.reduce`. The
    epilogue takes the parallel indices and then the results.

    ```mlir
    kernel.reduce [48] max, arg_max over [48] {
    ^bb0(%column: i64, %row: i64):
      %x = kernel.read %in : f32
      kernel.yield %x, %x : f32, f32
    } then {
    ^bb0(%column: i64, %best: f32, %row: i64):
      kernel.write %best to %values : f32
      kernel.write %row to %indices : i64
      kernel.yield
    }
    ```
  }];
  let arguments = !con(parallel, serial, (ins DenseI32ArrayAttr:$combiners));
  let regions = (region SizedRegion<1>:$terms, SizedRegion<1>:$epilogue);
  let assemblyFormat = parallelFormat # "custom<Combiners>($combiners) `over`" # serialFormat #
                       "attr-dict-with-keyword $terms `then` $epilogue";
}

def Kernel_WindowOp : Kernel_FormOp<"window", [AttrSizedOperandSegments]> {
  let summary = "A reduction of a few terms that slides along the loop outside the columns";
  let description = [{
    Pooling and depthwise convolutions have this form, in which neighbouring results share their
    inputs. Where the terms have bounds checks, `interior` gives them without, and may stand in
    wherever `guard` yields true. The guard touches no memory, and is the same for all columns.

    ```mlir
    kernel.window [%rows, %width, 32] max over [3, 3] {
      ...
    } guard {
      ...
    } interior {
      ...
    } then {
      ...
    }
    ```
  }];
  let arguments = !con(parallel, serial, (ins DenseI32ArrayAttr:$combiners));
  let regions = (region SizedRegion<1>:$terms, MaxSizedRegion<1>:$guard,
                        MaxSizedRegion<1>:$interior, SizedRegion<1>:$epilogue);
  let assemblyFormat = parallelFormat # "custom<Combiners>($combiners) `over`" # serialFormat #
      "attr-dict-with-keyword $terms (`guard` $guard^ `interior` $interior)? `then` $epilogue";
}

def Kernel_ContractionOp : Kernel_FormOp<"contraction", [AttrSizedOperandSegments]> {
  let summary = "Sums the products of two views, of which only the right one has columns";
  let description = [{
    The sum is an `f32`, an `f64` or an `i32`, and narrower factors are widened to it. The view of an
    encoded weight has the strides of the dense `[batch..., columns, terms...]` that it stands for.

    ```mlir
    kernel.contraction [%m, 20] over [64] %x : !kernel.view<f32>, %w : !kernel.view<f16>
        encoding <f16, panel = 16> then {
    ^bb0(%row: i64, %column: i64, %sum: f32):
      kernel.write %sum to %out : f32
      kernel.yield
    }
    ```
  }];
  let arguments = !con(parallel, serial, (ins Kernel_View:$left, Kernel_View:$right,
                                              OptionalAttr<Kernel_Encoding>:$encoding));
  let regions = (region SizedRegion<1>:$epilogue);
  let assemblyFormat = parallelFormat # "`over`" # serialFormat # [{
    $left `:` qualified(type($left)) `,` $right `:` qualified(type($right))
    (`encoding` $encoding^)? attr-dict `then` $epilogue
  }];
  let extraClassDeclaration = [{
    ::mlir::Type getSumType() { return getEpilogue().getArguments().back().getType(); }
  }];
}

def Kernel_AttentionOp : Kernel_FormOp<"attention"> {
  let summary = "The loops of an `nn.attention`, which never store a whole row of scores";
  let description = [{
    Its regions are those of `nn.attention`, and read with `kernel.load`. The epilogue writes the result.

    ```mlir
    kernel.attention [12, %n, 32] batch 1 over %n features 32 query {
      ...
    } key {
      ...
    } score {
      ...
    } value {
      ...
    } then {
      ...
    }
    ```
  }];
  let arguments = !con(parallel, (ins I64:$keys, I64Attr:$features, I64Attr:$batch,
                                      UnitAttr:$masked));
  let regions = (region SizedRegion<1>:$query, SizedRegion<1>:$key, SizedRegion<1>:$score,
                        SizedRegion<1>:$value, SizedRegion<1>:$epilogue);
  let assemblyFormat = parallelFormat # [{
    `batch` $batch `over` $keys `features` $features (`masked` $masked^)? attr-dict
    `query` $query `key` $key `score` $score `value` $value `then` $epilogue
  }];
}

def Kernel_YieldOp : Kernel_Op<"yield", [Pure, Terminator,
    ParentOneOf<["MapOp", "OrderedOp", "ReduceOp", "WindowOp", "ContractionOp", "AttentionOp"]>]> {
  let summary = "Ends a region of a form";
  let arguments = (ins Variadic<NN_Scalar>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
