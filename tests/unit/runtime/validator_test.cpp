// What the validator lets through runs inside its buffers, each of which ends at a guard page.
#include "runtime/compiler/validator.h"

#include <gmock/gmock.h>

#include "runtime/error.h"
#include "support/devices.h"
#include "support/property.h"
#include "support/samples.h"

namespace npu::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

uint64_t mutated(uint64_t value) {
    return one_of<uint64_t>({0, 1, value + 1, value - 1, value / 2, value * 2, value + 4, value - 4, value + 64,
                             value - 64, 0x7fffffff, 0xffffffff, uint64_t{1} << 62, ~uint64_t{0} - 3});
}

template <class T>
void mutate(T& value) {
    value = static_cast<T>(mutated(static_cast<uint64_t>(value)));
}

void mutate(Workbench& bench) {
    Command& command = bench.draft.steps[0].command;
    View& view = bench.draft.views[below(bench.draft.views.size())];
    const uint32_t dimension = below(kDimensions);
    switch (below(12)) {
    case 0: mutate(view.shape[dimension]); break;
    case 1:  // in all operands at once, so that they still agree
        for (const auto [from, to] = std::pair(view.shape[dimension], mutated(view.shape[dimension]));
             View & each : bench.draft.views) {
            std::ranges::replace(each.shape, from, static_cast<uint32_t>(to));
        }
        break;
    case 2:
    case 3: mutate(view.stride[dimension]); break;
    case 4: mutate(view.offset); break;
    case 5: view.type = static_cast<Type>(below(kTypeCount + 1)); break;
    case 6: below(4) == 0 ? mutate(view.layout) : mutate(view.buffer); break;
    case 7: command.source[below(kMaxSources)] = one_of({kAbsent, below(bench.draft.views.size() + 1)}); break;
    case 8: below(2) == 0 ? mutate(command.op) : mutate(command.flags); break;
    case 9: mutate(command.destination); break;
    case 10: mutate(command.parameters.words[below(std::size(command.parameters.words))]); break;
    default:  // the data, and with it the indices
        bench.draft.buffers[below(bench.draft.buffers.size())]->fill({0, 4}, static_cast<std::byte>(below(256)));
        break;
    }
}

TEST(Validator, RefusesAMutatedProgramOrItRunsInsideItsBuffers) {
    constexpr int kCases = 6000;
    const std::array devices = {best_device(), reference_device()};
    int ran = 0;
    testing::internal::CaptureStderr();  // many of them fail on an index
    for_all(kCases, [&] {
        Workbench bench(devices.at(below(devices.size())));
        add_sample(bench, static_cast<Op>(below(kOpCount)), below(64));
        for (uint32_t mutations = 1 + below(3); mutations > 0; --mutations) {
            mutate(bench);
        }
        std::shared_ptr<const Program> program;
        try {
            program = bench.build();
        } catch (const Error&) {
            return;
        }
        RC_ASSERT(bench.queue.submit(program).wait() != FenceState::Pending);
        ++ran;
    });
    testing::internal::GetCapturedStderr();
    EXPECT_GE(ran, kCases / 10);
    EXPECT_LE(ran, kCases / 2);
}

TEST(Validator, RefusesAViewThatEndsOneElementPastItsBuffer) {
    Workbench bench(reference_device());
    add_sample(bench, Op::Scale, 0);
    bench.view(0).offset += 4;
    EXPECT_THAT([&] { bench.build(); },
                ThrowsMessage<Error>(HasSubstr("HOST0 cannot run OP: a tensor lies outside its buffer")));
}

TEST(Validator, RefusesStridesWhoseSumWrapsAround) {
    View view = {.shape = {1, 2, 2, 1}, .stride = {4, uint64_t{1} << 63, uint64_t{1} << 63, 0}};
    EXPECT_STREQ(check_view(view), "a stride is too large");
}

TEST(Validator, RefusesABufferOfAnotherDevice) {
    Workbench bench(reference_device());
    add_sample(bench, Op::Scale, 0);
    bench.draft.buffers[0] = std::make_shared<Buffer>(reference_device(), bench.draft.buffers[0]->size());
    EXPECT_THAT([&] { bench.build(); }, ThrowsMessage<Error>(HasSubstr("has a tensor on")));
}

TEST(IndicesInData, FailTheGraphWhenOutOfRange) {
    const std::array<std::tuple<Op, uint32_t, uint32_t>, 8> indexed = {{{Op::GetRows, 0, 1},
                                                                        {Op::AddRows, 0, 2},
                                                                        {Op::SetRows, 0, 1},
                                                                        {Op::Rope, 1, rope_slot::kRows},
                                                                        {Op::MatMul, 0, matmul_slot::kExperts},
                                                                        {Op::Attention, 1, attention_slot::kRows},
                                                                        {Op::Attention, 2, attention_slot::kBiasBins},
                                                                        {Op::SelectiveScan, 0, scan_slot::kStateIds}}};
    for (const auto& device : {best_device(), reference_device()}) {
        for (const auto& [op, variant, slot] : indexed) {
            Workbench bench(device);
            add_sample(bench, op, variant);
            bench.buffer_of(bench.draft.steps[0].command.source[slot])->fill({0, 4}, std::byte{0x40});
            testing::internal::CaptureStderr();
            EXPECT_EQ(bench.run(), FenceState::Failed);
            EXPECT_THAT(testing::internal::GetCapturedStderr(),
                        HasSubstr("a graph failed on HOST0 in OP: an index is out of range"));
        }
    }
}

}  // namespace
}  // namespace npu::test
