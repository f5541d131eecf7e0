// Sums a vector that several devices each hold a part of, and leaves the sum on all of them.
//
// Devices that can do it among themselves are left to `DirectReduce`. Otherwise each copies its part straight to the
// others, and then adds up all parts in the same order. Every device gets the same bits, and the caller does not wait.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/compiler/cache.h"
#include "runtime/execution/direct_reduce.h"

namespace npu {

class AllReduce {
public:
    using Part = ReducedPart;

    /// The queues outlive this.
    explicit AllReduce(const std::vector<Queue*>& queues);

    /// Takes one part a queue. If it throws for bad parts or for want of a device's memory, nothing was queued.
    void run(std::span<const Part> parts, uint32_t elements);

private:
    struct Rank {
        Queue* queue;
        ProgramCache programs;
        std::shared_ptr<Buffer> inbox;
    };

    /// Where a part arrives in each inbox.
    [[nodiscard]] uint64_t slot_of(size_t sender) const { return (turn_ * ranks_.size() + sender) * slot_bytes_; }

    void make_room(uint64_t bytes);
    std::shared_ptr<const Program> summation(size_t rank, std::span<const Part> parts, uint32_t elements);

    DirectReduce direct_;
    std::vector<Rank> ranks_;
    uint64_t slot_bytes_ = 0;
    // The inboxes have two halves, so a device that is ahead can send while the other still adds.
    uint64_t turn_ = 0;
};

}  // namespace npu
