// ggml's products on the model, and the cache of encoded weights.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "runtime/error.h"
#include "support/devices.h"
#include "support/property.h"
#include "support/workbench.h"
#include "targets/ethosu/target.h"

namespace npu::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::IsNan;

/// Of rounding uniform weights to 8 bits, which is 1.6e-5, with room for those of other types.
constexpr double kRoundingError = 1e-4;

std::shared_ptr<Device> open(const char* chip = "u65-256") {
    const Settings settings = parse_settings(
        {"GGML_NPU_DEVICES=ETHOSU0@sim", fmt::format("GGML_NPU_ETHOSU_CHIP={}", chip), "GGML_NPU_CACHE=off"});
    return open_devices(settings).front();
}

std::vector<float> product(Workbench& bench, TensorId weights, TensorId input) {
    const View columns = bench.view(input);
    bench.view(weights).constant = 1;
    const TensorId result =
        bench.empty(Type::F32, {bench.view(weights).shape[1], columns.shape[1], columns.shape[2], columns.shape[3]});
    bench.step(Op::MatMul, result, {weights, input});
    EXPECT_EQ(bench.run(), FenceState::Done);
    return bench.read(result);
}

/// `make` adds the weights and then the input.
template <class Make>
double error_of(const std::shared_ptr<Device>& device, Make make) {
    std::vector<std::vector<float>> results;
    for (const auto& each : {device, reference_device()}) {
        Workbench bench(each);
        make(bench);
        results.push_back(product(bench, 0, 1));
    }
    return normalised_error(results[0], results[1]);
}

double error_of(const std::shared_ptr<Device>& device, Type type, Shape weights, Shape input) {
    return error_of(device, [&](Workbench& bench) {
        bench.weights(type, weights);
        bench.random(Type::F32, input);
    });
}

class Products : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Chips, Products, testing::Values("u65-256", "u65-512"));

TEST_P(Products, OfAnyShapeAgreeWithThePortableKernels) {
    const auto device = open(GetParam());
    for_all(25, [&] {
        const uint32_t depth = 8 + below(150);
        const Shape weights = {depth, 20 + below(130), 1 + below(2), 1};
        const Shape input = {depth, 1 + below(40), weights[2] * (1 + below(2)), 1 + below(2)};
        RC_ASSERT(error_of(device, one_of({Type::F32, Type::F16, Type::BF16}), weights, input) < kRoundingError);
    });
    EXPECT_EQ(device->stats().submissions, 25);
}

TEST_P(Products, ThatTakeSeveralJobsAgreeToo) {
    const auto device = open(GetParam());
    EXPECT_LT(error_of(device, Type::Q8_0, {32, 33'000}, {32, 2}), kRoundingError);
    EXPECT_LT(error_of(device, Type::Q4_0, {32, 24}, {32, 600}), kRoundingError);
    EXPECT_EQ(device->target().progress(), 2 + 3);
}

TEST_P(Products, OfTheGreatestDepthAndValuesDoNotOverflow) {
    Workbench bench(open(GetParam()));
    constexpr uint32_t kDepth = ethosu::kDeepestProduct;
    constexpr float kValue = 32767;
    const TensorId weights = bench.floats(Type::F32, {kDepth, 2}, std::vector<float>(size_t{2} * kDepth, -1));
    const TensorId input = bench.floats(Type::F32, {kDepth}, std::vector<float>(kDepth, kValue));
    EXPECT_THAT(product(bench, weights, input), Each(-kValue * kDepth));
}

TEST(Rounding, ALargeColumnDoesNotCoarsenTheOthers) {
    const auto make = [](Workbench& bench) {
        const TensorId weights = bench.weights(Type::F32, {64, 64});
        const TensorId input = bench.random(Type::F32, {64});
        std::vector<float> values = bench.read(weights);
        for (size_t row = 0; row < 64; ++row) {
            values[64 * row] *= 1000;
        }
        bench.write(weights, values);
        values = bench.read(input);
        values[0] /= 1000;
        bench.write(input, values);
    };
    EXPECT_LT(error_of(open(), make), kRoundingError);
}

TEST(Rounding, WhatIsNotFiniteSpoilsOnlyItsOwnRowOrColumn) {
    Workbench bench(open());
    const TensorId weights = bench.floats(Type::F32, {2, 3}, {1, 1, INFINITY, 0, 0, 0});
    const TensorId input = bench.floats(Type::F32, {2, 3}, {1, 2, NAN, 1, 0, 0});
    EXPECT_THAT(product(bench, weights, input), testing::ElementsAre(testing::FloatNear(3, 0.001F), IsNan(), 0, IsNan(),
                                                                     IsNan(), IsNan(), 0, IsNan(), 0));
}

TEST(Weights, ThatAreRewrittenForEveryRunStayRight) {
    Workbench bench(open());
    const TensorId weights = bench.weights(Type::F32, {1, 1});
    const TensorId result = bench.empty(Type::F32, {1});
    bench.step(Op::MatMul, result, {weights, bench.floats(Type::F32, {1}, {2})});
    for (const float value : {1.F, 2.F, 3.F, 4.F, 5.F, 6.F, 7.F}) {
        bench.write(weights, {value});
        ASSERT_EQ(bench.run(), FenceState::Done);
        EXPECT_THAT(bench.read(result), Each(2 * value));
    }
}

class Cache : public testing::Test {
protected:
    static constexpr uint32_t kSide = 256;

    Cache() { fs::remove_all(folder); }
    ~Cache() override { fs::remove_all(folder); }

    /// Of a matrix that differs with `seed`, by a cache that is opened for this alone.
    ethosu::EncodedMatrix encode(uint32_t seed, uint32_t cores = 1, uint64_t capacity = UINT64_MAX) {
        ethosu::WeightCache cache(folder, capacity);
        return encode_with(cache, seed, cores);
    }

    ethosu::EncodedMatrix encode_with(ethosu::WeightCache& cache, uint32_t seed, uint32_t cores = 1) {
        std::vector<float> values(size_t{kSide} * kSide);
        for (uint32_t i = 0; i < values.size(); ++i) {
            values[i] = static_cast<float>((i * (i + seed)) % 251) - 125;
        }
        const ethosu::Rows rows = {
            reinterpret_cast<uint8_t*>(values.data()), Type::F32, kSide, kSide, sizeof(float), kSide * sizeof(float)};
        testing::internal::CaptureStderr();
        ethosu::EncodedMatrix matrix = cache.encode(rows, cores);
        messages = testing::internal::GetCapturedStderr();
        return matrix;
    }

    [[nodiscard]] std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

    static std::string contents(const fs::path& file) {
        return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
    }

    fs::path folder = fs::path(testing::TempDir()) / fmt::format("npu-cache-test-{}", getpid());
    std::string messages;
};

TEST_F(Cache, GivesWhatWasEncodedWithoutWritingItAgain) {
    for (const uint32_t cores : {1, 2}) {
        fs::remove_all(folder);
        const ethosu::EncodedMatrix first = encode(1, cores);
        const fs::path file = files().at(0);
        fs::create_hard_link(file, folder / "link");
        EXPECT_TRUE(encode(1, cores) == first);
        EXPECT_TRUE(fs::equivalent(file, folder / "link"));
        EXPECT_EQ(messages, "");
    }
}

TEST_F(Cache, KeepsOtherWeightsAndOtherChipsApart) {
    const ethosu::EncodedMatrix first = encode(1);
    EXPECT_FALSE(encode(2) == first);
    EXPECT_FALSE(encode(1, 2) == first);
    EXPECT_EQ(files().size(), 3);
}

TEST_F(Cache, RebuildsAFileThatIsCutOrChangedAnywhere) {
    const ethosu::EncodedMatrix wanted = encode(1);
    const fs::path file = files().at(0);
    const std::string whole = contents(file);
    for_all(40, [&] {
        std::string damaged = whole;
        const uint32_t place = below(one_of<size_t>({64, whole.size()}));
        if (below(2) == 0) {
            damaged.resize(place);
        } else {
            damaged[place] = static_cast<char>(damaged[place] ^ (1 << below(8)));
        }
        std::ofstream(file) << damaged;
        RC_ASSERT(encode(1) == wanted);
        RC_ASSERT(messages.find("is damaged, and is being rebuilt") != std::string::npos);
        RC_ASSERT(contents(file) == whole);
    });
}

TEST_F(Cache, EvictsWhatHasBeenUnusedForLongestAndNothingOfAnothers) {
    encode(1);
    const fs::path used = files().at(0);
    encode(2);
    for (const fs::path& file : files()) {
        fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(file == used ? 2 : 1));
    }
    std::ofstream(folder / "notes.txt") << "mine";
    encode(1);
    encode(3, 1, fs::file_size(used) * 5 / 2);
    EXPECT_THAT(files(), testing::AllOf(testing::SizeIs(3), testing::IsSupersetOf({used, folder / "notes.txt"})));
}

TEST_F(Cache, ThatTwoProcessesFillStaysWithinItsCapacity) {
    encode(1);
    const uint64_t capacity = fs::file_size(files().at(0)) * 9 / 2;
    ethosu::WeightCache first(folder, capacity);
    ethosu::WeightCache second(folder, capacity);
    for (uint32_t seed = 2; seed < 8; ++seed) {
        encode_with(seed % 2 == 0 ? first : second, seed);
        EXPECT_LE(files().size(), 4);
    }
}

TEST_F(Cache, LeavesAloneWhatAProcessOfTheSameIdInAnotherContainerIsWriting) {
    fs::create_directories(folder);
    const fs::path others = folder / fmt::format("partial-{}.weights", gettid());
    std::ofstream(others) << "half";
    encode(1);
    EXPECT_EQ(contents(others), "half");
}

TEST_F(Cache, LeavesNoPartOfAFileThatItCannotPutInPlace) {
    encode(1);
    const fs::path file = files().at(0);
    fs::remove(file);
    fs::create_directory(file);
    encode(1);
    EXPECT_THAT(messages, HasSubstr("can't be kept"));
    EXPECT_THAT(files(), testing::ElementsAre(file));
}

TEST_F(Cache, ThatCannotBeWrittenIsReportedAndCostsNoResult) {
    const ethosu::EncodedMatrix wanted = encode(1);
    fs::remove_all(folder);
    std::ofstream(folder) << "a file";
    EXPECT_TRUE(encode(1) == wanted);
    EXPECT_THAT(messages, HasSubstr("set GGML_NPU_CACHE to another folder, or to off"));
}

}  // namespace
}  // namespace npu::test
