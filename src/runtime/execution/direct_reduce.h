// The all-reduce of devices that have an `Exchange`: one job on each queue, in which the devices meet.
//
// The jobs start together, when every queue has ended its earlier work, so a device seldom waits for long. One that
// does gives its turn back, and the host waits in its place. If a rank fails or is skipped, the others' sums are NaN.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/exchange.h"
#include "runtime/execution/queue.h"

namespace npu {

/// One device's F32 vector.
struct ReducedPart {
    std::shared_ptr<Buffer> buffer;
    uint64_t offset = 0;
    bool has_data = true;  // else it counts as zeros, whatever it holds
};

class DirectReduce {
public:
    /// The queues outlive this.
    explicit DirectReduce(std::vector<Queue*> queues);

    /// Takes one part a queue. Returns false, with nothing queued, if the devices can't do it among themselves.
    bool run(std::span<const ReducedPart> parts, uint32_t elements);

private:
    struct Venue;
    class Share;

    bool make_room(uint64_t bytes);

    std::vector<Queue*> queues_;
    bool is_possible_;
    std::shared_ptr<const Venue> venue_;
    uint32_t round_ = ~uint32_t{0} - 4;  // just short of wrapping around, so that every run exercises that
};

}  // namespace npu
