#include "tools/python/native/Values.h"

#include "runtime/core/ElementTypes.h"
#include "tools/python/native/DeviceTensors.h"
#include "tools/python/native/Library.h"

#include <numpy/arrayobject.h>

#include <algorithm>
#include <cstring>

namespace eddy::python {
namespace {

using runtime::elementType;

constexpr const char *kTextErrors = "surrogateescape";

nb::object checked(PyObject *result) {
  if (!result)
    nb::raise_python_error();
  return nb::steal(result);
}

/// The rare cases are written in Python.
nb::object helper(const char *name) { return nb::module_::import_("eddyc._values").attr(name); }

PyArrayObject *asArray(nb::handle object) {
  return reinterpret_cast<PyArrayObject *>(object.ptr());
}

PyArray_Descr *dtypeOf(int32_t type) {
  static std::array<PyObject *, std::size(runtime::kElementTypes)> known;
  if (!known.at(type))
    known[type] = helper("dtype_of")(type).release().ptr();
  return reinterpret_cast<PyArray_Descr *>(known[type]);
}

bool isDenseArray(nb::handle object, int32_t type) {
  // The items of an array of objects may be anything.
  return type != EDDY_STRING && PyArray_Check(object.ptr()) &&
         PyArray_IS_C_CONTIGUOUS(asArray(object)) &&
         PyArray_DESCR(asArray(object)) == dtypeOf(type);
}

using enum nb::dlpack::dtype_code;
constexpr std::pair<nb::dlpack::dtype_code, int32_t> kTypes[] = {
    {Float, EDDY_FLOAT16},
    {Float, EDDY_FLOAT32},
    {Float, EDDY_FLOAT64},
    {Int, EDDY_INT8},
    {Int, EDDY_INT16},
    {Int, EDDY_INT32},
    {Int, EDDY_INT64},
    {UInt, EDDY_UINT8},
    {UInt, EDDY_UINT16},
    {UInt, EDDY_UINT32},
    {UInt, EDDY_UINT64},
    {Bool, EDDY_BOOL},
    {Bfloat, EDDY_BFLOAT16},
    {Complex, EDDY_COMPLEX64},
    {Complex, EDDY_COMPLEX128},
    {Float8_E4M3FN, EDDY_FLOAT8E4M3FN},
    {Float8_E4M3FNUZ, EDDY_FLOAT8E4M3FNUZ},
    {Float8_E5M2, EDDY_FLOAT8E5M2},
    {Float8_E5M2FNUZ, EDDY_FLOAT8E5M2FNUZ},
    {Float8_E8M0FNU, EDDY_FLOAT8E8M0}};

/// Zero, which the library refuses, for a type that ONNX lacks.
int32_t typeOf(nb::dlpack::dtype dtype) {
  for (auto [code, type] : kTypes)
    if (dtype.code == static_cast<uint8_t>(code) && dtype.bits == elementType(type).bits &&
        dtype.lanes == 1)
      return type;
  return 0;
}

int32_t deviceOf(int dlpackDevice, const eddy_port &port) {
  switch (dlpackDevice) {
  case nb::device::cpu::value:
  case nb::device::cuda_host::value:
    return EDDY_DEVICE_HOST;
  case nb::device::cuda::value:
  case nb::device::cuda_managed::value:
    return EDDY_DEVICE_CUDA;
  default:
    throw Failure(EDDY_INVALID_INPUT,
                  "input '" + std::string(port.name) + "' is neither in host nor in CUDA memory");
  }
}

void copyStrings(const eddy_string *strings, std::span<PyObject *> texts) {
  for (size_t index = 0; index < texts.size(); ++index)
    Py_XSETREF(texts[index], toText({strings[index].data, strings[index].length}).release().ptr());
}

/// NumPy gives each narrow element a byte, and keeps it in the low bits.
void unpack(const eddy_value &tensor, std::span<uint8_t> elements) {
  int mask = (1 << elementType(tensor.type).bits) - 1;
  for (size_t index = 0; index < elements.size(); ++index)
    elements[index] = runtime::packedElement(tensor.type, tensor.data, index) & mask;
}

template <typename T>
std::span<T> elementsOf(nb::handle array) {
  return {static_cast<T *>(PyArray_DATA(asArray(array))),
          static_cast<size_t>(PyArray_SIZE(asArray(array)))};
}

nb::object copyTensor(const eddy_value &tensor, int gpu) {
  for (auto [code, type] : kTypes)
    if (tensor.device == EDDY_DEVICE_CUDA && tensor.type == type)
      return copyOnDevice(
          tensor, {static_cast<uint8_t>(code), static_cast<uint8_t>(elementType(type).bits), 1},
          gpu);
  PyArray_Descr *dtype = dtypeOf(tensor.type);
  Py_INCREF(dtype);
  nb::object array = checked(PyArray_Empty(tensor.rank, tensor.dims, dtype, /*is_f_order=*/0));
  if (tensor.type == EDDY_STRING)
    copyStrings(static_cast<const eddy_string *>(tensor.data), elementsOf<PyObject *>(array));
  else if (elementType(tensor.type).bits < 8)
    unpack(tensor, elementsOf<uint8_t>(array));
  else if (size_t bytes = PyArray_NBYTES(asArray(array)))
    std::memcpy(PyArray_DATA(asArray(array)), tensor.data, bytes);
  return array;
}

/// Python's own numbers or strings, for the keys or the values of a map.
nb::object copyElement(const eddy_value &vector, int64_t index) {
  switch (vector.type) {
  case EDDY_FLOAT32:
    return nb::float_(static_cast<const float *>(vector.data)[index]);
  case EDDY_FLOAT64:
    return nb::float_(static_cast<const double *>(vector.data)[index]);
  case EDDY_INT64:
    return nb::int_(static_cast<const int64_t *>(vector.data)[index]);
  default:
    const eddy_string &text = static_cast<const eddy_string *>(vector.data)[index];
    return toText({text.data, text.length});
  }
}

/// The maps of a sequence often share their keys, and then their dicts do too.
class MapCopier {
public:
  nb::object copy(const eddy_value &map) {
    const eddy_value &given = map.items[0];
    int64_t count = given.dims[0];
    if (given.data != keyData || count != std::ssize(keys)) {
      keyData = given.data;
      keys.clear();
      for (int64_t index = 0; index < count; ++index)
        keys.push_back(copyElement(given, index));
    }
    nb::dict entries;
    for (int64_t index = 0; index < count; ++index)
      entries[keys[index]] = copyElement(map.items[1], index);
    return entries;
  }

private:
  const void *keyData = nullptr;
  std::vector<nb::object> keys;
};

} // namespace

void importNumPy() {
  if (PyArray_ImportNumPyAPI() < 0)
    nb::raise_python_error();
}

nb::object toText(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), bytes.size(), kTextErrors));
}

nb::object toPython(const eddy_value &value, int gpu) {
  if (value.kind == EDDY_TENSOR)
    return copyTensor(value, gpu);
  if (value.kind == EDDY_OPTIONAL)
    return value.count ? toPython(*value.items, gpu) : nb::none();
  MapCopier maps;
  if (value.kind == EDDY_MAP)
    return maps.copy(value);
  nb::list items;
  for (const eddy_value &item : std::span(value.items, value.count))
    items.append(item.kind == EDDY_MAP ? maps.copy(item) : copyTensor(item, gpu));
  return items;
}

eddy_value Loan::lend(nb::handle object, const eddy_port &port) {
  if (!port.optional)
    return lendPresent(object, port);
  if (object.is_none())
    return eddy_optional(nullptr);
  return eddy_optional(&(allocate<eddy_value>(1).front() = lendPresent(object, port)));
}

eddy_value Loan::lendPresent(nb::handle object, const eddy_port &port) {
  // The library says so if a single item is given for a sequence.
  bool isList = nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
  if (eddy_value_kind(&port) != EDDY_SEQUENCE || !isList)
    return lendItem(object, port);
  nb::tuple given(object);
  std::span items = allocate<eddy_value>(given.size());
  for (size_t index = 0; index < items.size(); ++index)
    items[index] = lendItem(given[index], port);
  return eddy_sequence(items.size(), items.data());
}

eddy_value Loan::lendItem(nb::handle object, const eddy_port &port) {
  int32_t keyType = eddy_key_type(&port);
  if (!keyType)
    return lendTensor(object, port);
  nb::tuple vectors(helper("to_vectors")(object, toText(port.name), keyType, port.type));
  std::span items = allocate<eddy_value>(2);
  items[0] = lendArray(vectors[0], keyType);
  items[1] = lendArray(vectors[1], port.type);
  return eddy_map(items.data());
}

eddy_value Loan::lendTensor(nb::handle object, const eddy_port &port) {
  if (isDenseArray(object, port.type))
    return lendArray(object, port.type);
  if (Foreign tensor; !PyArray_Check(object.ptr()) && nb::hasattr(object, "__dlpack__") &&
                      nb::try_cast(object, tensor))
    return lendForeign(foreignTensors.emplace_back(std::move(tensor)), port);
  return lendArray(helper("to_dense_array")(object, toText(port.name), port.type), port.type);
}

eddy_value Loan::lendArray(nb::handle object, int32_t type) {
  PyArrayObject *array = asArray(keep(object));
  const void *data = PyArray_DATA(array);
  if (type == EDDY_STRING)
    data = lendStrings(elementsOf<PyObject *const>(object));
  else if (size_t bits = elementType(type).bits; bits < 8)
    data = pack(elementsOf<const uint8_t>(object), bits);
  return describe(type, {PyArray_DIMS(array), static_cast<size_t>(PyArray_NDIM(array))}, data);
}

eddy_value Loan::lendForeign(const Foreign &tensor, const eddy_port &port) {
  eddy_value value =
      describe(typeOf(tensor.dtype()), {tensor.shape_ptr(), tensor.ndim()}, tensor.data());
  value.device = deviceOf(tensor.device_type(), port);
  return value;
}

eddy_value Loan::describe(int32_t type, std::span<const int64_t> dims, const void *data) {
  std::span own = allocate<int64_t>(dims.size());
  std::ranges::copy(dims, own.begin());
  return eddy_tensor(type, static_cast<int32_t>(own.size()), own.data(), data);
}

/// `to_dense_array` has made each text a `bytes`, in an array that nothing else refers to.
const eddy_string *Loan::lendStrings(std::span<PyObject *const> texts) {
  std::span strings = allocate<eddy_string>(texts.size());
  std::ranges::transform(texts, strings.begin(), [](PyObject *text) {
    return eddy_string{PyBytes_AS_STRING(text), static_cast<size_t>(PyBytes_GET_SIZE(text))};
  });
  return strings.data();
}

const uint8_t *Loan::pack(std::span<const uint8_t> elements, size_t bits) {
  std::span packed = allocate<uint8_t>((elements.size() * bits + 7) / 8);
  for (size_t index = 0; index < elements.size(); ++index)
    packed[index * bits / 8] |= (elements[index] & ((1 << bits) - 1)) << (index * bits % 8);
  return packed.data();
}

} // namespace eddy::python
