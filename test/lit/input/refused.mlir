// Each part is outside the input language, and must be refused with the message that it shows.

// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{part} =
// DEFINE: %{refuse} = not eddyc compile %t/%{part}.mlir -o %t/out.so 2> %t/message && \
// DEFINE:   FileCheck %t/%{part}.mlir < %t/message && not ls %t/out.so

//--- syntax.mlir
// REDEFINE: %{part} = syntax
// RUN: %{refuse}
// CHECK: syntax.mlir:{{[0-9:]+}} error: expected
func.func @main( {

//--- no-main.mlir
// REDEFINE: %{part} = no-main
// RUN: %{refuse}
// CHECK: has no function @main
func.func @other() { return }

//--- declaration.mlir
// REDEFINE: %{part} = declaration
// RUN: %{refuse}
// CHECK: must be at the top level, not be named @kernels, and end in return or ctl.fail
func.func private @main()

//--- reserved.mlir
// REDEFINE: %{part} = reserved
// RUN: %{refuse}
// CHECK: not be named @kernels
func.func @kernels() { return }

//--- top-level.mlir
// REDEFINE: %{part} = top-level
// RUN: %{refuse}
// CHECK: 'arith.constant' op must be inside a function
%c = arith.constant 0 : i64

//--- blocks.mlir
// REDEFINE: %{part} = blocks
// RUN: %{refuse}
// CHECK: must have one block in each region
func.func @main() {
  cf.br ^next
^next:
  return
}

//--- index.mlir
// REDEFINE: %{part} = index
// RUN: %{refuse}
// CHECK: has a type that is not a scalar, a ranked tensor, a sequence or a partial
func.func @main(%i: index) { return }

//--- unranked.mlir
// REDEFINE: %{part} = unranked
// RUN: %{refuse}
// CHECK: has a type that is not a scalar
func.func @main() -> tensor<*xf32> { ctl.fail "no value" }

//--- rank.mlir
// REDEFINE: %{part} = rank
// RUN: %{refuse}
// CHECK: has a tensor of more axes than the runtime allows
func.func @main(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x?xf32>) { return }

//--- tensor-arith.mlir
// REDEFINE: %{part} = tensor-arith
// RUN: %{refuse}
// CHECK: 'arith.addf' op may only work on scalars
func.func @main(%x: tensor<4xf32>) {
  %y = arith.addf %x, %x : tensor<4xf32>
  return
}

//--- func-call.mlir
// REDEFINE: %{part} = func-call
// RUN: %{refuse}
// CHECK: 'func.call' op is written ctl.call
func.func @main() {
  func.call @main() : () -> ()
  return
}

//--- plan.mlir
// REDEFINE: %{part} = plan
// RUN: %{refuse}
// CHECK: 'plan.tick' op is not part of the input language
func.func @main() {
  plan.tick
  return
}

//--- call-in-scf.mlir
// REDEFINE: %{part} = call-in-scf
// RUN: %{refuse}
// CHECK: 'ctl.call' op is not scalar work
func.func @main(%c: i1) {
  scf.if %c { ctl.call @main(%c) : (i1) -> () }
  return
}

//--- attribute.mlir
// REDEFINE: %{part} = attribute
// RUN: %{refuse}
// CHECK: has an attribute that is not part of the input language
func.func @main() {
  return {callee = @missing}
}

//--- no-bytes.mlir
// REDEFINE: %{part} = no-bytes
// RUN: %{refuse}
// CHECK: does not hold all its elements
func.func @main() {
  %w = arith.constant dense_resource<absent> : tensor<4xf32>
  return
}

//--- routine.mlir
// REDEFINE: %{part} = routine
// RUN: %{refuse}
// CHECK: 'nn.routine' op is not part of the input language
func.func @main() -> tensor<4xf32> {
  %y = nn.routine "free"() : () -> tensor<4xf32>
  return %y : tensor<4xf32>
}

//--- partial-port.mlir
// REDEFINE: %{part} = partial-port
// RUN: %{refuse}
// CHECK: input 0 of @main is a partial, which cannot leave the program
func.func @main(%p: !ctl.partial<() -> ()>) { return }

//--- same-name.mlir
// REDEFINE: %{part} = same-name
// RUN: %{refuse}
// CHECK: two inputs of @main are named 'x'
func.func @main(%a: f32 {ctl.name = "x"}, %b: f32 {ctl.name = "x"}) { return }

//--- odd-name.mlir
// REDEFINE: %{part} = odd-name
// RUN: %{refuse}
// CHECK: the ctl.name of input 0 of @main must be a string
func.func @main(%a: f32 {ctl.name = 3}) { return }

//--- splat.mlir
// REDEFINE: %{part} = splat
// RUN: %{refuse}
// CHECK: is too large to store
func.func @main() {
  %w = arith.constant dense<1.0> : tensor<4000000x4000000xf32>
  return
}

//--- concat.mlir
// REDEFINE: %{part} = concat
// RUN: %{refuse}
// CHECK: has pieces whose shapes do not add up
func.func @main(%x: tensor<4xf32>) {
  %y = nn.concat %x, %x along 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<7xf32>
  return
}

//--- math.mlir
// REDEFINE: %{part} = math
// RUN: %{refuse}
// CHECK: 'math.isnormal' op is not part of the input language
func.func @main(%x: f32) {
  %y = math.isnormal %x : f32
  return
}
