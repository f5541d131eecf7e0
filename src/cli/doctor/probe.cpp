// A library that npuctl doctor preloads into a host. Before the host's main, it asks the host's own ggml to load the
// plugin, prints what happened, and ends the process. It uses only the C library, so the host gets its usual libstdc++.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

void tell(const char* what, const char* text) {
    dprintf(STDOUT_FILENO, "\nnpu %s %s\n", what, text != nullptr ? text : "");
}

template <class Function>
Function* find(void* library, const char* name) {
    return reinterpret_cast<Function*>(dlsym(library, name));
}

void examine(void* library, const char* plugin) {
    if (const auto version = find<const char*()>(library, "ggml_version")) {
        tell("version", version());
    }
    const auto load = find<void*(const char*)>(library, "ggml_backend_load");
    Dl_info place = {};
    if (load == nullptr || dladdr(reinterpret_cast<void*>(load), &place) == 0) {
        return;
    }
    tell("ggml", place.dli_fname);
    if (load(plugin) != nullptr) {
        tell("accepted", "");
    }
}

// NOLINTBEGIN(concurrency-mt-unsafe): the host has not started
[[gnu::constructor]] void probe() {
    if (std::getenv("NPU_PROBE_PLUGIN") == nullptr) {
        return;
    }
    unsetenv("LD_PRELOAD");
    // With no library named, this is the program and all that it links to.
    void* const library = dlopen(std::getenv("NPU_PROBE_LIBRARY"), RTLD_NOW);
    tell(library != nullptr ? "opened" : "closed", dlerror());
    if (library != nullptr) {
        examine(library, std::getenv("NPU_PROBE_PLUGIN"));
    }
    _exit(0);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
