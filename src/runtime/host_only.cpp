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

std::string explain_host_only(const Command& command, std::span<const View> views) {
    Type type = views[command.destination].type;
    for (const uint32_t source : command.source) {
        type = source != kAbsent && is_host_only(views[source].type) ? views[source].type : type;
    }
    return is_host_only(command.op)
               ? "only the HOST devices have a kernel for this op"
               : std::string("only the HOST devices have kernels for the type ") + traits(type).name;
}

}  // namespace npu
