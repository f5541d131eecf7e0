// Merges a step into the one that reads its result, which saves a barrier and a trip through memory.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/compiler/draft.h"

namespace npu {

/// One or more steps of a draft.
struct FusedStep {
    const Step* last;
    Command command;
    std::string name;
};

/// The steps are valid, and so is the result. A merged command stands where its last step stood.
std::vector<FusedStep> fuse(std::span<const Step> steps, std::span<const View> views, const Target& target);

std::vector<FusedStep> leave_unfused(std::span<const Step> steps);

}  // namespace npu
