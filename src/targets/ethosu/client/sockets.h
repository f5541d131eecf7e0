// Unix sockets, as both the server and its clients use them. Nothing here blocks, or raises SIGPIPE.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <span>
#include <string>

#include "runtime/bytes.h"
#include "runtime/descriptor.h"
#include "runtime/target.h"

namespace npu::ethosu {

/// Throws if the path is too long for a socket.
sockaddr_un socket_address(const std::string& path);

/// Returns the number of bytes that were sent, or -1 with `errno`. `attached` is a descriptor to pass on, or -1.
ssize_t send_some(int socket, ConstBytes bytes, int attached = -1);

/// Returns the number of bytes that came, or -1 with `errno`. The first descriptor that came with them goes to
/// `attached`, unless that is null, and all others are closed.
ssize_t receive_some(int socket, Bytes bytes, Descriptor* attached = nullptr);

}  // namespace npu::ethosu
