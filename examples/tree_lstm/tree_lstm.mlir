// A binary Tree-LSTM that recurses over a tree given as input. See docs/recursion.md.

!Children = tensor<?x2xi64>     // each node's left and right child, or -1 for none
!Features = tensor<?x16xf32>    // each node's input vector
!Weights = tensor<5x16x48xf32>  // five gates, from a node's input and both its children's h
!Gates = tensor<5x16xf32>       // input, forget left, forget right, output, update
!State = tensor<16xf32>

func.func @main(%children: !Children {ctl.name = "children"}, %x: !Features {ctl.name = "features"},
                %root: i64 {ctl.name = "root"}, %w: !Weights {ctl.name = "weights"},
                %b: !Gates {ctl.name = "bias"})
    -> (!State {ctl.name = "h"}, !State {ctl.name = "c"}) {
  %nodes = nn.dim %children[0] : !Children
  %rows = nn.dim %x[0] : !Features
  %agree = arith.cmpi eq, %nodes, %rows : i64
  ctl.check %agree, "there are {0} nodes, but features for {1}"(%nodes, %rows)
  %h, %c = ctl.call @encode(%root, %children, %x, %w, %b)
      : (i64, !Children, !Features, !Weights, !Gates) -> (!State, !State)
  return %h, %c : !State, !State
}

func.func @encode(%node: i64, %children: !Children, %x: !Features, %w: !Weights, %b: !Gates)
    -> (!State, !State) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %exists = arith.cmpi sge, %node, %c0 : i64
  %state:2 = ctl.case %exists : i1 -> !State, !State {
    %zeros = arith.constant dense<0.0> : !State
    ctl.yield %zeros, %zeros : !State, !State
  }, {
    %nodes = nn.dim %children[0] : !Children
    %inside = arith.cmpi slt, %node, %nodes : i64
    ctl.check %inside, "node {0} is not among the {1} of the tree"(%node, %nodes)
    %left = nn.extract %children[%node, %c0] : !Children
    %right = nn.extract %children[%node, %c1] : !Children
    %hl, %cl = ctl.call @encode(%left, %children, %x, %w, %b)
        : (i64, !Children, !Features, !Weights, !Gates) -> (!State, !State)
    %hr, %cr = ctl.call @encode(%right, %children, %x, %w, %b)
        : (i64, !Children, !Features, !Weights, !Gates) -> (!State, !State)

    %own = nn.view %x at affine_map<(j)[row] -> (row, j)> [%node] : !Features to !State
    %all = nn.concat %own, %hl, %hr along 0 : (!State, !State, !State) -> tensor<48xf32>
    %gates = ctl.call @gates(%all, %w, %b) : (tensor<48xf32>, !Weights, !Gates) -> !Gates
    %h, %c = ctl.call @update(%gates, %cl, %cr) : (!Gates, !State, !State) -> (!State, !State)
    ctl.yield %h, %c : !State, !State
  }
  return %state#0, %state#1 : !State, !State
}

// sigmoid(w v + b), but tanh for the update.
func.func @gates(%v: tensor<48xf32>, %w: !Weights, %b: !Gates) -> !Gates {
  %update = arith.constant 4 : i64
  %width = arith.constant 48 : i64
  %one = arith.constant 1.0 : f32
  %gates = nn.reduce add over(%width) : !Gates {
  ^bb0(%gate: i64, %j: i64, %k: i64):
    %weight = nn.extract %w[%gate, %j, %k] : !Weights
    %value = nn.extract %v[%k] : tensor<48xf32>
    %product = arith.mulf %weight, %value : f32
    nn.yield %product : f32
  } then {
  ^bb0(%gate: i64, %j: i64, %sum: f32):
    %bias = nn.extract %b[%gate, %j] : !Gates
    %z = arith.addf %sum, %bias : f32
    %minus_z = arith.negf %z : f32
    %exp = math.exp %minus_z : f32
    %divisor = arith.addf %one, %exp : f32
    %sigmoid = arith.divf %one, %divisor : f32
    %tanh = math.tanh %z : f32
    %is_update = arith.cmpi eq, %gate, %update : i64
    %result = arith.select %is_update, %tanh, %sigmoid : f32
    nn.yield %result : f32
  }
  return %gates : !Gates
}

// c = i u + fl cl + fr cr, and h = o tanh(c).
func.func @update(%gates: !Gates, %cl: !State, %cr: !State) -> (!State, !State) {
  %input = arith.constant 0 : i64
  %forget_left = arith.constant 1 : i64
  %forget_right = arith.constant 2 : i64
  %output = arith.constant 3 : i64
  %update = arith.constant 4 : i64
  %c = nn.map : !State {
  ^bb0(%j: i64):
    %i = nn.extract %gates[%input, %j] : !Gates
    %u = nn.extract %gates[%update, %j] : !Gates
    %fl = nn.extract %gates[%forget_left, %j] : !Gates
    %fr = nn.extract %gates[%forget_right, %j] : !Gates
    %l = nn.extract %cl[%j] : !State
    %r = nn.extract %cr[%j] : !State
    %fresh = arith.mulf %i, %u : f32
    %with_left = math.fma %fl, %l, %fresh : f32
    %with_both = math.fma %fr, %r, %with_left : f32
    nn.yield %with_both : f32
  }
  %h = nn.map : !State {
  ^bb0(%j: i64):
    %o = nn.extract %gates[%output, %j] : !Gates
    %cell = nn.extract %c[%j] : !State
    %squashed = math.tanh %cell : f32
    %shown = arith.mulf %o, %squashed : f32
    nn.yield %shown : f32
  }
  return %h, %c : !State, !State
}
