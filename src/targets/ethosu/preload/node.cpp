// Opens, recognises and uses the sockets that stand for the device node.
#include "targets/ethosu/preload/node.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/random.h>

#include <cerrno>

#include "runtime/settings.h"
#include "runtime/text.h"
#include "targets/ethosu/client/connection.h"
#include "targets/ethosu/client/sockets.h"

namespace npu::ethosu::preload {
namespace {

constexpr const char* kNodePath = "/dev/accel/accel0";

/// A socket's name, in the abstract namespace. Nobody can connect to it, since it does not listen.
struct Name {
    sa_family_t family = AF_UNIX;
    std::array<char, 18> mark{"\0ggml-npu-accel/1"};
    uint32_t patience_milliseconds = 0;  // kept here so that it lasts through an exec
    std::array<std::byte, 16> unique{};
};

std::optional<Name> name_of(int descriptor) {
    const int saved = errno;
    Name name;
    socklen_t size = sizeof name;
    const bool is_ours = getsockname(descriptor, reinterpret_cast<sockaddr*>(&name), &size) == 0 &&
                         size == sizeof name && name.family == AF_UNIX && name.mark == Name().mark;
    errno = saved;
    return is_ours ? std::optional(name) : std::nullopt;
}

Connection connection_of(int descriptor) {
    return {descriptor, std::chrono::milliseconds(name_of(descriptor).value_or(Name()).patience_milliseconds)};
}

/// libc's ioctl and mmap are no points at which a thread can be cancelled, but the calls that stand in for them are.
class NoCancellation {
public:
    NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    NoCancellation(const NoCancellation&) = delete;
    NoCancellation& operator=(const NoCancellation&) = delete;
    ~NoCancellation() { pthread_setcancelstate(before_, nullptr); }

private:
    int before_ = PTHREAD_CANCEL_ENABLE;
};

int fail(int error) {
    errno = error;
    return -1;
}

Descriptor connect_to_server(int flags) {
    const Settings settings = settings_from_environment();
    Descriptor node(socket(AF_UNIX, SOCK_SEQPACKET | ((flags & O_CLOEXEC) != 0 ? SOCK_CLOEXEC : 0), 0));
    Name name;
    name.patience_milliseconds = settings.timeout.count();
    if (!node.is_open() || getrandom(name.unique.data(), name.unique.size(), 0) < 0 ||
        bind(node.number(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) {
        const int error = errno;
        throw CallError(error, fmt::format("cannot make a socket: {}", last_system_error()));
    }
    connection_of(node.number()).connect(settings.ethosu_socket);
    return node;
}

}  // namespace

bool is_node_path(const char* path) noexcept {
    return path != nullptr && std::strcmp(path, kNodePath) == 0;
}

bool is_node(int descriptor) noexcept {
    return name_of(descriptor).has_value();
}

/// Other requests, such as FIOCLEX, are the socket's to answer.
bool controls_node(int descriptor, unsigned long request) noexcept {
    return _IOC_TYPE(request) == abi::kIoctlType && is_node(descriptor);
}

/// A program that probes for devices says nothing of those that fail, so the reason is printed here.
int open_node(int flags) noexcept {
    const NoCancellation guard;
    int number = ENODEV;
    try {
        return connect_to_server(flags).release();
    } catch (const std::exception& error) {
        if (const auto* const failure = dynamic_cast<const CallError*>(&error)) {
            number = failure->number();
        }
        report(error.what());
    }
    return fail(number);
}

int control_node(int descriptor, unsigned long request, void* argument) noexcept try {
    const NoCancellation guard;
    std::string reason;
    const int error = connection_of(descriptor).ioctl(request, argument, &reason);
    // As Linux logs a stream or a job that it refuses, and a job that it resets.
    const bool is_refused_work =
        _IOC_NR(request) == _IOC_NR(abi::kCmdstreamBoCreate) || _IOC_NR(request) == _IOC_NR(abi::kSubmit);
    if (!reason.empty() && (error == 0 || is_refused_work)) {
        report(reason);
    }
    return error == 0 ? 0 : fail(error);
} catch (const std::exception&) {
    return fail(ENOMEM);
}

void* map_node(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) noexcept try {
    const NoCancellation guard;
    Descriptor buffer;
    if (const int error = connection_of(descriptor).share(offset, size, &buffer); error != 0) {
        errno = error;
        return MAP_FAILED;
    }
    return mmap(address, size, protection, flags, buffer.number(), 0);
} catch (const std::exception&) {
    errno = ENOMEM;
    return MAP_FAILED;
}

}  // namespace npu::ethosu::preload
