// Positions count from the front and must be in range.

def NN_SequenceEmptyOp : NN_Op<"sequence_empty", [Pure]> {
  let summary = "A sequence of no items";
  let results = (outs NN_Sequence:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def NN_SequenceLengthOp : NN_Op<"sequence_length", [Pure]> {
  let summary = "The number of items";
  let arguments = (ins NN_Sequence:$sequence);
  let results = (outs I64:$result);
  let assemblyFormat = "$sequence attr-dict `:` qualified(type($sequence))";
  let hasFolder = 1;
}

class NN_SequenceOf<string sequence, string tensor> :
    TypesMatchWith<"the sequence holds such tensors", tensor, sequence,
                   "::eddy::nn::sequenceOf($_self)">;

def NN_SequenceInsertOp : NN_Op<"sequence_insert", [NoMemoryEffect,
    NN_SequenceOf<"sequence", "item">, NN_SequenceOf<"result", "item">]> {
  let summary = "A sequence with one more item";
  let description = [{
    Appending to a sequence that nothing else holds takes amortised constant time.

    ```mlir
    %longer = nn.sequence_insert %item into %items[%length] : tensor<?xf32>
    ```
  }];
  let arguments = (ins NN_Sequence:$sequence, NN_Tensor:$item, I64:$position);
  let results = (outs NN_Sequence:$result);
  let assemblyFormat = "$item `into` $sequence `[` $position `]` attr-dict `:` type($item)";
}

def NN_SequenceEraseOp : NN_Op<"sequence_erase", [NoMemoryEffect,
                                                  AllTypesMatch<["sequence", "result"]>]> {
  let summary = "A sequence with one item less";
  let arguments = (ins NN_Sequence:$sequence, I64:$position);
  let results = (outs NN_Sequence:$result);
  let assemblyFormat = "$sequence `[` $position `]` attr-dict `:` qualified(type($result))";
}

def NN_SequenceRankOp : NN_Op<"sequence_rank", [NoMemoryEffect]> {
  let summary = "The rank of an item";
  let arguments = (ins NN_Sequence:$sequence, I64:$position);
  let results = (outs I64:$result);
  let assemblyFormat = "$sequence `[` $position `]` attr-dict `:` qualified(type($sequence))";
}

def NN_SequenceAtOp : NN_Op<"sequence_at", [NoMemoryEffect, NN_SequenceOf<"sequence", "result">]> {
  let summary = "An item, which must have the rank and the fixed sizes of the result";
  let arguments = (ins NN_Sequence:$sequence, I64:$position);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$sequence `[` $position `]` attr-dict `:` type($result)";
}

def NN_SequenceJoinOp : NN_Op<"sequence_join", [NoMemoryEffect,
                                                NN_SequenceOf<"sequence", "result">]> {
  let summary = "All items, concatenated along an axis or stacked along a new one";
  let description = [{
    The run fails if there are no items or if their shapes disagree.

    ```mlir
    %stacked = nn.sequence_join %items along 0 new_axis : tensor<?x4xf32>
    ```
  }];
  let arguments = (ins NN_Sequence:$sequence, I64Attr:$axis, UnitAttr:$new_axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$sequence `along` $axis (`new_axis` $new_axis^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}
