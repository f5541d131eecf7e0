// The functions of libc that libnpu-accel.so replaces. Each passes on whatever is not meant for the node.
//
// libc's headers are left out, since they would rename these functions or define them inline.
#include <dlfcn.h>
#include <linux/fcntl.h>
#include <linux/mman.h>

#include <atomic>
#include <cstdarg>
#include <cstdint>

#include "targets/ethosu/preload/node.h"

namespace {

using namespace npu::ethosu::preload;

/// The definition that this library hides. It takes no lock, since an allocator or a forked child may be calling.
template <auto Ours>
auto next(const char* name) {
    static constinit std::atomic<decltype(Ours)> found = nullptr;
    if (found == nullptr) {
        found = reinterpret_cast<decltype(Ours)>(dlsym(RTLD_NEXT, name));
    }
    return found.load();
}

/// The caller gives a mode only with flags that make a file.
mode_t mode_from(int flags, va_list rest) {
    return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

bool maps_node(int flags, int descriptor) {
    return (flags & MAP_ANONYMOUS) == 0 && is_node(descriptor);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-variadic-functions): libc chose these
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = mode_from(flags, rest);
    va_end(rest);
    return is_node_path(path) ? open_node(flags) : next<open>("open")(path, flags, mode);
}

int open64(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = mode_from(flags, rest);
    va_end(rest);
    return is_node_path(path) ? open_node(flags) : next<open64>("open64")(path, flags, mode);
}

int openat(int folder, const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = mode_from(flags, rest);
    va_end(rest);
    return is_node_path(path) ? open_node(flags) : next<openat>("openat")(folder, path, flags, mode);
}

int openat64(int folder, const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = mode_from(flags, rest);
    va_end(rest);
    return is_node_path(path) ? open_node(flags) : next<openat64>("openat64")(folder, path, flags, mode);
}

// Programs that were built with _FORTIFY_SOURCE call these four.

int __open_2(const char* path, int flags) {
    return is_node_path(path) ? open_node(flags) : next<__open_2>("__open_2")(path, flags);
}

int __open64_2(const char* path, int flags) {
    return is_node_path(path) ? open_node(flags) : next<__open64_2>("__open64_2")(path, flags);
}

int __openat_2(int folder, const char* path, int flags) {
    return is_node_path(path) ? open_node(flags) : next<__openat_2>("__openat_2")(folder, path, flags);
}

int __openat64_2(int folder, const char* path, int flags) {
    return is_node_path(path) ? open_node(flags) : next<__openat64_2>("__openat64_2")(folder, path, flags);
}

int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void* const argument = va_arg(rest, void*);
    va_end(rest);
    return controls_node(descriptor, request) ? control_node(descriptor, request, argument)
                                              : next<ioctl>("ioctl")(descriptor, request, argument);
}

void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    return maps_node(flags, descriptor) ? map_node(address, size, protection, flags, descriptor, offset)
                                        : next<mmap>("mmap")(address, size, protection, flags, descriptor, offset);
}

void* mmap64(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    return maps_node(flags, descriptor) ? map_node(address, size, protection, flags, descriptor, offset)
                                        : next<mmap64>("mmap64")(address, size, protection, flags, descriptor, offset);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, modernize-avoid-variadic-functions)
