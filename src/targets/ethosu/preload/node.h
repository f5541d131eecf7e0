// /dev/accel/accel0, played by a connection to `npuctl serve`. Each function fails as libc's does, with `errno`.
//
// The descriptor that a program gets is the connection's socket, which is known by its name. Nothing is kept about it
// here, so close, dup, fcntl, fork and exec need no help, and treat it as they would a device's.
#pragma once

#include <sys/types.h>

namespace npu::ethosu::preload {

/// These three leave `errno` alone.
bool is_node_path(const char* path) noexcept;
bool is_node(int descriptor) noexcept;
bool controls_node(int descriptor, unsigned long request) noexcept;

int open_node(int flags) noexcept;
int control_node(int descriptor, unsigned long request, void* argument) noexcept;
void* map_node(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) noexcept;

}  // namespace npu::ethosu::preload
