// The weight encoder against the model's decoder, and both against bad input. Vela judges them in tests/hosts.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "runtime/error.h"
#include "sim/ethosu/weights/order.h"
#include "support/property.h"
#include "targets/ethosu/weights/layout.h"

namespace npu::ethosu {
namespace {

using sim::ethosu::decode_weights;
using sim::ethosu::read_weights;
using sim::ethosu::WeightError;
using sim::ethosu::WeightShape;
using test::below;
using test::for_all;
using test::one_of;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Bytes = std::vector<std::byte>;
using Weights = std::vector<int16_t>;

Weights gaussian(size_t count, double deviation, double limit, uint32_t seed = 1) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal(0, deviation);
    Weights weights(count);
    for (int16_t& weight : weights) {
        weight = static_cast<int16_t>(std::lround(std::clamp(normal(random), -limit, limit)));
    }
    return weights;
}

/// Of any spread, and sometimes with an outlier, whose quotient spans chunks.
Weights any_weights(uint32_t most) {
    Weights weights = gaussian(1 + below(most), one_of({0.1, 0.7, 2.0, 5.0, 12.0, 40.0, 300.0}), 255, below(1000));
    if (below(2) == 0) {
        weights[below(weights.size())] = one_of<int16_t>({15, -31, 63, -127, 255, -255});
    }
    return weights;
}

double bits_per_weight(const Weights& weights) {
    return static_cast<double>(encode_weights(weights).size() * 8) / static_cast<double>(weights.size());
}

/// Takes pairs of a value and its width, and adds an end mark.
Bytes stream_of(std::initializer_list<std::pair<uint32_t, uint32_t>> fields) {
    Bytes bytes(kWeightAlignment, std::byte{0xff});
    size_t at = 0;
    for (const auto& [value, width] : fields) {
        for (uint32_t bit = 0; bit < width; ++bit, ++at) {
            if ((value >> bit & 1) == 0) {
                bytes.at(at / 8) ^= std::byte{1} << at % 8;
            }
        }
    }
    return bytes;
}

auto is_refused_for(const char* reason) {
    return ThrowsMessage<WeightError>(HasSubstr(reason));
}

auto decoding(Bytes stream, uint64_t most = 100) {
    return [stream = std::move(stream), most] { return decode_weights(stream, most); };
}

TEST(WeightCodec, DecodesWhatItEncodes) {
    for_all(300, [] {
        const Weights weights = any_weights(one_of({3U, 40U, 500U, 20000U}));
        const Bytes stream = encode_weights(weights);
        RC_ASSERT(stream.size() % kWeightAlignment == 0U);
        RC_ASSERT(decode_weights(stream, weights.size()) == weights);
    });
}

TEST(WeightCodec, NoWeightsTakeNoBytes) {
    EXPECT_TRUE(encode_weights({}).empty());
    EXPECT_TRUE(decode_weights({}, 0).empty());
}

TEST(WeightEncoder, ComesWithinAQuarterBitOfTheEntropyOfGaussianRows) {
    // A deviation of 36 has 7.22 bits of entropy.
    EXPECT_LT(bits_per_weight(gaussian(50000, 36, 127)), 7.47);
}

TEST(WeightEncoder, TakesAFixedWidthWhereThatIsShorter) {
    EXPECT_LT(bits_per_weight(gaussian(50000, 1000, 127)), 8.01);
    EXPECT_LT(bits_per_weight(gaussian(50000, 1000, 7)), 4.01);
}

TEST(WeightEncoder, RefusesAWeightOfMoreThanNineBits) {
    EXPECT_THAT([] { return encode_weights(Weights{0, 256}); }, ThrowsMessage<Error>(HasSubstr("to 256")));
    EXPECT_THAT([] { return encode_weights(Weights{-256, 0}); }, ThrowsMessage<Error>(HasSubstr("from -256")));
}

TEST(WeightDecoder, RefusesEveryCutThatLosesAWeight) {
    for_all(40, [] {
        const Weights weights = any_weights(100);
        const Bytes stream = encode_weights(weights);
        for (size_t size = 1; size < stream.size(); ++size) {
            try {
                RC_ASSERT(decode_weights(std::span(stream).first(size), weights.size()) == weights);
                RC_ASSERT(size > stream.size() - kWeightAlignment);
            } catch (const WeightError& error) {
                RC_ASSERT(std::string(error.what()) == "the weight stream is cut short");
            }
        }
    });
}

TEST(WeightDecoder, KeepsToItsLimitsOnCorruptStreams) {
    int accepted = 0;
    int refused = 0;
    for_all(2000, [&] {
        Bytes stream = encode_weights(any_weights(200));
        stream[below(one_of<size_t>({5, stream.size()}))] ^= static_cast<std::byte>(1 + below(255));
        try {
            const Weights weights = decode_weights(stream, 300);
            RC_ASSERT(weights.size() <= 300U);
            RC_ASSERT(std::ranges::all_of(weights, [](int16_t weight) { return std::abs(weight) <= 255; }));
            ++accepted;
        } catch (const WeightError&) {
            ++refused;
        }
    });
    EXPECT_GT(accepted, 200);
    EXPECT_GT(refused, 200);
}

TEST(WeightDecoder, NamesTheRuleThatAStreamBreaks) {
    // ZDIV, SLICELEN, WDIV, WTRUNC and NEWPAL; then DIROFS, PALSIZE and PALBITS; then the chunks.
    const auto fixed = [](uint32_t first_code, uint32_t index) {
        return stream_of({{6, 3}, {0, 15}, {7, 3}, {0, 1}, {1, 1}, {first_code, 5}, {0, 5}, {7, 3}, {index, 9}});
    };
    EXPECT_EQ(decode_weights(fixed(1, 510), 1), Weights{-255});
    EXPECT_THAT(decoding(fixed(2, 510)), is_refused_for("more than 9 bits"));
    EXPECT_THAT(decoding(fixed(0, 0), 0), is_refused_for("more than 0 weights"));
    EXPECT_THAT(decoding(stream_of({{4, 3}})), is_refused_for("reserved ZDIV"));
    EXPECT_THAT(decoding(stream_of({{6, 3}, {0, 15}, {6, 3}})), is_refused_for("reserved WDIV"));
    EXPECT_THAT(decoding(stream_of({{6, 3}, {0, 15}, {0, 3}, {0, 1}, {0, 1}})), is_refused_for("no palette"));
}

TEST(WeightDecoder, StopsWhenItsPollThrows) {
    const Bytes stream = encode_weights(Weights(100000, 1));
    int polls = 0;
    const auto poll = [&] {
        if (++polls == 3) {
            throw Error("reset");
        }
    };
    EXPECT_THAT([&] { return decode_weights(stream, 100000, poll); }, ThrowsMessage<Error>(HasSubstr("reset")));
}

TEST(WeightLayout, TheModelReadsBackTheMatrix) {
    for_all(200, [] {
        const uint32_t cores = 1 + below(2);
        const WeightShape shape{.ofm_depth = 1 + below(90),
                                .ifm_depth = 1 + below(70),
                                .ofm_block_depth = 8 * cores * (1 + below(4)),
                                .ifm_bits = 16,
                                .cores = cores};
        const Weights weights = gaussian(shape.dense_count(), 50, 127, below(1000));
        const std::vector<int8_t> matrix(weights.begin(), weights.end());
        const CoreStreams streams = encode_matrix(matrix, shape.ifm_depth, shape.ofm_block_depth, cores);
        Weights dense(weights.size(), 999);
        for (uint32_t core = 0; core < cores; ++core) {
            read_weights(shape, core, streams.at(core), dense);
        }
        RC_ASSERT(dense == weights);
    });
}

TEST(WeightLayout, RefusesWhatAU65CannotTake) {
    const std::vector<int8_t> matrix(64);
    EXPECT_THAT([&] { return encode_matrix(matrix, 7, 8, 1); }, ThrowsMessage<Error>(HasSubstr("whole rows")));
    EXPECT_THAT([&] { return encode_matrix(matrix, 8, 8, 2); }, ThrowsMessage<Error>(HasSubstr("multiple of 16")));
    EXPECT_THAT([&] { return encode_matrix(matrix, 8, 24, 3); }, ThrowsMessage<Error>(HasSubstr("1 or 2 cores")));
    for (const ChannelScale scale : {ChannelScale{.bias = int64_t{1} << 39}, ChannelScale{.shift = 64}}) {
        EXPECT_THAT([&] { return pack_scales({&scale, 1}, 1); }, ThrowsMessage<Error>(HasSubstr("must fit")));
    }
}

TEST(WeightOrder, RefusesAStreamMadeForAnotherShape) {
    const auto reading = [](size_t count, int16_t weight) {
        return [=] {
            Weights dense(8);
            read_weights({.ifm_depth = 8}, 0, encode_weights(Weights(count, weight)), dense);
        };
    };
    EXPECT_NO_THROW(reading(256, 0)());
    EXPECT_THAT(reading(255, 0), is_refused_for("has 255 weights, and this operation needs 256"));
    EXPECT_THAT(reading(257, 0), is_refused_for("more than 256 weights"));
    EXPECT_THAT(reading(256, 1), is_refused_for("needs padding"));
}

TEST(WeightOrder, CountsSaturate) {
    const WeightShape shape{.ofm_depth = 65536, .ifm_depth = 65536, .kernel_height = 65536, .kernel_width = 65536};
    EXPECT_EQ(shape.dense_count(), UINT64_MAX);
    EXPECT_EQ(shape.stream_count(0), UINT64_MAX);
}

}  // namespace
}  // namespace npu::ethosu
