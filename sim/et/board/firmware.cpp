// The firmware's handling of each command.
#include "sim/et/board/firmware.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/et/board/layout.h"

namespace npu::sim::et {
namespace {

using Kind = LaunchResult::Kind;

constexpr uint64_t kAbiVersion = 1 << 16;  // 0.1.0

bool is_null_or_hosts(uint64_t address, uint64_t size) {
    return address == 0 || BoardMemory::belongs_to_host(address, std::max<uint64_t>(size, 1));
}

wire::LaunchStatus status_of(const LaunchResult& result, bool aborted) {
    if (aborted) {
        return wire::kLaunchAborted;
    }
    if (result.kind == Kind::Trapped && result.cause != kBusErrorCause) {
        return wire::kLaunchException;
    }
    return result.kind == Kind::Done ? wire::kLaunchDone : wire::kLaunchError;
}

/// The real firmware saves every hart that stops early. Our arrays stop at the first, and name only that one.
std::optional<wire::Context> context_of(const LaunchResult& result, uint64_t cycle) {
    if (result.hart >= Chip::shires * Chip::harts_per_shire) {
        return std::nullopt;
    }
    switch (result.kind) {
    case Kind::Trapped:
        if (result.cause == kBusErrorCause) {
            return wire::Context{wire::Context::kBusError, cycle, result.hart, 0, 0, 0, 0, 0};
        }
        return wire::Context{
            wire::Context::kException, cycle, result.hart, result.pc, 0, result.value, result.cause, 0};
    case Kind::Failed: return wire::Context{wire::Context::kUserError, cycle, result.hart, 0, 0, 0, 0, result.value};
    case Kind::Aborted: return wire::Context{wire::Context::kSystemAbort, cycle, result.hart, result.pc, 0, 0, 0, 0};
    default: return std::nullopt;
    }
}

}  // namespace

Firmware::Firmware(BoardMemory& memory, ComputeArray& array, uint32_t shire_mask)
    : memory_(memory), array_(array), shire_mask_(shire_mask), thread_([this] { run_kernels(); }) {}

Firmware::~Firmware() {
    {
        const std::scoped_lock lock(mutex_);
        powered_off_ = true;
        if (kernel_) {
            kernel_->abort.request_stop();
        }
    }
    launched_.notify_one();
    thread_.join();
}

bool Firmware::push(uint16_t queue, wire::Message command) {
    const std::scoped_lock lock(mutex_);
    if (queued_bytes(queue) + command.size() > kQueueBytes) {
        return false;
    }
    queues_.at(queue).push_back(std::move(command));
    advance();
    return true;
}

void Firmware::push_urgent(uint16_t queue, const wire::Message& command) {
    const std::scoped_lock lock(mutex_);
    const auto header = wire::load<wire::Header>(command);
    if (header.id != wire::kAbort) {
        refuse(header);
        return;
    }
    for (const wire::Message& waiting : queues_.at(queue)) {
        cancel(waiting);
    }
    queues_.at(queue).clear();
    if (kernel_ && kernel_->queue == queue) {
        kernel_->aborts.push_back(header);
        kernel_->abort.request_stop();
    } else {
        answer(header, uint64_t{0});
    }
}

/// A command that has to wait holds up those behind it.
void Firmware::advance() {
    for (uint16_t queue = 0; queue < wire::kQueues; ++queue) {
        for (std::deque<wire::Message>& commands = queues_.at(queue); !commands.empty(); commands.pop_front()) {
            const auto header = wire::load<wire::Header>(commands.front());
            if (kernel_ &&
                (header.id == wire::kLaunch || ((header.flags & wire::kBarrier) != 0 && kernel_->queue == queue))) {
                break;
            }
            execute(queue, commands.front());
        }
    }
}

void Firmware::execute(uint16_t queue, const wire::Message& command) {
    const auto header = wire::load<wire::Header>(command);
    // The other flags ask for traces, a flush of L3 or other stacks.
    if ((header.flags & ~(wire::kBarrier | wire::kInlineArguments)) != 0) {
        refuse(header);
        return;
    }
    switch (header.id) {
    case wire::kVersion: answer(header, wire::Version{0}); break;
    case wire::kRead:
    case wire::kWrite: answer(header, wire::Completion{cycle_, 0, 0, transfer(command)}); break;
    case wire::kLaunch:
        finding_.clear();
        if (const wire::LaunchStatus status = start_kernel(queue, command); status != wire::kLaunchDone) {
            answer(header, wire::FailedLaunch{{cycle_, 0, 0, status}, 0, 0, 0});
        }
        break;
    default: refuse(header);
    }
}

void Firmware::cancel(const wire::Message& command) {
    const auto header = wire::load<wire::Header>(command);
    switch (header.id) {
    case wire::kVersion: answer(header, wire::Version{wire::kVersionAborted}); break;
    case wire::kRead:
    case wire::kWrite: answer(header, wire::Completion{cycle_, 0, 0, wire::kDmaAborted}); break;
    case wire::kLaunch: answer(header, wire::FailedLaunch{{cycle_, 0, 0, wire::kLaunchAborted}, 0, 0, 0}); break;
    default: refuse(header);
    }
}

wire::DmaStatus Firmware::transfer(const wire::Message& command) {
    const std::vector<wire::Node> nodes = wire::nodes_of(command);
    if (nodes.empty() || nodes.size() > wire::kMostNodes || std::ranges::any_of(nodes, [](const wire::Node& node) {
            return node.size == 0 || node.size > wire::kMostNodeBytes;
        })) {
        return wire::kDmaBadSize;
    }
    // A card would trust the bus address, and so write anywhere in the host.
    if (std::ranges::any_of(nodes, [](const wire::Node& node) {
            return node.bus_address == 0 || !BoardMemory::belongs_to_host(node.device_address, node.size);
        })) {
        return wire::kDmaBadAddress;
    }
    for (const wire::Node& node : nodes) {
        const std::span host(std::bit_cast<std::byte*>(node.bus_address), node.size);
        if (wire::load<wire::Header>(command).id == wire::kRead) {
            memory_.read(node.device_address, host);
        } else {
            memory_.write(node.device_address, host);
        }
    }
    return wire::kDmaDone;
}

wire::LaunchStatus Firmware::start_kernel(uint16_t queue, const wire::Message& command) {
    constexpr size_t kArgumentsOffset = sizeof(wire::Header) + sizeof(wire::Launch);
    const auto header = wire::load<wire::Header>(command);
    const auto launch = wire::load<wire::Launch>(command, sizeof header);
    if (launch.shire_mask == 0) {
        return wire::kLaunchBadShireMask;
    }
    if (command.size() < kArgumentsOffset || command.size() > kArgumentsOffset + wire::kMostArgumentBytes) {
        return wire::kLaunchBadArgumentSize;
    }
    const auto arguments = std::span(command).subspan(kArgumentsOffset);
    const uint64_t harts = uint64_t{Chip::harts_per_shire} * std::bit_width(launch.shire_mask);
    if (!BoardMemory::belongs_to_host(launch.entry, 1) || !is_null_or_hosts(launch.arguments, arguments.size()) ||
        !is_null_or_hosts(launch.exception_buffer, harts * wire::kContextStride)) {
        return wire::kLaunchBadAddress;
    }
    if ((launch.shire_mask & ~uint64_t{shire_mask_}) != 0) {
        return wire::kLaunchShiresNotReady;
    }
    if ((header.flags & wire::kInlineArguments) != 0 && launch.arguments != 0) {
        memory_.write(launch.arguments, arguments);
    }
    memory_.write(NPU_ET_ENVIRONMENT,
                  wire::bytes_of(wire::Environment{kAbiVersion, launch.shire_mask, wire::kMegahertz}));
    kernel_ = Kernel{header, launch, queue};
    launched_.notify_one();
    return wire::kLaunchDone;
}

void Firmware::run_kernels() {
    pthread_setname_np(pthread_self(), "npu-et-sim");
    std::unique_lock lock(mutex_);
    while (!powered_off_) {
        if (!kernel_) {
            launched_.wait(lock);
            continue;
        }
        const wire::Launch launch = kernel_->launch;
        const std::stop_token abort = kernel_->abort.get_token();
        lock.unlock();
        const LaunchResult result = run(launch, abort);
        lock.lock();
        if (const std::optional<Kernel> kernel = std::exchange(kernel_, std::nullopt)) {
            finish_kernel(*kernel, result);
        }
        advance();
    }
}

LaunchResult Firmware::run(const wire::Launch& launch, const std::stop_token& abort) {
    try {
        return array_.run({launch.entry, launch.arguments, NPU_ET_ENVIRONMENT, static_cast<uint32_t>(launch.shire_mask),
                           NPU_ET_STACK_BASE, NPU_ET_STACK_BYTES},
                          abort);
    } catch (const std::exception& error) {
        return {.kind = Kind::Violation, .hart = kNoHart, .message = error.what()};
    }
}

void Firmware::finish_kernel(const Kernel& kernel, const LaunchResult& result) {
    const wire::Completion completion = {cycle_, result.cycles, 0, status_of(result, !kernel.aborts.empty())};
    cycle_ += result.cycles;
    const uint64_t buffer = kernel.launch.exception_buffer;
    const std::optional<wire::Context> context = context_of(result, cycle_);
    if (context && buffer != 0) {
        memory_.write(buffer + context->hart * wire::kContextStride, wire::bytes_of(*context));
    }
    if (result.kind == Kind::Violation || result.kind == Kind::Deadlock) {
        finding_ = result.message;
    }
    // On a card the two replies race. This is the order that a host is likelier to get wrong.
    for (const wire::Header& abort : kernel.aborts) {
        answer(abort, uint64_t{0});
    }
    if (completion.status == wire::kLaunchDone) {
        answer(kernel.header, completion);
    } else {
        const bool stopped = context && (result.kind == Kind::Trapped || result.kind == Kind::Aborted);
        const uint64_t shires = stopped ? uint64_t{1} << (result.hart / Chip::harts_per_shire) : 0;
        answer(kernel.header, wire::FailedLaunch{completion, buffer, 0, shires});
    }
}

void Firmware::refuse(wire::Header command) {
    post(wire::kFirmwareError, 0xffff, wire::bytes_of(wire::FirmwareError{command.tag}));
}

template <class Body>
void Firmware::answer(wire::Header command, const Body& body) {
    post(command.id + 1, command.tag, wire::bytes_of(body));
}

void Firmware::post(uint16_t id, uint16_t tag, std::span<const std::byte> body) {
    const wire::Header header = {static_cast<uint16_t>(body.size()), tag, id, 0};
    wire::Message& reply = replies_.emplace_back(sizeof header + body.size());
    std::ranges::copy(body, std::ranges::copy(wire::bytes_of(header), reply.data()).out);
    replied_.notify_all();
}

size_t Firmware::pop(std::span<std::byte> buffer) {
    const std::scoped_lock lock(mutex_);
    if (replies_.empty()) {
        return 0;
    }
    const size_t size = replies_.front().size();
    if (size <= buffer.size()) {
        std::ranges::copy(replies_.front(), buffer.data());
        replies_.pop_front();
    }
    return size;
}

void Firmware::await_reply(std::optional<std::chrono::milliseconds> limit) {
    std::unique_lock lock(mutex_);
    const auto is_over = [&] { return interrupted_ || !replies_.empty(); };
    if (limit) {
        replied_.wait_for(lock, *limit, is_over);
    } else {
        replied_.wait(lock, is_over);
    }
}

void Firmware::set_interrupted(bool interrupted) {
    const std::scoped_lock lock(mutex_);
    interrupted_ = interrupted;
    replied_.notify_all();
}

size_t Firmware::queued_bytes(uint16_t queue) const {
    size_t bytes = 0;
    for (const wire::Message& command : queues_.at(queue)) {
        bytes += command.size();
    }
    return bytes;
}

bool Firmware::has_commands() const {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(queues_, [](const auto& commands) { return !commands.empty(); });
}

std::string Firmware::finding() const {
    const std::scoped_lock lock(mutex_);
    return finding_;
}

}  // namespace npu::sim::et
