// Walks a program, finds what each task can reuse of the one before it, and lays out the workspace.
#include "targets/hexagon/planner/planner.h"

#include <algorithm>

#include "runtime/bytes.h"
#include "runtime/memory/range.h"
#include "targets/hexagon/planner/kernels.h"

namespace npu::hexagon {
namespace {

/// A part of the workspace, which holds what one command worked out from some of its sources.
class Region {
public:
    explicit Region(std::span<const View> views) : views_(views) {}

    [[nodiscard]] uint64_t bytes() const { return bytes_; }

    /// Gives the region to a task, and returns the flags that it needs.
    template <class IsSame>
    uint8_t claim(const Command& command, std::initializer_list<uint32_t> slots, IsSame is_same) {
        const bool was_read = std::exchange(is_read_, true);
        if (owner_ != nullptr && is_same(*owner_) &&
            std::ranges::all_of(slots, [&](uint32_t slot) { return is_same_source(command, slot); })) {
            return task_flag::kReuses;
        }
        owner_ = &command;
        sources_.clear();
        for (const uint32_t slot : slots) {
            if (has(command, slot)) {
                sources_.push_back(extent_of(views_[command.source[slot]]));
            }
        }
        bytes_ = std::max(bytes_, workspace_of(command, views_));
        return was_read ? task_flag::kWaits : 0;
    }

    void note_barrier() { is_read_ = false; }

    void note_write(const Extent& written) {
        if (std::ranges::any_of(sources_, [&](const Extent& source) { return source.overlaps(written); })) {
            owner_ = nullptr;
        }
    }

private:
    [[nodiscard]] bool is_same_source(const Command& command, uint32_t slot) const {
        return has(command, slot) && has(*owner_, slot) ? views_[command.source[slot]] == views_[owner_->source[slot]]
                                                        : has(command, slot) == has(*owner_, slot);
    }

    std::span<const View> views_;
    const Command* owner_ = nullptr;
    std::vector<Extent> sources_;
    bool is_read_ = false;  // since the last barrier
    uint64_t bytes_ = 0;
};

}  // namespace

Plan plan_program(std::span<const Command> commands, std::span<const View> views) {
    Plan plan;
    Region inputs(views);
    Region rotations(views);
    for (const Command& command : commands) {
        Task& task = plan.tasks.emplace_back(choose_kernel(command, views));
        if ((command.flags & command_flag::kBarrier) != 0) {
            task.flags |= task_flag::kWaits;
            inputs.note_barrier();
            rotations.note_barrier();
        }
        if (task.kernel == Kernel::MatMul) {
            const auto block_of = [&](const Command& of) {
                return traits(views[of.source[matmul_slot::kWeights]].type).elements;
            };
            task.flags |= inputs.claim(command, {matmul_slot::kInput},
                                       [&](const Command& owner) { return block_of(owner) == block_of(command); });
        } else if (task.kernel == Kernel::Rope) {
            const auto tokens_of = [&](const Command& of) { return views[of.source[rope_slot::kInput]].shape[2]; };
            task.flags |=
                rotations.claim(command, {rope_slot::kPositions, rope_slot::kFactors}, [&](const Command& owner) {
                    return tokens_of(owner) == tokens_of(command) &&
                           std::ranges::equal(bytes_of(owner.parameters.rope), bytes_of(command.parameters.rope));
                });
        }
        if ((task.kernel == Kernel::MatMul || task.kernel == Kernel::Rope) && (task.flags & task_flag::kReuses) == 0) {
            task.workers = kAllWorkers;
        }
        const Extent written = extent_of(views[command.destination]);
        inputs.note_write(written);
        rotations.note_write(written);
    }
    for (Task& task : plan.tasks) {
        task.workspace = task.kernel == Kernel::Rope ? static_cast<uint32_t>(inputs.bytes()) : 0;
    }
    plan.workspace_bytes = inputs.bytes() + rotations.bytes();
    return plan;
}

// The HVX product has rounded all of its input before it writes anything.
bool can_plan(const Command& command, std::span<const View> views) {
    return (command.flags & command_flag::kOverwritesInput) == 0 || has_hvx_product(command, views);
}

}  // namespace npu::hexagon
