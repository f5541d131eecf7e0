// Products to time, under one tuning after another.
#pragma once

#include "runtime/execution/queue.h"
#include "targets/host/target.h"

namespace npu::host {

/// A model's worth of matrices of one type, which is far more than a cache holds.
class Trial {
public:
    Trial(const InstructionSet& set, const Settings& settings, Type type, uint32_t depth);

    struct Run {
        std::shared_ptr<const Program> program;
        uint64_t multiply_adds;
        uint64_t bytes;  // of weights
        std::vector<std::shared_ptr<Buffer>> buffers;
    };

    /// Has run once, and so its weights are packed.
    Run prepare(uint32_t columns);

    double seconds(const Run& run, const Tuning& tuning);

private:
    View add_view(Draft& draft, Type type, uint32_t inner, uint32_t outer);

    uint32_t depth_;
    Tuning tuning_;
    std::shared_ptr<Device> device_;
    Queue queue_;
    Draft weights_;
};

}  // namespace npu::host
