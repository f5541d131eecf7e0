// A buffer keeps its bytes while weights in it are packed and unpacked.
#include <gmock/gmock.h>

#include "runtime/error.h"
#include "runtime/memory/host_memory.h"
#include "support/devices.h"
#include "support/property.h"
#include "support/workbench.h"

namespace npu::test {
namespace {

bool packs() {
    return host::choose_instruction_set("").name != "portable";
}

TEST(Buffer, ActsLikePlainBytesWhateverIsPackedInIt) {
    constexpr uint32_t kSize = 40'000;
    const auto device = best_device();
    for_all(150, [&] {
        Workbench bench(device, below(1000));
        const TensorId whole = bench.random(Type::I8, {kSize});
        const std::shared_ptr<Buffer> buffer = bench.buffer_of(whole);
        std::vector<std::byte> model = bench.bytes(whole);
        const TensorId input = bench.random(Type::F32, {256});
        const uint32_t rows = one_of({20U, 32U});  // whole panels are packed in place
        const TensorId output = bench.empty(Type::F32, {rows});
        for (int action = 0; action < 12; ++action) {
            const uint32_t offset = below(kSize);
            const uint32_t size = below(std::min(kSize - offset, one_of({10U, kSize})) + 1);
            if (below(2) == 0) {
                View weights = {.type = one_of({Type::F16, Type::Q5_0, Type::Q6_K}),
                                .constant = 1,
                                .offset = uint64_t{below(4)} * 7040,
                                .shape = {256, rows, 1, 1}};
                make_dense(weights);
                bench.draft.steps.clear();
                bench.step(Op::MatMul, output, {bench.add_view(weights), input});
                RC_ASSERT(bench.run() == FenceState::Done);
            } else if (below(2) == 0) {
                const auto value = static_cast<std::byte>(below(256));
                buffer->fill({offset, size}, value);
                std::fill_n(model.begin() + offset, size, value);
            } else {
                std::vector<std::byte> part(size);
                buffer->read({offset, size}, part.data(), 0);
                RC_ASSERT(std::equal(part.begin(), part.end(), model.begin() + offset));
            }
        }
        const bool is_intact = bench.bytes(whole) == model;
        RC_ASSERT(is_intact);
    });
    EXPECT_EQ(device->stats().bytes_packed > 0, packs());
}

class PackedWeights : public testing::Test {
protected:
    PackedWeights() {
        bench_.step(Op::MatMul, output_, {weights_, bench_.floats(Type::F32, {16}, std::vector<float>(16, 1))});
        program_ = bench_.build();
    }

    float first_result() {
        bench_.queue.submit(program_);
        return bench_.read(output_)[0];
    }

    Workbench bench_{best_device()};
    TensorId weights_ = bench_.weights(Type::F32, {16, 16});
    TensorId output_ = bench_.empty(Type::F32, {16});
    std::shared_ptr<const Program> program_;
};

TEST_F(PackedWeights, AreSeenByAReplayAfterEachWriteAndAtLastStayPlain) {
    for (int round = 1; round <= 10; ++round) {
        bench_.write(weights_, std::vector<float>(16, static_cast<float>(round)));
        EXPECT_EQ(first_result(), 16 * round);
    }
    EXPECT_EQ(bench_.device->stats().bytes_packed, packs() ? 4 * bench_.buffer_of(weights_)->size() : 0);
}

TEST_F(PackedWeights, ArePackedOnceHoweverOftenTheyAreUsedAndRead) {
    const float result = first_result();
    bench_.bytes(weights_);
    EXPECT_EQ(bench_.run(), FenceState::Done);
    EXPECT_EQ(first_result(), result);
    EXPECT_EQ(bench_.device->stats().bytes_packed, packs() ? bench_.buffer_of(weights_)->size() : 0);
}

TEST_F(PackedWeights, CanBeWrittenByAnotherProgram) {
    first_result();
    bench_.draft.steps.clear();
    bench_.step(Op::Fill, weights_, {}, scaling(0.5F));
    ASSERT_EQ(bench_.run(), FenceState::Done);
    EXPECT_EQ(first_result(), 8);
}

TEST(Buffer, RefusesARegionOutsideItself) {
    Buffer buffer(best_device(), 100);
    for (const Region& region :
         {Region{100, 1}, Region{~uint64_t{0}, 2}, Region{0, 10, 11, 10}, Region{0, 1, 3, uint64_t{1} << 63}}) {
        EXPECT_THAT([&] { buffer.fill(region, {}); },
                    testing::ThrowsMessage<Error>(testing::HasSubstr("a buffer of 100 bytes on HOST0")));
    }
    EXPECT_FALSE(buffer.is_lost());
}

TEST(Uses, AreSeenByOtherQueuesOnlyWithTheirPointPromised) {
    UseList list;
    const std::vector<BufferUse> writing = {{&list, std::make_shared<Access>(Access{.writes = RangeSet({{0, 4}})})}};
    const auto first = std::make_shared<Timeline>();
    std::vector<Fence> conflicts;
    record_uses(writing, first, conflicts);
    record_uses(writing, std::make_shared<Timeline>(), conflicts);
    ASSERT_EQ(conflicts.size(), 1);
    EXPECT_EQ(conflicts[0].timeline, first);
    EXPECT_TRUE(first->is_promised(conflicts[0].point));
}

TEST(HostMemory, TakesALargeWriteAtAnyOffsetAndClearsExactlyWhatIsAsked) {
    constexpr uint64_t kMebibyte = 1 << 20;
    HostMemory memory(14 * kMebibyte + 77);
    std::vector<std::byte> expected(memory.size());
    for (size_t i = 0; i < 7 * kMebibyte; i += 251) {
        expected[kMebibyte + i] = static_cast<std::byte>(1 + i % 255);
    }
    memory.write(kMebibyte, std::span(expected).subspan(kMebibyte, 7 * kMebibyte));
    ASSERT_TRUE(memory.clear(3 * kMebibyte, 3 * kMebibyte));
    ASSERT_TRUE(memory.clear(8 * kMebibyte, 6 * kMebibyte));  // never written
    std::memset(&expected[3 * kMebibyte], 0, 3 * kMebibyte);
    EXPECT_EQ(std::memcmp(memory.data(), expected.data(), expected.size()), 0);
}

}  // namespace
}  // namespace npu::test
