// The hot kernels for rows, and every portable one, on our simulator and against the host's portable kernels.
#include "support/devices.h"
#include "support/samples.h"
#include "unit/et/target/layer.h"
#include "unit/et/target/rig.h"

namespace npu::test {
namespace {

using et::Kernel;

TEST(EtRows, EverySampleAgreesWithTheHost) {
    const std::shared_ptr<Device> card = Rig{}.open();
    for (uint32_t number = 0; number < kChipOpCount; ++number) {
        const auto op = static_cast<Op>(number);
        for (uint32_t variant = 0; variant < (op == Op::Unary ? 3 * kActivationCount : 16); ++variant) {
            SCOPED_TRACE(testing::Message() << "op " << number << ", variant " << variant);
            Workbench ours(card);
            Workbench theirs(reference_device());
            for (Workbench* bench : {&ours, &theirs}) {
                add_sample(*bench, op, variant);
                const auto& result = bench->buffer_of(bench->draft.steps[0].command.destination);
                result->fill({0, result->size()}, {});
                ASSERT_EQ(bench->run(), FenceState::Done);
            }
            const TensorId result = ours.draft.steps[0].command.destination;
            if (ours.bytes(result) == theirs.bytes(result)) {
                continue;
            }
            std::vector<float> got = ours.read(result);
            std::vector<float> wanted = theirs.read(result);
            for (size_t i = 0; i < got.size(); ++i) {
                if (std::isnan(got[i]) && std::isnan(wanted[i])) {  // as is the root of a negative number
                    got[i] = wanted[i] = 0;
                }
            }
            // A result of 16 bits may round the other way now and then.
            const bool is_exact = ours.view(result).type == Type::F32 && op != Op::Attention;
            EXPECT_LE(normalised_error(got, wanted),
                      op == Op::MatMul ? 2.5 * kRoundedToBytes : (is_exact ? kUnrounded : kRoundedToHalves));
        }
    }
}

TEST(EtRows, NormsAgreeWhetherHartsShareARowOrHaveMany) {
    for (const Shape shape : {Shape{1024}, Shape{5000, 3}, Shape{333, 20, 2}, Shape{7, 300}}) {
        for (const bool centred : {false, true}) {
            Rig{}.compare(norm(shape, centred), Kernel::Norm, kUnrounded);
        }
    }
}

TEST(EtRows, ANormWhoseSquaresOverflowGivesZeros) {
    const Build build = [](Workbench& bench) {
        const TensorId x = bench.floats(Type::F32, {3}, {1, 2e19F, -3});
        bench.step(Op::Norm, x, {x});
    };
    EXPECT_EQ(Rig{}.compute(build, Kernel::Norm), std::vector<float>(3, 0));
}

TEST(EtRows, CopiesAPackedWeightThatIsNotAlignedToWords) {
    Rig{}.compare(
        [](Workbench& bench) {
            product(Type::F16, {64, 17}, {64, 1})(bench);
            bench.view(0).offset = 2;
            bench.view(0).shape[1] = bench.view(2).shape[0] = 16;
            bench.step(Op::Copy, bench.empty(Type::F16, {64, 16}), {0});
        },
        Kernel::Map, 0);
}

TEST(EtRows, ALongPortableTaskShowsProgress) {
    // The planner can't know that most keys are masked, which keeps the test short.
    const Build build = [](Workbench& bench) {
        constexpr uint32_t kKeys = 2100;
        std::vector<float> mask(kKeys, -INFINITY);
        mask[3] = mask[kKeys - 1] = 0;
        const TensorId cache = bench.random(Type::F32, {256, kKeys});
        bench.step(Op::Attention, bench.empty(Type::F32, {256, 256}),
                   {bench.random(Type::F32, {256, 1, 256}), cache, cache, bench.floats(Type::F32, {kKeys}, mask)},
                   logits(0.1F));
    };
    const std::shared_ptr<Device> card = Rig{.shires = 1}.open();
    EXPECT_LE(normalised_error(run_and_read(card, build), run_and_read(reference_device(), build)), kUnrounded);
    EXPECT_GT(card->target().progress(), 0);
}

TEST(EtRows, ActivationsAgree) {
    for (const Activation which : {Activation::Relu, Activation::Sigmoid, Activation::Silu, Activation::Gelu,
                                   Activation::GeluErf, Activation::GeluQuick}) {
        Rig{}.compare(gated({3001, 3}, which), Kernel::Map, kUnrounded);
    }
}

TEST(EtRows, RopeAgreesAtSmallAndLargePositions) {
    for (const RopeMode mode : {RopeMode::Adjacent, RopeMode::Halves}) {
        for (const int32_t position : {-3, 1'000'000}) {
            Rig{}.compare(rope(mode, {128, 6, 1}, 64, position, false), Kernel::Rope, kUnrounded);
            Rig{}.compare(rope(mode, {80, 5, 40}, 21, position, false), Kernel::Rope, kUnrounded);
            Rig{}.compare(rope(mode, {64, 3, 4}, 32, position, true), Kernel::Rope, kRoundedToHalves);
        }
    }
}

TEST(EtRows, EveryFiniteHalfSurvivesTheTripThroughF32) {
    std::vector<uint16_t> halves;
    for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
        halves.push_back((bits & 0x7fff) <= 0x7c00 ? bits : 0);
    }
    const ConstBytes bytes = std::as_bytes(std::span(halves));
    Workbench bench(Rig{}.open());
    const TensorId from = bench.empty(Type::F16, {0x10000});
    const TensorId wide = bench.empty(Type::F32, {0x10000});
    const TensorId to = bench.empty(Type::F16, {0x10000});
    bench.buffer_of(from)->write({0, bytes.size()}, bytes.data(), 0);
    bench.step(Op::Copy, wide, {from});
    bench.step(Op::Copy, to, {wide});
    ASSERT_EQ(last_task(bench.draft, 2, et::swept_tuning()).kernel, Kernel::Map);
    ASSERT_EQ(bench.run(), FenceState::Done);
    EXPECT_TRUE(bench.read(wide) == bench.read(from));
    EXPECT_TRUE(std::ranges::equal(bench.bytes(to), bytes));
}

}  // namespace
}  // namespace npu::test
