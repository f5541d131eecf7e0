// A real ggml with one function changed, as a release that the plugin does not know might be.
#include <ggml-backend.h>

#pragma GCC visibility push(default)
extern "C" {

const char* ggml_version() {
    return "9.9.9";
}

/// It no longer calls a slot of its own, which leaves one unexplained.
void ggml_backend_synchronize(ggml_backend_t /*backend*/) {}

/// Marks this library as the one that loads plugins.
ggml_backend_reg_t ggml_backend_load(const char* /*path*/) {
    return nullptr;
}

bool accepts_plugin(void* (*initialise)()) {
    return initialise() != nullptr;
}
}
#pragma GCC visibility pop
