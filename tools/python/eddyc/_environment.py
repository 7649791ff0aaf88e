"""onnxruntime's providers and process-wide settings. eddyc answers as its package for CPUs does."""

import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CPU_PROVIDER = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]] | None
ProviderOptions = Sequence[Mapping[Any, Any]] | None

_MOST_THREADS = 1024


@dataclass
class Defaults:
    """For the sessions that are made from now on."""

    seed: int = 0
    log_severity_level: int = 2


defaults = Defaults()


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_seed(seed: int) -> None:
    defaults.seed = operator.index(seed) % 2**64


def set_default_logger_severity(level: int) -> None:
    defaults.log_severity_level = operator.index(level)


def set_default_logger_verbosity(level: int) -> None:
    """eddyc has no verbose log."""


def disable_telemetry_events() -> None:
    """eddyc has no telemetry."""


enable_telemetry_events = disable_telemetry_events


def preload_dlls(*arguments: Any, **keywords: Any) -> None:
    """A compiled model needs none of CUDA's libraries."""


def check_providers(providers: Providers, options: ProviderOptions, may_fall_back: bool) -> None:
    """Every session runs on the CPU, whose provider has no options that matter."""
    if providers is None:
        return
    if fault := _fault_of(providers, options):
        if not may_fall_back:
            raise ValueError(fault)
        warnings.warn(f"{fault}; using {CPU_PROVIDER}", stacklevel=3)
        return
    for provider in providers:
        if (name := provider if isinstance(provider, str) else provider[0]) != CPU_PROVIDER:
            warnings.warn(f"provider '{name}' is not available; using {CPU_PROVIDER}", stacklevel=3)


def _fault_of(providers: object, options: object) -> str | None:
    if isinstance(providers, str) or not isinstance(providers, Sequence):
        return "providers must be a list"
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(providers):
            return "provider_options must be a list as long as providers"
        providers = list(zip(providers, options, strict=True))
    for provider in providers:
        match provider:
            case str() | (str(), Mapping()):
                pass
            case _:
                return f"{provider!r} is not a provider's name, or its name and its options"
    return None


def thread_count(wanted: int) -> int:
    """By default, the cores that the process may use. A core's hyperthreads count once."""
    if wanted <= 0:
        wanted = len(set(map(_core_of, os.sched_getaffinity(0))))
    return min(wanted, _MOST_THREADS)


def _core_of(cpu: int) -> str:
    try:
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    except OSError:
        return str(cpu)
