// A graph, validated, fused and cut into segments. It never changes, so it can be queued any number of times.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/compiler/draft.h"
#include "runtime/memory/binding.h"

namespace npu {

/// One submission to the device, or one op on the host.
struct Segment {
    std::vector<Command> commands;
    std::vector<std::string> names;   // of the commands, or of the host's op
    std::vector<std::string> fields;  // only for a trace: what it says of each of those
    std::shared_ptr<const HostCall> host_call;
    mutable Binding binding;  // guarded by the device's turn
};

struct Program {
    std::shared_ptr<Device> device;
    std::vector<Segment> segments;
    std::vector<View> views;
    std::vector<uint32_t> outputs;                        // views
    std::vector<std::weak_ptr<Buffer>> buffers;           // a cached program keeps no memory from being freed
    std::vector<std::shared_ptr<const Access>> accesses;  // one a buffer
    std::vector<std::pair<Counter*, uint32_t>> tally;     // what a run adds to the stats
};

/// Throws if the draft is not valid, or has a command that the device does not support.
std::shared_ptr<const Program> build_program(const std::shared_ptr<Device>& device, const Draft& draft);

/// As `build_program`, for a draft with the same steps as that of `original`. Only the steps whose views changed are
/// validated again. Fusions and barriers depend on where tensors lie, so those are worked out anew.
std::shared_ptr<const Program> patch_program(const Program& original, const Draft& draft);

/// Throws if one has been freed.
Buffers lock_buffers(const Program& program);

}  // namespace npu
