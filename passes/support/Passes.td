include "mlir/Pass/PassBase.td"

class ModulePass<string flag> : Pass<flag, "::mlir::ModuleOp"> {
  let dependentDialects = ["::eddy::plan::PlanDialect"];
}

defvar Shuffling = [
  Option<"shuffle", "shuffle", "bool", "false",
         "Take a random order among those that are allowed, to test that any of them will do">,
  Option<"seed", "seed", "uint64_t", "0", "Selects that order">
];

def VerifyStagePass : ModulePass<"verify-stage"> {
  let summary = "Check what may remain after a stage";
  let description = [{
    Refuses the ops that this stage or an earlier one removes, those that only a later one makes, a
    kernel without exactly one form, and a plan without control arrows. It ends every stage.
  }];
  let options = [Option<"stage", "stage", "std::string", "\"import\"", "The stage, as `--emit` names it">];
}

// Culling

def CullBranchesPass : ModulePass<"cull-branches"> {
  let summary = "Remove what cannot run";
  let description = [{
    Removes the arms that a constant, an enclosing branch or an earlier check rules out, also across
    calls; branches whose arms are equal; loops of no trips; carried values and results that nothing
    needs; and functions that nothing reaches. A branch whose other arms fail becomes a check, and a
    cheap one that cannot fault becomes a select.

    ```mlir
    %y = ctl.case %c : i1 -> i64 {      // becomes
      ctl.yield %a : i64                //   %y = arith.select %c, %b, %a : i64
    }, {
      %z = ctl.case %c : i1 -> i64 { ctl.fail "never" }, { ctl.yield %b : i64 }
      ctl.yield %z : i64
    }
    ```

    The module's `ctl.culled` attribute records each decision, for `eddyc inspect`.
  }];
  let statistics = [Statistic<"culled", "culled", "Branches and loops removed">];
}

// Loops

def HoistInvariantsPass : ModulePass<"hoist-invariants"> {
  let summary = "Move what every trip would repeat out of `ctl.for`";
  let description = [{
    Scalar work that cannot fault simply moves. Checks and tensor work move only if every trip runs
    them, and only into a branch that is taken when there is a trip. After a check that stays in the
    loop, tensor work moves only if all its reads are plainly in range.
  }];
  let statistics = [Statistic<"hoisted", "hoisted", "Ops moved out of a loop">];
}

def BatchProjectionsPass : ModulePass<"batch-projections"> {
  let summary = "Multiply many rows by a weight at once, ahead of the trips that need them";
  let description = [{
    In a loop without an early exit, a product of a constant with the row that the counter selects
    from a fixed tensor reads the whole weight on every trip. The loop is cut into chunks, and one
    matrix product before each chunk serves all its trips. Only rows that exist are read.
  }];
  let statistics = [Statistic<"batched", "batched", "Products moved ahead of their loop">];
}

def ForToWhilePass : ModulePass<"for-to-while"> {
  let summary = "Turn `ctl.for` into `ctl.while`";
  let description = [{
    With a delta of 1 the counter is compared with the limit. Otherwise the loop counts down a number
    of trips, computed in unsigned arithmetic so that no bounds overflow.

    ```mlir
    ctl.for %c0 to %n step %c1 {        // becomes
    ^bb0(%i: i64):                      //   ctl.while carrying(%c0) : i64 {
      ...                               //     ... arith.cmpi slt, %i, %n ...
      ctl.continue                      //   } do {
    }                                   //     ... arith.addi %i, %c1 ...
    ```
  }];
}

// Kernels

def FoldWeightsPass : ModulePass<"fold-weights"> {
  let summary = "Evaluate views and concatenations of large constants, and keep narrow ones narrow";
  let description = [{
    This exposes weights that an exporter hid behind slices, so that they can be packed. A view that
    is larger than its source, or out of range, stays as it is. A weight of 16-bit floats that the model
    widens is widened where it is read.
  }];
}

def FormAttentionPass : ModulePass<"form-attention"> {
  let summary = "Make one op of a product, a softmax and a product";
  let description = [{
    It follows the weights of a product back through maps and reshapes to a softmax, and its scores to a
    product of queries and keys. Scales, masks and repeated heads on the way move into the regions of an
    `nn.attention`. Nothing else may use the scores or the weights.
  }];
  let statistics = [Statistic<"formed", "formed", "Attentions found">];
}

def ChooseLayoutsPass : ModulePass<"choose-layouts"> {
  let summary = "Order the axes of each map and reduction for vector code";
  let description = [{
    A product with a constant gets the constant's own axis innermost, which makes a convolution
    channels-last. Other ops follow the order of their largest input, so that a layout carries on
    through a network, also across concatenations and branches. A tensor that a loop appends to, such as a
    key-value cache, gets its growing axis outermost. Axes of size 1 are dropped. A view
    restores the original shape, and costs nothing where it is only read by index.
  }];
}

def MaterializePass : ModulePass<"materialize"> {
  let summary = "Spell out the copies that views and concatenations need";
  let description = [{
    A view that is used whole, and is not a consecutive part of its source, becomes an `nn.map`. A
    concatenation becomes one `nn.scatter` per piece. If it appends to a value that a loop carries,
    that value grows in place.

    In a loop, the parts of a tensor or a sequence that are read after its update are read before it
    instead, and a slice that outlives a scatter is copied. The update then need not copy the whole.
  }];
}

def FusePass : ModulePass<"fuse"> {
  let summary = "Compute elements where they are read";
  let description = [{
    A map is inlined into its readers if that computes no more elements than before, or few more and
    cheap ones. Reductions that will share a kernel count once. A map that alone reads a reduction, element for element, becomes its epilogue.
    Nothing moves into a loop or a branch, or past an update of a tensor that it reads.
  }];
  let statistics = [Statistic<"inlined", "inlined", "Maps inlined into their readers">,
                    Statistic<"epilogues", "epilogues", "Maps made epilogues">];
}

def ChunkAttentionPass : ModulePass<"chunk-attention"> {
  let summary = "Compute attention a few rows at a time";
  let description = [{
    This serves what is no `nn.attention`, such as very wide heads or weights that are rounded. Where a product of two variable tensors,
    or a softmax, leads row by row into another such product, the whole chain runs in loops over the
    matrices and over chunks of their rows. The scores then stay in the cache, and never
    exist at once. The arithmetic is the same.

    It applies from 2^20 scores on, with at least 2^16 in a matrix. Where the sizes are not fixed, a
    branch tests that at run time.
  }];
}

def WinogradPass : ModulePass<"winograd"> {
  let summary = "Compute 3x3 convolutions in 4x4 tiles";
  let description = [{
    A convolution becomes transforms of its input and its weights, 36 products, and an output transform
    that takes over the epilogue. That is a quarter of the multiplications. A `ctl.case` keeps the
    direct product for [inputs on which the method would show](cpu.md#winograds-method).

    It applies to ungrouped f32 convolutions with packed weights and unit strides, at least 16 input
    and output channels, and a fixed image of at least 16 tiles. Layers of more than 80 by 80 channels
    need 48 tiles.
  }];
  let dependentDialects = ["::eddy::plan::PlanDialect", "::mlir::scf::SCFDialect"];
}

def PackWeightsPass : ModulePass<"pack-weights"> {
  let summary = "Store constants in the order in which kernels read them";
  let description = [{
    The constant operand of a product is cut into zero-padded panels of columns, which serve both
    matrix-matrix and matrix-vector code. The product reads it through a `kernel.decode`. Other constants
    are transposed so that vector loads are consecutive. Where a table is both gathered from and multiplied
    by, as a tied embedding is, the gather reads the panels too.

    Unsigned bytes times signed ones are packed in groups of four if any of the processors multiplies
    those. Otherwise the unsigned factor is widened to 16 bits first.
  }];
  let options = [
    Option<"panelBits", "panel-bits", "int64_t", "512", "The width of a panel">,
    Option<"pairs", "pairs", "bool", "false",
           "Put two terms of 16-bit integers side by side in each column, if their number is even">,
    Option<"bytes", "bytes", "bool", "false", "Put four terms of bytes side by side in each column">,
    Option<"marks", "marks", "bool", "false", "Mark the groups of bytes whose products fit 16 bits, if most do">,
    Option<"half", "half", "bool", "false",
           "Store f32 panels as f16, unless one overflows or the product is marked `exact`">
  ];
}

def ExpandBlocksPass : ModulePass<"expand-blocks"> {
  let summary = "Spell out the reads of a quantised weight that no contraction will make";
  let description = [{
    Such a read computes its element from the code, the zero point and the scale. The weight keeps its
    size either way.
  }];
  let options = [Option<"levels", "levels", "bool", "false",
                        "Also spell out the reads of contractions whose codes stand for levels">];
}

def OutlineKernelsPass : ModulePass<"outline-kernels"> {
  let summary = "Turn maps, reductions and scatters into kernels and launches";
  let description = [{
    Each read whose position is linear in the indices gets a view. Loops of one trip are dropped, loops
    that walk every view as one are merged, and what remains decides the kernel's form. Nearby
    reductions with the same loops and a read in common become one kernel with several results.
    Identical kernels are shared. Afterwards every tensor is explicitly allocated, aliased or written.
  }];
  let statistics = [Statistic<"shared", "shared", "Launches of a kernel that already existed">];
}

// The GPU

def PlaceDevicesPass : ModulePass<"place-devices"> {
  let summary = "Put the program on the GPU, but for the routines that have no device code";
  let description = [{
    Such a routine is marked `on_cpu`, with the reason. A tensor is copied only where it changes
    device: weights exist on both, and what one routine hands to the next stays on the host.
  }];
}

def ReadOnDevicePass : ModulePass<"read-on-device"> {
  let summary = "Let kernels read the scalars that only kernels need";
  let description = [{
    Control code that reads a kernel's result must wait for it. Where the element, such as the sum
    of a softmax, only becomes an argument of later launches, those read the tensor themselves.
  }];
}

def HalveTensorsPass : ModulePass<"halve-tensors"> {
  let summary = "Store the tensors around matrix products as f16";
  let description = [{
    It applies to an f32 tensor that passes only from one kernel to others, and that comes from a
    product or from such a tensor, or is read by products alone. The inputs and results of other
    reductions, as in a softmax or a normalisation, stay f32. So does all arithmetic.
  }];
}

// Functions

def ResolvePartialsPass : ModulePass<"resolve-partials"> {
  let summary = "Give each call of a partial its possible callees";
  let description = [{
    A call of a switch becomes a branch of calls. A partial that is still a value after that becomes
    a record, and is called through one function per type, which branches on the site that made it.
    Only calls by name remain.
  }];
}

def BranchToMergePass : ModulePass<"branch-to-merge"> {
  let summary = "Keep branches without calls or loops in their function";
  let description = [{
    Marks such a `ctl.case` as `guarded`. In the plan it becomes guarded segments and a merge actor.
  }];
}

def RegionsToCallsPass : ModulePass<"regions-to-calls"> {
  let summary = "Turn the remaining regions into functions, partials, switches and calls";
  let description = [{
    Each arm becomes a function of what it captures. A while loop becomes a function that switches
    between returning and a body, which ends in a tail call.

    ```mlir
    %r = ctl.case %c : i1 -> f32 {      // becomes
      ... %x ...                        //   %p = ctl.partial @arm_0(%x)
    }, {                                //   %q = ctl.partial @arm_1(%y)
      ... %y ...                        //   %s = ctl.switch %c : i1 of %p, %q
    }                                   //   %r = ctl.call %s()
    ```
  }];
}

// The plan

def BuildPlanPass : ModulePass<"build-plan"> {
  let summary = "Group steps into kernel actors, and make actors of the control ops";
  let description = [{
    The steps between two control ops are cut into chains. A step joins the chain that has all its
    users, so a straight run of steps is one kernel actor, and heavy branches that do not depend on each
    other get one each. A call that may re-enter its function gets a stack actor. On a GPU, the steps
    are grouped by device instead, and copies get actors of their own.
  }];
}

def ScheduleActorsPass : ModulePass<"schedule-actors"> {
  let summary = "Choose an order of the actors for low peak memory, and which run side by side";
  let description = [{
    A list scheduler tries two orders that data, effects and updates in place allow. One is the
    source's. In the other, an actor that frees memory runs at once, and any other only when its results
    are wanted. That one is taken if it saves an eighth of the estimated peak.

    Actors that are ready together, and whose launches may be too small to split, form a fork if the
    other threads could take enough work off the calling one, and if that adds little to the peak.
  }];
  let options = Shuffling;
  let statistics = [Statistic<"forks", "forks", "Sets of actors that run side by side">];
}

def PlanMemoryPass : ModulePass<"plan-memory"> {
  let summary = "Place temporaries of known size in the arena";
  let description = [{
    A tensor gets a slot unless it leaves its function or segment, is stored in a sequence or is kept
    across a call that may re-enter. In the order in which the actors are listed, slots are reused once
    their last reader has run, but not across the actors of a fork. A callee's slots lie above those
    that are live in its callers.
  }];
  let statistics = [Statistic<"slots", "slots", "Tensors placed in the arena">];
}

def ScheduleControlArrowsPass : ModulePass<"schedule-control-arrows"> {
  let summary = "Add the arrows that data alone does not imply";
  let description = [{
    Effects and updates in place keep the order of the source. An actor that reuses a slot, or that takes
    blocks from the pool, waits for the earlier users of that memory. Then the actors without input are
    fed from the entrance or their switch, and those without output lead to the exit. An arrow that a
    path already implies is left out.
  }];
  let statistics = [Statistic<"added", "added", "Control arrows added">];
}

// Linking

def LinkLabelsPass : ModulePass<"link-labels"> {
  let summary = "Lay the plan out as labels and jumps";
  let description = [{
    Functions that call each other form a group, in which a call is a jump and tail calls are natural
    loops. A call that may re-enter pushes a frame, and an exit jumps to the label that the top
    frame's branch id names. A group that is entered from one place only is laid out there.

    Actors are laid out in an order that their arrows allow, whatever the order in which they are listed.
    A fork whose work is open tests at run time whether it pays, and otherwise runs its actors in turn.
  }];
  let options = Shuffling;
  let dependentDialects = ["::eddy::plan::PlanDialect", "::mlir::cf::ControlFlowDialect"];
}

def PlaceCountsPass : ModulePass<"place-counts"> {
  let summary = "Insert retains and releases";
  let description = [{
    A value is released after its last use, or on the edge that no longer needs it. A use that keeps
    a value takes over its count if it is the last, and is otherwise preceded by a retain. So a value
    that a loop only carries is never counted, and its updates are in place.
  }];
}

def CutBatchesPass : ModulePass<"cut-batches"> {
  let summary = "Say where control code on a GPU must wait for its commands";
  let description = [{
    Control code runs ahead of the launches and copies that it asks for. They run as a batch at the
    next `plan.wait`, which comes before a jump, a read of what they write, a change to a sequence,
    a partial or the stack, and a command for the other device.

    A launch that shares no written memory with those just before it is marked `overlaps`, and needs no
    barrier.

    Calls are inlined first. Blocks, and so batches, are put in an order in which the body of a loop
    or of a branch is consecutive.
  }];
  let dependentDialects = ["::eddy::plan::PlanDialect", "::mlir::cf::ControlFlowDialect"];
}
