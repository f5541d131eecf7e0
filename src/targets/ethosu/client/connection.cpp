// Turns ioctls into calls to the server, and never waits for it without a limit.
#include "targets/ethosu/client/connection.h"

#include <poll.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <thread>

#include "runtime/text.h"
#include "targets/ethosu/client/sockets.h"

namespace npu::ethosu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;  // CLOCK_MONOTONIC
using protocol::Call;
using protocol::Reply;
using protocol::Request;

constexpr const char* kServerHasGone = "the connection to npuctl serve has ended; see that it runs, and start again";

/// A memcpy for which a bad pointer is an error. Linux checks both sides, unless a sandbox forbids the call.
void copy_checked(void* to, const void* from, size_t size) {
    if (size == 0) {
        return;
    }
    const iovec destination{to, size};
    const iovec source{const_cast<void*>(from), size};
    const ssize_t count = process_vm_readv(gettid(), &destination, 1, &source, 1, 0);
    if (count < 0 && errno != EFAULT && to != nullptr && from != nullptr) {
        std::memcpy(to, from, size);
    } else if (count != static_cast<ssize_t>(size)) {
        throw CallError(EFAULT, "an ioctl's argument points to memory that cannot be reached");
    }
}

/// As DRM does, it goes by the size in the request, so that programs built with other headers work.
template <class T, class Function>
Reply with_argument(unsigned long request, void* pointer, Function function) {
    const size_t size = std::min<size_t>(_IOC_SIZE(request), sizeof(T));
    T argument;
    copy_checked(&argument, pointer, (request & IOC_IN) != 0 ? size : 0);
    const Reply reply = function(argument);
    copy_checked(pointer, &argument, (request & IOC_OUT) != 0 ? size : 0);
    return reply;
}

template <class T>
Request request_for(Call call, const T& argument) {
    Request request;
    request.call = call;
    request.argument.set(argument);
    return request;
}

const void* body_of(const abi::CmdstreamBoCreate& argument) {
    return abi::to_pointer<const void>(argument.data);
}
const void* body_of(const abi::Submit& argument) {
    return abi::to_pointer<const void>(argument.jobs);
}
const void* body_of(const auto& /*argument*/) {
    return nullptr;
}

void give_text(std::string_view text, char* room, size_t& length) {
    copy_checked(room, text.data(), room == nullptr ? 0 : std::min(length, text.size()));
    length = text.size();
}

[[noreturn]] void fail_with_errno(const std::string& what) {
    const int number = errno;
    throw CallError(number, fmt::format("{}: {}", what, last_system_error()));
}

}  // namespace

void Connection::connect(const std::string& path) const {
    const sockaddr_un address = socket_address(path);
    // This bounds the wait for room in the queue of a server that accepts nobody.
    const timeval limit{patience_ / 1s, (patience_ % 1s) / 1us};
    setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (TEMP_FAILURE_RETRY(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address)) != 0) {
        const bool is_denied = errno == EACCES;
        const std::string cause = last_system_error();
        throw CallError(is_denied ? EACCES : ENODEV,
                        fmt::format("no server can be reached at {}: {}; {}", path, cause,
                                    is_denied ? "start npuctl serve with a --group of yours"
                                              : "start npuctl serve, or set GGML_NPU_ETHOSU_SOCKET to its socket"));
    }
    const Reply greeting = receive_reply(socket_, nullptr);
    if (greeting.error != 0) {
        throw CallError(greeting.error, std::string(protocol::text_of(greeting.reason)));
    }
}

int Connection::ioctl(unsigned long request, void* argument, std::string* reason) const {
    std::string unwanted;
    std::string& text = reason == nullptr ? unwanted : *reason;
    try {
        const Reply reply = forward(request, argument);
        text = protocol::text_of(reply.reason);
        return reply.error;
    } catch (const CallError& error) {
        text = error.what();
        return error.number();
    }
}

int Connection::share(uint64_t offset, uint64_t size, Descriptor* descriptor) const {
    try {
        const int error = call(request_for(Call::Share, protocol::Range{offset, size}), nullptr, descriptor).error;
        // Linux drops a descriptor for which this process has no room.
        return error == 0 && !descriptor->is_open() ? EMFILE : error;
    } catch (const CallError& error) {
        return error.number();
    }
}

Reply Connection::forward(unsigned long request, void* argument) const {
    if (_IOC_TYPE(request) != abi::kIoctlType) {
        throw CallError(ENOTTY, fmt::format("{:#x} is not an ioctl of DRM", request));
    }
    const auto plain = [this](Call kind) {
        return [this, kind]<class T>(T& value) {
            const Reply reply = call(request_for(kind, value), body_of(value));
            value = reply.argument.as<T>();
            return reply;
        };
    };
    switch (_IOC_NR(request)) {
    case _IOC_NR(abi::kVersion):
        return with_argument<abi::Version>(request, argument, [this](auto& value) { return version(value); });
    case _IOC_NR(abi::kDevQuery):
        return with_argument<abi::DevQuery>(request, argument, [this](auto& value) { return query(value); });
    case _IOC_NR(abi::kBoWait):
        return with_argument<abi::BoWait>(request, argument, [this](auto& value) { return wait(value); });
    case _IOC_NR(abi::kGemClose): return with_argument<abi::GemClose>(request, argument, plain(Call::Close));
    case _IOC_NR(abi::kBoCreate): return with_argument<abi::BoCreate>(request, argument, plain(Call::Create));
    case _IOC_NR(abi::kBoMmapOffset):
        return with_argument<abi::BoMmapOffset>(request, argument, plain(Call::MapOffset));
    case _IOC_NR(abi::kCmdstreamBoCreate):
        return with_argument<abi::CmdstreamBoCreate>(request, argument, plain(Call::CreateStream));
    case _IOC_NR(abi::kSubmit): return with_argument<abi::Submit>(request, argument, plain(Call::Submit));
    default: throw CallError(EINVAL, fmt::format("the driver has no ioctl {:#x}", request));
    }
}

Reply Connection::version(abi::Version& argument) const {
    const Reply reply = call(Request());
    const auto numbers = reply.argument.as<protocol::VersionNumbers>();
    const auto texts = reply.data.as<protocol::VersionTexts>();
    argument.major = numbers[0];
    argument.minor = numbers[1];
    argument.patch = numbers[2];
    give_text(protocol::text_of(texts[0]), argument.name, argument.name_length);
    give_text(protocol::text_of(texts[1]), argument.date, argument.date_length);
    give_text(protocol::text_of(texts[2]), argument.description, argument.description_length);
    return reply;
}

Reply Connection::query(abi::DevQuery& argument) const {
    const Reply reply = call(request_for(Call::Query, argument));
    if (reply.error != 0) {
        return reply;
    }
    if (argument.pointer == 0) {
        argument.size = reply.argument.as<abi::DevQuery>().size;
        return reply;
    }
    // The room that the answer leaves over is cleared.
    auto piece = reply.data;
    for (uint64_t done = 0; done < argument.size; done += sizeof piece) {
        copy_checked(abi::to_pointer<void>(argument.pointer + done), &piece,
                     std::min<uint64_t>(sizeof piece, argument.size - done));
        piece = {};
    }
    return reply;
}

Reply Connection::wait(abi::BoWait argument) const {
    const Clock::time_point deadline(std::chrono::nanoseconds(std::max<int64_t>(argument.timeout_ns, 0)));
    for (;;) {
        argument.timeout_ns = std::max(deadline - Clock::now(), 0ns).count();
        const Reply reply = call(request_for(Call::Wait, argument));
        if (reply.error != ETIME || Clock::now() >= deadline) {
            return reply;
        }
        // The server answers at once when this file has too many waits.
        std::this_thread::sleep_for(1ms);
    }
}

Reply Connection::call(const Request& request, const void* body, Descriptor* attached) const {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        fail_with_errno("cannot make a channel to npuctl serve");
    }
    const Descriptor channel(ends[0]);
    {
        const Descriptor far_end(ends[1]);
        while (send_some(socket_, bytes_of(request), far_end.number()) < 0) {
            if (errno == EPIPE || errno == ECONNRESET) {
                give_up(kServerHasGone);
            }
            if (errno != EAGAIN) {
                fail_with_errno("cannot call npuctl serve");
            }
            await(socket_, POLLOUT);
        }
    }
    send_body(channel.number(), {static_cast<const std::byte*>(body), body == nullptr ? 0 : body_bytes(request)});
    return receive_reply(channel.number(), attached);
}

/// A body that cannot be read ends early, and then the reply is the driver's error for a bad pointer.
void Connection::send_body(int channel, ConstBytes body) const {
    while (!body.empty()) {
        if (const ssize_t count = send_some(channel, body); count >= 0) {
            body = body.subspan(count);
        } else if (errno == EAGAIN) {
            await(channel, POLLOUT);
        } else {
            break;
        }
    }
    shutdown(channel, SHUT_WR);
}

Reply Connection::receive_reply(int channel, Descriptor* attached) const {
    Reply reply;
    for (Bytes rest = writable_bytes_of(reply); !rest.empty();) {
        await(channel, POLLIN);
        const ssize_t count = receive_some(channel, rest, attached);
        if (count <= 0) {
            give_up(kServerHasGone);
        }
        if (reply.version != protocol::kVersion) {
            give_up(
                fmt::format("npuctl serve speaks version {} of the protocol, and this program {}; "
                            "use one release for both",
                            reply.version, protocol::kVersion));
        }
        rest = rest.subspan(count);
    }
    return reply;
}

void Connection::await(int socket, short events) const {
    const Clock::time_point deadline = Clock::now() + protocol::kLongestWait + patience_;
    // A child that was forked at the wrong moment holds the channel open, so the connection's end is watched too.
    std::array<pollfd, 2> watched{{{socket, events, 0}, {socket_, 0, 0}}};
    const int ready = TEMP_FAILURE_RETRY(
        poll(watched.data(), watched.size(), std::clamp<int64_t>((deadline - Clock::now()) / 1ms, 0, INT_MAX)));
    if (ready <= 0) {
        give_up(fmt::format("npuctl serve has not answered for {} ms; restart it, or raise GGML_NPU_TIMEOUT_MS",
                            patience_.count()));
    }
    if (watched[0].revents == 0) {
        give_up(kServerHasGone);
    }
}

/// Nobody knows what became of the call, so no other may follow it. Those fail at once.
void Connection::give_up(const std::string& reason) const {
    shutdown(socket_, SHUT_RDWR);
    throw CallError(ENODEV, reason);
}

}  // namespace npu::ethosu
