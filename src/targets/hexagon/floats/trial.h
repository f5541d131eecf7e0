// A fixed, seeded set of commands that reaches the DSP's float arithmetic in every family of ops.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "program/command.h"
#include "program/view.h"

namespace npu::hexagon {

/// All of its tensors lie in one buffer.
struct Trial {
    struct Result {
        std::string name;  // for a message
        uint32_t view;     // dense F32
        float tolerance;   // as a share of an element's size plus that of a typical one
    };

    std::vector<Command> commands;
    std::vector<View> views;
    std::vector<std::byte> bytes;  // of the buffer, at the start
    std::vector<Result> results;
};

/// Its commands have passed the validator, and have their barriers.
Trial make_trial();

}  // namespace npu::hexagon
