// Between Python's objects and `eddy_value`s.
#pragma once

#include "runtime/eddy.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

namespace eddy::python {

namespace nb = nanobind;

void importNumPy();

/// Bytes that are not UTF-8 become lone surrogates, as in a file's name.
nb::object toText(std::string_view bytes);

/// Copies an output into an array, a dict, a list of either, or None. A tensor in the
/// memory of `gpu` is copied there.
nb::object toPython(const eddy_value &value, int gpu = 0);

/// Lends Python's objects to one run, and holds all that the values point to. Other threads go on
/// during the run, so only the elements are shared with them.
class Loan {
public:
  eddy_value lend(nb::handle object, const eddy_port &port);

  nb::handle keep(nb::handle object) { return objects.emplace_back(nb::borrow(object)); }

  template <typename T>
  std::span<T> allocate(size_t count) {
    T *elements = std::pmr::polymorphic_allocator<T>(&memory).allocate(count);
    std::uninitialized_value_construct_n(elements, count);
    return {elements, count};
  }

private:
  using Foreign = nb::ndarray<nb::ro, nb::c_contig>;

  eddy_value lendPresent(nb::handle object, const eddy_port &port);
  eddy_value lendItem(nb::handle object, const eddy_port &port);
  eddy_value lendTensor(nb::handle object, const eddy_port &port);
  eddy_value lendArray(nb::handle object, int32_t type);
  eddy_value lendForeign(const Foreign &tensor, const eddy_port &port);
  eddy_value describe(int32_t type, std::span<const int64_t> dims, const void *data);
  const eddy_string *lendStrings(std::span<PyObject *const> texts);
  const uint8_t *pack(std::span<const uint8_t> elements, size_t bits);

  /// Enough for a usual run not to call malloc.
  std::array<std::byte, 2048> buffer;
  std::pmr::monotonic_buffer_resource memory{buffer.data(), buffer.size()};
  std::pmr::vector<nb::object> objects{&memory};
  std::pmr::vector<Foreign> foreignTensors{&memory};
};

} // namespace eddy::python
