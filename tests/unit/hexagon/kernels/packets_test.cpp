// What a product costs, in the packets that QEMU counts.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include "sim/hexagon/simulator.h"
#include "unit/hexagon/kernels/rig.h"

namespace npu::test::hvx {
namespace {

TEST(Packets, AWholeSubmissionOfA1024By1024GemvInQ4_0TakesAtMost22000) {
    void* const library = dlopen(sim::hexagon::kLibraryName, RTLD_NOW | RTLD_NOLOAD);
    ASSERT_NE(library, nullptr);
    const auto count = reinterpret_cast<decltype(&npu_hexagon_sim_packets)>(dlsym(library, "npu_hexagon_sim_packets"));

    const Build build = product(Type::Q4_0, {1024, 1024}, {1024, 1});
    compare(build, Kernel::MatMul, kRoundedToBytes);
    Workbench bench(npu());
    build(bench);
    ASSERT_EQ(bench.run(), FenceState::Done);  // which packs the weights
    const uint64_t before = count(0, 0);
    ASSERT_EQ(bench.run(), FenceState::Done);
    const uint64_t packets = count(0, 0) - before;
    EXPECT_LE(packets, 22000);
    EXPECT_GE(packets, 1024 * 1024 / 2 / 128) << "a packet loads at most one vector of weights";
}

}  // namespace
}  // namespace npu::test::hvx
