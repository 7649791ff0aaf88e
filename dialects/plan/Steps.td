// Steps that write fill in a destination, and give it back as their result.
class Plan_WriterOp<string mnemonic, list<Trait> traits = []> :
    Plan_Op<mnemonic, traits # [DestinationStyleOpInterface]>;

class Plan_SingleWriterOp<string mnemonic, list<Trait> traits = []> :
    Plan_WriterOp<mnemonic, traits # [AllTypesMatch<["destination", "result"]>]> {
  let results = (outs NN_Tensor:$result);
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getDestinationMutable(); }
  }];
}

class Plan_ManyWriterOp<string mnemonic, list<Trait> traits = []> :
    Plan_WriterOp<mnemonic, traits # [AttrSizedOperandSegments,
    RangedTypesMatchWith<"results are the destinations", "results", "destinations", "$_self">]> {
  let results = (outs Variadic<NN_Tensor>:$results);
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getDestinationsMutable(); }
  }];
}

def Plan_LaunchOp : Plan_ManyWriterOp<"launch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    The kernel is a function of the nested module `@kernels`. It takes the destinations, which nothing
    else may hold, and then the arguments, with each tensor as a flat buffer. `work` counts scalar
    operations. A `parallel` launch is split between threads when there is enough of it, as there is
    in a `large` one whose open sizes are all 1.

    ```mlir
    %y = plan.launch @kernels::@relu(%x, %n : tensor<?xf32>, i64) into %empty : tensor<?xf32> work %n
    ```
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Variadic<NN_Tensor>:$destinations,
                       Variadic<AnyType>:$arguments, I64:$work, UnitAttr:$parallel, UnitAttr:$large);
  let assemblyFormat = [{
    $kernel (`(` $arguments^ `:` type($arguments) `)`)? `into` $destinations `:` type($results)
    `work` $work (`parallel` $parallel^)? (`large` $large^)? attr-dict
  }];
}

def Plan_FillOp : Plan_SingleWriterOp<"fill", [
    RangedTypesMatchWith<"there is one scalar per element", "result", "elements",
                         "::eddy::nn::elementTypes($_self)">]> {
  let summary = "Stores scalars as the elements of a small tensor";
  let arguments = (ins NN_Tensor:$destination, Variadic<NN_Scalar>:$elements);
  let assemblyFormat = "$elements `into` $destination attr-dict `:` type($result)";
}

def Plan_InvokeOp : Plan_ManyWriterOp<"invoke"> {
  let summary = "Calls a routine of the runtime, as `nn.routine` describes";
  let arguments = (ins StrAttr:$routine, Variadic<AnyType>:$arguments,
                       Variadic<NN_Tensor>:$destinations);
  let assemblyFormat = [{
    $routine (`(` $arguments^ `:` type($arguments) `)`)? `into` $destinations attr-dict
    `:` type($results)
  }];
}

def Plan_CopyOp : Plan_SingleWriterOp<"copy", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Moves the elements of a tensor between the GPU and the host";
  let description = [{
    ```mlir
    %there = plan.copy to_host %x into %empty : tensor<?xf32>
    %back = plan.copy %there into %other : tensor<?xf32>
    ```
  }];
  let arguments = (ins NN_Tensor:$destination, NN_Tensor:$source, UnitAttr:$to_host);
  let assemblyFormat =
      "(`to_host` $to_host^)? $source `into` $destination attr-dict `:` type($result)";
}

def Plan_AliasOp : Plan_Op<"alias", [NoMemoryEffect, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "A tensor that shares the memory of another, from an element on";
  let arguments = (ins NN_Tensor:$source, I64:$offset, Variadic<I64>:$sizes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = [{
    (`` `[` $sizes^ `]`)? $source `from` $offset attr-dict `:` type($source) `to` type($result)
  }];
}

def Plan_SlotOp : Plan_Op<"slot"> {
  let summary = "An empty tensor at a byte offset in the context's arena";
  let arguments = (ins I64Attr:$offset);
  let results = (outs Res<StaticShapeTensorOf<[NN_Scalar]>, "", [MemAlloc]>:$result);
  let assemblyFormat = "$offset attr-dict `:` type($result)";
}

// Partials that exist at run time

def Plan_PackOp : Plan_Op<"pack", [Pure]> {
  let summary = "A counted record of the values that one `ctl.partial`, its site, has bound";
  let arguments = (ins I64Attr:$site, Variadic<AnyType>:$values);
  let results = (outs Ctl_Partial:$result);
  let assemblyFormat = "$site `(` $values `)` attr-dict `:` functional-type($values, $result)";
}

def Plan_SiteOp : Plan_Op<"site", [Pure]> {
  let summary = "The site that packed a partial";
  let arguments = (ins Ctl_Partial:$partial);
  let results = (outs I64:$result);
  let assemblyFormat = "$partial attr-dict `:` qualified(type($partial))";
}

def Plan_UnpackOp : Plan_Op<"unpack", [NoMemoryEffect]> {
  let summary = "The values that a partial was packed with";
  let arguments = (ins Ctl_Partial:$partial);
  let results = (outs Variadic<AnyType>:$values);
  let assemblyFormat = "$partial attr-dict `:` functional-type($partial, $values)";
}

// Steps that appear when the plan is linked

def Plan_ForkOp : Plan_Op<"fork", [NoRegionArguments]> {
  let summary = "Runs lists of launches side by side, and waits for them all";
  let description = "Each thread takes neighbouring tasks with about its share of the total cost.";
  let arguments = (ins Variadic<I64>:$costs);
  let regions = (region VariadicRegion<SizedRegion<1>>:$tasks);
  let assemblyFormat = "`costs` `(` $costs `)` attr-dict-with-keyword $tasks";
  let hasVerifier = 1;
}

def Plan_ThreadsOp : Plan_Op<"threads", [Pure]> {
  let summary = "The number of the context's threads";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Plan_WaitOp : Plan_Op<"wait"> {
  let summary = "On a GPU, runs the commands since the last wait as one numbered batch";
  let description = "The batch runs on the device, or on the `host`. The control code then goes on.";
  let arguments = (ins I64Attr:$batch, UnitAttr:$host);
  let assemblyFormat = "$batch (`host` $host^)? attr-dict";
}

class Plan_CountOp<string mnemonic> : Plan_Op<mnemonic> {
  let arguments = (ins AnyTypeOf<[NN_Tensor, NN_Sequence, Ctl_Partial]>:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Plan_RetainOp : Plan_CountOp<"retain"> {
  let summary = "Adds one to the count of a value's owner, if it has one";
}

def Plan_ReleaseOp : Plan_CountOp<"release"> {
  let summary = "Takes one from the count of a value's owner, and frees it at zero";
}

def Plan_TickOp : Plan_Op<"tick"> {
  let summary = "Counts an iteration, and ends the run at the limit or when it is cancelled";
  let assemblyFormat = "attr-dict";
}

def Plan_DepthOp : Plan_Op<"depth"> {
  let summary = "The number of frames on the heap";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Plan_PushOp : Plan_Op<"push"> {
  let summary = "Saves a branch id and values in a new frame";
  let arguments = (ins I64Attr:$label, Variadic<AnyType>:$values);
  let assemblyFormat = "$label (` ` `(` $values^ `:` type($values) `)`)? attr-dict";
}

def Plan_BranchIdOp : Plan_Op<"branch_id"> {
  let summary = "The branch id of the top frame, or 0 if there are only `base` frames";
  let arguments = (ins I64:$base);
  let results = (outs I64:$result);
  let assemblyFormat = "$base attr-dict";
}

def Plan_PopOp : Plan_Op<"pop"> {
  let summary = "Removes the top frame and gives its values";
  let results = (outs Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict (`:` type($values)^)?";
}
