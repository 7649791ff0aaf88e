include "dialects/ctl/Base.td"
include "dialects/nn/Base.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::eddy::plan";
  let summary = "Who runs when, on which memory: actors, arrows and steps";
  let description = [{
    A function is a list of numbered *actors* joined by *arrows*. A data or partial arrow is a use
    of a value. A control arrow, written `after [...]`, carries only order. A branch id leads from
    a function's exit back to the call that has that `label`.

    The arrows alone say what may run when: any order that follows them gives the same results from
    the same memory. Actors are numbered in the order of the source program, and listed in the order
    for which memory is planned.

    A kernel actor holds *steps*, which run one after another: kernel launches, scalar arithmetic,
    checks, and operations on memory and sequences.
  }];
  let dependentDialects = ["::eddy::ctl::CtlDialect", "::eddy::kernel::KernelDialect",
                           "::eddy::nn::NNDialect"];
}

class Plan_Op<string mnemonic, list<Trait> traits = []> : Op<Plan_Dialect, mnemonic, traits>;

def Plan_Actor : OpInterface<"Actor"> {
  let cppNamespace = "::eddy::plan";
  let description = "A node of the plan, with a number and the actors that it waits for.";
  let methods = [
    InterfaceMethod<"", "uint64_t", "getId">,
    InterfaceMethod<"", "void", "setId", (ins "uint64_t":$id)>,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getAfter">,
    InterfaceMethod<"", "void", "setAfter", (ins "::llvm::ArrayRef<int64_t>":$ids)>
  ];
}

class Plan_ActorOp<string mnemonic, dag inputs, string format, list<Trait> traits = []> :
    Plan_Op<mnemonic, traits # [Plan_Actor, ParentOneOf<["FuncOp", "MergeOp"]>]> {
  let arguments = !con((ins I64Attr:$id), inputs,
                       (ins DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$after));
  let assemblyFormat = "$id (`after` $after^)? " # format;
}

def Plan_FuncOp : Plan_Op<"func", [Symbol, IsolatedFromAbove, NoRegionArguments]> {
  let summary = "The actors of one function";
  let description = [{
    It starts with an entrance and ends with an exit. Once it is `scheduled`, every other actor has
    an arrow in and an arrow out, and the arrows order every two actors that conflict: on arena
    memory, on a value that one may update in place, or because the first may fail or draw.

    ```mlir
    plan.func scheduled @negate : (f32) -> f32 {
      %x = plan.entrance 0 : f32
      %y = plan.kernel 1 (%x) : (f32) -> f32 {
      ^bb0(%a: f32):
        %b = arith.negf %a : f32
        plan.yield %b : f32
      }
      plan.exit 2 (%y : f32)
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$signature,
                       UnitAttr:$scheduled);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    (`scheduled` $scheduled^)? $sym_name `:` $signature attr-dict-with-keyword $body
  }];
  let hasRegionVerifier = 1;
}

def Plan_EntranceOp : Plan_ActorOp<"entrance", (ins), "attr-dict (`:` type($arguments)^)?"> {
  let summary = "A function's way in, which gives its arguments";
  let results = (outs Variadic<AnyType>:$arguments);
}

def Plan_ExitOp : Plan_ActorOp<"exit", (ins Variadic<AnyType>:$values, UnitAttr:$unreachable),
    "(`unreachable` $unreachable^)? (` ` `(` $values^ `:` type($values) `)`)? attr-dict",
    [Terminator]> {
  let summary = "The way out of a function or of a guarded segment";
  let description = "An `unreachable` exit follows an actor that always fails, and has no values.";
  let hasVerifier = 1;
}

def Plan_KernelOp : Plan_ActorOp<"kernel",
    (ins Variadic<AnyType>:$inputs, OptionalAttr<I64Attr>:$beside), [{
    (`beside` $beside^)? ` ` `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs) $body
  }], [IsolatedFromAbove]> {
  let summary = "A group of steps, with explicit inputs and outputs";
  let description = [{
    The actors that are marked `beside N` are listed right after actor N, and form a *fork* with it:
    they may run on different threads at once. They hold only launches, and what the calling thread
    can do ahead of those.
  }];
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region SizedRegion<1>:$body);
  let hasRegionVerifier = 1;
}

def Plan_YieldOp : Plan_Op<"yield", [Pure, Terminator, ParentOneOf<["KernelOp", "ForkOp"]>]> {
  let summary = "Gives the outputs of a kernel actor";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Plan_GatherOp : Plan_ActorOp<"gather",
    (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$arguments),
    "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $result)",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Binds all the arguments of a function, for a switch to choose from";
  let description = "The partial exists only at compile time: it becomes a jump with arguments.";
  let results = (outs Ctl_Partial:$result);
}

def Plan_SwitchOp : Plan_ActorOp<"switch",
    (ins Ctl_Selector:$selector, Variadic<Ctl_Partial>:$choices),
    "` ` `(` $selector `of` $choices `)` attr-dict `:` functional-type(operands, $result)"> {
  let summary = "Selects the partial of one of several gather actors, for a call";
  let results = (outs Ctl_Partial:$result);
  let hasVerifier = 1;
}

def Plan_CallOp : Plan_ActorOp<"call",
    (ins OptionalAttr<FlatSymbolRefAttr>:$callee, Variadic<AnyType>:$arguments,
         OptionalAttr<I64Attr>:$label), [{
    (`label` $label^):(`tail`)? ($callee^)? `(` $arguments `)` attr-dict
    `:` functional-type($arguments, $results)
  }], [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The gather actor that enters a function, or the partial that a switch selected";
  let description = [{
    `label` is the branch id by which the callee's exit finds its way back: positive, and used by no
    other call. A tail call has none, because its callee returns to where its caller would have.
  }];
  let results = (outs Variadic<AnyType>:$results);
  let hasVerifier = 1;
}

def Plan_StackOp : Plan_ActorOp<"stack", (ins I64Attr:$label, Variadic<AnyType>:$values),
    "`label` $label (` ` `(` $values^ `:` type($kept) `)`)? attr-dict",
    [RangedTypesMatchWith<"it gives back what it keeps", "kept", "values", "$_self">]> {
  let summary = "Keeps values across the call before it, which may re-enter the function";
  let description = "No other value may be live across such a call.";
  let results = (outs Variadic<AnyType>:$kept);
  let hasVerifier = 1;
}

def Plan_MergeOp : Plan_ActorOp<"merge", (ins I64Attr:$switch_id, Ctl_Selector:$selector), [{
    `switch` $switch_id `on` $selector `:` type($selector) (`->` type($results)^)?
    attr-dict-with-keyword $segments
  }], [NoRegionArguments]> {
  let summary = "A switch actor, its guarded segments, and the merge actor that takes their results";
  let description = [{
    Arrows that lead into the op end at the switch, and those that lead out start at the merge.
    Inside a segment, `after` names the switch or an actor of that segment. Segments hold no calls.
  }];
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region VariadicRegion<SizedRegion<1>>:$segments);
  let hasVerifier = 1;
}

include "dialects/plan/Steps.td"
