// How the portable kernels divide their work on a device whose caches are not coherent.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "kernels/command_loop.h"
#include "runtime/memory/host_memory.h"
#include "support/devices.h"
#include "support/samples.h"

namespace npu::test {
namespace {

/// Runs the workers of a one-step draft one after the other, straight on its memory.
class Turns {
public:
    explicit Turns(Workbench& bench) : draft_(bench.draft), scratch_(kernels::kScratchFloats * sizeof(float)) {
        for (const auto& buffer : draft_.buffers) {
            addresses_.push_back(dynamic_cast<HostMemory&>(buffer->plain({})).data());
        }
    }

    /// The destination after only this worker has run over bytes of `background`.
    std::vector<uint8_t> run(uint32_t worker, uint32_t workers, uint8_t background) {
        const Command& command = draft_.steps.at(0).command;
        const Extent extent = extent_of(draft_.views[command.destination]);
        uint8_t* const output = addresses_[extent.buffer];
        std::memset(output, background, extent.size());
        // The scratch memory ends at a guard page.
        kernels::Team team = {worker, workers, false, reinterpret_cast<float*>(scratch_.data()), 0, nullptr};
        kernels::run_portable_commands(team, {&command, 1, draft_.views.data(), addresses_.data()});
        return {output, output + extent.size()};
    }

private:
    const Draft& draft_;
    HostMemory scratch_;
    std::vector<uint8_t*> addresses_;
};

void check_sharing(Turns& turns, uint32_t workers) {
    const std::vector<uint8_t> alone = turns.run(0, 1, 0);
    std::vector<uint8_t> together(alone.size());
    std::vector<uint32_t> owners(alone.size() / kLineBytes + 1, kAbsent);
    for (uint32_t worker = 0; worker < workers; ++worker) {
        const std::vector<uint8_t> over_zeros = turns.run(worker, workers, 0);
        const std::vector<uint8_t> over_ones = turns.run(worker, workers, 0xff);
        for (size_t i = 0; i < alone.size(); ++i) {
            if (over_zeros[i] == over_ones[i]) {
                uint32_t& owner = owners[i / kLineBytes];
                ASSERT_TRUE(owner == kAbsent || owner == worker)
                    << "workers " << owner << " and " << worker << " write byte " << i << "'s line";
                owner = worker;
                together[i] = over_zeros[i];
            }
        }
    }
    EXPECT_EQ(together, alone);
}

TEST(PortableKernels, GiveEachLineOneWriterAndTheSameBitsWithAnyTeam) {
    for (uint32_t op = 0; op < kOpCount; ++op) {
        for (uint32_t variant = 0; variant < 6; ++variant) {
            SCOPED_TRACE(testing::Message() << "op " << op << ", variant " << variant);
            Workbench bench(reference_device());
            add_sample(bench, static_cast<Op>(op), variant);
            ASSERT_NO_THROW(bench.build());
            Turns turns(bench);
            check_sharing(turns, variant == 0 ? 67 : 2 + variant * 3);
        }
    }
}

TEST(PortableKernels, SpreadARecurrenceOrASolveOverManyWorkersIfItsRowsAreWholeLines) {
    constexpr uint32_t kWorkers = 16;
    for (const Op op : {Op::SelectiveScan, Op::GatedDelta, Op::Wkv6, Op::Wkv7, Op::SolveTriangular}) {
        Workbench bench(reference_device());
        add_sample(bench, op, 0);
        Turns turns(bench);
        for (uint32_t worker = 0; worker < kWorkers; ++worker) {
            EXPECT_TRUE(std::ranges::any_of(turns.run(worker, kWorkers, 0), std::identity()))
                << "op " << static_cast<int>(op) << ", worker " << worker;
        }
    }
}

}  // namespace
}  // namespace npu::test
