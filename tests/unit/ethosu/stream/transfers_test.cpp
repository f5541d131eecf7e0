// The validator's rules for the DMA, and for the look-up tables that it fills.
#include <gmock/gmock.h>

#include "unit/ethosu/stream/draft.h"

namespace npu::ethosu {
namespace {

using namespace samples;
using enum Code;
using testing::HasSubstr;

TEST(Validator, F7_ADmaWithNoLengthANegativeStrideOrAnOverflowingSizeIsRefused) {
    for (const Chip& chip : {kU65, kU85}) {
        const Draft draft(chip, strided_transfer(chip, DmaMode::Planes, DmaMode::Planes));
        EXPECT_EQ(draft.on(DmaStart), kAccepted);
        EXPECT_THAT(draft.without(DmaLength).on(DmaStart), HasSubstr("depends on SET_DMA0_LEN"));
        EXPECT_THAT(draft.with(DmaSize0, 0).on(DmaStart), HasSubstr("must not be 0"));
        EXPECT_THAT(draft.with(DmaSkip0, backwards(16)).on(DmaStart), HasSubstr("negative stride"));
        EXPECT_THAT(draft.with(DmaSkip1, backwards(16)).on(DmaStart), HasSubstr("negative stride"));
        // On a U65, the planes before the last take 2^69 bytes, which is 0 in 64 bits.
        const Draft huge =
            draft.with(DmaLength, uint64_t{1} << 39).with(DmaSize0, 1 << 15).with(DmaSize1, (1 << 15) + 1);
        EXPECT_THAT(huge.with(DmaSkip0, is_u85(chip) ? 1 << 30 : 0).with(DmaSkip1, 0).on(DmaStart),
                    HasSubstr("past the 40 bits"));
    }
}

TEST(Validator, O8_AU65HasAModeForEachSideOfADmaAndAU85OneForBoth) {
    using enum DmaMode;
    const auto extents = [](const Chip& chip, DmaMode source, DmaMode destination) {
        const Draft draft(chip, strided_transfer(chip, source, destination));
        return std::pair<int, int>(draft.bytes(kSourceRegion, DmaStart), draft.bytes(kDestinationRegion, DmaStart));
    };
    EXPECT_EQ(extents(kU65, Linear, Rows), std::pair(3 * 64, 2 * 80 + 64));
    EXPECT_EQ(extents(kU65, Planes, Linear), std::pair(5 * 80 + 1024 + 64, 6 * 64));
    EXPECT_EQ(extents(kU65, Rows, Planes), std::pair(5 * 80 + 64, 5 * 80 + 1024 + 64));
    EXPECT_EQ(extents(kU85, Linear, Linear), std::pair(64, 64));
    EXPECT_EQ(extents(kU85, Rows, Rows), std::pair(200 + 64, 4000 + 64));
    EXPECT_EQ(extents(kU85, Planes, Planes), std::pair(1000 + 200 + 64, 200 + 4000 + 64));
}

TEST(Validator, ADmaInsideShramMayOnlyFillTheTables) {
    const Draft draft = Draft(kU65TwoCores)
                            .with(DmaDestinationRegion, kIntoTables)
                            .with(DmaDestination, u65::kTablesOffset)
                            .with(DmaLength, kTableBytes);
    EXPECT_EQ(draft.bytes(3, DmaStart), 0);
    EXPECT_THAT(draft.with(DmaLength, kTableBytes + 1).on(DmaStart), HasSubstr("must stay in the look-up tables"));
    EXPECT_THAT(draft.with(DmaDestination, u65::kTablesOffset - 1).on(DmaStart), HasSubstr("must stay in"));
    EXPECT_THAT(draft.with(DmaDestinationRegion, field::kDmaInternal(1) | 1).on(DmaStart), HasSubstr("every core"));
    EXPECT_THAT(draft.with(DmaSourceRegion, field::kDmaMode(1)).with(DmaSize0, 2).with(DmaSkip0, 0).on(DmaStart),
                HasSubstr("linear"));
    for (const Chip& chip : {kU65, kU85}) {
        EXPECT_THAT(Draft(chip).with(DmaSourceRegion, kIntoTables).on(DmaStart), HasSubstr("another job"));
    }
}

TEST(Validator, ATableMustHaveBeenLoadedWholeAndWaitedFor) {
    for (const Chip& chip : {kU65, kU85}) {
        // 256 entries of 32 bits, in the upper half.
        const uint32_t activation = is_u85(chip)
                                        ? field::kFunction(u85::Function::Int8ToInt32) | u85::kTable(1)
                                        : (field::kFunction(u65::Function::Table0) + 4) | u65::kClip(u65::Clip::Int8);
        const Draft bare = Draft(chip).scaled(field::kOfmSize(ElementSize::Bits32)).with(Activation, activation);
        const auto loading = [&](uint32_t offset, uint32_t bytes) {
            Draft draft = bare;
            load_table(draft.writer, chip, offset, bytes).set(DmaDestinationRegion, kDestinationRegion);
            return draft;
        };
        const Draft whole = loading(1024, 1024);
        Draft pushed_out = whole.with(DmaStart, 0);
        if (is_u85(chip)) {
            pushed_out = pushed_out.with(DmaStart, 0).with(DmaStart, 0);
        }
        for (const Draft& draft :
             {whole.with(DmaWait, 0), whole.with(DmaStart, 0).with(DmaWait, 1), pushed_out.with(DmaStart, 0)}) {
            EXPECT_EQ(draft.on(Pool), kAccepted);
        }
        for (const Draft& draft : {bare, whole, whole.with(DmaWait, 1), pushed_out,
                                   loading(1024, 1008).with(DmaWait, 0), loading(1040, 1008).with(DmaWait, 0)}) {
            EXPECT_THAT(draft.on(Pool), HasSubstr("has not loaded and waited for"));
        }
        EXPECT_THAT(whole.with(DmaWait, 0).with(Activation, activation + (is_u85(chip) ? u85::kTable(1) : 1)).on(Pool),
                    HasSubstr("does not fit"));
    }
}

}  // namespace
}  // namespace npu::ethosu
