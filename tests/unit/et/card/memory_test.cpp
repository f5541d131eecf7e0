// Allocation and transfers, on our simulator.
#include <map>
#include <thread>

#include "runtime/memory/allocator.h"
#include "support/property.h"
#include "unit/et/card/rig.h"

namespace npu::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Message read_back(et::Card& card, uint64_t address, size_t size) {
    Message bytes(size);
    card.read(address, bytes);
    return bytes;
}

TEST(Card, DescribesItself) {
    const et::CardInfo info = open_simulated(5)->info();
    EXPECT_EQ(info.transport, "sim");
    EXPECT_EQ(info.shire_mask, 0x1fU);
    EXPECT_EQ(info.scratchpad_bytes, 2560U * 1024);
    EXPECT_EQ(info.megahertz, 600U);
    EXPECT_GT(info.free_memory, uint64_t{31} << 30);
    EXPECT_LT(info.free_memory, info.total_memory);
    EXPECT_EQ(open_simulated(32)->info().shire_mask, UINT32_MAX);
}

TEST(Allocator, HandsOutAlignedPiecesThatNeverOverlapAndJoinsThemAgain) {
    for_all(200, [] {
        const uint64_t base = 1000 + below(1000);
        const uint64_t size = 20'000 + below(1000);
        Allocator allocator(base, size, 128);
        std::map<uint64_t, uint64_t> ends;
        for (int step = 0; step < 60; ++step) {
            const uint64_t wanted = std::max(1U, below(3000));
            if (!ends.empty() && below(3) == 0) {
                allocator.release(ends.extract(std::next(ends.begin(), below(ends.size()))).key());
            } else if (const std::optional<uint64_t> address = allocator.allocate(wanted)) {
                RC_ASSERT(*address % 128 == uint64_t{0} && *address >= base && *address + wanted <= base + size);
                for (const auto& [start, end] : ends) {
                    RC_ASSERT(end <= *address || *address + wanted <= start);
                }
                ends[*address] = *address + wanted;
            } else {
                RC_ASSERT(allocator.largest_piece() < wanted);
            }
        }
        for (const auto& [start, end] : ends) {
            allocator.release(start);
        }
        RC_ASSERT(allocator.available() == allocator.total() && allocator.largest_piece() == allocator.total());
    });
}

TEST(Card, ReusesTheFirstHoleThatFits) {
    const auto card = open_simulated();
    const uint64_t first = card->allocate(1000);
    const uint64_t empty = card->allocate(0);
    card->release(first);
    card->release(first);
    EXPECT_GT(card->allocate(2000), empty);
    EXPECT_EQ(card->allocate(500), first);
    EXPECT_NE(card->allocate(1000), empty);
}

TEST(Card, SaysHowMuchIsFreeWhenAnAllocationDoesNotFit) {
    const auto card = open_simulated();
    const uint64_t available = card->info().free_memory;
    for (const uint64_t size : {available + 1, UINT64_MAX}) {
        EXPECT_THAT(error_of([&] { std::ignore = card->allocate(size); }),
                    AllOf(HasSubstr("ET0: out of memory"), HasSubstr(std::to_string(available))));
    }
    const uint64_t everything = card->allocate(available);
    EXPECT_EQ(card->info().free_memory, 0U);
    card->write(everything + available - 3, noise(3, 1));
    EXPECT_EQ(read_back(*card, everything + available - 3, 3), noise(3, 1));
}

TEST(Card, TransfersAwkwardSizesWithoutTouchingTheirNeighbours) {
    const auto card = open_simulated();
    constexpr size_t kSlot = size_t{1} << 20;
    for (const size_t size : std::vector<size_t>{0, 1, 7, 63, 65, 4097, kSlot - 1, kSlot, kSlot + 1, 4 * kSlot + 3}) {
        Message expected = noise(size + 10, 1);
        const Message middle = noise(size, 2);
        const uint64_t address = card->allocate(expected.size());
        card->write(address, expected);
        card->write(address + 3, middle);
        std::ranges::copy(middle, expected.begin() + 3);
        EXPECT_TRUE(read_back(*card, address, expected.size()) == expected) << size;
        EXPECT_TRUE(read_back(*card, address + 3, size) == middle) << size;
    }
}

TEST(Card, RefusesATransferOutsideItsMemoryAndCarriesOn) {
    const Bench bench(open_simulated());
    for (const uint64_t address : {uint64_t{0}, uint64_t{0x80'0000'1000}, uint64_t{0x87'ffff'fffc}, UINT64_MAX - 3}) {
        EXPECT_THAT(error_of([&] { bench.card->write(address, Message(8)); }), HasSubstr("outside the card's memory"));
    }
    EXPECT_EQ(bench.word(0), 0U);
}

TEST(Card, MakesDoWithASmallBounceBufferAndSaysWhenThereIsNone) {
    auto port = std::make_unique<TamperedPort>();
    port->largest_mapping = 20'000;
    et::Card card("ET0", std::move(port));
    const uint64_t address = card.allocate(50'001);
    card.write(address, noise(50'001, 3));
    EXPECT_TRUE(read_back(card, address, 50'001) == noise(50'001, 3));

    port = std::make_unique<TamperedPort>();
    port->largest_mapping = 0;
    EXPECT_THAT(error_of([&] { et::Card("ET0", std::move(port)); }), HasSubstr("no memory for a DMA buffer"));
}

TEST(Card, KeepsTheTransfersOfMoreThreadsThanSlotsApart) {
    const auto card = open_simulated();
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (uint64_t thread = 0; thread < 8; ++thread) {
        threads.emplace_back([&, thread] {
            for (uint64_t round = 0; round < 200; ++round) {
                const Message bytes = noise(1 + 5 * round, thread * 1000 + round);
                const uint64_t address = card->allocate(bytes.size());
                card->write(address, bytes);
                EXPECT_EQ(read_back(*card, address, bytes.size()), bytes);
                card->release(address);
            }
        });
    }
}

TEST(Card, SharesNoMemoryWithAnother) {
    const Bench first(open_simulated());
    const Bench second(open_simulated());
    ASSERT_EQ(first.data, second.data);
    auto launch = first.start(Kernel::Report, 11);
    EXPECT_TRUE(second.launch(Kernel::Report, 22).ok);
    EXPECT_TRUE(launch.get().ok);
    EXPECT_EQ(first.word(63, 1), 11U);
    EXPECT_EQ(second.word(63, 1), 22U);
}

}  // namespace
}  // namespace npu::test
