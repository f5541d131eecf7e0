// Picks each command's kernel, and gathers the tasks between two barriers into a stage.
#include "targets/et/planner/schedule.h"

#include <algorithm>
#include <limits>

namespace npu::et {
namespace {

/// A portable kernel gets a hart for each so many elements, since each shire that takes part must then evict its L2.
constexpr uint64_t kElementsAHart = 512;

/// A slice takes a card's hart about a tenth of a second.
constexpr double kElementsASlice = 1 << 20, kMostSlices = 1 << 16;

double portable_work(const Scene& scene, const Command& command) {
    const auto results = static_cast<double>(elements_in(scene.views[command.destination]));
    switch (command.op) {
    case Op::GetRows: return results;
    case Op::SetRows: return static_cast<double>(elements_in(scene.source(command, 0)));
    case Op::MatMul: return results * scene.source(command, matmul_slot::kWeights).shape[0];
    case Op::Attention: return results * scene.source(command, attention_slot::kKeys).shape[1];
    case Op::ScoreKeys: {
        const View& queries = scene.source(command, score_slot::kQueries);
        return results * queries.shape[0] * queries.shape[1];
    }
    case Op::DepthwiseConvolution:
    case Op::VolumeConvolution: {
        const View& kernels = scene.source(command, 0);
        const uint32_t channels = command.op == Op::VolumeConvolution ? command.parameters.volume.channels : 1;
        return results * kernels.shape[0] * kernels.shape[1] * kernels.shape[2] * channels;
    }
    default: break;
    }
    double work = results;
    for (const uint32_t source : command.source) {
        work += source != kAbsent ? static_cast<double>(elements_in(scene.views[source])) : 0;
    }
    return work;
}

std::optional<Task> plan_hot(const Scene& scene, const Command& command) {
    const auto is_packed = [&](uint32_t slot) {
        return !has(command, slot) || scene.source(command, slot).layout == kPanels;
    };
    switch (command.op) {
    case Op::Norm: return plan_norm(scene, command);
    case Op::Rope: return plan_rope(scene, command);
    case Op::Attention: return plan_attention(scene, command);
    case Op::Convolution: return plan_convolution(scene, command);
    case Op::MatMul:
        return plan_matmul(scene, command, is_packed(matmul_slot::kWeights) && is_packed(matmul_slot::kGate));
    default: return plan_map(scene, command);
    }
}

bool uses_scratchpad(const Task& task) {
    return task.kernel == Kernel::MatMul || task.kernel == Kernel::Attention ||
           (task.kernel == Kernel::Norm && task.norm.parts > 1);
}

}  // namespace

Task plan_task(const Scene& scene, const Command& command) {
    if (const std::optional<Task> task = plan_hot(scene, command)) {
        return *task;
    }
    const double work = portable_work(scene, command);
    const Crew crew = scene.crew_of(static_cast<uint64_t>(std::min<double>(work / kElementsAHart, kShires * kHarts)));
    const double slices = std::clamp(work / (crew.shires * crew.harts) / kElementsASlice, 1.0, kMostSlices);
    return {.kernel = Kernel::Portable, .crew = crew, .portable = {command, static_cast<uint32_t>(slices)}};
}

Schedule plan_program(const Scene& scene, std::span<const Command> commands) {
    static_assert(kLongestStretch <= std::numeric_limits<decltype(Stage::tasks)>::max());
    Schedule schedule;
    schedule.tasks.reserve(commands.size());
    bool scratchpad_is_used = false;
    for (const Command& command : commands) {
        if (schedule.stages.empty() || (command.flags & command_flag::kBarrier) != 0) {
            schedule.stages.emplace_back();
            scratchpad_is_used = false;
        }
        Task& task = schedule.tasks.emplace_back(plan_task(scene, command));
        task.command = static_cast<uint32_t>(schedule.tasks.size() - 1);
        task.waits_for_scratchpad = scratchpad_is_used && uses_scratchpad(task);
        scratchpad_is_used = scratchpad_is_used || uses_scratchpad(task);

        Stage& stage = schedule.stages.back();
        ++stage.tasks;
        stage.evicts = stage.evicts || task.kernel == Kernel::Portable;
        stage.crew = {std::max(stage.crew.shires, task.crew.shires), std::max(stage.crew.harts, task.crew.harts)};
        schedule.shires = std::max<uint32_t>(schedule.shires, task.crew.shires);
    }
    schedule.stages.emplace_back();
    return schedule;
}

}  // namespace npu::et
