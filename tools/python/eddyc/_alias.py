"""Puts this package in onnxruntime's place, for libraries that import that themselves."""

import importlib
import importlib.machinery
import importlib.util
import sys

import eddyc

# The release whose interface this package follows. Libraries compare it with what they need.
_ONNXRUNTIME_VERSION = "1.32.0"


def install_as_onnxruntime() -> None:
    """From now on, `import onnxruntime` in this process gives eddyc's classes.

    If onnxruntime is installed, its tools that are written in Python can still be imported.
    """
    if present := sys.modules.get("onnxruntime"):
        if getattr(present, "InferenceSession", None) is eddyc.InferenceSession:
            return
        raise RuntimeError("onnxruntime is imported already; call this before whatever imports it")
    installed = importlib.util.find_spec("onnxruntime")
    tools = installed.submodule_search_locations if installed else None
    spec = importlib.machinery.ModuleSpec("onnxruntime", None, origin=eddyc.__file__)
    spec.submodule_search_locations = [*(tools or []), *eddyc.__path__]
    module = importlib.util.module_from_spec(spec)
    vars(module).update({name: getattr(eddyc, name) for name in eddyc.__all__})
    capi = importlib.import_module("eddyc.capi")
    vars(module).update(__version__=_ONNXRUNTIME_VERSION, __file__=eddyc.__file__, capi=capi)
    sys.modules.update({"onnxruntime": module, "onnxruntime.capi": capi})
