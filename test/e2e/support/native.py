"""Runs a library in this process, through its C interface, and counts what it allocates."""

import ctypes as c

import numpy as np
from onnx import TensorProto, helper, numpy_helper

OK, NODE_FAILED, MEMORY_LIMIT, ITERATION_LIMIT, DEPTH_LIMIT, CANCELLED = 0, 3, 5, 6, 7, 8
TENSOR, SEQUENCE, MAP = 1, 2, 4
# Only there to end a hang.
ITERATION_CAP = 200_000_000
PACKED_BITS = {"int4": 4, "uint4": 4, "float4_e2m1fn": 4, "int2": 2, "uint2": 2}

LIBC = c.CDLL(None)
LIBC.aligned_alloc.restype = c.c_void_p
Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)
Release = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class Value(c.Structure):
    _fields_ = (
        *fields(c.c_int32, "kind type device rank"),
        ("dims", c.POINTER(c.c_int64)),
        ("data", c.c_void_p),
        ("count", c.c_size_t),
        ("items", c.c_void_p),
    )


class String(c.Structure):
    _fields_ = fields(c.c_size_t, "data length")


class Options(c.Structure):
    _fields_ = (
        *fields(c.c_uint64, "struct_size threads"),
        ("allocate", Allocate),
        ("release", Release),
        *fields(c.c_uint64, "user seed memory_limit iteration_limit depth_limit"),
        ("weights_path", c.c_char_p),
        ("operator_data", c.c_void_p),
        *fields(c.c_int32, "gpu output_device"),
        ("trust_weights", c.c_uint64),
    )


class Signature(c.Structure):
    _fields_ = fields(c.c_size_t, "abi_version input_count inputs output_count outputs")


class RunError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def elements_of(array, keep):
    """An array with the bytes that the C interface takes."""
    if array.dtype.name in PACKED_BITS:
        return np.frombuffer(numpy_helper.from_array(array).raw_data, np.uint8)
    if array.dtype != object:
        return array
    texts = [np.frombuffer(text.encode(), np.uint8) for text in array.flat]
    keep.append(texts)
    return np.array([(text.ctypes.data, text.size) for text in texts], np.uintp)


def lend(value, keep):
    """A list is a sequence. `keep` takes what must outlive the run."""
    if isinstance(value, Value):
        return value
    if isinstance(value, list):
        keep.append((Value * len(value))(*(lend(item, keep) for item in value)))
        return Value(kind=SEQUENCE, count=len(value), items=c.addressof(keep[-1]))
    array = np.asarray(value, order="C")
    elements = elements_of(array, keep)
    keep.append(elements)
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    dims = (c.c_int64 * array.ndim)(*array.shape)
    keep.append(dims)
    return Value(TENSOR, element, 0, array.ndim, dims, elements.ctypes.data)


def lend_map(keys, values, keep):
    value = lend([keys, values], keep)
    value.kind = MAP
    return value


def copy_out(value):
    if value.kind == MAP:
        keys, values = (copy_out(item).tolist() for item in (Value * 2).from_address(value.items))
        return dict(zip(keys, values, strict=True))
    if value.kind == SEQUENCE:
        return [copy_out(item) for item in (Value * value.count).from_address(value.items or 0)]
    array = np.empty(value.dims[: value.rank], helper.tensor_dtype_to_np_dtype(value.type))
    if array.dtype == object:
        strings = (String * array.size).from_address(value.data)
        array.flat = [c.string_at(text.data, text.length).decode() for text in strings]
        return array
    if bits := PACKED_BITS.get(array.dtype.name):
        packed = c.string_at(value.data, (array.size * bits + 7) // 8)
        tensor = TensorProto(data_type=value.type, dims=array.shape, raw_data=packed)
        return numpy_helper.to_array(tensor)
    c.memmove(array.ctypes.data, value.data, array.nbytes)
    return array


class Context:
    """Use it in a `with`. The keywords are the fields of `eddy_options`."""

    def __init__(self, path, iteration_limit=ITERATION_CAP, **options):
        self.allocations = self.held_bytes = 0
        self.library = c.CDLL(str(path))
        self.library.model_message.restype = c.c_char_p
        self.library.model_signature.restype = c.POINTER(Signature)
        self.options = Options(
            allocate=Allocate(self._allocate),
            release=Release(self._release),
            iteration_limit=iteration_limit,
            **{"struct_size": c.sizeof(Options), **options},
        )
        self.handle = c.c_void_p()
        try:
            self._check(self.library.model_create(c.byref(self.options), c.byref(self.handle)))
        except RunError:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.library.model_destroy(self.handle)
        assert self.held_bytes == 0

    def run(self, *inputs):
        return [copy_out(output) for output in self.run_values(*inputs)]

    def run_values(self, *inputs):
        keep = []
        lent = (Value * len(inputs))(*(lend(value, keep) for value in inputs))
        outputs = (Value * self.library.model_signature().contents.output_count)()
        counts = c.c_size_t(len(lent)), c.c_size_t(len(outputs))
        self._check(self.library.model_run_values(self.handle, lent, counts[0], outputs, counts[1]))
        return outputs

    def message(self):
        return self.library.model_message(self.handle).decode()

    def _check(self, status):
        if status != OK:
            raise RunError(status, self.message())

    def _allocate(self, user, size, alignment):
        self.allocations += 1
        self.held_bytes += size
        return LIBC.aligned_alloc(c.c_size_t(alignment), c.c_size_t(size))

    def _release(self, user, memory, size):
        self.held_bytes -= size
        LIBC.free(c.c_void_p(memory))
