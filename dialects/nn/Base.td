#ifndef EDDY_NN_BASE
#define EDDY_NN_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::eddy::nn";
  let summary = "What is computed: immutable tensors and sequences";
  let description = [{
    Tensors are ranked, dense and row-major. Integers are signless, and sizes and indices are `i64`.
    Scalars are ordinary `arith` and `math` values, and a constant tensor is an `arith.constant`.

    The computing ops define a tensor by index: a body gives the element at each position, and reads
    other tensors with `nn.extract`. A matrix product, a convolution and a pooling are therefore all
    an `nn.reduce`, and a gather, a pad and an activation are all an `nn.map`. Passes look at which
    elements a body reads, never at which operator it came from.

    An op lists the dynamic sizes of its result in square brackets. No op checks a size or an index:
    a `ctl.check` before it does, so no op may move above a check or out of a branch.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultTypePrinterParser = 1;
}

def NN_Sequence : TypeDef<NN_Dialect, "Sequence"> {
  let mnemonic = "sequence";
  let summary = "a list of tensors of one element type and of any shapes";
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def NN_Scalar : AnyTypeOf<[I1, I8, I16, I32, I64, F16, BF16, F32, F64], "scalar">;
def NN_Tensor : RankedTensorOf<[NN_Scalar]>;

class NN_Op<string mnemonic, list<Trait> traits = []> : Op<NN_Dialect, mnemonic, traits>;

#endif
