// Whether a stream's waits cover its hazards. The model finishes each command before the next, but a chip overlaps
// them, so this keeps what a chip could still have in flight, and faults if a new command conflicts with that.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/ethosu/checks/area.h"
#include "sim/ethosu/operation.h"
#include "sim/ethosu/operations/dma.h"

namespace npu::sim::ethosu {

class Hazards {
public:
    void start(const Operation& operation, Context& context);
    void start(const Transfer& transfer, Context& context);

    /// Until at most that many are left.
    void wait_for_operations(uint32_t left);
    void wait_for_transfers(uint32_t left);

private:
    struct Accesses {
        Areas reads;
        Areas writes;

        [[nodiscard]] bool conflict_with(const Accesses& other, Context& context) const;
    };

    void check_block_dependency(const Operation& operation, Context& context) const;

    // The oldest comes first.
    std::vector<Accesses> operations_;
    std::vector<Accesses> transfers_;
    // Of the last of `operations_`.
    FeatureMap last_ofm_;
    Shape last_block_;
};

}  // namespace npu::sim::ethosu
