// Transfers, and every op, on each target.

#include "conformance/fixture.h"
#include "runtime/error.h"
#include "runtime/memory/pinned.h"
#include "support/devices.h"
#include "support/samples.h"

namespace npu::test {
namespace {

using testing::Each;
using testing::ElementsAre;

void add_sample_for(Ops ops, Workbench& bench, Op op, uint32_t variant) {
    add_sample(bench, op, variant);
    if (ops == Ops::ProductsByWeights && op == Op::MatMul && variant % 2 == 1) {  // the even ones have experts
        Command& command = bench.draft.steps.back().command;
        std::ranges::fill(std::span(command.source).subspan(matmul_slot::kInput + 1), kAbsent);
        command.parameters = {};
    }
}

bool is_required(Ops ops, Op op) {
    return ops == Ops::ProductsByWeights ? op == Op::MatMul : op <= Op::Im2col;
}

TEST_P(Conformance, EveryOpAgreesWithThePortableKernels) {
    constexpr uint32_t kVariants = 6;
    const auto device = open();
    for (uint32_t op = 0; op < kOpCount; ++op) {
        const bool is_product = static_cast<Op>(op) == Op::MatMul || static_cast<Op>(op) == Op::Attention;
        const double tolerance = is_product ? GetParam().product_error : kFloatError;
        uint32_t supported = 0;
        for (uint32_t variant = 0; variant < kVariants; ++variant) {
            Workbench tested(device);
            add_sample_for(GetParam().ops, tested, static_cast<Op>(op), variant);
            if (!device->supports(tested.draft.steps[0].command, tested.draft.views)) {
                continue;
            }
            ++supported;
            Workbench reference(reference_device());
            add_sample_for(GetParam().ops, reference, static_cast<Op>(op), variant);
            std::vector<std::vector<float>> results;
            for (Workbench* bench : {&tested, &reference}) {
                const TensorId result = bench->draft.steps[0].command.destination;
                const Shape shape = std::to_array(bench->view(result).shape);
                const TensorId floats = bench->empty(Type::F32, shape);
                const bool converts = GetParam().ops != Ops::ProductsByWeights;
                if (converts) {
                    bench->step(Op::Copy, floats, {result});
                }
                ASSERT_EQ(bench->run(), FenceState::Done);
                results.push_back(bench->read(converts ? floats : result));
            }
            EXPECT_LT(normalised_error(results[0], results[1]), tolerance) << "op " << op << ", variant " << variant;
        }
        if (is_host_only(static_cast<Op>(op)) && device->runs_on() != "cpu") {
            EXPECT_EQ(supported, 0) << "op " << op;
        } else if (GetParam().ops == Ops::All) {
            EXPECT_EQ(supported, kVariants) << "op " << op;
        } else if (is_required(GetParam().ops, static_cast<Op>(op))) {
            EXPECT_GT(supported, 0) << "op " << op;
        }
    }
}

TEST_P(Conformance, RowsAreWrittenAndReadAtTheirPitches) {
    Workbench bench(open());
    const auto buffer = bench.buffer_of(bench.empty(Type::I8, {12}));
    const std::array<uint8_t, 6> sent = {1, 2, 0, 3, 4, 0};
    std::array<uint8_t, 12> all = {};
    std::array<uint8_t, 4> column = {};
    bench.queue.fill(buffer, {0, 12}, std::byte{9});
    bench.queue.write(buffer, {1, 2, 2, 5}, reinterpret_cast<const std::byte*>(sent.data()), 3);
    bench.queue.read(buffer, {0, 12}, reinterpret_cast<std::byte*>(all.data()), 0);
    EXPECT_EQ(bench.queue.read(buffer, {2, 1, 2, 5}, reinterpret_cast<std::byte*>(column.data()), 2).wait(),
              FenceState::Done);
    EXPECT_THAT(all, ElementsAre(9, 1, 2, 9, 9, 9, 3, 4, 9, 9, 9, 9));
    EXPECT_THAT(column, ElementsAre(2, 0, 4, 0));
}

TEST_P(Conformance, APartialWriteAtAnyOffsetReachesWeightsThatHaveBeenUsed) {
    const auto device = open();
    for (const uint64_t offset : {0, 1, 35, 4095, 13'000}) {
        std::vector<std::vector<float>> results;
        for (const bool is_used_first : {true, false}) {
            Workbench bench(device);
            const TensorId weights = bench.weights(Type::Q8_0, {256, 48});
            const TensorId result = bench.empty(Type::F32, {48});
            bench.step(Op::MatMul, result, {weights, bench.random(Type::F32, {256})});
            std::vector<std::byte> expected = bench.bytes(weights);
            const auto program = bench.build();
            if (is_used_first) {
                bench.queue.submit(program);
            }
            bench.queue.fill(bench.buffer_of(weights), {offset, 37}, std::byte{0x11});
            bench.queue.submit(program);
            results.push_back(bench.read(result));
            std::fill_n(expected.begin() + static_cast<ptrdiff_t>(offset), 37, std::byte{0x11});
            EXPECT_TRUE(bench.bytes(weights) == expected);
        }
        EXPECT_EQ(results[0], results[1]);
    }
}

TEST_P(Conformance, WeightsThatHaveBeenUsedAreCopiedAsTheyWereWritten) {
    Workbench sender(open(0, 2));
    Workbench receiver(open(1, 2));
    const uint32_t without_experts = GetParam().ops == Ops::All ? 0 : 1;
    add_sample_for(GetParam().ops, sender, Op::MatMul, 4 * static_cast<uint32_t>(Type::Q4_K) + without_experts);
    const std::vector<std::byte> original = sender.bytes(0);
    const TensorId copy = receiver.empty(Type::I8, {static_cast<uint32_t>(original.size())});
    sender.queue.submit(sender.build());
    sender.queue.copy(sender.buffer_of(0), 0, receiver.buffer_of(copy), 0, original.size());
    EXPECT_TRUE(receiver.bytes(copy) == original);
}

TEST_P(Conformance, PinnedMemoryOutlivesItsOwnerUntilATransferHasEnded) {
    Doubler doubler(open());
    Gate gate;
    doubler.queue.wait(gate.fence());
    std::shared_ptr<std::byte> pinned = allocate_pinned(2 * Doubler::kBytes);
    std::byte* const second_half = pinned.get() + Doubler::kBytes;
    doubler.queue.write(doubler.buffer_of(doubler.x), {0, Doubler::kBytes}, second_half, 0, find_pinned(second_half));
    std::fill_n(reinterpret_cast<float*>(second_half), Doubler::kLength, 4.0F);  // no copy has been taken
    EXPECT_EQ(find_pinned(second_half + Doubler::kBytes), nullptr);
    pinned = nullptr;
    doubler.submit();
    gate.open();
    EXPECT_THAT(doubler.result(), Each(9));
    EXPECT_EQ(find_pinned(second_half), nullptr);
}

TEST_P(Conformance, AnAllocationThatIsTooLargeFailsAndTheNextOneWorks) {
    const auto device = open();
    EXPECT_THROW(Buffer(device, uint64_t{1} << 55), Error);
    EXPECT_EQ(Buffer(device, 1).size(), 1);
}

}  // namespace
}  // namespace npu::test
