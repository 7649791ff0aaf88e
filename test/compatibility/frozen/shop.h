/* What a program that was built against version 1 of the interface has compiled into it. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EDDY_ABI_VERSION 1

/* clang-format off */
typedef int32_t eddy_status;
enum { EDDY_OK, EDDY_INVALID_ARGUMENT, EDDY_INVALID_INPUT, EDDY_NODE_FAILED, EDDY_OUT_OF_MEMORY,
  EDDY_MEMORY_LIMIT, EDDY_ITERATION_LIMIT, EDDY_DEPTH_LIMIT, EDDY_CANCELLED,
  EDDY_UNSUPPORTED_HARDWARE, EDDY_SYSTEM_ERROR, EDDY_INVALID_WEIGHTS };
enum { EDDY_FLOAT32 = 1, EDDY_UINT8, EDDY_INT8, EDDY_UINT16, EDDY_INT16, EDDY_INT32, EDDY_INT64,
  EDDY_STRING, EDDY_BOOL, EDDY_FLOAT16, EDDY_FLOAT64, EDDY_UINT32, EDDY_UINT64, EDDY_COMPLEX64,
  EDDY_COMPLEX128, EDDY_BFLOAT16, EDDY_FLOAT8E4M3FN, EDDY_FLOAT8E4M3FNUZ, EDDY_FLOAT8E5M2,
  EDDY_FLOAT8E5M2FNUZ, EDDY_UINT4, EDDY_INT4, EDDY_FLOAT4E2M1, EDDY_FLOAT8E8M0, EDDY_UINT2,
  EDDY_INT2 };
enum { EDDY_TENSOR = 1, EDDY_SEQUENCE, EDDY_OPTIONAL };
enum { EDDY_DEVICE_HOST, EDDY_DEVICE_CUDA };

typedef struct { const char *data; size_t length; } eddy_string;
typedef struct eddy_value { int32_t kind, type, device, rank; const int64_t *dims; const void *data;
  size_t count; const struct eddy_value *items; } eddy_value;
typedef struct { void *(*allocate)(void *, size_t, size_t); void (*release)(void *, void *, size_t);
  void *user; } eddy_allocator;
typedef struct { size_t struct_size; uint64_t threads; eddy_allocator allocator;
  uint64_t seed, memory_limit, iteration_limit, depth_limit; const char *weights_path;
  void *operator_data; } eddy_options;
typedef struct { int64_t size; const char *name; } eddy_dimension;
typedef struct { const char *name; int32_t kind, optional, type, rank; const eddy_dimension *dims;
  int64_t position; } eddy_port;
typedef struct { int64_t abi_version; size_t input_count; const eddy_port *inputs;
  size_t output_count; const eddy_port *outputs; } eddy_signature;
typedef struct { const char *name; eddy_value value; } eddy_attribute;
typedef struct { int32_t type, rank; int64_t *dims; void *data; } eddy_output;
typedef struct { size_t struct_size, input_count; const eddy_value *inputs; size_t attribute_count;
  const eddy_attribute *attributes; size_t output_count; const eddy_output *outputs;
  void *operator_data; char *message; size_t message_size; } eddy_call;
typedef eddy_status eddy_operator(const eddy_call *);

#define eddy_default_options() ((eddy_options){.struct_size = 88})
#define eddy_tensor(type, rank, dims, data) ((eddy_value){1, type, 0, rank, dims, data, 0, NULL})
#define eddy_sequence(count, items) ((eddy_value){2, 0, 0, 0, NULL, NULL, count, items})
static inline eddy_value eddy_optional(const eddy_value *item) {
  return (eddy_value){3, 0, 0, 0, NULL, NULL, item != NULL, item};
}
static inline const eddy_value *eddy_find_attribute(const eddy_call *call, const char *name) {
  size_t k = call->attribute_count;
  while (k && strcmp(call->attributes[k - 1].name, name)) --k;
  return k ? &call->attributes[k - 1].value : NULL;
}

typedef struct shop_context shop_context;
eddy_status shop_create(const eddy_options *, shop_context **);
eddy_status shop_run(shop_context *, const eddy_value *, const eddy_value *, const eddy_value *,
  const eddy_value *, const eddy_value *,
  eddy_value *, eddy_value *, eddy_value *, eddy_value *, eddy_value *);
eddy_status shop_run_values(shop_context *, const eddy_value *, size_t, eddy_value *, size_t);
const char *shop_message(const shop_context *);
void shop_destroy(shop_context *), shop_cancel(shop_context *), shop_clear_cancel(shop_context *);
const eddy_signature *shop_signature(void);
