// Decides which weights are packed, and rewrites their views.
#include "runtime/memory/binding.h"

#include <algorithm>

#include "runtime/error.h"

namespace npu {
namespace {

/// One operand of one command.
struct Operand {
    uint32_t* index;  // in the command
    View view;
    Extent extent;
    Packing packing;
};

std::vector<Operand> list_operands(const Target& target, std::vector<Command>& commands, std::span<const View> views) {
    std::vector<Operand> operands;
    operands.reserve(4 * commands.size());
    for (Command& command : commands) {
        const auto add = [&](uint32_t& index, Packing packing) {
            operands.push_back({&index, views[index], extent_of(views[index]), packing});
        };
        add(command.destination, {});
        for (uint32_t slot = 0; slot < kMaxSources; ++slot) {
            if (uint32_t& index = command.source[slot]; index != kAbsent) {
                const bool is_weight = views[index].constant != 0 && is_dense(views[index]);
                add(index, is_weight ? target.packing(command, slot, views) : Packing{});
            }
        }
    }
    return operands;
}

/// Operands whose bytes overlap. They are packed only if all are one weight, and all can read one layout.
Packing common_packing(std::span<const Operand> group) {
    Packing packing = group.front().packing;
    for (const Operand& operand : group) {
        if (operand.packing.layout != packing.layout || operand.view != group.front().view) {
            return {};
        }
        packing.worthwhile = packing.worthwhile || operand.packing.worthwhile;
    }
    return packing;
}

/// Adds the group's views to the program, and points the commands at them.
void bind_group(std::span<const Operand> group, const Extent& extent, Buffer& buffer, BoundProgram& program) {
    const Packing packing = common_packing(group);
    Memory* const packed = packing.layout != kPlain ? buffer.packed(group.front().view, packing) : nullptr;
    if (packed == nullptr) {
        buffer.plain(extent);
    } else if (packed->size() < packing.size) {
        throw Error("a packed weight on {} has {} bytes of {}", buffer.device()->name(), packed->size(), packing.size);
    } else if (!packing.is_in_place) {
        program.memories.push_back(packed);
    }
    for (const Operand& operand : group) {
        View view = operand.view;
        view.layout = packed != nullptr ? packing.layout : kPlain;
        if (packed != nullptr && !packing.is_in_place) {
            view.buffer = static_cast<uint32_t>(program.memories.size() - 1);
            view.offset = 0;
        }
        if (program.views.empty() || program.views.back() != view) {
            program.views.push_back(view);
        }
        *operand.index = static_cast<uint32_t>(program.views.size() - 1);
    }
}

BoundProgram bind_commands(const Target& target, std::span<const Command> commands, std::span<const View> views,
                           const Buffers& buffers) {
    BoundProgram program = {{commands.begin(), commands.end()}, {}, {}};
    for (const auto& buffer : buffers) {
        program.memories.push_back(&buffer->plain({}));
    }
    std::vector<Operand> operands = list_operands(target, program.commands, views);
    for_each_overlapping_group(operands, &Operand::extent, [&](std::span<const Operand> group, const Extent& whole) {
        bind_group(group, whole, *buffers[whole.buffer], program);
    });
    return program;
}

}  // namespace

Executable& Binding::update(Device& device, std::span<const Command> commands, std::span<const View> views,
                            const Buffers& buffers) {
    for (const auto& buffer : buffers) {
        buffer->throw_if_lost();
    }
    if (executable_ == nullptr || !std::ranges::equal(generations_, buffers, {}, {}, &Buffer::generation)) {
        executable_ = nullptr;
        BoundProgram program = bind_commands(device.target(), commands, views, buffers);
        generations_.resize(buffers.size());
        std::ranges::transform(buffers, generations_.begin(), &Buffer::generation);
        executable_ = device.target().prepare(std::move(program));
    }
    return *executable_;
}

}  // namespace npu
