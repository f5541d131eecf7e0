// Tracks the bytes in use since the last barrier.
#include "runtime/compiler/barriers.h"

#include <algorithm>
#include <vector>

#include "program/sizes.h"
#include "runtime/memory/range.h"

namespace npu {
namespace {

Extent whole_lines(Extent extent) {
    extent.begin -= extent.begin % kLineBytes;
    extent.end = round_up<uint64_t>(extent.end, kLineBytes);
    return extent;
}

bool overlaps_any(const Extent& extent, const std::vector<Extent>& others) {
    return std::ranges::any_of(others, [&](const Extent& other) { return other.overlaps(extent); });
}

}  // namespace

void place_barriers(std::span<Command> commands, std::span<const View> views) {
    std::vector<Extent> reads;
    std::vector<Extent> writes;
    std::vector<Extent> sources;
    for (Command& command : commands) {
        const Extent destination = whole_lines(extent_of(views[command.destination]));
        sources.clear();
        for (const uint32_t source : command.source) {
            if (source != kAbsent) {
                sources.push_back(extent_of(views[source]));
            }
        }
        command.flags &= ~command_flag::kBarrier;
        // The limit on a stretch keeps this planning linear.
        if (writes.size() == kLongestStretch || overlaps_any(destination, writes) || overlaps_any(destination, reads) ||
            std::ranges::any_of(sources, [&](const Extent& source) { return overlaps_any(source, writes); })) {
            command.flags |= command_flag::kBarrier;
            reads.clear();
            writes.clear();
        }
        writes.push_back(destination);
        reads.insert(reads.end(), sources.begin(), sources.end());
    }
}

}  // namespace npu
