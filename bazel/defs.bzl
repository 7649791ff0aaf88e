"""Compiles an ONNX model into a C library."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _compile_impl(ctx):
    outputs = [ctx.outputs.archive, ctx.outputs.header]
    arguments = ctx.actions.args()
    model = ctx.file.model
    arguments.add("compile", model.dirname if model.extension == "json" else model.path)
    arguments.add("-o", ctx.outputs.archive)
    arguments.add("--name", ctx.attr.prefix)
    arguments.add("--target", ctx.attr.triple)
    arguments.add("--cpu", ctx.attr.cpu)
    if ctx.outputs.weights:
        arguments.add("--weights", ctx.outputs.weights)
        outputs.append(ctx.outputs.weights)
    arguments.add_all(["--state=%s=%s" % pair for pair in ctx.attr.state.items()])
    arguments.add_all(ctx.attr.options)
    ctx.actions.run(
        executable = ctx.executable._compiler,
        arguments = [arguments],
        inputs = [ctx.file.model] + ctx.files.external_data,
        outputs = outputs,
        mnemonic = "EddycCompile",
        progress_message = "Compiling the model " + ctx.file.model.short_path,
        # The result then depends on a processor that no cache key names.
        execution_requirements = {"no-cache": "", "no-remote": ""} if "native" in ctx.attr.cpu.split(",") else {},
    )

_compile = rule(
    implementation = _compile_impl,
    attrs = {
        "archive": attr.output(),
        "cpu": attr.string(),
        "external_data": attr.label_list(allow_files = True),
        "header": attr.output(),
        "model": attr.label(allow_single_file = True),
        "options": attr.string_list(),
        "prefix": attr.string(),
        "state": attr.string_dict(),
        "triple": attr.string(),
        "weights": attr.output(),
        "_compiler": attr.label(
            default = Label("//:program"),
            allow_single_file = True,
            executable = True,
            cfg = "exec",
        ),
    },
)

def eddyc_model(
        name,
        model,
        cpu = "portable",
        prefix = None,
        external_data = [],
        weights = None,
        options = [],
        state = {},
        **kwargs):
    """Defines a cc_library with the compiled model, whose header is PREFIX.h.

    Args:
      name: The library's name.
      model: An .onnx, .onnxtxt or .mlir file, or the .json settings in a generator's folder.
      cpu: The processors to compile for, as `--cpu` takes them.
      prefix: What the C names start with. By default, the name.
      external_data: The files that the model's weights are in, or the folder's other files.
      weights: If given, the name of a file to write the weights to.
      options: More flags of `eddyc compile`.
      state: By output, the input that it becomes in the next run.
      **kwargs: Passed to cc_library.
    """
    prefix = prefix or name.replace("-", "_")
    _compile(
        name = name + ".eddyc",
        archive = prefix + ".a",
        header = prefix + ".h",
        model = model,
        cpu = cpu,
        prefix = prefix,
        external_data = external_data,
        weights = weights,
        options = options,
        state = state,
        triple = select({
            "@platforms//cpu:aarch64": "aarch64-linux-gnu",
            "@platforms//cpu:x86_64": "x86_64-linux-gnu",
        }),
        tags = kwargs.get("tags"),
        testonly = kwargs.get("testonly"),
    )
    cc_library(
        name = name,
        srcs = [prefix + ".a"] + kwargs.pop("srcs", []),
        hdrs = [prefix + ".h"] + kwargs.pop("hdrs", []),
        data = ([weights] if weights else []) + kwargs.pop("data", []),
        linkopts = ["-lm"] + kwargs.pop("linkopts", []),
        **kwargs
    )
