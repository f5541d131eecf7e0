// Decides what a program needs tiled, converts it, and gives each view its place in DRAM.
#pragma once

#include <span>
#include <vector>

#include "runtime/target.h"
#include "targets/tensix/tiling.h"

namespace npu::tensix {

/// Where one of a program's memories lies.
struct Site {
    Range addresses;
    uint64_t original = 0;  // of a packed weight: the address of the bytes that it was made from
};

/// What the planner takes. It holds until the generation of the tiled ranges changes.
struct Placement {
    std::vector<Command> commands;
    std::vector<Operand> operands;  // each overlaps at most one tiled range
    uint64_t weight_bytes_tiled = 0;

    /// Whether the tasks that were planned for an earlier placement of the same program are still right.
    [[nodiscard]] bool has_tilings_of(const Placement& earlier) const;
};

/// `sites` has one for each memory that the views name. No program may be running.
Placement place_program(TiledRanges& ranges, std::span<const Command> commands, std::span<const View> views,
                        std::span<const Site> sites);

}  // namespace npu::tensix
