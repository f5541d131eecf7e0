// Makes the parts, and adds them up on the host.
#include "support/ranks.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace npu::test {
namespace {

std::vector<Queue*> add_benches(std::deque<Workbench>& benches, const std::vector<std::shared_ptr<Device>>& devices,
                                uint32_t seed) {
    std::vector<Queue*> queues;
    queues.reserve(devices.size());
    for (const auto& device : devices) {
        queues.push_back(&benches.emplace_back(device, seed++).queue);
    }
    return queues;
}

}  // namespace

Ranks::Ranks(const std::vector<std::shared_ptr<Device>>& devices, uint32_t seed)
    : all_reduce_(add_benches(benches_, devices, seed)) {}

Ranks::Round Ranks::make_round(uint32_t length, uint32_t absent, uint32_t margin) {
    Round round;
    round.length = length;
    std::vector<float> sum(length);
    for (uint32_t rank = 0; rank < size(); ++rank) {
        Workbench& bench = benches_[rank];
        const uint32_t skip = margin * (rank + 1);
        const bool has_data = ((absent >> rank) & 1) == 0;
        const TensorId tensor = bench.random(Type::F32, {length + 2 * skip});
        const std::vector<float>& values = round.expected.emplace_back(bench.read(tensor));
        if (has_data) {
            std::transform(sum.begin(), sum.end(), values.begin() + skip, sum.begin(), std::plus());
        }
        round.tensors.push_back(tensor);
        round.parts.push_back({bench.buffer_of(tensor), skip * sizeof(float), has_data});
    }
    for (uint32_t rank = 0; rank < size(); ++rank) {
        std::ranges::copy(sum, &round.expected[rank].at(round.parts[rank].offset / sizeof(float)));
    }
    return round;
}

void Ranks::expect_sums(const Round& round) {
    for (size_t rank = 0; rank < size(); ++rank) {
        EXPECT_EQ(benches_[rank].read(round.tensors[rank]), round.expected[rank])
            << "rank " << rank << " of " << size() << ", with " << round.length << " floats";
    }
}

void Ranks::check(uint32_t length, uint32_t absent, uint32_t margin) {
    const Round round = make_round(length, absent, margin);
    start(round);
    expect_sums(round);
}

}  // namespace npu::test
