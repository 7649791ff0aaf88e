// RUN: eddy-opt %s --split-input-file --verify-diagnostics

plan.func scheduled @arena_reuse : () -> () {
  plan.entrance 0
  plan.kernel 1 after [0] () : () -> () {
    %t = plan.slot 0 : tensor<32xf32>
    %n = nn.dim %t[0] : tensor<32xf32>
    plan.yield
  }
  // expected-error @+1 {{needs a control arrow from actor 1: they use the same arena memory}}
  plan.kernel 2 after [0] () : () -> () {
    %t = plan.slot 64 : tensor<4xf32>
    plan.yield
  }
  plan.exit 3 after [1, 2]
}

// -----

!T = tensor<4xf32>
plan.func scheduled @update : (!T) -> () {
  %x = plan.entrance 0 : !T
  plan.kernel 1 (%x) : (!T) -> () {
  ^bb0(%t: !T):
    %n = nn.dim %t[0] : !T
    plan.yield
  }
  // expected-error @+1 {{needs a control arrow from actor 1: one reads a value that the other may update in place}}
  plan.kernel 2 (%x) : (!T) -> () {
  ^bb0(%t: !T):
    %u = nn.grow %t : !T to !T
    plan.yield
  }
  plan.exit 3 after [1, 2]
}

// -----

plan.func scheduled @failure : (i1, i64) -> () {
  %c, %n = plan.entrance 0 : i1, i64
  plan.kernel 1 (%c) : (i1) -> () {
  ^bb0(%valid: i1):
    ctl.check %valid, "division by zero"
    plan.yield
  }
  // expected-error @+1 {{needs a control arrow from actor 1: the first may fail the run or draw}}
  plan.kernel 2 (%n) : (i64) -> () {
  ^bb0(%d: i64):
    %r = arith.remsi %d, %d : i64
    plan.yield
  }
  plan.exit 3 after [1, 2]
}

// -----

plan.func scheduled @call : () -> () {
  plan.entrance 0
  plan.kernel 1 after [0] () : () -> () { plan.yield }
  // expected-error @+1 {{needs a control arrow from actor 1: nothing moves past a tail call or one that may re-enter}}
  plan.call 2 after [0] tail @call() : () -> ()
  plan.exit 3 after [1, 2]
}

// -----

plan.func scheduled @callee_memory : () -> () {
  plan.entrance 0
  plan.kernel 1 after [0] () : () -> () {
    %t = plan.slot 0 : tensor<f32>
    plan.yield
  }
  // expected-error @+1 {{needs a control arrow from actor 1: they use the same arena memory}}
  plan.call 2 after [0] label 1 @callee_memory() : () -> ()
  plan.exit 3 after [1, 2]
}

// -----

plan.func @cycle : () -> () {
  plan.entrance 0
  // expected-error @+1 {{waits for actor 2, which is not listed earlier}}
  plan.kernel 1 after [2] () : () -> () { plan.yield }
  plan.kernel 2 after [1] () : () -> () { plan.yield }
  plan.exit 3
}

// -----

plan.func @listed_later : () -> () {
  plan.entrance 0
  // expected-error @+1 {{waits for actor 2, which is not listed earlier}}
  plan.kernel 1 after [2] () : () -> () { plan.yield }
  plan.exit 2
}

// -----

plan.func @unknown_actor : () -> () {
  plan.entrance 0
  // expected-error @+1 {{waits for actor 7, which is not beside it}}
  plan.exit 1 after [7]
}

// -----

plan.func scheduled @unfed : () -> () {
  plan.entrance 0
  // expected-error @+1 {{is not fed: no arrow leads to it}}
  plan.kernel 1 () : () -> () { plan.yield }
  plan.exit 2 after [0, 1]
}

// -----

plan.func @unfed_input : () -> () {
  plan.entrance 0
  // expected-error @+1 {{has 0 inputs, but needs 1}}
  plan.kernel 1 () : () -> () {
  ^bb0(%x: f32):
    plan.yield
  }
  plan.exit 2
}

// -----

plan.func scheduled @dead_end : () -> () {
  plan.entrance 0
  // expected-error @+1 {{has no path of arrows to the exit}}
  plan.kernel 1 after [0] () : () -> () { plan.yield }
  plan.exit 2 after [0]
}

// -----

plan.func @beside : () -> () {
  plan.entrance 0
  plan.kernel 1 () : () -> () { plan.yield }
  // expected-error @+1 {{waits for an actor that it runs beside}}
  plan.kernel 2 after [1] beside 1 () : () -> () { plan.yield }
  plan.exit 3
}

// -----

plan.func @draws_in_fork : () -> () {
  plan.entrance 0
  plan.kernel 1 () : () -> () { plan.yield }
  // expected-error @+1 {{cannot be part of a fork}}
  plan.kernel 2 beside 1 () : () -> () {
    %key = ctl.draw
    plan.yield
  }
  plan.exit 3
}

// -----

plan.func @same_number : () -> () {
  plan.entrance 0
  // expected-error @+1 {{has the number of another actor}}
  plan.exit 0
}

// -----

// expected-error @+1 {{must start with an entrance}}
plan.func @no_entrance : () -> () {
  plan.exit 0
}

// -----

plan.func @shared_label : () -> () {
  plan.entrance 0
  plan.call 1 label 1 @shared_label() : () -> ()
  // expected-error @+1 {{has label 1, which is not its own to take}}
  plan.call 2 label 1 @shared_label() : () -> ()
  plan.exit 3
}

// -----

plan.func @stack_label : () -> () {
  plan.entrance 0
  plan.call 1 label 1 @stack_label() : () -> ()
  // expected-error @+1 {{has label 2, but does not follow that call}}
  plan.stack 2 label 2
  plan.exit 3
}

// -----

plan.func @not_kept : (f32) -> f32 {
  %x = plan.entrance 0 : f32
  %y = plan.call 1 label 1 @not_kept(%x) : (f32) -> f32
  // expected-error @+1 {{must keep every value that is live across its call}}
  plan.stack 2 label 1
  plan.exit 3 (%x : f32)
}

// -----

plan.func @not_tail : (f32) -> f32 {
  %x = plan.entrance 0 : f32
  // expected-error @+1 {{has no label, but is not a tail call}}
  %y = plan.call 1 tail @not_tail(%x) : (f32) -> f32
  plan.exit 2 (%x : f32)
}

// -----

plan.func @segment_results : (i1, f32) -> () {
  %c, %x = plan.entrance 0 : i1, f32
  %y = plan.merge 4 switch 1 on %c : i1 -> f32 {
    plan.exit 2 (%x : f32)
  }, {
    // expected-error @+1 {{has 'i1' as result 0, but needs 'f32'}}
    plan.exit 3 (%c : i1)
  }
  plan.exit 5
}

// -----

plan.func @choice_results : (i1) -> () {
  %c = plan.entrance 0 : i1
  // expected-error @+1 {{has 1 results, but needs 0}}
  %p = plan.gather 1 @choice_results(%c) : (i1) -> !ctl.partial<() -> f32>
  plan.exit 2
}

// -----

!Ready = !ctl.partial<() -> ()>
plan.func @not_gathered : (i64, !Ready) -> () {
  %n, %p = plan.entrance 0 : i64, !Ready
  // expected-error @+1 {{can only choose between gather actors}}
  %s = plan.switch 1 (%n of %p) : (i64, !Ready) -> !Ready
  plan.exit 2
}

// -----

plan.func @call_in_segment : (i64) -> () {
  %n = plan.entrance 0 : i64
  plan.merge 4 switch 1 on %n : i64 {
    // expected-error @+1 {{cannot be in a guarded segment}}
    plan.call 2 label 1 @call_in_segment(%n) : (i64) -> ()
    plan.exit 3
  }
  plan.exit 5
}

// -----

func.func @missing_kernel(%t: tensor<f32>, %n: i64) {
  // expected-error @+1 {{refers to @kernels::@k, which is not defined}}
  %u = plan.launch @kernels::@k into %t : tensor<f32> work %n
  return
}
