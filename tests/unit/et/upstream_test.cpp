// Code that we did not write, and that has run on cards, on our simulator.
#include "bench/et/upstream/upstream.h"

#include <gtest/gtest.h>

namespace npu::bench::upstream {
namespace {

using sim::et::ChipOptions;
using enum Type;

void expect_right(const Matmul& matmul, Engine engine, const ChipOptions& options) {
    EXPECT_EQ(engine_for(matmul), engine);
    const Outcome outcome = run(matmul, engine, options);
    EXPECT_TRUE(outcome.is_right(matmul.k)) << name_of(matmul.weight) << " " << matmul.m << " x " << matmul.k << " x "
                                            << matmul.n << ": " << outcome.error << " " << outcome.launch.message;
}

TEST(UpstreamEt, KernelsThatShareNothingBetweenHartsAreRightWithEveryCheckerOn) {
    for (const ChipOptions options : {ChipOptions{.seed = 1}, ChipOptions{.timing = true}}) {
        expect_right({F32, F32, 50, 96, 3}, Engine::Vector, options);
        expect_right({F32, F16, 48, 96, 3}, Engine::Vector, options);
        expect_right({F16, F32, 48, 96, 3}, Engine::Vector, options);
        expect_right({Q8_0, F32, 100, 96, 3}, Engine::Vector, options);
        expect_right({Q8_0, F32, 2100, 512, 1}, Engine::Vector, options);
        expect_right({Q4_0, F32, 100, 96, 3}, Engine::Vector, options);
        expect_right({F32, F32, 48, 128, 19}, Engine::Matrix, options);
    }
}

TEST(UpstreamEt, KernelsWhoseHartsPollEachOtherAreRightWithCoherentMemory) {
    for (const bool timing : {false, true}) {
        const ChipOptions options{.timing = timing, .coherent_memory = true};
        expect_right({Q8_0, F32, 40, 2048, 2}, Engine::Vector, options);
        expect_right({Q4_0, F32, 40, 2048, 2}, Engine::Vector, options);
        expect_right({F16, F16, 48, 256, 19}, Engine::Matrix, options);
        expect_right({Q4_0, F32, 32, 128, 68}, Engine::Matrix, options);
    }
}

TEST(UpstreamEt, TheCheckerFindsThatTheSplitOfKRereadsItsPartnersSumWithoutEvicting) {
    const Outcome outcome = run({Q8_0, F32, 1, 2048, 2}, Engine::Vector, {});
    EXPECT_EQ(outcome.launch.hart, 0U);
    EXPECT_NE(outcome.launch.message.find("L1 may hold a copy from before hart 1 wrote"), std::string::npos)
        << outcome.launch.message;
}

TEST(UpstreamEt, AnExtrapolationIsCloseToTheWholeLaunch) {
    const Matmul matmul{Q8_0, F32, 256, 256, 16};
    ASSERT_TRUE(is_too_large(matmul));
    const auto simulated = static_cast<double>(simulated_cycles(matmul, Engine::Vector));
    EXPECT_NEAR(static_cast<double>(matmul_cycles(matmul)), simulated, 0.1 * simulated);
}

}  // namespace
}  // namespace npu::bench::upstream
