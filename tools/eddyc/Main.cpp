// The grammar of the command line.
#include "compiler/frontend/onnx/OperatorTable.h"
#include "dialects/support/Suggestion.h"
#include "dialects/support/Text.h"
#include "tools/eddyc/Arguments.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/Terminal.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/Error.h>

#include <cstring>

namespace eddy::cli {
namespace {

constexpr int kFailureStatus = 1;
constexpr int kUsageStatus = 2;
constexpr const char *kModelFlags = "Options for compiling";

/// Adds a flag that takes NAME=VALUE, any number of times. The name may itself hold an `=`.
template <typename T>
CLI::Option *addSettings(CLI::App &app, const std::string &flag, const std::string &form,
                         std::map<std::string, T> &settings,
                         std::optional<T> (*parse)(llvm::StringRef), const std::string &help) {
  auto store = [=, &settings](const std::vector<std::string> &arguments) {
    for (const std::string &argument : arguments) {
      auto [name, text] = llvm::StringRef(argument).rsplit('=');
      std::optional<T> value = name == argument ? std::nullopt : parse(text);
      if (!value)
        throw UsageError("{} takes {}, not '{}'", flag, form, argument);
      if (!settings.emplace(name, *value).second)
        throw UsageError("{} is given twice for '{}'", flag, name.str());
    }
  };
  return app.add_option_function<std::vector<std::string>>(flag, store, help)
      ->allow_extra_args(false)
      ->type_name(form)
      ->group(kModelFlags);
}

void addDeviceFlags(CLI::App &app, std::optional<codegen::gpu::Options> &gpu) {
  // Callbacks run in the order of their options, so the others see what --device has said.
  auto onGpu = [&gpu](const char *flag) -> codegen::gpu::Options & {
    if (!gpu)
      throw UsageError("{} needs --device cuda", flag);
    return *gpu;
  };
  auto add = [&](const char *flag, const std::function<void(const std::string &)> &store,
                 const char *help) {
    return app.add_option_function<std::string>(flag, store, help)->group(kModelFlags);
  };
  add(
      "--device",
      [&gpu](const std::string &name) {
        gpu = name == "cuda" ? std::optional(codegen::gpu::Options()) : std::nullopt;
      },
      "Where the model runs; the default is cpu")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  add(
      "--gpu-arch",
      [=](const std::string &name) {
        codegen::gpu::Options &options = onGpu("--gpu-arch");
        options.architecture = name;
        options.assembles = true;
      },
      "The oldest GPU to run on, sm_80 by default; ptxas adds its code")
      ->type_name("NAME");
  add(
      "--gpu-control",
      [=](const std::string &name) { onGpu("--gpu-control").usesGraph = name == "graph"; },
      "Who decides loops and branches; the default is host")
      ->check(CLI::IsMember({"host", "graph"}));
  std::vector<std::string> techniques(codegen::gpu::kTechniqueNames.begin(),
                                      codegen::gpu::kTechniqueNames.end());
  auto doWithout = [=](const std::vector<std::string> &names) {
    for (auto [number, name] : llvm::enumerate(techniques))
      if (llvm::is_contained(names, name) || llvm::is_contained(names, "all"))
        onGpu("--gpu-plain").plain.insert(static_cast<codegen::gpu::Technique>(number));
  };
  techniques.emplace_back("all");
  app.add_option_function<std::vector<std::string>>("--gpu-plain", doWithout,
                                                    "Do without these of the GPU's techniques")
      ->check(CLI::IsMember(techniques).description(""))
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME")
      ->group(kModelFlags);
  app.add_flag_callback("--embed-ir", [=] { onGpu("--embed-ir").embedsIr = true; })->group("");
}

void addModelFlags(CLI::App &app, CompileOptions &options) {
  InputOptions &inputs = options.inputs;
  addSettings(app, "--shape", "INPUT=DxDx...", inputs.shapes, parseShape,
              "Fix an input's shape; ? leaves a dimension open");
  addSettings(app, "--dim", "NAME=SIZE", inputs.dims, parseSize, "Fix a named dimension");
  addSettings(app, "--bind", "INPUT=V,V,...", inputs.bindings, parseText,
              "Replace an input by a constant");
  app.add_option("--feed", inputs.fed, "Take an input in each run although it has an initializer")
      ->allow_extra_args(false)
      ->type_name("INPUT")
      ->group(kModelFlags);
  addSettings(app, "--state", "OUTPUT=INPUT", inputs.states, parseText,
              "Keep an output as the next run's input; * is any text");
  app.add_option("--variant", inputs.variant, "Which of a folder's files to take, such as q4")
      ->type_name("SUFFIX")
      ->group(kModelFlags);
  app.add_option("--cpu", options.cpus, "portable, native, or LLVM's names, such as x86-64-v3")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME,...")
      ->group(kModelFlags);
  addDeviceFlags(app, options.gpu);
  app.add_flag("--profile", options.profile,
               "Time each loop, actor and node; run and bench print it")
      ->group(kModelFlags);
  app.add_option_function<std::string>(
         "--precision",
         [&](const std::string &name) {
           using enum codegen::gpu::Rounding;
           options.halfWeights = name == "fp16";
           if (options.gpu && name != "fp32")
             options.gpu->rounding = name == "tf32" ? Tf32 : Fp16;
           else if (name == "tf32")
             throw UsageError("--precision tf32 needs --device cuda");
         },
         "What products round their operands to; the default is fp32")
      ->check(CLI::IsMember({"fp32", "tf32", "fp16"}))
      ->group(kModelFlags);
  addSettings(app, "--custom-op", "DOMAIN.OP=FUNCTION[:OUTPUTS]", options.customOperators,
              parseBinding, "Compute an operator by your own C function");
  app.add_option("--link", options.linkedFiles, "An object or library that has such functions")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->group(kModelFlags);
  app.add_option("--shuffle-seed", options.shuffleSeed)->group("");
}

void addTargetFlag(CLI::App &app, CompileOptions &options) {
  app.add_option("--target", options.triple, "Where the library runs; the default is this system")
      ->type_name("TRIPLE")
      ->group(kModelFlags);
}

void addThreadsFlag(CLI::App &app, int &threads) {
  app.add_option("--threads", threads, "Threads to run on")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N")
      ->capture_default_str();
}

void addWeightsFlag(CLI::App &app, Source &source) {
  app.add_option("--weights", source.weightFile, "A library's weight file, if it is not beside it")
      ->type_name("FILE");
}

void addSeedFlag(CLI::App &app, uint64_t &seed) {
  app.add_option("--seed", seed, "Seed for the model's random operators")
      ->type_name("N")
      ->capture_default_str();
}

void addTraceFlag(CLI::App &app, std::filesystem::path &trace) {
  app.add_option("--trace", trace, "Write a profile's timeline here, for Perfetto")
      ->type_name("FILE");
}

void addInputFlags(CLI::App &app, Steps &steps) {
  CLI::Option *named = app.add_option(
      "--input", steps.named, "An input from a .npy, .npz or .pb file, or several from an .npz");
  named->type_name("[NAME=]FILE");
  app.add_option("--data", steps.dataSets,
                 "ONNX test data sets, with input_K.pb, or .npz files: one for each run")
      ->type_name("DIR")
      ->excludes(named);
}

class CommandLine : public CLI::App {
public:
  CommandLine()
      : App("Compiles ONNX models, with their loops and branches, to native libraries.", "eddyc") {
    set_version_flag("--version", "eddyc " EDDY_VERSION);
    require_subcommand(0, 1);
    footer("Run 'eddyc SUBCOMMAND --help' for its options and examples.");
    addCompile();
    addRun();
    addVerify();
    addBench();
    addInspect();
    add_subcommand("operators", "List the ONNX operators that can be compiled, and their limits")
        ->footer("Examples:\n  eddyc operators | grep Conv")
        ->callback([] { fmt::print("{}", describeOperators()); });
  }

  /// CLI11 would list every argument after a mistyped subcommand as unexpected.
  void checkSubcommand(const std::string &word) const {
    auto names = llvm::map_to_vector(get_subcommands(nullptr), std::mem_fn(&App::get_name));
    if (!word.starts_with('-') && !llvm::is_contained(names, word))
      throw UsageError("there is no subcommand '{}'{}", word, suggestion(word, names));
  }

  /// For a line whose model comes after an option, which must not take it for a further value.
  void takeOneDataSetAtATime() {
    for (const char *name : {"run", "bench"})
      get_subcommand(name)->get_option("--data")->allow_extra_args(false);
  }

private:
  static constexpr const char *kModel = "A model: .onnx, .onnxtxt, .mlir, or a generator's folder";
  static constexpr const char *kModelOrLibrary = "A model, or a library compiled from one";

  template <typename Command>
  App &add(const std::string &name, const Command &command, const std::string &summary,
           const char *operand, const std::string &examples) {
    App &app = *add_subcommand(name, summary);
    app.add_option("MODEL", source.options.model, operand)->required()->type_name("");
    addModelFlags(app, source.options);
    app.footer("Examples:\n" + examples);
    app.callback([this, &app, &command] {
      for (const CLI::Option *option : app.parse_order())
        if (option->get_group() == kModelFlags || option->get_group().empty())
          source.compileFlag = option->get_name();
      command.execute(source);
    });
    return app;
  }

  void addCompile() {
    App &app = add("compile", compile, "Compile a model to a library and its C header", kModel,
                   "  eddyc compile vad.onnx -o vad.so --name vad --bind sr=16000\n"
                   "  eddyc compile step.onnx -o step.so --state 'present.*=past_key_values.*'\n"
                   "  eddyc compile SmolLM2-135M-Instruct -o lm.so --variant q4\n"
                   "  eddyc compile net.onnx -o net.so --shape x=1x3x224x224 --cpu x86-64-v3\n"
                   "  eddyc compile vad.onnx -o vad.wasm --target wasm32\n"
                   "  eddyc compile decoder.onnx -o decoder.so --device cuda --precision fp16");
    std::string targets = "Targets:\n";
    for (const Platform &platform : Platform::all())
      targets += "  " + platform.name + "\n";
    app.footer(targets + "\n" + app.get_footer());
    app.add_option("-o,--output", compile.output,
                   "OUT.so, .a, .o, .dll or .wasm; OUT.h or OUT.mjs goes beside it")
        ->type_name("FILE");
    app.add_option("--name", source.options.prefix, "What the library's C names start with")
        ->check(checkName)
        ->type_name("PREFIX")
        ->capture_default_str();
    CLI::Option *weights = app.add_option("--weights", source.weightFile,
                                          "Write the weights here, not into the library")
                               ->type_name("FILE");
    CLI::Option *summary =
        app.add_flag("--summary", compile.summary, "Print the signature and sizes also when piped");
    app.add_flag("-q,--quiet", source.quiet, "Show no progress and no summary on a terminal");
    CLI::Option *depfile =
        app.add_option("--depfile", compile.depfile, "List the files that were read, as Make rules")
            ->type_name("FILE");
    CLI::Option *soname =
        app.add_option_function<std::string>(
               "--soname", [this](const std::string &name) { compile.soname = name; },
               "How programs find OUT.so; by default, beside themselves")
            ->type_name("NAME");
    app.add_option("--emit", compile.stage, "Print the program after a stage, or write it to -o")
        ->excludes(weights, depfile, soname, summary)
        ->check(CLI::IsMember(stageNames()))
        ->type_name("STAGE");
    addTargetFlag(app, source.options);
  }

  void addRun() {
    App &app =
        add("run", run, "Run a model; on seeded random inputs if none are given", kModelOrLibrary,
            "  eddyc run net.so --input x=image.npy --output-dir results\n"
            "  eddyc run net.onnx --data test_data_set_0\n"
            "  eddyc run vad.so --data frame0.npz frame1.npz frame2.npz");
    addInputFlags(app, run.steps);
    app.add_option("--output-dir", run.outputFolder, "Write output_K.pb and output_K.npy here")
        ->type_name("DIR");
    addThreadsFlag(app, run.threads);
    addWeightsFlag(app, source);
    addSeedFlag(app, run.seed);
    addTraceFlag(app, run.trace);
  }

  void addVerify() {
    App &app =
        add("verify", verify, "Compare a model's outputs with expected ones", kModelOrLibrary,
            "  eddyc verify net.so --data test_data_set_*\n"
            "  eddyc verify net.onnx --data test_data_set_0 --rtol 0 --atol 1e-6");
    app.add_option("--data", verify.dataSets,
                   "ONNX test data sets, with input_K.pb and output_K.pb, or .npz files")
        ->required()
        ->type_name("DIR");
    app.add_option("--rtol", verify.relativeTolerance, "Tolerance, relative to the expected value")
        ->type_name("R")
        ->capture_default_str();
    app.add_option("--atol", verify.absoluteTolerance, "Absolute tolerance, added to the relative")
        ->type_name("A")
        ->capture_default_str();
    addThreadsFlag(app, verify.threads);
    addWeightsFlag(app, source);
    addSeedFlag(app, verify.seed);
  }

  void addBench() {
    App &app = add("bench", bench, "Time whole calls; on seeded random inputs if none are given",
                   kModelOrLibrary,
                   "  eddyc bench net.onnx --dim batch=1\n"
                   "  eddyc bench net.so --data test_data_set_0 --threads 2 --json");
    addInputFlags(app, bench.steps);
    addThreadsFlag(app, bench.threads);
    addWeightsFlag(app, source);
    app.add_option("--iterations", bench.iterations, "Calls to time; by default a second's worth")
        ->check(CLI::Range(1, 100'000'000).description(""))
        ->type_name("N");
    app.add_flag("--json", bench.json, "Print one JSON object");
    addTraceFlag(app, bench.trace);
  }

  void addInspect() {
    App &app = add("inspect", inspect, "Show a model's signature and plan", kModelOrLibrary,
                   "  eddyc inspect vad.so\n"
                   "  eddyc inspect vad.onnx --bind sr=16000 --format svg > plan.svg");
    app.add_option("--format", inspect.format, "svg needs Graphviz")
        ->check(CLI::IsMember({"text", "json", "dot", "svg"}))
        ->type_name("FORMAT")
        ->capture_default_str();
    addTargetFlag(app, source.options);
  }

  Source source;
  CompileCommand compile;
  RunCommand run;
  VerifyCommand verify;
  BenchCommand bench;
  InspectCommand inspect;
};

int report(const char *message, int status) {
  std::fflush(stdout);
  fmt::print(stderr, "eddyc: {} {}\n", styled(stderr, Style::Failure, "error:"),
             printableLines(message));
  if (status == kUsageStatus)
    fmt::print(stderr, "Run with --help for the options.\n");
  return status;
}

int dispatch(int argc, char **argv) {
  CommandLine commandLine;
  try {
    std::vector<std::string> arguments = expandArguments(argc, argv);
    if (!arguments.empty())
      commandLine.checkSubcommand(arguments.back());
    if (arguments.size() > 1 && arguments.end()[-2].starts_with('-'))
      commandLine.takeOneDataSetAtATime();
    commandLine.parse(std::move(arguments));
    if (commandLine.get_subcommands().empty())
      throw UsageError("give a subcommand: compile, run, verify, bench, inspect or operators");
    if (std::fflush(stdout) != 0)
      throw Error("cannot write to standard output: {}", std::strerror(errno));
    return 0;
  } catch (const CLI::Success &request) {
    return commandLine.exit(request);
  } catch (const CLI::ParseError &error) {
    return report(error.what(), kUsageStatus);
  } catch (const UsageError &error) {
    return report(error.what(), kUsageStatus);
  } catch (const std::bad_alloc &) {
    return report("out of memory", kFailureStatus);
  } catch (const std::exception &error) {
    return report(error.what(), kFailureStatus);
  }
}

} // namespace
} // namespace eddy::cli

int main(int argc, char **argv) { return eddy::cli::dispatch(argc, argv); }
