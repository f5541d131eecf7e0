// How much a command has to compute and to move, whichever kernel runs it.
#pragma once

#include <span>

#include "program/command.h"
#include "program/view.h"

namespace npu {

struct Work {
    uint64_t bytes = 0;           // of its operands, each counted once
    uint64_t multiply_adds = 0;   // of products, attention and convolutions. Other ops count none.
    Type type = Type::F32;        // of the weights or keys that those multiply
    bool is_upper_bound = false;  // a mask, or the choice of experts, may spare some of it
};

/// Of a valid command.
Work work_of(const Command& command, std::span<const View> views);

}  // namespace npu
