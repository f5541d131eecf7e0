// What a frontend lowers a graph to: one step an op, not yet validated or fused.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/memory/buffer.h"

namespace npu {

/// An op that the device can't run. The runtime copies its operands to the host, and its result back.
struct HostCall {
    std::vector<Extent> operands;  // none is empty, and the first is the result
    /// Gets the host's address of each operand, on a queue's thread. Throws if it fails.
    std::function<void(std::span<std::byte* const>)> execute;
    Refusal refusal = {};  // only for a trace
};

struct Step {
    const char* name = "";  // the frontend's, for stats and messages
    Command command = {};
    /// The one later step that reads the result, if nothing else does, in this graph or outside it.
    uint32_t sole_reader = kAbsent;
    /// The caller may read the destination as a result, so it is spoilt if the program fails.
    bool is_output = false;
    /// If there is one, only the destination of `command` counts, and only for an output.
    std::shared_ptr<const HostCall> host_call = nullptr;
};

struct Draft {
    std::vector<Step> steps;
    std::vector<View> views;
    Buffers buffers;
    std::vector<std::string> names = {};  // only for a trace: of each view's tensor
};

}  // namespace npu
