// For LD_PRELOAD. `test-backend-ops support` omits the cases that are whole graphs. When the CPU
// declines every op, the test mode lists all cases with who declined each, and runs none.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

typedef const char* Name(void* back_end);
typedef bool SupportsOp(void* back_end, const void* op);

bool ggml_backend_supports_op(void* back_end, const void* op) {
    Name* name = (Name*)dlsym(RTLD_NEXT, "ggml_backend_name");
    SupportsOp* supports = (SupportsOp*)dlsym(RTLD_NEXT, "ggml_backend_supports_op");
    return strcmp(name(back_end), "CPU") != 0 && supports(back_end, op);
}
