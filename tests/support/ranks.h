// One context on each of several devices, and all-reduces among them.
#pragma once

#include <deque>

#include "runtime/execution/all_reduce.h"
#include "support/workbench.h"

namespace npu::test {

class Ranks {
public:
    struct Round {
        std::vector<TensorId> tensors;  // one a rank, of which the part is a stretch
        std::vector<AllReduce::Part> parts;
        uint32_t length = 0;
        std::vector<std::vector<float>> before;  // all of each tensor
        std::vector<float> sums;                 // rounded after each term, in the order of the ranks
        std::vector<double> exact_sums;
    };

    explicit Ranks(const std::vector<std::shared_ptr<Device>>& devices, uint32_t seed = 0);

    Workbench& operator[](size_t rank) { return benches_.at(rank); }
    [[nodiscard]] size_t size() const { return benches_.size(); }

    /// Seeded parts. `absent` has a bit for each that is without data. Rank r's has `margin` (r + 1) floats on each
    /// side.
    Round make_round(uint32_t length, uint32_t absent = 0, uint32_t margin = 0);
    /// Only queues it.
    void start(const Round& round) { all_reduce_.run(round.parts, round.length); }
    /// Expects the same bits on every rank, and the margins as they were. A sum is rounded as in `sums`, or, where the
    /// devices add among themselves, only once.
    void expect_sums(const Round& round);
    void check(uint32_t length, uint32_t absent = 0, uint32_t margin = 0);

private:
    std::deque<Workbench> benches_;
    AllReduce all_reduce_;
};

}  // namespace npu::test
