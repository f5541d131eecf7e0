// Makes the parts, and adds them up on the host.
#include "support/ranks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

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
    round.sums.resize(length);
    round.exact_sums.resize(length);
    for (uint32_t rank = 0; rank < size(); ++rank) {
        Workbench& bench = benches_[rank];
        const uint32_t skip = margin * (rank + 1);
        const bool has_data = ((absent >> rank) & 1) == 0;
        const TensorId tensor = bench.random(Type::F32, {length + 2 * skip});
        const std::vector<float>& values = round.before.emplace_back(bench.read(tensor));
        for (uint32_t i = 0; has_data && i < length; ++i) {
            round.sums[i] += values[skip + i];
            round.exact_sums[i] += values[skip + i];
        }
        round.tensors.push_back(tensor);
        round.parts.push_back({bench.buffer_of(tensor), skip * sizeof(float), has_data});
    }
    return round;
}

void Ranks::expect_sums(const Round& round) {
    const auto start_of = [&](size_t rank) { return round.parts[rank].offset / sizeof(float); };
    const std::vector<float> first = benches_[0].read(round.tensors[0]);
    const std::span sums = std::span(first).subspan(start_of(0), round.length);
    const bool rounds_once = benches_[0].device->stats().direct_reductions != 0;
    for (uint32_t i = 0; i < round.length; ++i) {
        const double exact = round.exact_sums[i];
        // A tie may go either way.
        ASSERT_TRUE(rounds_once ? std::abs(sums[i] - exact) <= std::abs(static_cast<float>(exact) - exact)
                                : sums[i] == round.sums[i])
            << sums[i] << " for " << exact << " at " << i << " of " << round.length << ", on " << size() << " ranks";
    }
    for (size_t rank = 0; rank < size(); ++rank) {
        std::vector<float> expected = round.before[rank];
        std::ranges::copy(sums, &expected.at(start_of(rank)));
        EXPECT_EQ(benches_[rank].read(round.tensors[rank]), expected)
            << "rank " << rank << " of " << size() << ", with " << round.length << " floats";
    }
}

void Ranks::check(uint32_t length, uint32_t absent, uint32_t margin) {
    const Round round = make_round(length, absent, margin);
    start(round);
    expect_sums(round);
}

}  // namespace npu::test
