// The compiler from top to bottom.

#include "compiler/driver/Pipeline.h"

#include "compiler/artifact/Description.h"
#include "compiler/artifact/Footprint.h"
#include "compiler/artifact/PlanDescription.h"
#include "compiler/artifact/Symbols.h"
#include "compiler/artifact/WeightFile.h"
#include "compiler/codegen/control/ControlCode.h"
#include "compiler/codegen/control/Fences.h"
#include "compiler/codegen/control/Profiling.h"
#include "compiler/codegen/cpu/Codegen.h"
#include "compiler/codegen/gpu/Codegen.h"
#include "compiler/codegen/llvm/Lowering.h"
#include "compiler/codegen/llvm/Object.h"
#include "compiler/constants/Evaluate.h"
#include "compiler/constants/Release.h"
#include "compiler/driver/Dialects.h"
#include "compiler/frontend/generator/Import.h"
#include "compiler/frontend/mlir/MlirInput.h"
#include "compiler/frontend/onnx/Import.h"
#include "dialects/support/Error.h"
#include "dialects/support/Locations.h"
#include "dialects/support/Text.h"
#include "passes/support/Passes.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/Dialect/Func/Extensions/InlinerExtension.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>

using namespace mlir;

namespace eddy {
namespace {

constexpr StringLiteral kPtxStage = "ptx", kResidentStage = "resident-ptx";

struct Settings {
  const CompileOptions &options;
  Processors processors;
};

struct Stage {
  StringRef name;
  void (*addPasses)(OpPassManager &passes, const Settings &settings);
};

artifact::InProcess loadModule(StringRef text, const Signature &signature);

PackWeightsPassOptions packingFor(const Settings &settings) {
  PackWeightsPassOptions packing{.panelBits = codegen::gpu::kPanelBits,
                                 .half = settings.options.halfWeights};
  packing.bytes = settings.options.gpu.has_value();
  if (settings.options.gpu)
    return packing;
  packing.panelBits = settings.processors.panelBits();
  packing.pairs = true;
  for (const Target &cpu : settings.processors) {
    packing.pairs &= !cpu.pairProduct().empty();
    packing.bytes |= cpu.byteProduct().kind != ByteProduct::None;
    packing.marks |= cpu.byteProduct().kind == ByteProduct::Pairs;
  }
  return packing;
}

const std::array kStages{
    Stage{"import", [](OpPassManager &, const Settings &) {}},
    Stage{"cull-branches", [](OpPassManager &passes,
                              const Settings &) { passes.addPass(createCullBranchesPass()); }},
    Stage{"loops",
          [](OpPassManager &passes, const Settings &) {
            // Weights must be constants, rather than hoisted work, to be packed.
            passes.addPass(createFoldWeightsPass());
            passes.addPass(constants::createEvaluateConstantsPass(loadModule));
            passes.addPass(createHoistInvariantsPass());
            passes.addPass(createBatchProjectionsPass());
          }},
    Stage{"for-to-while",
          [](OpPassManager &passes, const Settings &) { passes.addPass(createForToWhilePass()); }},
    Stage{"fusion",
          [](OpPassManager &passes, const Settings &settings) {
            bool onGpu = settings.options.gpu.has_value();
            if (!onGpu || settings.options.gpu->uses(codegen::gpu::Technique::Attention))
              passes.addPass(createFormAttentionPass());
            passes.addPass(createChooseLayoutsPass());
            // Copies come before fusion so that their producers can write the wanted order.
            passes.addPass(createMaterializePass());
            passes.addPass(createFusePass());
            if (!onGpu) {
              passes.addPass(createChunkAttentionPass());
              passes.addPass(createForToWhilePass());
            }
            passes.addPass(createPackWeightsPass(packingFor(settings)));
            if (!onGpu)
              passes.addPass(createWinogradPass());
            passes.addPass(createExpandBlocksPass({.levels = onGpu}));
          }},
    Stage{"kernels",
          [](OpPassManager &passes, const Settings &settings) {
            passes.addPass(createOutlineKernelsPass());
            if (!settings.options.gpu)
              return;
            passes.addPass(createPlaceDevicesPass());
            if (settings.options.halfWeights)
              passes.addPass(createHalveTensorsPass());
            passes.addPass(createReadOnDevicePass());
          }},
    Stage{"functions",
          [](OpPassManager &passes, const Settings &) {
            passes.addPass(createResolvePartialsPass());
            passes.addPass(createBranchToMergePass());
            passes.addPass(createRegionsToCallsPass());
          }},
    Stage{"plan",
          [](OpPassManager &passes, const Settings &settings) {
            std::optional<uint64_t> seed = settings.options.shuffleSeed;
            passes.addPass(createBuildPlanPass());
            passes.addPass(
                createScheduleActorsPass({.shuffle = seed.has_value(), .seed = seed.value_or(0)}));
            passes.addPass(createPlanMemoryPass());
            passes.addPass(createScheduleControlArrowsPass());
          }},
    Stage{"link",
          [](OpPassManager &passes, const Settings &settings) {
            std::optional<uint64_t> seed = settings.options.shuffleSeed;
            passes.addPass(
                createLinkLabelsPass({.shuffle = seed.has_value(), .seed = seed.value_or(0)}));
            passes.addPass(createPlaceCountsPass());
            if (settings.options.gpu)
              passes.addPass(createCutBatchesPass());
          }},
};

bool isFolder(const std::filesystem::path &model) {
  return llvm::sys::fs::is_directory(model.string());
}

ImportedModel runFrontEnd(const CompileOptions &options, MLIRContext &context) {
  InputOptions inputs = options.inputs;
  inputs.parallelScans = options.gpu && options.gpu->uses(codegen::gpu::Technique::Scans);
  if (isFolder(options.model))
    return importGenerator(options.model, inputs, options.customOperators, context);
  if (!options.inputs.variant.empty())
    throw Error("--variant applies to a folder, unlike '{}'", options.model.string());
  if (StringRef(options.model.extension().string()).equals_insensitive(".mlir"))
    return readMlir(options.model, options.inputs, context);
  return importOnnx(options.model, inputs, options.customOperators, context);
}

void checkOptions(const CompileOptions &options, const Platform &platform) {
  if (options.gpu && !platform.hasGlibc())
    throw Error("--device cuda needs Linux with glibc, unlike the target {}", platform.name);
  if (options.profile && options.gpu)
    throw Error("--profile works only on the CPU; on a GPU, use NVIDIA's Nsight Systems");
  if (options.profile && !platform.hasGlibc())
    throw Error("--profile needs Linux with glibc, unlike the target {}", platform.name);
  bool isLinkedWhole = platform.system == System::Windows || platform.system == System::Wasm;
  if (isLinkedWhole && !options.customOperators.empty() && options.linkedFiles.empty())
    throw Error("for the target {}, --custom-op needs its function in a file that --link names",
                platform.name);
}

/// One model on its way through the stages.
class Compilation {
public:
  explicit Compilation(const CompileOptions &options)
      : Compilation(Settings{options, Processors::lookup(options.triple, options.cpus)}) {
    checkOptions(options, settings.processors.platform());
    options.onStep("import");
    model = runFrontEnd(options, context);
  }

  /// For a module that the compiler wrote itself.
  Compilation(const Settings &settings, StringRef text, const Signature &signature)
      : Compilation(settings) {
    model = {parseSourceString<ModuleOp>(text, &context), signature};
    if (!model.module)
      throw Error("{}", firstError);
  }

  /// Continues to the end of the stage with this name.
  ModuleOp runThrough(StringRef name) {
    const auto *last =
        llvm::find_if(kStages, [&](const Stage &stage) { return stage.name == name; });
    if (last == kStages.end())
      throw Error("there is no stage named '{}'", name.str());
    for (; next <= last; ++next) {
      settings.options.onStep(next->name);
      PassManager passes(&context);
      next->addPasses(passes, settings);
      passes.addPass(createVerifyStagePass({.stage = next->name.str()}));
      if (failed(passes.run(*model.module)))
        throw Error("internal error in stage {}: {}", next->name.str(), firstError);
      constants::releaseUnused(*model.module);
    }
    return *model.module;
  }

  std::string describeForTarget() {
    llvm::json::Object fields = artifact::parseDescription(describePlan(runThrough("plan")));
    fields["target"] = settings.processors.front().platform->name;
    return llvm::formatv("{0}", llvm::json::Value(std::move(fields)));
  }

  artifact::Artifact buildArtifact(bool embedsWeights = true) {
    artifact::Artifact artifact{.prefix = settings.options.prefix, .signature = model.signature};
    artifact.description = describeForTarget();
    if (settings.options.gpu)
      addGpuCode(artifact);
    else
      addCpuCode(artifact, embedsWeights);
    return artifact;
  }

  codegen::gpu::Code generateGpuCode() {
    if (!settings.options.gpu)
      throw Error("only a model that is compiled with --device cuda has PTX");
    return codegen::gpu::generateCode(runThrough("link"), *settings.options.gpu,
                                      settings.processors.back());
  }

  const Signature &signature() const { return model.signature; }
  const std::set<std::filesystem::path> &externalFiles() const { return model.externalFiles; }

private:
  explicit Compilation(Settings settings)
      : settings(std::move(settings)), context(allDialects(), MLIRContext::Threading::DISABLED) {
    context.loadAllAvailableDialects();
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) { report(diagnostic); });
  }

  void addCpuCode(artifact::Artifact &artifact, bool embedsWeights) {
    if (settings.options.profile)
      artifact.profile = codegen::control::addProfiling(*model.module);
    ModuleOp program = runThrough("link");
    if (settings.processors.front().sanitizer == Sanitizer::Address)
      codegen::control::fenceTensors(program);
    artifact.arenaBytes = program->getAttrOfType<IntegerAttr>(plan::kArenaBytes).getInt();

    settings.options.onStep("machine code");
    llvm::LLVMContext llvmContext;
    const Platform &platform = settings.processors.platform();
    artifact.allocations = codegen::control::measureAllocations(program);
    codegen::control::ControlCode control =
        codegen::control::generateControlCode(program, platform.layout(), llvmContext);
    artifact.weights = std::move(control.weights);
    artifact::checkFits(artifact, platform, embedsWeights);
    codegen::cpu::Variants code = codegen::cpu::compileVariants(
        program.lookupSymbol<ModuleOp>(plan::kKernelModule), *control.module, settings.processors);
    artifact.variants = std::move(code.targets);
    artifact.objects = std::move(code.objects);
  }

  void addGpuCode(artifact::Artifact &artifact) {
    codegen::gpu::Code code = generateGpuCode();
    artifact.onGpu = true;
    artifact.variants = {settings.processors.back()};
    artifact.weights = std::move(code.weights);
    artifact.objects = {std::move(code.object)};
  }

  void report(Diagnostic &diagnostic) {
    std::string text = fmt::format("{}: {}", describe(diagnostic.getLocation()), diagnostic.str());
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      fmt::print(stderr, "warning: {}\n", printable(text));
    else if (firstError.empty())
      firstError = text;
  }

  Settings settings;
  MLIRContext context;
  ImportedModel model;
  const Stage *next = kStages.begin();
  std::string firstError;
};

/// With the baseline's instructions, results depend on neither the processor nor the target.
artifact::InProcess loadModule(StringRef text, const Signature &signature) {
  CompileOptions options;
  Processors host{{Target::lookup("", "native").baseline()}};
  return artifact::InProcess(Compilation({options, host}, text, signature).buildArtifact());
}

std::vector<std::string> userFunctions(const CompileOptions &options) {
  std::set<std::string> names;
  for (const auto &[name, binding] : options.customOperators) {
    artifact::checkUserFunction(binding.function, options.prefix);
    names.insert(binding.function);
    if (!binding.shapeFunction.empty())
      names.insert(binding.shapeFunction);
  }
  return {names.begin(), names.end()};
}

/// Lets a cache find what a library depends on, also after the model's folder has moved.
void describeExternalData(std::string &description, const std::filesystem::path &model,
                          const std::set<std::filesystem::path> &files) {
  if (files.empty())
    return;
  std::filesystem::path folder = isFolder(model) ? model : model.parent_path();
  llvm::json::Array names;
  for (const std::filesystem::path &file : files)
    names.push_back(validText(file.lexically_relative(folder).string()));
  llvm::json::Object fields = artifact::parseDescription(description);
  fields["external_data"] = std::move(names);
  description = llvm::formatv("{0}", llvm::json::Value(std::move(fields)));
}

} // namespace

DialectRegistry allDialects() {
  DialectRegistry registry;
  registry.insert<nn::NNDialect, ctl::CtlDialect, plan::PlanDialect, cf::ControlFlowDialect>();
  func::registerInlinerExtension(registry);
  codegen::registerCodegenDialects(registry);
  return registry;
}

std::vector<std::string> stageNames() {
  std::vector<std::string> names;
  names.reserve(kStages.size() + 2);
  for (const Stage &stage : kStages)
    names.push_back(stage.name.str());
  names.emplace_back(kPtxStage);
  names.emplace_back(kResidentStage);
  return names;
}

std::string compileToLibrary(const CompileOptions &options, const artifact::OutputFiles &files) {
  artifact::checkPrefix(options.prefix);
  std::vector<std::string> functions = userFunctions(options);
  files.checkFor(Platform::lookup(options.triple));
  files.checkAgainst({});
  if (!files.weights.empty())
    artifact::checkWeightPath(files.weights);
  Compilation compilation(options);
  artifact::Artifact artifact = compilation.buildArtifact(files.weights.empty());
  describeExternalData(artifact.description, options.model, compilation.externalFiles());
  artifact.userFunctions = std::move(functions);
  artifact.linkedFiles = options.linkedFiles;
  // A folder changes whenever anything is written to it, such as the library.
  if (!isFolder(options.model))
    artifact.sources = {options.model};
  llvm::append_range(artifact.sources, compilation.externalFiles());
  llvm::append_range(artifact.sources, options.linkedFiles);
  options.onStep("files");
  artifact::writeLibrary(artifact, files);
  return artifact::withSignature(artifact.description, artifact.signature);
}

std::string compileToText(const CompileOptions &options, const std::string &stage) {
  if (stage == kPtxStage)
    return Compilation(options).generateGpuCode().ptx;
  if (stage == kResidentStage)
    return Compilation(options).generateGpuCode().residentPtx;
  std::string text;
  llvm::raw_string_ostream stream(text);
  Compilation(options).runThrough(stage).print(stream);
  return text;
}

std::string compileToDescription(const CompileOptions &options) {
  Compilation compilation(options);
  return artifact::withSignature(compilation.describeForTarget(), compilation.signature());
}

} // namespace eddy
