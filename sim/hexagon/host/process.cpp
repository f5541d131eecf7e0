// Speaks protocol.h to one guest.
#include "sim/hexagon/host/process.h"

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "sim/hexagon/host/failure.h"

namespace npu::sim::hexagon {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartLimit = 30s;
constexpr auto kMoment = 2ms;
constexpr size_t kMostArgumentBytes = size_t{1} << 30;

/// With its padding zeroed, since all of it is sent.
Request request_to(Verb verb) {
    Request request;
    std::memset(&request, 0, sizeof request);
    request.verb = verb;
    return request;
}

}  // namespace

SessionState& state_of(const SharedMemory& npu_state, uint32_t session) {
    return reinterpret_cast<NpuState*>(npu_state.data())->sessions[session];
}

Process::Process(Options options, const SharedMemory& npu_state, uint32_t session, NewChannel threads,
                 std::function<void()> after_death)
    : options_(std::move(options)), state_(state_of(npu_state, session)), threads_(threads) {
    std::atomic_ref(state_.fault_signal) = 0;
    const auto give_back = [&state = state_] {
        std::atomic_ref(state.vtcm_bytes) = 0;
        for (uint32_t& imported : state.imported) {
            std::atomic_ref{imported} = 0;
        }
    };
    {
        SocketPair sockets(SOCK_STREAM);
        emulator_ = std::make_unique<Emulator>(sockets.guest, npu_state.file(), give_back, std::move(after_death));
        control_ = std::move(sockets.host);
    }
    const Greeting greeting{session, options_.no_queues ? 0U : 1U, options_.no_vtcm ? 0U : 1U,
                            options_.caches ? 1U : 0U};
    Reply ready{};
    if (!send_all(control_, bytes_of(greeting)) ||
        await(control_, POLLIN, std::chrono::steady_clock::now() + kStartLimit) == 0 ||
        !receive_all(control_, writable_bytes_of(ready))) {
        emulator_->end();
        throw Failure(kConnectionRefused, "qemu-hexagon did not run the DSP's process, and {}", emulator_->ending());
    }
}

std::string Process::obituary() {
    emulator_->end();
    const uint32_t signal = std::atomic_ref(state_.fault_signal);
    if (signal == 0) {
        return "the DSP's process " + emulator_->ending();
    }
    const uint32_t code = std::atomic_ref(state_.fault_code_address);
    std::string place = fmt::format("{:#x}", code);
    const std::scoped_lock lock(mutex_);
    for (const auto& [file, module] : modules_) {
        if (code - module.base < module.bytes) {
            place = fmt::format("{}+{:#x}", file, code - module.base);
        }
    }
    return fmt::format("the DSP's process crashed with signal {} on address {:#x}, in the block at {}", signal,
                       std::atomic_ref(state_.fault_address).load(), place);
}

void Process::strike(int signal) {
    std::this_thread::sleep_for(kMoment);
    emulator_->signal(signal);
}

Descriptor Process::take_channel() {
    const std::scoped_lock lock(mutex_);
    if (!idle_channels_.empty()) {
        Descriptor channel = std::move(idle_channels_.back());
        idle_channels_.pop_back();
        return channel;
    }
    SocketPair sockets(SOCK_STREAM);
    // If this fails the guest's end closes, and the caller learns of it from its own.
    std::ignore = send_all(control_, bytes_of(threads_), sockets.guest.number());
    return std::move(sockets.host);
}

Reply Process::exchange(const Request& request, const Exchange& parts) {
    Descriptor channel = take_channel();
    bool connected = send_all(channel, bytes_of(request), parts.file);
    for (const auto bytes : parts.sent) {
        connected = connected && send_all(channel, bytes);
    }
    if (parts.strike != 0) {
        strike(parts.strike);
        await(channel, 0, std::nullopt);
        connected = false;
    }
    Reply reply{};
    connected = connected && receive_all(channel, writable_bytes_of(reply));
    for (const auto bytes : parts.received) {
        connected = connected && (reply.error != 0 || receive_all(channel, bytes));
    }
    if (!connected) {
        throw Failure(kNoSuch, "{}", obituary());
    }
    const std::scoped_lock lock(mutex_);
    idle_channels_.push_back(std::move(channel));
    return reply;
}

Reply Process::call(const Instance& instance, Scalars scalars, const RemoteArgument* arguments, int strike) {
    require(scalars.buffers() == 0 || arguments != nullptr, kBadParameter, "the call's arguments are missing");
    std::vector<uint32_t> lengths(scalars.buffers());
    Exchange parts{.sent = {std::as_bytes(std::span(lengths))}, .strike = strike};
    size_t total = 0;
    for (uint32_t i = 0; i < scalars.buffers(); ++i) {
        const RemoteArgument& argument = arguments[i];
        require(argument.data != nullptr || argument.bytes == 0, kBadParameter, "an argument's buffer is null");
        require(argument.bytes <= kMostArgumentBytes - total, kNoMemory, "the call's arguments take over 1 GiB");
        total += argument.bytes;
        lengths[i] = argument.bytes;
        // Outputs go there too, so that what the DSP does not write stays as it was.
        const std::span bytes(static_cast<std::byte*>(argument.data), argument.bytes);
        parts.sent.emplace_back(bytes);
        if (i >= scalars.inputs()) {
            parts.received.push_back(bytes);
        }
    }
    Request request = request_to(Verb::Invoke);
    request.invoke = {instance.handle, instance.entry, scalars};
    return exchange(request, parts);
}

int Process::invoke(const Instance& instance, Scalars scalars, const RemoteArgument* arguments, int strike) {
    return call(instance, scalars, arguments, strike).error;
}

Process::Module& Process::load(const std::string& file) {
    const std::scoped_lock loading(loader_mutex_);
    if (const auto found = modules_.find(file); found != modules_.end()) {
        ++found->second.users;
        return found->second;
    }
    Library library = read_library(file, options_.architecture);
    Request request = request_to(Verb::Load);
    request.load = library.request;
    const Reply reply = exchange(request, {.sent = {library.image, std::as_bytes(std::span(library.imports)),
                                                    std::as_bytes(std::span(library.fixups))}});
    if (reply.error != 0) {
        throw Failure(reply.error, "{} imports {}, which the simulated DSP does not have", file,
                      library.imports.at(reply.value).name);
    }
    const std::scoped_lock lock(mutex_);
    return modules_[file] = {reply.value, library.request.bytes, 1, std::move(library.functions)};
}

void Process::release(const std::string& file) {
    const std::scoped_lock loading(loader_mutex_);
    Module& module = modules_.at(file);
    if (--module.users == 0) {
        Request request = request_to(Verb::Unload);
        request.unload = {module.base, module.bytes};
        {
            const std::scoped_lock lock(mutex_);
            modules_.erase(file);
        }
        exchange(request, {});
    }
}

Instance Process::open(const Uri& uri) {
    const Module& module = load(uri.file);
    const auto function = module.functions.find(uri.entry);
    if (function == module.functions.end()) {
        release(uri.file);
        throw Failure(on_dsp(kUnableToLoad), "{} does not export {}", uri.file, uri.entry);
    }
    Instance instance{uri.file, module.base + function->second, 0};
    std::string text = uri.text;
    auto length = static_cast<uint32_t>(text.size() + 1);
    const RemoteArgument arguments[] = {{&length, sizeof length}, {text.data(), length}};
    const Reply reply = call(instance, Scalars::of(kOpenMethod, 2, 0, 1), arguments, 0);
    if (reply.error != 0) {
        release(uri.file);
        throw Failure(reply.error, "{} refused to open", uri.file);
    }
    instance.handle = reply.handle;
    return instance;
}

int Process::close(const Instance& instance) {
    const int error = call(instance, Scalars::of(kCloseMethod, 0, 1, 0), nullptr, 0).error;
    release(instance.file);
    return error;
}

void Process::map(const SharedMemory& buffer, size_t bytes, int flags) {
    const int fd = buffer.file().number();
    {
        const std::scoped_lock lock(mutex_);
        require(!mappings_.contains(fd), kAlready, "that file descriptor is mapped already");
        uint64_t mapped = 0;
        for (const auto& [other, mapping] : mappings_) {
            mapped += mapping.bytes;
        }
        if (mapped + bytes > options_.map_limit) {
            throw Failure(kFailed, "the session has mapped {} of its {} bytes, which leaves no room for {}", mapped,
                          options_.map_limit, bytes);
        }
        mappings_[fd] = {buffer.data(), static_cast<uint32_t>(bytes)};
    }
    Request request = request_to(Verb::Map);
    request.map = {static_cast<uint32_t>(fd), static_cast<uint32_t>(bytes), flags == MapFdDelayed ? 1U : 0U,
                   flags != MapStatic ? 1U : 0U};
    try {
        require(exchange(request, {.file = fd}).error == 0, kFailed, "the session has no free addresses for it");
    } catch (const std::exception& failure) {
        const std::scoped_lock lock(mutex_);
        mappings_.erase(fd);
        throw Failure(kFailed, "{}", failure.what());
    }
}

void Process::unmap(int fd) {
    {
        const std::scoped_lock lock(mutex_);
        require(mappings_.contains(fd), kNoSuchMap, "that file descriptor is not mapped");
    }
    Request request = request_to(Verb::Unmap);
    request.map.fd = fd;
    try {
        require(exchange(request, {}).error == 0, kFailed, "the DSP still holds that buffer");
    } catch (const Failure& failure) {
        throw Failure(kFailed, "{}", failure.what());
    }
    const std::scoped_lock lock(mutex_);
    mappings_.erase(fd);
}

void Process::resolve(QueueBuffer& buffer) {
    const std::scoped_lock lock(mutex_);
    const auto mapping = mappings_.find(static_cast<int>(buffer.fd));
    require(mapping != mappings_.end(), kNoSuchMap, "a packet's buffer is not mapped");
    require(fit_to_mapping(buffer, mapping->second.bytes), kBadParameter, "a packet's buffer has a bad range or flag");
    buffer.address = reinterpret_cast<uintptr_t>(mapping->second.data + buffer.offset);
}

void Process::attach_queue(const QueueRequest& request, const Descriptor& socket) {
    Request attach = request_to(Verb::AttachQueue);
    attach.queue = request;
    require(exchange(attach, {.file = socket.number()}).error == 0, kNoMemory, "the DSP has no room for a queue");
}

}  // namespace npu::sim::hexagon
