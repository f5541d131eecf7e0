// Passes bytes and descriptors over Unix sockets.
#include "targets/ethosu/client/sockets.h"

#include <array>
#include <cstring>

#include "runtime/error.h"

namespace npu::ethosu {
namespace {

struct Control {
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> bytes{};
};

}  // namespace

sockaddr_un socket_address(const std::string& path) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    if (path.empty() || path.size() >= sizeof address.sun_path) {
        throw Error("the socket's path '{}' has {} bytes; choose one of 1 to {}", path, path.size(),
                    sizeof address.sun_path - 1);
    }
    path.copy(address.sun_path, path.size());
    return address;
}

ssize_t send_some(int socket, ConstBytes bytes, int attached) {
    iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
    msghdr message{};
    message.msg_iov = &piece;
    message.msg_iovlen = 1;
    Control control;
    if (attached >= 0) {
        message.msg_control = control.bytes.data();
        message.msg_controllen = control.bytes.size();
        cmsghdr* const header = CMSG_FIRSTHDR(&message);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(sizeof attached);
        std::memcpy(CMSG_DATA(header), &attached, sizeof attached);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t receive_some(int socket, Bytes bytes, Descriptor* attached) {
    iovec piece{bytes.data(), bytes.size()};
    msghdr message{};
    message.msg_iov = &piece;
    message.msg_iovlen = 1;
    Control control;
    if (attached != nullptr) {
        // Without its padding there is room for exactly one descriptor, and Linux closes those that don't fit.
        message.msg_control = control.bytes.data();
        message.msg_controllen = CMSG_LEN(sizeof(int));
    }
    const ssize_t count = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const cmsghdr* const header = count < 0 || attached == nullptr ? nullptr : CMSG_FIRSTHDR(&message);
    if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
        header->cmsg_len == CMSG_LEN(sizeof(int))) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(header), sizeof number);
        *attached = Descriptor(number);
    }
    return count;
}

}  // namespace npu::ethosu
