// The Collatz series from `start`: its length by recursion, and its numbers by loops and a partial.
!Row = tensor<1xi64>
!Step = !ctl.partial<(i64) -> i64>

func.func @step(%factor: i64, %n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %odd = arith.trunci %n : i64 to i1
  %next = ctl.case %odd : i1 -> i64 {
    %half = arith.shrui %n, %one : i64
    ctl.yield %half : i64
  }, {
    %more = arith.muli %n, %factor : i64
    %even = arith.addi %more, %one : i64
    ctl.yield %even : i64
  }
  return %next : i64
}

func.func @length(%f: !Step, %n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %one : i64
  %length = ctl.case %done : i1 -> i64 {
    %next = ctl.call %f(%n) : (!Step, i64) -> i64
    %rest = ctl.call @length(%f, %next) : (!Step, i64) -> i64
    %all = arith.addi %rest, %one : i64
    ctl.yield %all : i64
  }, {
    ctl.yield %one : i64
  }
  return %length : i64
}

func.func @main(%start: i64 {ctl.name = "start"})
    -> (tensor<?xi64> {ctl.name = "doubled"}, tensor<i64> {ctl.name = "peak"}, i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %positive = arith.cmpi sgt, %start, %zero : i64
  ctl.check %positive, "cannot start from {0}"(%start)
  %f = ctl.partial @step(%three) : (i64) -> !Step
  %length = ctl.call @length(%f, %start) : (!Step, i64) -> i64

  %none = nn.sequence_empty : !nn.sequence<i64>
  %series:2 = ctl.for %zero to %length step %one carrying(%none, %start) : !nn.sequence<i64>, i64 {
  ^bb0(%i: i64, %rows: !nn.sequence<i64>, %n: i64):
    %row = nn.from_scalars %n : !Row
    %longer = nn.sequence_insert %row into %rows[%i] : !Row
    %next = ctl.call %f(%n) : (!Step, i64) -> i64
    ctl.continue with %longer, %next : !nn.sequence<i64>, i64
  }
  %numbers = nn.sequence_join %series#0 along 0 : tensor<?xi64>
  %doubled = nn.map[%length] : tensor<?xi64> {
  ^bb0(%i: i64):
    %n = nn.extract %numbers[%i] : tensor<?xi64>
    %twice = arith.addi %n, %n : i64
    nn.yield %twice : i64
  }
  %peak = nn.reduce max over(%length) : tensor<i64> {
  ^bb0(%i: i64):
    %n = nn.extract %numbers[%i] : tensor<?xi64>
    nn.yield %n : i64
  }

  %power = ctl.while carrying(%one) : i64 {
  ^bb0(%p: i64):
    %small = arith.cmpi slt, %p, %length : i64
    ctl.yield %small : i1
  } do {
  ^bb0(%p: i64):
    %twice = arith.addi %p, %p : i64
    ctl.yield %twice : i64
  }
  return %doubled, %peak, %power : tensor<?xi64>, tensor<i64>, i64
}
