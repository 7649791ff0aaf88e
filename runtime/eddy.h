/* The part of the interface that all models compiled by eddyc share.
 *
 * It only ever grows: by new constants, and by new fields at the end of eddy_options,
 * eddy_signature and eddy_call. Headers of several models can therefore be included in one file.
 */
#ifndef EDDY_ABI_VERSION
#define EDDY_ABI_VERSION 1

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Zero is success. Treat a code that you do not know as a failure. */
typedef int32_t eddy_status;
enum {
  EDDY_OK = 0,
  EDDY_INVALID_ARGUMENT = 1, /* a null pointer, a wrong count or a bad option */
  EDDY_INVALID_INPUT = 2,    /* an input does not fit the signature */
  EDDY_NODE_FAILED = 3,      /* a node cannot be computed, as with an index out of range */
  EDDY_OUT_OF_MEMORY = 4,
  EDDY_MEMORY_LIMIT = 5,
  EDDY_ITERATION_LIMIT = 6,
  EDDY_DEPTH_LIMIT = 7,
  EDDY_CANCELLED = 8,
  EDDY_UNSUPPORTED_HARDWARE = 9, /* the model was compiled for features that this machine lacks */
  EDDY_SYSTEM_ERROR = 10,        /* the system refused something, such as a thread */
  EDDY_INVALID_WEIGHTS = 11      /* the weight file is missing, truncated or another library's */
};

/* Element types, numbered as in ONNX. A bool is one byte. Elements narrower than a byte are packed,
 * the first in the lowest bits. */
enum {
  EDDY_FLOAT32 = 1,
  EDDY_UINT8 = 2,
  EDDY_INT8 = 3,
  EDDY_UINT16 = 4,
  EDDY_INT16 = 5,
  EDDY_INT32 = 6,
  EDDY_INT64 = 7,
  EDDY_STRING = 8,
  EDDY_BOOL = 9,
  EDDY_FLOAT16 = 10,
  EDDY_FLOAT64 = 11,
  EDDY_UINT32 = 12,
  EDDY_UINT64 = 13,
  EDDY_COMPLEX64 = 14,
  EDDY_COMPLEX128 = 15,
  EDDY_BFLOAT16 = 16,
  EDDY_FLOAT8E4M3FN = 17,
  EDDY_FLOAT8E4M3FNUZ = 18,
  EDDY_FLOAT8E5M2 = 19,
  EDDY_FLOAT8E5M2FNUZ = 20,
  EDDY_UINT4 = 21,
  EDDY_INT4 = 22,
  EDDY_FLOAT4E2M1 = 23,
  EDDY_FLOAT8E8M0 = 24,
  EDDY_UINT2 = 25,
  EDDY_INT2 = 26
};

/* Kinds of value. */
enum { EDDY_TENSOR = 1, EDDY_SEQUENCE = 2, EDDY_OPTIONAL = 3 };

/* Where a tensor's elements are. Everything else is always in host memory. */
enum { EDDY_DEVICE_HOST = 0, EDDY_DEVICE_CUDA = 1 };

/* An element of type EDDY_STRING. It needs no terminator. */
typedef struct eddy_string {
  const char *data;
  size_t length;
} eddy_string;

/* An input or an output. It owns nothing that it points to. */
typedef struct eddy_value {
  int32_t kind;
  /* A tensor is dense and row-major, at any alignment. Without elements, data may be null. */
  int32_t type;
  int32_t device;
  int32_t rank;
  const int64_t *dims;
  const void *data;
  /* A sequence has any number of tensors or maps. An optional has no item, or one tensor or
   * sequence. */
  size_t count;
  const struct eddy_value *items;
} eddy_value;

/* Called only by the thread that is creating, running or destroying the context. */
typedef struct eddy_allocator {
  /* Returns null if it cannot. bytes is a multiple of alignment, which is a power of two. */
  void *(*allocate)(void *user, size_t bytes, size_t alignment);
  void (*release)(void *user, void *memory, size_t bytes);
  void *user;
} eddy_allocator;

/* Start from eddy_default_options(). In each field but the first, zero means the default. */
typedef struct eddy_options {
  size_t struct_size;
  uint64_t threads;         /* counting the caller's; default: 1 */
  eddy_allocator allocator; /* default: the C library's heap */
  uint64_t seed;            /* for random operators */
  uint64_t memory_limit;    /* bytes held from the allocator; default: none */
  uint64_t iteration_limit; /* per run, over all loops; default: none */
  uint64_t depth_limit;     /* nested recursive calls; default: 1,000,000 */
  /* The file that `eddyc compile --weights` wrote; default: the one beside the library. */
  const char *weights_path;
  void *operator_data; /* passed on to custom operators */
  /* For a model that was compiled with `--device cuda`. */
  int32_t gpu;            /* the driver's number of the device; default: 0 */
  int32_t output_device;  /* where output tensors go; default: EDDY_DEVICE_HOST */
  uint64_t trust_weights; /* if not zero, the weight file is not read to check it for damage */
  /* Memory that the context takes all it needs from, in place of an allocator. It may have any
   * alignment, and is the context's alone until that is destroyed. */
  void *arena;
  size_t arena_bytes;
} eddy_options;

typedef struct eddy_dimension {
  int64_t size;     /* -1 if it is not fixed */
  const char *name; /* empty if it has none */
} eddy_dimension;

/* What an input must be, or an output will be. */
typedef struct eddy_port {
  const char *name;
  int32_t kind;     /* EDDY_TENSOR, EDDY_SEQUENCE, or one of the kinds for maps below */
  int32_t optional; /* if not zero, the value may be missing, and comes in an EDDY_OPTIONAL */
  int32_t type;
  int32_t rank; /* of the tensor, or of each item; -1 if it is not fixed */
  const eddy_dimension *dims;
  int64_t position; /* in the ONNX graph; inputs that were bound at compile time leave gaps */
} eddy_port;

typedef struct eddy_signature {
  int64_t abi_version; /* the library's */
  size_t input_count;
  const eddy_port *inputs;
  size_t output_count;
  const eddy_port *outputs;
} eddy_signature;

/* A node's attribute, as a tensor: of rank 0 for a number or a string, and of rank 1 for a list. */
typedef struct eddy_attribute {
  const char *name;
  eddy_value value;
} eddy_attribute;

/* A dense row-major tensor for a custom operator to fill in. */
typedef struct eddy_output {
  int32_t type;
  int32_t rank;
  int64_t *dims; /* a shape function sets each -1; nothing else may change them */
  void *data;    /* null in a shape function */
} eddy_output;

/* One execution of a custom operator's node. All that it points to is lent for the call. */
typedef struct eddy_call {
  size_t struct_size;
  size_t input_count;
  const eddy_value *inputs; /* tensors; one that the node omits is an empty EDDY_OPTIONAL */
  size_t attribute_count;
  const eddy_attribute *attributes;
  size_t output_count;
  const eddy_output *outputs;
  void *operator_data; /* from the context's options */
  char *message;       /* room to say why the call failed */
  size_t message_size;
} eddy_call;

/* A function that `eddyc compile --custom-op` names. Any status but EDDY_OK ends the run. */
typedef eddy_status eddy_operator(const eddy_call *call);

/* NOLINTBEGIN(modernize-use-nullptr): this is C. */
static inline eddy_options eddy_default_options(void) {
  eddy_options options = {
      sizeof(eddy_options), 0, {NULL, NULL, NULL}, 0, 0, 0, 0, NULL, NULL, 0, 0, 0, NULL, 0};
  return options;
}

static inline eddy_value eddy_tensor(int32_t type, int32_t rank, const int64_t *dims,
                                     const void *data) {
  eddy_value value = {EDDY_TENSOR, type, EDDY_DEVICE_HOST, rank, dims, data, 0, NULL};
  return value;
}

static inline eddy_value eddy_sequence(size_t count, const eddy_value *items) {
  eddy_value value = {EDDY_SEQUENCE, 0, EDDY_DEVICE_HOST, 0, NULL, NULL, count, items};
  return value;
}

/* item is null for an optional without a value. */
static inline eddy_value eddy_optional(const eddy_value *item) {
  eddy_value value = {EDDY_OPTIONAL, 0, EDDY_DEVICE_HOST, 0, NULL, NULL, item ? 1U : 0U, item};
  return value;
}

/* Returns null if the node has no such attribute. */
static inline const eddy_value *eddy_find_attribute(const eddy_call *call, const char *name) {
  for (size_t index = 0; index < call->attribute_count; ++index)
    if (strcmp(call->attributes[index].name, name) == 0)
      return &call->attributes[index].value;
  return NULL;
}

/* NOLINTEND(modernize-use-nullptr) */

#endif /* EDDY_ABI_VERSION */

/* Maps have a guard of their own, since a header without them may have been included first. */
#ifndef EDDY_HAS_MAPS
#define EDDY_HAS_MAPS 1

/* A kind of value. It has two items, tensors of rank 1 and of one length: keys, then values. */
enum { EDDY_MAP = 4 };

/* Kinds of port. Such a port's type is that of the values, and its rank is -1. */
enum {
  EDDY_MAP_BY_INT64 = 5,
  EDDY_MAP_BY_STRING = 6,
  EDDY_MAP_SEQUENCE_BY_INT64 = 7,
  EDDY_MAP_SEQUENCE_BY_STRING = 8
};

/* The keys must all differ. */
static inline eddy_value eddy_map(const eddy_value keys_and_values[2]) {
  eddy_value value = eddy_sequence(2, keys_and_values);
  value.kind = EDDY_MAP;
  return value;
}

/* EDDY_INT64 or EDDY_STRING, or zero for a port without maps. */
static inline int32_t eddy_key_type(const eddy_port *port) {
  if (port->kind == EDDY_MAP_BY_INT64 || port->kind == EDDY_MAP_SEQUENCE_BY_INT64)
    return EDDY_INT64;
  if (port->kind == EDDY_MAP_BY_STRING || port->kind == EDDY_MAP_SEQUENCE_BY_STRING)
    return EDDY_STRING;
  return 0;
}

/* The kind of a port's value, inside any optional: EDDY_TENSOR, EDDY_SEQUENCE or EDDY_MAP. */
static inline int32_t eddy_value_kind(const eddy_port *port) {
  if (port->kind == EDDY_MAP_BY_INT64 || port->kind == EDDY_MAP_BY_STRING)
    return EDDY_MAP;
  if (port->kind == EDDY_TENSOR)
    return EDDY_TENSOR;
  return EDDY_SEQUENCE;
}

#endif /* EDDY_HAS_MAPS */

#ifndef EDDY_HAS_STATES
#define EDDY_HAS_STATES 1

/* The tensors that a context keeps from run to run. Each is described as the input that it was. */
typedef struct eddy_states {
  size_t count;
  const eddy_port *ports;
} eddy_states;

/* Sees a token as it is chosen. Returns zero to go on, and anything else to make it the last. */
typedef int eddy_token_callback(void *user, int64_t token);

#endif /* EDDY_HAS_STATES */
