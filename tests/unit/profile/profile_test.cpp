// The figures of a profile, and its words.
#include <gmock/gmock.h>

#include "cli/profile/formats.h"
#include "cli/profile/wording.h"
#include "unit/profile/sample.h"

namespace npu::test {
namespace {

using namespace cli::profile;
using testing::DoubleEq;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

DeviceProfile sample_device(std::string_view timing) {
    return profile_of(sample_trace(timing)).devices().at(1);
}

std::string sample_text(std::string_view timing) {
    return as_text(make_report(profile_of(sample_trace(timing))));
}

TEST(Profile, HoldsEachOpAgainstTheLimitThatBindsIt) {
    const DeviceProfile device = sample_device("host");
    EXPECT_THAT(device.share_of_limit(device.ops.at({"MUL_MAT", "q8_0", "arithmetic"})), Optional(DoubleEq(0.5)));
    EXPECT_THAT(device.share_of_limit(device.ops.at({"MUL_MAT", "q8_0", "memory"})), Optional(DoubleEq(0.75)));
    EXPECT_THAT(device.share_of_limit(device.total), Optional(DoubleEq(3.5 / 6)));
    EXPECT_DOUBLE_EQ(device.layers.at(Layer{"", 7}).seconds, 0.004);
    EXPECT_DOUBLE_EQ(device.layers.at(Layer{"", 8}).seconds, 0.002);
    EXPECT_THAT(sample_text("host"), HasSubstr(" <=75%\n"));
}

TEST(Profile, TakesAModelsTimesAndSaysSo) {
    const DeviceProfile device = sample_device("model");
    EXPECT_DOUBLE_EQ(device.total.seconds, 0.004);
    EXPECT_THAT(device.share_of_limit(device.total), Optional(DoubleEq(3.5 / 4)));
    EXPECT_THAT(sample_text("model"), HasSubstr("modelled time"));
}

TEST(Profile, GivesNoPercentageOfASimulatorsOwnTime) {
    const DeviceProfile device = sample_device("none");
    EXPECT_EQ(device.share_of_limit(device.total), std::nullopt);
    EXPECT_THAT(sample_text("none"), Not(HasSubstr("%")));
    EXPECT_THAT(sample_text("none"), HasSubstr("trace again with MODEL=1"));
}

TEST(Profile, GivesNoShareOfALimitThatIsUnknown) {
    std::string text = sample_trace();
    text.replace(text.find("q8_0"), 4, "q4_0");
    const DeviceProfile device = profile_of(text).devices().at(1);
    EXPECT_EQ(device.share_of_limit(device.total), std::nullopt);
}

TEST(Profile, AddsUpOpsThatLeftForOneReason) {
    const DeviceProfile device = sample_device("host");
    ASSERT_EQ(device.departures.size(), 2);
    EXPECT_EQ(device.departures.at({"SIN", false, "too round"}).count, 7);
    EXPECT_DOUBLE_EQ(device.departures.at({"ACC", true, "no kernel"}).seconds, 0.0005);
}

TEST(Layers, ComeFromWeightsThenFromResultsThenFromTheOpBefore) {
    const auto layer = [](const char* tensor, const char* weights, const std::optional<Layer>& before = {}) {
        const std::optional<Layer> found = layer_of(tensor, weights, before);
        return found ? found->text() : "outside";
    };
    EXPECT_EQ(layer("Qcur-1", "blk.12.attn_q.weight"), "12");
    EXPECT_EQ(layer("", "encoder.blocks.3.mlp.0.weight"), "encoder 3");
    EXPECT_EQ(layer("", "ET0#v.blk.2.ffn_up.weight#0"), "v 2");
    EXPECT_EQ(layer("Kcur-4 (view) (permuted)", ""), "4");
    EXPECT_EQ(layer("Kcur-4", "", Layer{"v", 4}), "v 4");
    EXPECT_EQ(layer("cache_k_l29 (view)", ""), "29");
    EXPECT_EQ(layer("node_24", "leaf_2", Layer{"", 5}), "5");
    EXPECT_EQ(layer("node_24", ""), "outside");
    EXPECT_EQ(layer("result_output", "", Layer{"", 5}), "outside");
    EXPECT_EQ(layer("node_900", "output.weight", Layer{"", 5}), "outside");
    EXPECT_EQ(layer("x-99999999999", "blk."), "outside");
}

TEST(Layers, WithoutNamesAreTheShortestStretchThatRepeatsOverMostOfAGraph) {
    using Ops = std::vector<size_t>;
    EXPECT_THAT(find_repetition(Ops{9, 1, 2, 2, 1, 2, 2, 1, 2, 2, 1, 2, 2, 1, 8}),
                Optional(testing::FieldsAre(1, 3, 4)));
    EXPECT_FALSE(find_repetition(Ops{1, 2, 3, 3, 4}));
    EXPECT_FALSE(find_repetition({}));
}

TEST(Wording, KeepsTextAndEscapesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("é 層 \U0001f999 <b>"), "é 層 \U0001f999 <b>");
    EXPECT_EQ(printable("\x1b[2J\n\x7f\xc2\x9b"), R"(\x1b[2J\x0a\x7f\xc2\x9b)");
    EXPECT_EQ(printable("\xff\xc0\xaf\xed\xa0\x80\xe5\xb1"), R"(\xff\xc0\xaf\xed\xa0\x80\xe5\xb1)");
    const std::string right_to_left = {'\xe2', '\x80', '\xae'};
    EXPECT_EQ(printable(right_to_left), R"(\xe2\x80\xae)");
}

TEST(Wording, RoundsToThreeDigitsInTheUnitThatFits) {
    EXPECT_EQ(duration_text(0.0123456), "12.3 ms");
    EXPECT_EQ(duration_text(0.9999), "1.00 s");
    EXPECT_EQ(duration_text(12345), "12,345 s");
    EXPECT_EQ(amount_text(999'999, "B"), "1.00 MB");
    EXPECT_EQ(amount_text(12, "B"), "12 B");
}

}  // namespace
}  // namespace npu::test
