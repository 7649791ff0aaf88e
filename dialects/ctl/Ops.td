include "dialects/ctl/Base.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/CallInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Ctl_Op<string mnemonic, list<Trait> traits = []> : Op<Ctl_Dialect, mnemonic, traits>;

// The op may itself fail, depending on its operands. Its regions have effects of their own.
def Ctl_MayFail : DeclareOpInterfaceMethods<MemoryEffectsOpInterface>;

class Ctl_LoopOp<string mnemonic, list<string> loopMethods, list<Trait> traits = []> :
    Ctl_Op<mnemonic, traits # [RecursiveMemoryEffects,
    RangedTypesMatchWith<"results are the carried values", "results", "inits", "$_self">,
    DeclareOpInterfaceMethods<RegionBranchOpInterface, ["getEntrySuccessorOperands"]>,
    DeclareOpInterfaceMethods<LoopLikeOpInterface, loopMethods # ["getRegionIterArgs"]>]>;

def Ctl_PassesValuesOn : DeclareOpInterfaceMethods<RegionBranchTerminatorOpInterface>;

// Region forms

def Ctl_CaseOp : Ctl_Op<"case", [Ctl_MayFail, RecursiveMemoryEffects, NoRegionArguments,
    DeclareOpInterfaceMethods<RegionBranchOpInterface, ["getEntrySuccessorRegions"]>]> {
  let summary = "Runs one of several regions";
  let description = [{
    `false` selects the first arm and `true` the second. An index selects the arm of that number,
    and fails the run if there is none. An arm ends in `ctl.yield` or `ctl.fail`.

    A `guarded` case stays in its function when the plan is built.

    ```mlir
    %y = ctl.case %positive : i1 -> f32 {
      ctl.yield %zero : f32
    }, {
      ctl.yield %x : f32
    }
    ```
  }];
  let arguments = (ins Ctl_Selector:$selector, UnitAttr:$guarded);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region VariadicRegion<SizedRegion<1>>:$arms);
  let builders = [
    OpBuilder<(ins "::mlir::TypeRange":$types, "::mlir::Value":$selector, "unsigned":$arms), [{
      build($_builder, $_state, types, selector, false, arms);
    }]>
  ];
  let assemblyFormat = [{
    (`guarded` $guarded^)? $selector `:` type($selector) (`->` type($results)^)?
    attr-dict-with-keyword $arms
  }];
  let hasVerifier = 1;
}

def Ctl_ForOp : Ctl_LoopOp<"for", ["getLoopInductionVars"],
                           [Ctl_MayFail, AttrSizedOperandSegments]> {
  let summary = "A counted loop, which may end early";
  let description = [{
    The counter goes from `start` towards `limit`, which it never reaches, in steps of `delta`. A
    delta that points away from the limit gives no trips, and a delta of zero fails the run. Any
    `i64` values are allowed: nothing overflows.

    The body takes the counter and the carried values, and ends in `ctl.continue` or `ctl.fail`.
    If there is an `if` operand and it is false, there are no trips.

    ```mlir
    %sum = ctl.for %c0 to %n step %c1 carrying(%zero) : i64 {
    ^bb0(%i: i64, %total: i64):
      %next = arith.addi %total, %i : i64
      %more = arith.cmpi slt, %next, %cap : i64
      ctl.continue if %more with %next : i64
    }
    ```
  }];
  let arguments = (ins I64:$start, I64:$limit, I64:$delta, Optional<I1>:$condition,
                       Variadic<AnyType>:$inits);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $start `to` $limit `step` $delta (`if` $condition^)?
    (`carrying` `(` $inits^ `)` `:` type($results))? attr-dict-with-keyword $body
  }];
  let hasVerifier = 1;
}

def Ctl_ContinueOp : Ctl_Op<"continue", [Pure, Terminator, HasParent<"ForOp">,
                                         AttrSizedOperandSegments, Ctl_PassesValuesOn]> {
  let summary = "Ends a trip of `ctl.for`, and the loop too if the condition is false";
  let arguments = (ins Optional<I1>:$condition, Variadic<AnyType>:$values);
  let assemblyFormat = "(`if` $condition^)? (`with` $values^ `:` type($values))? attr-dict";
}

def Ctl_WhileOp : Ctl_LoopOp<"while", []> {
  let summary = "A loop that runs while a condition holds";
  let description = [{
    Both regions take the carried values. The first yields whether to make another trip, and the
    second yields the next values.

    ```mlir
    %power = ctl.while carrying(%c1) : i64 {
    ^bb0(%p: i64):
      %small = arith.cmpi slt, %p, %n : i64
      ctl.yield %small : i1
    } do {
    ^bb0(%p: i64):
      %twice = arith.addi %p, %p : i64
      ctl.yield %twice : i64
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inits);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$condition, SizedRegion<1>:$body);
  let assemblyFormat = [{
    (`carrying` `(` $inits^ `)` `:` type($results))? attr-dict-with-keyword $condition `do` $body
  }];
  let hasVerifier = 1;
}

def Ctl_YieldOp : Ctl_Op<"yield", [Pure, Terminator, ParentOneOf<["CaseOp", "WhileOp"]>,
                                   Ctl_PassesValuesOn]> {
  let summary = "Ends a region of `ctl.case` or `ctl.while`";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

// Failure

def Ctl_FailOp : Ctl_Op<"fail", [Terminator, MemoryEffects<[MemWrite]>]> {
  let summary = "Ends the run with an error";
  let description = [{
    It may end any function, arm or loop body, whatever that should have given. `{0}`, `{1}`, ... in
    the message stand for the values, and `{{` for a brace.

    ```mlir
    ctl.fail "cannot reshape {0} elements into pairs"(%n)
    ```
  }];
  let arguments = (ins StrAttr:$message, Variadic<I64>:$values);
  let assemblyFormat = "$message (`(` $values^ `)`)? attr-dict";
  let hasVerifier = 1;
}

def Ctl_CheckOp : Ctl_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the run, as `ctl.fail` does, unless a condition holds";
  let description = [{
    ```mlir
    ctl.check %inside, "index {0} is out of range for size {1}"(%i, %n)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<I64>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

// Random numbers

def Ctl_DrawOp : Ctl_Op<"draw", [MemoryEffects<[MemWrite]>]> {
  let summary = "The next 64 bits of the context's random stream";
  let description = [{
    The stream starts from the context's seed and goes on from run to run. A random tensor is an
    `nn.map` that hashes one draw with each element's position.

    ```mlir
    %key = ctl.draw
    ```
  }];
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

// Function forms

// Gives arguments to either a named function or a partial.
class Ctl_ApplyOp<string mnemonic, list<Trait> traits = []> : Ctl_Op<mnemonic, traits # [
    AttrSizedOperandSegments, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  dag applied = (ins OptionalAttr<FlatSymbolRefAttr>:$callee, Optional<Ctl_Partial>:$target,
                     Variadic<AnyType>:$arguments);
  let arguments = applied;
  let assemblyFormat = [{
    ($target^):($callee)? `(` $arguments `)` attr-dict `:` functional-type(operands, results)
  }];
  let hasCanonicalizeMethod = 1;
}

def Ctl_PartialOp : Ctl_ApplyOp<"partial", [Pure]> {
  let summary = "Binds the leading arguments of a function or of a partial";
  let description = [{
    The result is a value like any other: it can be passed, returned, carried and bound further.

    ```mlir
    %scale = ctl.partial @multiply(%gain) : (f32) -> !ctl.partial<(f32) -> f32>
    %ready = ctl.partial %scale(%x) : (!ctl.partial<(f32) -> f32>, f32) -> !ctl.partial<() -> f32>
    ```
  }];
  let results = (outs Ctl_Partial:$result);
}

def Ctl_SwitchOp : Ctl_Op<"switch", [Ctl_MayFail]> {
  let summary = "Selects one of several partials";
  let description = [{
    The selector works as that of `ctl.case`.

    ```mlir
    %next = ctl.switch %more : i1 of %done, %again : !ctl.partial<() -> f32>
    ```
  }];
  let arguments = (ins Ctl_Selector:$selector, Variadic<Ctl_Partial>:$choices);
  let results = (outs Ctl_Partial:$result);
  let assemblyFormat = [{
    $selector `:` type($selector) `of` $choices attr-dict `:` qualified(type($result))
    `` custom<Repeated>(ref($choices), ref(type($result)), type($choices))
  }];
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def Ctl_CallOp : Ctl_ApplyOp<"call", [DeclareOpInterfaceMethods<CallOpInterface>]> {
  let summary = "Calls a function or a partial";
  let description = [{
    Calls may recurse. One whose results its function returns at once, also from within the arms of
    a `ctl.case`, is a tail call and takes no memory. Other recursive calls take a frame on the heap,
    up to the context's depth limit.

    ```mlir
    %a = ctl.call @multiply(%gain, %x) : (f32, f32) -> f32
    %b = ctl.call %scale(%x) : (!ctl.partial<(f32) -> f32>, f32) -> f32
    ```
  }];
  let arguments = !con(applied, (ins OptionalAttr<DictArrayAttr>:$arg_attrs,
                                     OptionalAttr<DictArrayAttr>:$res_attrs));
  let results = (outs Variadic<AnyType>:$results);
  let builders = [
    OpBuilder<(ins "::mlir::TypeRange":$types, "::mlir::FlatSymbolRefAttr":$callee,
                   "::mlir::Value":$target, "::mlir::ValueRange":$arguments), [{
      build($_builder, $_state, types, callee, target, arguments, nullptr, nullptr);
    }]>
  ];
}
