// Writing a stream, extending it by a proof, and listing it.
#include <gmock/gmock.h>

#include "targets/ethosu/stream/listing.h"
#include "targets/ethosu/stream/proof.h"
#include "unit/ethosu/stream/samples.h"

namespace npu::ethosu {
namespace {

using namespace samples;
using enum Code;

TEST(Proof, TakesOneMoreRegionWhateverStateTheStreamLeft) {
    for (const Chip& chip : kChips) {
        for (const Stream& stream : all(chip)) {
            Footprint expected = validate(stream, chip);
            expected[7] = {uint64_t{2} * kProofBytes, true};
            EXPECT_EQ(validate(with_proof(stream, 7), chip), expected);
        }
    }
}

TEST(Listing, NamesCommandsInTheChipsDialectAndSurvivesABadStream) {
    Stream stream = Writer().set(Scale1Base, 1, 2).set(static_cast<Code>(0x106), 3).address(DmaLength, 0).bytes();
    stream.resize(stream.size() - 1);
    const std::vector<ListedCommand> listing = list_commands(stream, kU65);
    ASSERT_EQ(listing.size(), 3);
    EXPECT_THAT(listing[0], testing::FieldsAre(0, "SET_SCALE1_BASE", 1, 2U));
    EXPECT_THAT(listing[1], testing::FieldsAre(8, "UNKNOWN_0x0106", 3, std::nullopt));
    EXPECT_THAT(listing[2], testing::FieldsAre(12, "SET_DMA0_LEN", 0, std::nullopt));
    EXPECT_EQ(list_commands(stream, kU85)[0].name, "SET_WEIGHT2_BASE");
}

TEST(Writer, RefusesWhatDoesNotFitItsCommand) {
    EXPECT_THROW(Writer().set(IfmBase0, 0), Error);
    EXPECT_THROW(Writer().set(IfmRegion, 0, 0), Error);
    EXPECT_THROW(Writer().set(OfmWidthM1, 1 << 16), Error);
    EXPECT_THROW(Writer().address(IfmBase0, uint64_t{1} << kAddressBits), Error);
}

}  // namespace
}  // namespace npu::ethosu
