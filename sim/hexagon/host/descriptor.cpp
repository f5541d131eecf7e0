// The system calls behind descriptor.h.
#include "sim/hexagon/host/descriptor.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "sim/hexagon/protocol.h"

namespace npu::sim::hexagon {
namespace {

void check(bool succeeded, const char* call) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category(), call);
    }
}

size_t in_whole_pages(size_t bytes) {
    return (bytes + kGuestPageBytes - 1) / kGuestPageBytes * kGuestPageBytes;
}

}  // namespace

Descriptor::Descriptor(int number, const char* call) : number_(number) {
    check(number >= 0, call);
}

Descriptor::~Descriptor() {
    if (number_ >= 0) {
        close(number_);
    }
}

SocketPair::SocketPair(int type) {
    int ends[2] = {-1, -1};
    check(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");
    host = Descriptor(ends[0], "socketpair");
    guest = Descriptor(ends[1], "socketpair");
}

bool send_all(const Descriptor& socket, std::span<const std::byte> bytes, int file) {
    while (!bytes.empty()) {
        iovec piece{const_cast<std::byte*>(bytes.data()), bytes.size()};
        msghdr message{};
        message.msg_iov = &piece;
        message.msg_iovlen = 1;
        alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
        if (file >= 0) {
            message.msg_control = control;
            message.msg_controllen = sizeof control;
            cmsghdr* rights = CMSG_FIRSTHDR(&message);
            rights->cmsg_len = CMSG_LEN(sizeof file);
            rights->cmsg_level = SOL_SOCKET;
            rights->cmsg_type = SCM_RIGHTS;
            std::memcpy(CMSG_DATA(rights), &file, sizeof file);
        }
        const ssize_t sent = sendmsg(socket.number(), &message, MSG_NOSIGNAL);
        if (sent > 0) {
            bytes = bytes.subspan(sent);
            file = -1;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool receive_all(const Descriptor& socket, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t received = recv(socket.number(), bytes.data(), bytes.size(), 0);
        if (received > 0) {
            bytes = bytes.subspan(received);
        } else if (received == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}

int await(const Descriptor& socket, int events, Deadline deadline) {
    while (true) {
        timespec rest{};
        if (deadline) {
            const std::chrono::nanoseconds left = *deadline - std::chrono::steady_clock::now();
            const int64_t nanoseconds = std::max<int64_t>(left.count(), 0);
            rest = {nanoseconds / std::nano::den, nanoseconds % std::nano::den};
        }
        pollfd watch{socket.number(), static_cast<int16_t>(events), 0};
        if (ppoll(&watch, 1, deadline ? &rest : nullptr, nullptr) >= 0) {
            return watch.revents;
        }
        check(errno == EINTR, "ppoll");
    }
}

SharedMemory::SharedMemory(const char* name, size_t bytes)
    : file_(memfd_create(name, MFD_CLOEXEC), "memfd_create"), size_(bytes) {
    check(ftruncate(file_.number(), static_cast<off_t>(in_whole_pages(bytes))) == 0, "ftruncate");
    void* pages = mmap(nullptr, in_whole_pages(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
    check(pages != MAP_FAILED, "mmap");
    data_ = static_cast<std::byte*>(pages);
}

SharedMemory::~SharedMemory() {
    munmap(data_, in_whole_pages(size_));
}

}  // namespace npu::sim::hexagon
