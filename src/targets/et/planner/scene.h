// What a task is planned from, and the planners of the hot kernels. Each gives nothing for a command that its kernel
// can't run, and the portable one then does.
#pragma once

#include <optional>
#include <span>

#include "runtime/memory/range.h"
#include "targets/et/device/plan.h"
#include "targets/et/tuning.h"

namespace npu::et {

inline constexpr Layout kPanels = 1;

/// Where a binding lies. A packed weight keeps its original, which all but the hot products read.
struct Place {
    Address plain = 0;
    Address packed = 0;
};

struct Scene {
    std::span<const View> views;
    std::span<const Place> places;  // may be empty, to ask only whether a kernel could run
    uint32_t shires;
    const Tuning& tuning;

    [[nodiscard]] const View& source(const Command& command, uint32_t slot) const {
        return views[command.source[slot]];
    }
    [[nodiscard]] Address plain(const View& view) const;
    [[nodiscard]] Address packed(const View& view) const;

    /// Nothing unless it has F32 or F16, at a step that a gather can span.
    [[nodiscard]] std::optional<Operand> operand(const View& view) const;

    /// Sets `operand` to a source that may be absent, and that repeats to the destination's shape. Fails unless each of
    /// its dimensions is whole or 1.
    bool repeating(const Command& command, uint32_t slot, Operand& operand) const;

    [[nodiscard]] Indices indices(const View& view, uint32_t limit) const;

    /// For so many independent workers. They fill shire after shire with one hart a minion, and then the second harts.
    [[nodiscard]] Crew crew_of(uint64_t workers) const;
};

std::optional<Task> plan_map(const Scene& scene, const Command& command);
std::optional<Task> plan_norm(const Scene& scene, const Command& command);
std::optional<Task> plan_rope(const Scene& scene, const Command& command);
std::optional<Task> plan_attention(const Scene& scene, const Command& command);
std::optional<Task> plan_convolution(const Scene& scene, const Command& command);
std::optional<Task> plan_matmul(const Scene& scene, const Command& command, bool is_packed);

/// Whether the hot product can add the command's bias and residual, and apply its activation.
bool finishes_matmul(const Scene& scene, const Command& command);

}  // namespace npu::et
