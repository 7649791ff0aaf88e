// Calls the functions of custom operators. Generated code passes a node as a list of fields:
//
//   the numbers of inputs, attributes and outputs
//   for each input:      a form and the address of its elements, or a 0 if it is omitted
//   for each attribute:  its name, a form and the address of its elements
//   for each output:     a form
//   the addresses of the results
//
// A form is an element type, a rank and that many sizes.
#include "runtime/core/Context.h"

#include <string.h>

namespace eddy::runtime {
namespace {

/// One call, in the terms of the public interface.
class Call {
public:
  Call(State *state, int64_t *fields) : context(contextOf(state)), next(fields + 3) {
    int64_t values = fields[0] + fields[1] + fields[2];
    memory = header(eddy_rt_record(state, kArrays + values, (kArrays + values) * kFieldBytes));
    call.input_count = fields[0];
    call.attribute_count = fields[1];
    call.output_count = fields[2];
    call.inputs = readAll(call.input_count, &Call::readValue);
    call.attributes = readAll(call.attribute_count, &Call::readAttribute);
    call.outputs = outputs = readAll(call.output_count, &Call::readOutput);
  }

  /// The one result takes the sizes of all the outputs.
  void computeShapes(eddy_operator *function, const char *where) {
    auto *sizes = readAddress<int64_t>();
    auto **declared = reserve<const int64_t *>(call.output_count);
    for (size_t index = 0; index < call.output_count; ++index) {
      eddy_output &output = outputs[index];
      declared[index] = output.dims;
      output.dims = static_cast<int64_t *>(memcpy(sizes, output.dims, output.rank * sizeof *sizes));
      sizes += output.rank;
    }
    invoke(function, where);
    for (size_t index = 0; index < call.output_count; ++index)
      checkShape(index, declared[index], where);
    context.pool.release(memory);
  }

  void computeElements(eddy_operator *function, const char *where) {
    const int64_t *results = next;
    for (size_t index = 0; index < call.output_count; ++index) {
      eddy_output &output = outputs[index];
      output.data = readAddress<void>();
      if (output.type == EDDY_STRING) {
        int64_t count = elementCount(output.dims, output.rank);
        output.data = memset(reserve<eddy_string>(count), 0, count * sizeof(eddy_string));
      }
    }
    invoke(function, where);
    for (size_t index = 0; index < call.output_count; ++index)
      adopt(outputs[index], reinterpret_cast<void *>(results[index]));
    context.pool.release(memory);
  }

private:
  /// Those of the inputs, the attributes, the outputs and their declared sizes.
  static constexpr int64_t kArrays = 4;

  template <typename T>
  T *reserve(uint64_t count) {
    Block *block = eddy_rt_allocate(&context, static_cast<int64_t>(count * sizeof(T)));
    memory->held(blocks++) = block;
    return reinterpret_cast<T *>(header(block)->data());
  }

  template <typename T>
  T *readAll(size_t count, T (Call::*read)()) {
    T *items = reserve<T>(count);
    for (size_t index = 0; index < count; ++index)
      items[index] = (this->*read)();
    return items;
  }

  template <typename T>
  T *readAddress() {
    return reinterpret_cast<T *>(*next++);
  }

  eddy_output readOutput() {
    eddy_output form = {static_cast<int32_t>(next[0]), static_cast<int32_t>(next[1]), next + 2};
    next += 2 + form.rank;
    return form;
  }

  eddy_value readValue() {
    if (*next == 0) {
      ++next;
      return eddy_optional(nullptr);
    }
    eddy_output form = readOutput();
    const void *data = readAddress<void>();
    if (form.type == EDDY_STRING)
      data = spellOut(static_cast<const int64_t *>(data), elementCount(form.dims, form.rank));
    return eddy_tensor(form.type, form.rank, form.dims, data);
  }

  eddy_attribute readAttribute() { return {readAddress<char>(), readValue()}; }

  const eddy_string *spellOut(const int64_t *handles, int64_t count) {
    auto *strings = reserve<eddy_string>(count);
    for (int64_t index = 0; index < count; ++index)
      strings[index] = stringOf(context, handles[index]);
    return strings;
  }

  void invoke(eddy_operator *function, const char *where) {
    char message[1024];
    message[0] = '\0';
    call.operator_data = context.options.operator_data;
    call.message = message;
    call.message_size = sizeof message;
    eddy_status status = function(&call);
    if (status == EDDY_OK)
      return;
    if (message[0] == '\0')
      fail(context, EDDY_NODE_FAILED, "{}: its function returned {}", where, status);
    message[sizeof message - 1] = '\0';
    fail(context, EDDY_NODE_FAILED, "{}: {}", where, message);
  }

  void checkShape(size_t index, const int64_t *declared, const char *where) {
    const eddy_output &output = outputs[index];
    for (int32_t axis = 0; axis < output.rank; ++axis)
      if (output.dims[axis] < 0 || (declared[axis] >= 0 && output.dims[axis] != declared[axis])) {
        append(context, "{}: its shape function gave output {} the shape ", where, index);
        appendShape(context, output.dims, output.rank);
        fail(context, EDDY_NODE_FAILED, ", but must set each size of -1 and change no other");
      }
  }

  /// Gives what the function wrote the form that generated code relies on.
  void adopt(const eddy_output &output, void *result) {
    int64_t count = elementCount(output.dims, output.rank);
    if (output.type == EDDY_BOOL)
      for (auto *byte = static_cast<uint8_t *>(result); count-- > 0; ++byte)
        *byte = *byte != 0;
    if (output.type != EDDY_STRING)
      return;
    for (int64_t index = 0; index < count; ++index) {
      auto [data, length] = static_cast<const eddy_string *>(output.data)[index];
      memcpy(roomForString(context, length), length ? data : "", length);
      static_cast<int64_t *>(result)[index] = internWritten(context, length);
    }
  }

  Context &context;
  int64_t *next;
  /// Holds the blocks that `reserve` takes.
  Header *memory;
  int64_t blocks = 0;
  eddy_call call = {sizeof call};
  eddy_output *outputs;
};

} // namespace

extern "C" {

void eddy_rt_custom_shapes(State *state, eddy_operator *function, const char *where,
                           int64_t *fields) {
  Call(state, fields).computeShapes(function, where);
}

void eddy_rt_custom_run(State *state, eddy_operator *function, const char *where, int64_t *fields) {
  Call(state, fields).computeElements(function, where);
}
}

} // namespace eddy::runtime
