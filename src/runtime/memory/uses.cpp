// Finds the conflicts between jobs.
#include "runtime/memory/uses.h"

#include <algorithm>
#include <mutex>

namespace npu {
namespace {

// One lock for all buffers puts all jobs in one order, so no two can wait for each other.
constinit std::mutex order_of_jobs;

}  // namespace

void UseList::find_conflicts(const Access& access, const Timeline* own, std::vector<Fence>& conflicts) {
    for (Lane& lane : lanes_) {
        while (!lane.uses.empty() && lane.timeline->has_ended(lane.uses.front().point)) {
            lane.uses.pop_front();
        }
        if (lane.timeline.get() == own) {
            continue;
        }
        // A queue works in order, so its last conflict stands for all.
        const auto last = std::ranges::find_if(lane.uses.rbegin(), lane.uses.rend(),
                                               [&](const Use& use) { return use.access->conflicts_with(access); });
        if (last != lane.uses.rend()) {
            conflicts.push_back({lane.timeline, last->point});
        }
    }
    std::erase_if(lanes_, [&](const Lane& lane) { return lane.uses.empty() && lane.timeline.get() != own; });
}

void UseList::wait_for_conflicts(const Access& access) {
    std::vector<Fence> conflicts;
    {
        const std::scoped_lock lock(order_of_jobs);
        find_conflicts(access, nullptr, conflicts);
    }
    for (const Fence& fence : conflicts) {
        fence.wait();
    }
}

void record_uses(const std::vector<BufferUse>& uses, const std::shared_ptr<Timeline>& timeline,
                 std::vector<Fence>& conflicts) {
    const std::scoped_lock lock(order_of_jobs);
    const Fence fence = {timeline, timeline->last_promised() + 1};
    for (const BufferUse& use : uses) {
        use.list->find_conflicts(*use.access, fence.timeline.get(), conflicts);
        std::vector<UseList::Lane>& lanes = use.list->lanes_;
        auto lane = std::ranges::find(lanes, fence.timeline, &UseList::Lane::timeline);
        if (lane == lanes.end()) {
            lane = lanes.insert(lane, {fence.timeline});
        }
        lane->uses.push_back({fence.point, use.access});
    }
    // Under the lock, since a closing queue gives up on a conflict whose point is not promised.
    timeline->promise();
}

}  // namespace npu
