// The all-reduce, in whichever way a kind of target does it.
#include "conformance/fixture.h"
#include "runtime/error.h"
#include "support/ranks.h"

namespace npu::test {
namespace {

using testing::Each;
using testing::IsNan;

TEST_P(Conformance, AnAllReduceGivesEveryDeviceTheSameBits) {
    for (uint32_t count = 2; count <= 4; ++count) {
        std::vector<std::shared_ptr<Device>> devices;
        devices.reserve(count);
        for (uint32_t rank = 0; rank < count; ++rank) {
            devices.push_back(open(rank, count));
        }
        Ranks ranks(devices);
        for (uint32_t absent = 0; absent < 1U << count; ++absent) {
            ranks.check(1 + absent * 701 % 3000, absent);
        }
    }
}

TEST_P(Conformance, AFailedGraphMakesEverySumNanAndOnlyItsOwnContextFail) {
    Puppet guilty(GetParam(), 0, 2);
    Puppet peer(GetParam(), 1, 2);
    Ranks ranks({guilty.device, peer.device});
    const Ranks::Round round = ranks.make_round(1000);
    ranks[0].step(Op::MatMul, round.tensors[0],
                  {ranks[0].weights(Type::F16, {32, 1000}), ranks[0].random(Type::F32, {32})});
    guilty.mock->arrange(Mishap::Trap);
    ranks[0].queue.submit(ranks[0].build());
    ranks.start(round);
    ranks.start(round);
    EXPECT_THAT(ranks[0].read(round.tensors[0]), Each(IsNan()));
    EXPECT_THAT(ranks[1].read(round.tensors[1]), Each(IsNan()));
    EXPECT_EQ(peer.device->stats().faults + peer.device->stats().resets, 0);
    EXPECT_THROW(ranks[0].run(), Error);
    ranks.check(1000);
}

TEST_P(Conformance, AnAllReduceWorksAgainAfterADeviceWasLost) {
    Puppet guilty(GetParam(), 0, 2);
    Puppet peer(GetParam(), 1, 2);
    Ranks ranks({guilty.device, peer.device});
    ranks.check(100);
    Doubler other(guilty.device);
    guilty.mock->arrange(Mishap::LostDevice);
    EXPECT_EQ(other.submit().wait(), FenceState::Failed);
    ranks.check(100);
}

}  // namespace
}  // namespace npu::test
