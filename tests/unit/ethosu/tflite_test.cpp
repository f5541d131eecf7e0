// The reader of .tflite files, and the container of Vela's operator.
#include <gmock/gmock.h>

#include <cstring>

#include "support/property.h"
#include "unit/ethosu/sample_model.h"
#include "unit/ethosu/sound_model.h"

namespace npu::tflite {
namespace {

using test::SampleModel;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

std::string refusal_of(const SampleModel& sample) {
    try {
        return test::reads_soundly(sample.bytes()) ? "accepted" : "unsound";
    } catch (const Error& error) {
        return error.what();
    }
}

TEST(ModelReader, FindsTensorsOperatorsAndTheStream) {
    const std::vector<std::byte> file = SampleModel().bytes();
    const Model model = read_model(file);
    const Tensor& input = model.tensor(model.inputs.at(0));
    EXPECT_EQ(describe(input), "'input' (int8, 1x4x4x3)");
    EXPECT_EQ(input.scale, 0.5F);
    EXPECT_EQ(input.zero_point, -3);
    EXPECT_THAT(cpu_operators(model), ElementsAre("SOFTMAX"));

    const std::vector<Part> parts = unpack_parts(model);
    ASSERT_EQ(parts.size(), 1);
    EXPECT_EQ(parts[0].chip.macs(), 256);
    EXPECT_EQ(parts[0].stream.size(), 8);
    EXPECT_THAT(parts[0].region_bytes, ElementsAre(16, 96, 32, 0, 0, 0, 0, 0));
    EXPECT_THAT(parts[0].inputs, ElementsAre(FieldsAre(4, 16, 48)));
    EXPECT_THAT(parts[0].outputs, ElementsAre(FieldsAre(5, 64, 10)));
}

TEST(ModelReader, FindsABufferAfterTheFlatBuffer) {
    const SampleModel sample{.has_constants_outside = true};
    std::vector<std::byte> file = sample.bytes();
    EXPECT_TRUE(
        std::ranges::equal(unpack_parts(read_model(file)).at(0).constants, std::as_bytes(std::span(sample.constants))));
    file.pop_back();
    EXPECT_THROW(read_model(file), Error);
}

TEST(ModelReader, CopiesAVariableBackOut) {
    const std::vector<std::byte> file = SampleModel{.is_input_variable = true}.bytes();
    EXPECT_THAT(unpack_parts(read_model(file)).at(0).outputs, ElementsAre(FieldsAre(4, 16, 48), FieldsAre(5, 64, 10)));
}

TEST(ModelReader, NamesWhatIsWrong) {
    EXPECT_THAT(refusal_of({.actions = {}}), HasSubstr("driver actions ends after 0 bytes"));
    EXPECT_THAT(refusal_of({.actions = {0x31504f43, 2}}), HasSubstr("action 2 is unknown or out of place"));
    EXPECT_THAT(refusal_of({.actions = {0x31504f43, 1, 0, 0, 0x30002, 0}}), HasSubstr("of 4 bytes is said to have 12"));
    EXPECT_THAT(refusal_of({.arena_bytes = 73}), HasSubstr("10 bytes at offset 64 of an arena of 73"));
    EXPECT_EQ(refusal_of({.arena_bytes = 74}), "accepted");
    EXPECT_THAT(refusal_of({.input_shape = {1, -1}}), HasSubstr("is not of 0 to 1024 MiB"));
    EXPECT_THAT(refusal_of({.input_shape = {1 << 30, 1 << 30, 16}}), HasSubstr("is not of 0 to 1024 MiB"));
    EXPECT_THAT(refusal_of({.operator_inputs = {0, 1, 2}}), HasSubstr("lacks an input"));
    EXPECT_THAT(refusal_of({.operator_inputs = {0, 1, -1, 3, 4}}), HasSubstr("lacks an input"));
    EXPECT_THAT(refusal_of({.operator_inputs = {0, 1, 2, 3, 7}}), HasSubstr("names tensor 7, and has 7"));
    EXPECT_THAT(refusal_of({.plan = {0, 1, 7, -1, -1, 0, 0, -1, 64, 80}}), HasSubstr("at offset -1"));
    EXPECT_THAT(refusal_of({.plan = {0, 1, 7, -1}}), HasSubstr("OfflineMemoryAllocation ends after 16 bytes"));
    EXPECT_THAT(refusal_of({.plan = {1}}), HasSubstr("is of version 1"));
}

TEST(ModelReader, BoundsTheElementsOfATensorOfAnyType) {
    constexpr int32_t kFloat32 = 0;
    EXPECT_EQ(read_model(SampleModel{.input_type = kFloat32}.bytes()).tensor(4).bytes, 0);
    EXPECT_THAT(refusal_of({.input_shape = {INT32_MAX, INT32_MAX, INT32_MAX}, .input_type = kFloat32}),
                HasSubstr("is not of 0 to 1024 MiB"));
}

TEST(ModelReader, NamesAnAbsentOutputThatLitertLetsThrough) {
    const std::vector<std::byte> file = SampleModel().bytes();
    Model model = read_model(file);
    model.operators.at(0).outputs = {kNoTensor};
    EXPECT_THAT([&] { unpack_parts(model); }, testing::ThrowsMessage<Error>(HasSubstr("operator 0 lacks an output")));
}

TEST(ModelReader, RefusesAStreamThatLeavesItsRegionsOrWritesConstants) {
    const std::vector<std::byte> file = SampleModel().bytes();
    const Part part = unpack_parts(read_model(file)).at(0);
    const auto misfit = [&](uint32_t region, ethosu::RegionUse use) {
        ethosu::Footprint footprint;
        footprint[region] = use;
        return find_misfit(part, footprint).value_or("fits");
    };
    EXPECT_EQ(misfit(1, {96, true}), "fits");
    EXPECT_THAT(misfit(1, {97, false}), HasSubstr("97 bytes of region 1"));
    EXPECT_THAT(misfit(5, {1, false}), HasSubstr("region 5, and the model gives it 0"));
    EXPECT_THAT(misfit(0, {16, true}), HasSubstr("writes to region 0"));
}

TEST(ModelReader, RefusesEveryFileThatIsCutShort) {
    const std::vector<std::byte> whole = SampleModel{.has_constants_outside = true}.bytes();
    for (ptrdiff_t length = 0; length < std::ssize(whole); ++length) {
        EXPECT_THROW(read_model(std::vector(whole.begin(), whole.begin() + length)), Error) << length;
    }
}

TEST(ModelReader, RefusesADamagedFileOrReadsItSoundly) {
    constexpr int kCases = 5000;
    int refused = 0;
    test::for_all(kCases, [&] {
        std::vector<std::byte> file = SampleModel{.has_constants_outside = test::below(2) == 0}.bytes();
        for (uint32_t count = 1 + test::below(3); count > 0; --count) {
            const auto word =
                test::one_of<uint32_t>({0, 0x7fffffff, 0xffffffff, test::below(64), test::below(UINT32_MAX)});
            const auto width = test::one_of<size_t>({1, 2, 4});
            std::memcpy(&file[width * test::below(file.size() / width)], &word, width);
        }
        bool is_sound = true;
        try {
            is_sound = test::reads_soundly(file);
        } catch (const Error&) {
            ++refused;
        }
        RC_ASSERT(is_sound);
    });
    EXPECT_GT(refused, kCases / 10);
    EXPECT_LT(refused, kCases * 9 / 10);
}

}  // namespace
}  // namespace npu::tflite
