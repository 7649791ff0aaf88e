"""onnxruntime's `InferenceSession`."""

import copy
import math
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eddyc._binding import IOBinding, OrtValue
from eddyc._declarations import DeclaredPort, ModelMetadata
from eddyc._environment import (
    CPU_PROVIDER,
    ProviderOptions,
    Providers,
    check_providers,
    defaults,
    thread_count,
)
from eddyc._errors import CompileError, InputError, UnsupportedError, suggestion
from eddyc._model import FilePath, Options
from eddyc._settings import RunOptions, SessionOptions
from eddyc._values import Port
from eddyc._variants import Choice, Source, Variants

_WARNING_SEVERITY = 2
_FIRST_IR_WITH_OVERRIDES = 4
# onnxruntime passes over keywords that it does not know, so programs have mistyped ones.
_KEYWORDS = {
    *Options.__annotations__,
    *("shape", "dim", "bind", "feed", "precision", "cpu", "custom_op", "link"),
    *("device", "gpu_arch", "gpu_control", "gpu_plain"),
}


class InferenceSession:
    """Compiles a model, or finds it in the cache. It also takes the keywords of `compile`."""

    def __init__(
        self,
        path_or_bytes: FilePath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        *,
        enable_fallback: bool = True,
        disabled_optimizers: object = None,
        read_config_from_model: bool = False,
        **options: Any,
    ) -> None:
        model = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)
        # Optimum and others read these two of onnxruntime's private attributes.
        self._model_path = model if isinstance(model, str) else None
        self._model_bytes = model if isinstance(model, bytes) else None
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be eddyc's SessionOptions, not {sess_options!r}")
        self._sess_options = settings = copy.deepcopy(sess_options) or SessionOptions()
        check_providers(providers, provider_options, bool(int(enable_fallback)))
        if settings.enable_profiling:
            warnings.warn("eddyc writes no profile here; use `eddyc run --profile`", stacklevel=2)

        for name in sorted(options.keys() - _KEYWORDS):
            del options[name]
            hint = suggestion(name, [*_KEYWORDS, "sess_options", "providers", "provider_options"])
            warnings.warn(f"a session has no keyword '{name}'{hint}", stacklevel=2)

        severity = settings.log_severity_level
        severity = defaults.log_severity_level if severity < 0 else severity
        loading = {"threads": thread_count(settings.intra_op_num_threads), "seed": defaults.seed}
        self._variants = Variants(Source(model), loading | options, severity <= _WARNING_SEVERITY)
        self._prepare(settings)
        if settings.optimized_model_filepath:
            self._save_model(Path(settings.optimized_model_filepath))

    def _prepare(self, settings: SessionOptions) -> None:
        variants = self._variants
        self._declared = declared = variants.declarations()
        tensors = [each for each in declared.inputs if each.port.type.startswith("tensor")]
        shaped = variants.named_by("shape", "bind")
        open_tensors = [each for each in tensors if each.port.name not in shaped]
        self._unranked = [each.port.name for each in open_tensors if not each.has_rank]
        self._scalars = [e.port.name for e in open_tensors if e.has_rank and not e.port.shape]
        initialized = {each.port.name for each in declared.initialized_inputs}
        self._initialized = initialized - variants.named_by("bind", "feed")

        self._inputs = [_with_overrides(each, settings) for each in declared.inputs]
        self._outputs = [_with_overrides(each, settings) for each in declared.outputs]
        pairs = zip(self._inputs, declared.inputs, strict=True)
        variants.fix_shapes({port.name: port.shape for port, each in pairs if port != each.port})
        self._usual = None if self._unranked else variants.get(Choice())
        if self._usual:
            self._inputs = self._usual.get_inputs()
            self._outputs = list(map(_merged, self._usual.get_outputs(), self._outputs))

    def _save_model(self, path: Path) -> None:
        """The model is its own optimised form, as far as ONNX can tell."""
        if path.suffix == ".ort" or self._variants.external_data or not self._usual:
            raise UnsupportedError(f"eddyc cannot write this model's optimised form to '{path}'")
        if not (self._model_path and path.exists() and path.samefile(self._model_path)):
            path.write_bytes(self._variants.source.contents())

    def get_inputs(self) -> list[Port]:
        return list(self._inputs)

    def get_outputs(self) -> list[Port]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[Port]:
        if self._declared.ir_version < _FIRST_IR_WITH_OVERRIDES:
            return []
        ports = (each.port for each in self._declared.initialized_inputs)
        return [port for port in ports if port.name in self._initialized]

    def get_modelmeta(self) -> ModelMetadata:
        return self._declared.metadata

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Providers = None, provider_options: ProviderOptions = None
    ) -> None:
        check_providers(providers, provider_options, may_fall_back=False)

    def enable_fallback(self) -> None:
        """There is one provider, so a run has none to fall back to."""

    disable_fallback = enable_fallback

    def end_profiling(self) -> str:
        """The name of the profile, which is empty as there is none."""
        return ""

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        initialized = self._initialized
        if self._usual and (not initialized or initialized.isdisjoint(input_feed)):
            try:
                return self._usual.run(output_names, input_feed, run_options)
            except InputError:
                pass  # The general way either finds a use for this feed, or fails in the same way.
        return self._run_variant(output_names, input_feed, run_options)

    def _run_variant(
        self, names: Sequence[str] | None, given: Mapping[str, Any], options: RunOptions | None
    ) -> list[Any]:
        feed = {
            name: value.numpy() if isinstance(value, OrtValue) else value
            for name, value in given.items()
            if value is not None or name not in self._initialized
        }
        for name in self._unranked:
            if feed.get(name) is None:
                raise InputError(f"no value is given for input '{name}'")
        fed = tuple(sorted(self._initialized.intersection(feed)))
        unranked = [e.port.name for e in self._declared.initialized_inputs if not e.has_rank]
        # Exporters also write "scalar" for "any rank", and onnxruntime takes it so.
        widened = [name for name in self._scalars if math.prod(_shape_of(feed.get(name))) != 1]
        decided = [name for name in self._unranked + unranked + widened if name in feed]
        choice = Choice(fed, tuple((name, len(_shape_of(feed[name]))) for name in decided))
        try:
            model = self._variants.get(choice)
        except CompileError as error:
            if not widened:
                raise
            raise InputError(f"input '{widened[0]}' must be a scalar: {error}") from None
        return model.run(names, feed, options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: value._value for name, value in input_dict_ort_values.items()}
        return list(map(OrtValue, self.run(output_names, feed, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error_message)` on another thread."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)


def _shape_of(value: Any) -> tuple[int, ...]:
    try:
        return tuple(np.shape(value))
    except ValueError:  # The run will refuse a ragged list.
        return ()


def _with_overrides(declared: DeclaredPort, settings: SessionOptions) -> Port:
    shape = list(declared.port.shape)
    for axis, size in enumerate(shape):
        denotation = declared.denotations[axis].lower() if declared.denotations else ""
        given = settings._sizes_by_denotation.get(denotation)
        if isinstance(size, str):
            given = settings._sizes_by_name.get(size, given)
        if given is not None and isinstance(size, int) and size != given:
            raise InputError(f"axis {axis} of '{declared.port.name}' is {size}, not {given}")
        shape[axis] = size if given is None else given
    return replace(declared.port, shape=shape)


def _merged(compiled: Port, declared: Port) -> Port:
    """Like onnxruntime, reports what the model declares where nothing better is known."""
    if not compiled.shape:
        return replace(compiled, shape=declared.shape)
    if len(compiled.shape) != len(declared.shape):
        return compiled
    pairs = zip(compiled.shape, declared.shape, strict=True)
    return replace(compiled, shape=[own if isinstance(own, int) else said for own, said in pairs])
