// Fetches and dispatches commands. Their encoding is from Vela's ethos_u65_interface.hpp.
#include "sim/ethosu/sequencer.h"

#include <cstring>

#include "sim/ethosu/checks/fit.h"
#include "sim/ethosu/decode.h"
#include "sim/ethosu/operations/convolution.h"
#include "sim/ethosu/operations/dma.h"
#include "sim/ethosu/operations/elementwise.h"
#include "sim/ethosu/operations/pooling.h"

namespace npu::sim::ethosu {
namespace {

constexpr uint32_t kWordBytes = 4;

/// The commands that act. All others are settings.
enum class Action : uint16_t {
    Stop = 0x00,
    Interrupt = 0x01,
    Convolution = 0x02,
    Depthwise = 0x03,
    Pooling = 0x05,
    Elementwise = 0x06,
    DmaStart = 0x10,
    DmaWait = 0x11,
    KernelWait = 0x12,
    MonitorMask = 0x13,
};

uint32_t fetch(Bus& bus, const Queue& queue, uint32_t position) {
    require(queue.size - position >= kWordBytes, "the stream ends before a stop");
    const std::byte* bytes = bus.map((queue.address + position) & kAddressMask, kWordBytes, Access::Command);
    if (bytes == nullptr) {
        throw Fault("bus error on fetching a command", Cause::Bus);
    }
    uint32_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

uint32_t at_most(uint32_t parameter, uint32_t most) {
    require(parameter <= most, "the U65 has no such parameter for this command");
    return parameter;
}

}  // namespace

void Sequencer::reset() {
    settings_ = {};
    shram_.fill(std::byte{});
}

Step Sequencer::step(Bus& bus, const Queue& queue, uint32_t position, Context& context) {
    const uint32_t word = fetch(bus, queue, position);
    const auto code = static_cast<uint16_t>(word);
    const uint32_t parameter = word >> 16;
    const uint32_t next = position + kWordBytes;
    if ((code & kHasPayload) != 0) {
        settings_.set(code, uint64_t{parameter} << 32 | fetch(bus, queue, next));
        return {next + kWordBytes};
    }
    switch (static_cast<Action>(code)) {
    case Action::Stop: return {next, Signal::Stop, parameter};
    case Action::Interrupt: return {next, Signal::Interrupt, parameter};
    case Action::Convolution: operate(Kind::Convolution, at_most(parameter, 0), context); break;
    case Action::Depthwise: operate(Kind::Depthwise, at_most(parameter, 0), context); break;
    case Action::Pooling: operate(Kind::Pooling, parameter, context); break;
    case Action::Elementwise: operate(Kind::Elementwise, parameter, context); break;
    case Action::DmaStart: {
        at_most(parameter, 0);
        const Transfer transfer = decode_transfer(settings_);
        hazards_.start(transfer, context);
        copy(transfer, context);
        break;
    }
    case Action::DmaWait: hazards_.wait_for_transfers(at_most(parameter, 1)); break;
    case Action::KernelWait: hazards_.wait_for_operations(at_most(parameter, 3)); break;
    case Action::MonitorMask: at_most(parameter, 1); break;
    default: settings_.set(code, parameter);
    }
    return {next};
}

void Sequencer::operate(Kind kind, uint32_t mode, Context& context) {
    const Operation operation = decode_operation(settings_, kind, mode);
    require(operation.cores <= cores_, "PARALLEL_MODE asks for two cores, and this NPU has one");
    check_fit(operation);
    hazards_.start(operation, context);
    switch (kind) {
    case Kind::Convolution:
    case Kind::Depthwise: convolve(operation, weights_, context); break;
    case Kind::Pooling: pool(operation, context); break;
    case Kind::Elementwise: elementwise(operation, context); break;
    }
}

}  // namespace npu::sim::ethosu
