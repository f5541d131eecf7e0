// Collects the tasks of a program, and hands out its workspace.
#pragma once

#include <array>

#include "targets/tensix/planner/planner.h"

namespace npu::tensix {

using Extents = std::array<uint32_t, kDimensions>;

class Builder {
public:
    Builder(GridSize grid, uint64_t workspace) : grid_(grid), workspace_(workspace) {}

    [[nodiscard]] GridSize grid() const { return grid_; }

    /// The tasks that follow come from this command, and have the whole workspace.
    void start_command(uint32_t command);

    /// The next task waits for all before it.
    void barrier() { is_barrier_due_ = true; }

    /// The next task has a barrier inside, before it touches anything but sources that no task `may_be_writing`.
    void skip_barrier();

    /// Whether a task since the last barrier writes among its bytes.
    [[nodiscard]] bool may_be_writing(const Operand& operand) const;

    /// Sets the task's command and barrier.
    void add(Task task);

    /// Floats in the workspace, until the command ends. Each row starts on a multiple of 64 bytes.
    Operand borrow(Type type, const Extents& shape);

    PlannedProgram finish() && { return std::move(program_); }

private:
    GridSize grid_;
    uint64_t workspace_;
    PlannedProgram program_;
    uint32_t command_ = 0;
    uint64_t borrowed_ = 0;
    size_t first_unfinished_ = 0;  // task
    bool is_barrier_due_ = false;
};

/// Elements or rows `first` to `first + count` along a dimension, of an operand that is not packed.
Operand slice(Operand operand, uint32_t dimension, uint32_t first, uint32_t count);

}  // namespace npu::tensix
