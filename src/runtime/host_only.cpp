// Also the home of the codebooks, which every instruction set's kernels share.
#include "runtime/host_only.h"

#include <algorithm>

#include "program/codebooks.h"

namespace npu {

Codebooks codebooks;

bool is_host_only(const Command& command, std::span<const View> views) {
    const auto has_such_a_type = [&](uint32_t view) { return view < views.size() && is_host_only(views[view].type); };
    return is_host_only(command.op) || has_such_a_type(command.destination) ||
           std::ranges::any_of(command.source, has_such_a_type);
}

}  // namespace npu
