#ifndef EDDY_CTL_BASE
#define EDDY_CTL_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Ctl_Dialect : Dialect {
  let name = "ctl";
  let cppNamespace = "::eddy::ctl";
  let summary = "In which order: loops, branches, closures and calls";
  let description = [{
    Control flow has two forms. Optimisation works on the region forms (`ctl.for`, `ctl.while`,
    `ctl.case`), and the plan is built from the function forms (`ctl.partial`, `ctl.switch`,
    `ctl.call`, over `func.func`). A program may mix them.

    Values are immutable, and the only effects are failure and random draws. An op's location names
    what failed.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Ctl_Partial : TypeDef<Ctl_Dialect, "Partial"> {
  let mnemonic = "partial";
  let summary = "a function with some of its arguments bound";
  let description = "The signature lists the arguments that are still to be given.";
  let parameters = (ins "::mlir::FunctionType":$signature);
  let assemblyFormat = "`<` $signature `>`";
}

def Ctl_Selector : AnyTypeOf<[I1, I64], "boolean or index">;

#endif
