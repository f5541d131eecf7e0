// Whole programs on our simulator: their order, their caches, and their faults.
#include <gmock/gmock.h>

#include <cstring>

#include "support/devices.h"
#include "unit/et/target/layer.h"
#include "unit/et/target/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr uint32_t kNop = 0x00000013, kJumpToItself = 0x0000006f, kFloatDivision = 0x18007053;

/// A write of a constant to a control register.
constexpr uint32_t csrwi(uint32_t number, uint32_t value) {
    return number << 20 | value << 15 | 0x5073;
}

constexpr uint32_t kTakeChunk = csrwi(0x821, 0), kWaitForRescale = csrwi(0x830, 10);

/// The device image with every instruction replaced that has these bits under the mask.
std::vector<uint32_t> damaged_image(uint32_t bits, uint32_t replacement, uint32_t mask = ~0U) {
    std::vector<uint32_t> words(et::device_image().size() / 4);
    std::memcpy(words.data(), et::device_image().data(), words.size() * 4);
    const auto matches = [&](uint32_t word) { return (word & mask) == bits; };
    EXPECT_TRUE(std::ranges::any_of(words, matches));
    std::ranges::replace_if(words, matches, replacement);
    return words;
}

/// Returns the messages. The device must work afterwards.
std::string fail_with(const std::vector<uint32_t>& image, const Build& build, Rig rig = {}) {
    rig.options.image = std::as_bytes(std::span(image));
    const std::shared_ptr<Device> device = rig.open();
    Workbench bench(device);
    build(bench);
    testing::internal::CaptureStderr();
    EXPECT_EQ(bench.run(), FenceState::Failed);
    std::string messages = testing::internal::GetCapturedStderr();
    const Build simple = gated({100}, Activation::Relu);
    EXPECT_LE(normalised_error(run_and_read(device, simple), run_and_read(reference_device(), simple)), kUnrounded);
    return messages;
}

TEST(EtLaunch, ALayerIsOneLaunchAndAgreesWithTheHost) {
    for (const uint32_t tokens : {1, 20}) {
        const std::shared_ptr<Device> device = Rig{.shires = 5}.open();
        const Build build = layer(Type::F32, tokens);
        EXPECT_LE(normalised_error(run_and_read(device, build), run_and_read(reference_device(), build)), 1e-4);
        EXPECT_EQ(device->stats().submissions, 1);
    }
}

TEST(EtLaunch, EveryOrderOfTheHartsAndBothLaunchModesGiveTheSameBits) {
    for (const auto& [type, tokens] : {std::pair{Type::Q4_K, 1U}, {Type::Q4_K, 20}, {Type::F16, 20}}) {
        const std::vector<float> first = run_and_read(Rig{.shires = 3}.open(), layer(type, tokens));
        for (uint32_t seed = 2; seed < 6; ++seed) {
            const bool per_op = seed % 2 == 0;
            const auto device = Rig{.shires = 3, .seed = seed, .options = {.launches_per_op = per_op}}.open();
            EXPECT_TRUE(run_and_read(device, layer(type, tokens)) == first) << seed;
            EXPECT_EQ(device->stats().submissions, per_op ? 20 : 1);
        }
    }
}

TEST(EtLaunch, PortableTasksOfOneStageWithDifferentCrewsKeepApart) {
    const Build build = [](Workbench& bench) {
        for (const uint32_t rows : {12, 40, 100}) {  // halves go through a worker's scratch memory
            bench.step(Op::Unary, bench.empty(Type::F16, {512, rows}), {bench.random(Type::F16, {512, rows})},
                       activation(Activation::Negate));
        }
    };
    Rig{.shires = 7}.compare(build, et::Kernel::Portable, 0);
}

TEST(EtLaunch, TheHartsOfAMinionStayInStepForAnyNumberOfChunks) {
    for (uint32_t chunks = 1; chunks <= 5; ++chunks) {
        // 33 panels give one minion a second unit, and the second block of columns starts its credits again.
        const uint32_t depth = 256 * chunks - 128;
        Rig{.shires = 1, .seed = chunks}.compare(product(Type::F32, {depth, 33 * 16}, {depth, 65}), et::Kernel::MatMul,
                                                 kUnrounded);
    }
}

TEST(EtLaunch, HartsThatDoNotWaitForTheirChunksAreCaught) {
    EXPECT_THAT(fail_with(damaged_image(kTakeChunk, kNop), product(Type::Q8_0, {4096, 1024}, {4096, 16})),
                ContainsRegex("hart [0-9]+"));
}

/// Reads an input of many times 16 lines a hart, changes it, and reads it again.
void read_twice(Workbench& bench) {
    product(Type::Q8_0, {4096, 16}, {4096, 64})(bench);
    bench.step(Op::Scale, 1, {1}, scaling(-2, 1));
    bench.step(Op::MatMul, 2, {0, 1});
}

TEST(EtLaunch, AnEvictionOfMoreThanSixteenLinesLeavesNoneBehind) {
    Rig{.shires = 1}.compare(read_twice, et::Kernel::MatMul, kRoundedToBytes);
}

TEST(EtLaunch, LinesThatAreLeftBehindAreCaught) {
    constexpr uint32_t kEvict = 0x89f01073;
    constexpr uint32_t kAnySource = 0xfff07fff;
    EXPECT_THAT(fail_with(damaged_image(kEvict, kNop, kAnySource), read_twice, {.shires = 1}), HasSubstr("stale"));
}

TEST(EtLaunch, ATrapFailsTheGraphWithTheHartAndTheCause) {
    Rig rig;
    rig.settings.timeout = std::chrono::milliseconds(1000);
    rig.settings.timeout_is_set = true;
    EXPECT_THAT(fail_with(damaged_image(kWaitForRescale, kFloatDivision), product(Type::Q8_0, {64, 16}, {64, 16}), rig),
                AllOf(HasSubstr("a graph failed on ET0"), ContainsRegex("hart [0-9]+"), HasSubstr("cause 30")));
}

TEST(EtLaunch, AHangFailsTheGraphWithAHart) {
    Rig rig;
    rig.settings.timeout = std::chrono::milliseconds(1000);
    rig.settings.timeout_is_set = true;
    EXPECT_THAT(fail_with(damaged_image(kWaitForRescale, kJumpToItself), product(Type::Q8_0, {64, 16}, {64, 16}), rig),
                AllOf(HasSubstr("no progress for 1000 ms"), ContainsRegex("hart [0-9]+")));
}

TEST(EtLaunch, AnIndexOutOfRangeFailsOnlyItsGraph) {
    const std::shared_ptr<Device> device = Rig{}.open();
    for (const Type type : {Type::F32, Type::Q4_0}) {  // the hot kernel, and the portable one
        Workbench bench(device);
        bench.step(Op::GetRows, bench.empty(Type::F32, {32, 2}),
                   {bench.random(type, {32, 3}), bench.integers({2}, {1, 3})});
        testing::internal::CaptureStderr();
        EXPECT_EQ(bench.run(), FenceState::Failed);
        EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("an index is out of range"));
    }
    EXPECT_EQ(device->stats().resets, 0);
}

}  // namespace
}  // namespace npu::test
