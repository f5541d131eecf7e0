// Tracks the bytes in use since the last barrier.
#include "runtime/compiler/barriers.h"

#include <algorithm>
#include <vector>

#include "runtime/memory/range.h"

namespace npu {
namespace {

constexpr uint64_t kLineBytes = 64;

/// After so many commands a barrier is placed anyway, which keeps the planning linear.
constexpr size_t kLongestStretch = 64;

Extent whole_lines(Extent extent) {
    extent.begin -= extent.begin % kLineBytes;
    extent.end += (kLineBytes - extent.end % kLineBytes) % kLineBytes;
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
