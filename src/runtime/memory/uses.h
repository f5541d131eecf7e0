// Which queued jobs use which bytes of a buffer. With it, work on different queues, and a host's blocking reads and
// writes, take effect in the order of their submission, yet wait only where they share bytes.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/execution/fence.h"
#include "runtime/memory/range.h"

namespace npu {

struct BufferUse;

class UseList {
public:
    /// Waits for the jobs so far that conflict with `access`.
    void wait_for_conflicts(const Access& access);

private:
    struct Use {
        uint64_t point;
        std::shared_ptr<const Access> access;
    };

    /// The uses by one queue, oldest first.
    struct Lane {
        std::shared_ptr<const Timeline> timeline;
        std::deque<Use> uses = {};
    };

    void find_conflicts(const Access& access, const Timeline* own, std::vector<Fence>& conflicts);
    friend void record_uses(const std::vector<BufferUse>& uses, const std::shared_ptr<Timeline>& timeline,
                            std::vector<Fence>& conflicts);

    std::vector<Lane> lanes_;
};

struct BufferUse {
    UseList* list;
    std::shared_ptr<const Access> access;
};

/// Promises the timeline's next point, records the uses of the job that ends there, and adds to `conflicts` the fences
/// that it must wait for. If it throws, nothing is promised.
void record_uses(const std::vector<BufferUse>& uses, const std::shared_ptr<Timeline>& timeline,
                 std::vector<Fence>& conflicts);

}  // namespace npu
