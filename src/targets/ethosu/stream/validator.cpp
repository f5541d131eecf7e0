// Walks a stream once: checks each command's syntax, keeps the registers, and hands operations to their rules.
#include "targets/ethosu/stream/validator.h"

#include "targets/ethosu/stream/operations.h"
#include "targets/ethosu/stream/reader.h"

namespace npu::ethosu {
namespace {

void check_syntax(const Dialect& dialect, const Command& command) {
    const auto [syntax, parameter_bits] = dialect.find(command.code);
    if (syntax == nullptr) {
        refuse("this NPU has no such command");
    }
    if (command.is_cut) {
        refuse("the stream ends before its payload");
    }
    if ((command.parameter & ~parameter_bits) != 0) {
        refuse("bits {:#x} of its parameter are reserved on this NPU", command.parameter & ~parameter_bits);
    }
    if ((command.payload & ~syntax->payload_bits) != 0) {
        refuse("bits {:#x} of its payload are reserved on this NPU", command.payload & ~syntax->payload_bits);
    }
    for (const Choice& choice : syntax->choices) {
        if (choice.values == 0) {
            break;
        }
        const uint32_t value = choice.field.of(command.parameter);
        if (((choice.values >> value) & 1) == 0) {
            refuse("{} {} is reserved on this NPU", choice.name, value);
        }
    }
}

void check_stop(const State& state, bool is_last) {
    if (!is_last) {
        refuse("the stop must be the stream's last word");
    }
    if (state.handover.chain_buffers != 0) {
        refuse("the stream stops in the middle of a chain");
    }
}

void check_meaning(State& state, const Command& command, bool is_last) {
    switch (command.code) {
    case Code::Stop: check_stop(state, is_last); return;
    case Code::Interrupt: refuse("an interrupt before the stop would end the job while the NPU still runs");
    case Code::Branch: refuse("a branch would run commands out of the order in which they were checked");
    case Code::PmuMask: refuse("the performance counters belong to the driver");
    case Code::Convolution:
    case Code::Depthwise:
    case Code::Pool:
    case Code::Elementwise:
    case Code::Resize:
        (state.is_u85 ? check_u85_operation : check_u65_operation)(state, command.code, command.parameter);
        break;
    case Code::DmaStart: check_transfer(state); break;
    case Code::DmaWait: state.tables.wait_until(command.parameter); break;
    case Code::KernelWait: break;
    case Code::ParallelMode:
        if (command.parameter >= state.chip.cores()) {
            refuse("it asks for two cores, and this NPU has one");
        }
        [[fallthrough]];
    default:
        state.registers.set(command.code, has_payload(command.code)
                                              ? (uint64_t{command.parameter} << 32) | command.payload
                                              : command.parameter);
    }
    if (is_last) {
        refuse("the stream must end with OP_STOP");
    }
}

void check_length(uint64_t bytes) {
    if (bytes == 0) {
        throw Refusal("the command stream is empty, and must end with OP_STOP");
    }
    if (bytes > kLongestStream) {
        throw Refusal("the command stream has {} bytes, and the limit is {}", bytes, kLongestStream);
    }
    if (bytes % kWordBytes != 0) {
        throw Refusal("at offset {}, the command stream ends inside a word: its length must be a multiple of {}",
                      bytes - bytes % kWordBytes, kWordBytes);
    }
}

}  // namespace

Footprint validate(ConstBytes stream, const Chip& chip) {
    if (chip.product() != Product::U65 && chip.product() != Product::U85) {
        throw Refusal("only streams for an Ethos-U65 or U85 can be checked, and CONFIG is {:#010x}", chip.config);
    }
    check_length(stream.size());

    const Dialect& dialect = Dialect::of(chip);
    State state(chip);
    for (uint64_t offset = 0; offset < stream.size();) {
        const Command command = read_command(stream, offset);
        try {
            check_syntax(dialect, command);
            check_meaning(state, command, offset + command.bytes() == stream.size());
        } catch (const Error& rule) {
            throw Refusal("at offset {}, {}: {}", offset, dialect.name(command.code), rule.what());
        }
        offset += command.bytes();
    }
    return state.footprint;
}

}  // namespace npu::ethosu
