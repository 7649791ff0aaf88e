#include "compiler/codegen/llvm/Object.h"

#include "compiler/codegen/llvm/Helium.h"
#include "compiler/codegen/llvm/IntegerHalves.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/Parallel.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/SplitModule.h>

namespace eddy::codegen {
namespace {

/// Scalar code gets the usual optimisations, short of those that make loops larger.
constexpr llvm::StringLiteral kScalarPipeline = "default<O2>";
/// Vector code only needs its index arithmetic tidied and hoisted.
constexpr llvm::StringLiteral kVectorPipeline =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,early-cse,reassociate,"
    "loop-mssa(loop-rotate,licm),early-cse,instcombine<no-verify-fixpoint>,simplifycfg)";
constexpr llvm::StringLiteral kAddressSanitizerPipeline = "asan";
/// ThreadSanitizer ignores masked accesses, and those of more than 16 bytes.
constexpr llvm::StringLiteral kThreadSanitizerPipeline =
    "function(scalarize-masked-mem-intrin,scalarizer<load-store>),tsan-module,function(tsan)";

/// Several of LLVM's passes take quadratic time. A scalar function that is larger than this spends
/// its own time in kernels, and is left as it is.
constexpr size_t kMostInstructionsToOptimise = 5000;

/// The number of objects depends on the code alone, so that every machine gives the same ones.
constexpr size_t kInstructionsPerObject = 2000;
constexpr size_t kMostObjects = 8;

void sanitize(llvm::Module &module, const Target &target) {
  bool address = target.sanitizer == Sanitizer::Address;
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr(address ? llvm::Attribute::SanitizeAddress
                                 : llvm::Attribute::SanitizeThread);
  // The baseline has no masked accesses, so they are all taken apart.
  optimise(module, *target.baseline().createMachine(),
           address ? kAddressSanitizerPipeline : kThreadSanitizerPipeline);
}

/// A warning is the one way in which LLVM tells the sizes of frames for every object format.
struct FrameCollector : llvm::DiagnosticHandler {
  explicit FrameCollector(Object &object) : object(object) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &diagnostic) override {
    const auto *frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&diagnostic);
    if (frame)
      object.frames.push_back(frame->getStackSize());
    return frame != nullptr;
  }

  Object &object;
};

void adaptToSystem(llvm::Function &function, System system) {
  function.addFnAttr("warn-stack-size", "0");
  // A large frame is touched page by page, so that it cannot step over the stack's guard. On
  // Windows LLVM always has that done.
  if (system == System::Linux)
    function.addFnAttr("probe-stack", "inline-asm");
  else if (system == System::Windows)
    function.setUWTableKind(llvm::UWTableKind::Default);
  else
    function.setDoesNotThrow();
}

Object compile(llvm::Module &module, const Target &target, llvm::StringRef pipeline) {
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  if (!target.platform->isHosted())
    for (llvm::Function &function : module)
      convertHalvesAsIntegers(function, /*onlyBf16=*/!target.isVirtual());
  optimise(module, *machine, pipeline);
  if (target.hasFeature("mve.fp"))
    llvm::for_each(module, guardHeliumFloats);
  if (target.sanitizer != Sanitizer::None)
    sanitize(module, target);
  for (llvm::Function &function : module)
    adaptToSystem(function, target.platform->system);

  Object object;
  module.getContext().setDiagnosticHandler(std::make_unique<FrameCollector>(object));
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager emitter;
  emitter.add(new llvm::TargetLibraryInfoWrapperPass(machine->getTargetTriple()));
  machine->addPassesToEmitFile(emitter, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  emitter.run(module);
  module.getContext().setDiagnosticHandler(std::make_unique<llvm::DiagnosticHandler>());
  object.bytes = bytes.str();
  return object;
}

/// Instruction selection takes quadratic time in the length of a block.
void splitLongBlocks(llvm::Function &function) {
  constexpr size_t kLongestBlock = 256;
  for (llvm::BasicBlock *block : llvm::to_vector(llvm::make_pointer_range(function))) {
    auto movable = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(block->getFirstNonPHIOrDbgOrAlloca(), block->end())));
    // From the back, so that no instruction moves twice.
    for (size_t end = movable.size(); end > kLongestBlock; end -= kLongestBlock)
      block->splitBasicBlock(movable[end - kLongestBlock]);
  }
}

/// Register allocation takes quadratic time in the length of a function, so runs of blocks that
/// have one way in become functions of their own.
void outlineRuns(llvm::Function &function) {
  constexpr size_t kShortestRun = 200, kLongestRun = 4000;
  std::vector<std::vector<llvm::BasicBlock *>> runs;
  llvm::SetVector<llvm::BasicBlock *> run;
  size_t length = 0;
  auto endRun = [&] {
    if (std::exchange(length, 0) >= kShortestRun)
      runs.emplace_back(run.begin(), run.end());
    run.clear();
  };
  for (llvm::BasicBlock *block : llvm::ReversePostOrderTraversal(&function)) {
    auto isInRun = [&](llvm::BasicBlock *earlier) { return run.contains(earlier); };
    bool mustStay = block->isEntryBlock() || llvm::isa<llvm::ReturnInst>(block->getTerminator());
    if (mustStay || length >= kLongestRun || !llvm::all_of(llvm::predecessors(block), isInRun))
      endRun();
    if (!mustStay) {
      run.insert(block);
      length += block->size();
    }
  }
  endRun();
  llvm::CodeExtractorAnalysisCache cache(function);
  for (const std::vector<llvm::BasicBlock *> &blocks : runs)
    llvm::CodeExtractor(blocks).extractCodeRegion(cache);
}

void prepareVectorFunction(llvm::Function &function, const Target &target) {
  function.setVisibility(llvm::GlobalValue::HiddenVisibility);
  function.setDoesNotThrow();
  // Without this, LLVM halves the vectors on processors that it tunes for 256 bits.
  function.addFnAttr("prefer-vector-width", std::to_string(target.vectorBits));
}

} // namespace

void optimise(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopVectorization = tuning.LoopInterleaving = false;
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::OptNoneInstrumentation skipsUnoptimised(/*DebugLogging=*/false);
  skipsUnoptimised.registerCallbacks(callbacks);
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

Object compileToObject(llvm::Module &module, const Target &target) {
  auto given = llvm::to_vector(llvm::make_pointer_range(module));
  for (llvm::Function &function : llvm::make_pointee_range(given))
    if (function.getInstructionCount() > kMostInstructionsToOptimise) {
      function.addFnAttr(llvm::Attribute::OptimizeNone);
      function.addFnAttr(llvm::Attribute::NoInline);
      splitLongBlocks(function);
      outlineRuns(function);
    }
  return compile(module, target, kScalarPipeline);
}

void ObjectQueue::add(const llvm::Module &module, const Target &target, bool isVectorCode) {
  llvm::raw_string_ostream stream(pieces.emplace_back("", &target, isVectorCode).bitcode);
  llvm::WriteBitcodeToFile(module, stream);
}

void ObjectQueue::addScalarCode(llvm::Module &module, const Target &target) {
  add(module, target, /*isVectorCode=*/false);
}

void ObjectQueue::addVectorCode(llvm::Module &module, const Target &target) {
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      prepareVectorFunction(function, target);
  size_t count = module.getInstructionCount() / kInstructionsPerObject;
  llvm::SplitModule(
      module, std::clamp<size_t>(count, 1, kMostObjects),
      [&](std::unique_ptr<llvm::Module> piece) { add(*piece, target, /*isVectorCode=*/true); });
}

std::vector<Object> ObjectQueue::compile() const {
  std::vector<Object> objects(pieces.size());
  llvm::parallelFor(0, pieces.size(), [&](size_t index) {
    const auto &[bitcode, target, isVectorCode] = pieces[index];
    llvm::LLVMContext context;
    auto module = llvm::cantFail(llvm::parseBitcodeFile({bitcode, "model"}, context));
    objects[index] = isVectorCode ? codegen::compile(*module, *target, kVectorPipeline)
                                  : compileToObject(*module, *target);
    objects[index].hasKernels = isVectorCode;
  });
  return objects;
}

} // namespace eddy::codegen
