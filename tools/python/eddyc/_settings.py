"""onnxruntime's `SessionOptions` and `RunOptions`.

A setting that only tunes onnxruntime is accepted. One that would change results is honoured or
refused.
"""

import enum
import operator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from eddyc import _native
from eddyc._errors import UnsupportedError

# onnxruntime ignores a key outside these.
_NAMESPACES = ("session.", "optimization.", "mlas.", "ep.")
# How the keys start that concern its threads, its memory, its checks, or rewrites that are exact.
_TUNING_KEYS = (
    "mlas.disable_",
    "mlas.kleidiai.",
    "mlas.nchwc_",
    "mlas.qnbit.force_fp32",
    "optimization.constant_folding_",
    "optimization.disable_",
    "optimization.minimal_build_",
    "session.allow_released_opsets_only",
    "session.disable_aot_function_inlining",
    "session.disable_double_qdq_remover",
    "session.disable_prepacking",
    "session.disable_qdq_constant_folding",
    "session.disable_quant_qdq",
    "session.dynamic_block_base",
    "session.enable_cpu_mem_arena",
    "session.enable_mem_pattern",
    "session.execution_mode",
    "session.external_data_loader.",
    "session.force_spinning_stop",
    "session.graph_optimization",
    "session.inter_op",
    "session.intra_op",
    "session.load_model_format",
    "session.log_",
    "session.prepack.",
    "session.qdqisint8allowed",
    "session.strict_",
    "session.use_",
    "session.x64quantprecision",
)


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, kw_only=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    """Zero means one for each core that the process may use."""
    log_severity_level: int = -1
    """From 3 on, the compiler's warnings are not shown."""
    optimized_model_filepath: str = ""
    """Gets a copy of the model, since eddyc's optimised form is not ONNX."""

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _sizes_by_name: dict[str, int] = field(default_factory=dict, init=False)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        is_harmless = not key.startswith(_NAMESPACES) or key.startswith(_TUNING_KEYS)
        if not is_harmless and value not in ("", "0"):
            raise UnsupportedError(f"eddyc cannot honour the session's setting {key}={value}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes_by_name[name] = operator.index(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._sizes_by_denotation[denotation.lower()] = operator.index(size)

    def add_initializer(self, *arguments: Any) -> NoReturn:
        raise UnsupportedError("eddyc takes weights only from the model and its external data")

    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer

    def register_custom_ops_library(self, path: str) -> NoReturn:
        raise UnsupportedError(
            "eddyc cannot load operators that were built for onnxruntime; "
            "give the session the keywords `custom_op` and `link`"
        )


class RunOptions:
    __slots__ = (
        "_entries",
        "_termination",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self) -> None:
        self._entries: dict[str, str] = {}
        self._termination = _native.Termination()
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False

    @property
    def terminate(self) -> bool:
        """While it is true, the runs that were given these options fail, also those in progress."""
        return self._termination.requested

    @terminate.setter
    def terminate(self, requested: bool) -> None:
        self._termination.requested = bool(requested)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry '{key}'")
    return entries[key]
