// Tiled ranges, the choice of what to tile, and the packing of weights, over DRAM that is a vector.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <random>
#include <thread>

#include "support/property.h"
#include "targets/tensix/placement.h"
#include "targets/tensix/weights.h"

namespace npu::tensix {
namespace {

using test::below;
using test::for_all;
using test::one_of;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ByteVector = std::vector<std::byte>;

ByteVector noise(uint64_t size, uint32_t seed) {
    std::mt19937_64 generator(seed);
    std::vector<uint64_t> words(size / 8 + 1);
    std::ranges::generate(words, std::ref(generator));
    const ConstBytes bytes = std::as_bytes(std::span(words)).first(size);
    return {bytes.begin(), bytes.end()};
}

class FakeDram : public RawDram {
public:
    explicit FakeDram(uint64_t size) : bytes(noise(size, 1)) {}

    void write(uint64_t address, ConstBytes data) override {
        const bool fails = --calls_until_failure == 0;
        const ConstBytes arriving = fails ? data.first(data.size() / 2) : data;
        std::ranges::copy(arriving, at(address, data.size()).begin());
        bytes_written += arriving.size();
        if (fails) {
            throw std::runtime_error("the write broke off");
        }
    }

    void read(uint64_t address, Bytes data) override {
        if (--calls_until_failure == 0) {
            throw std::runtime_error("the read failed");
        }
        std::ranges::copy(at(address, data.size()), data.begin());
    }

    ByteVector bytes;
    uint64_t bytes_written = 0;
    int64_t calls_until_failure = 0;

private:
    Bytes at(uint64_t address, uint64_t size) {
        if (address + size > bytes.size()) {
            throw std::out_of_range("beyond the end of DRAM");
        }
        return Bytes(bytes).subspan(address, size);
    }
};

struct Card {
    explicit Card(uint64_t size) : dram(size), ranges(dram), expected(dram.bytes) {}

    ByteVector read(uint64_t address, uint64_t size) {
        ByteVector bytes(size);
        ranges.read(address, bytes);
        return bytes;
    }

    bool holds_its_bytes() { return read(0, expected.size()) == expected; }

    Placement place(const std::vector<Command>& commands, const std::vector<View>& views) {
        const Site site = {{0, expected.size()}};
        return place_program(ranges, commands, views, {&site, 1});
    }

    /// The start, the pitch and the bands of each range.
    [[nodiscard]] std::vector<std::tuple<uint64_t, uint32_t, uint64_t>> tiled() const {
        std::vector<std::tuple<uint64_t, uint32_t, uint64_t>> all;
        for (const TiledRange& range : ranges.overlapping({0, expected.size()})) {
            all.emplace_back(range.begin, range.pitch, range.size() / range.band_bytes());
        }
        return all;
    }

    FakeDram dram;
    TiledRanges ranges;
    ByteVector expected;
};

TiledRange bands_at(uint64_t begin, uint32_t pitch, uint32_t bands) {
    return {{begin, begin + uint64_t{bands} * 16 * pitch}, pitch};
}

View matrix(uint64_t offset, uint32_t columns, uint32_t rows, Type type = Type::F16, uint8_t constant = 0) {
    View view = {.type = type, .constant = constant, .offset = offset, .shape = {columns, rows, 1, 1}};
    make_dense(view);
    return view;
}

/// Two heads of 32 in each row of a cache.
View cache_view(uint64_t offset, uint32_t rows) {
    return {.type = Type::F16, .offset = offset, .shape = {32, rows, 2, 1}, .stride = {2, 128, 64, 0}};
}

Command reading(Op op, uint32_t slot, uint32_t view) {
    Command command = {.op = op};
    std::span(command.source)[slot] = view;
    return command;
}

Command attending(uint32_t keys) {
    return reading(Op::Attention, attention_slot::kKeys, keys);
}

Command multiplying(uint32_t weights) {
    return reading(Op::MatMul, matmul_slot::kWeights, weights);
}

TEST(Tiling, ABandBecomesARowOfFaces) {
    Card card(8192);
    card.ranges.tile(bands_at(64, 192, 2));
    ByteVector faces = card.expected;
    for (uint32_t row = 0; row < 32; ++row) {
        for (uint32_t byte = 0; byte < 192; ++byte) {
            faces[64 + row / 16 * 16 * 192 + byte / 32 * 512 + row % 16 * 32 + byte % 32] =
                card.expected[64 + row * 192 + byte];
        }
    }
    EXPECT_TRUE(card.dram.bytes == faces);
}

TEST(Tiling, AnyReadGivesWhatWasWrittenAndAWriteTouchesNoOtherByte) {
    for_all(60, [] {
        Card card(32768);
        const TiledRange first = bands_at(64 * uint64_t{below(8)}, one_of({64U, 192U, 256U}), 1 + below(3));
        const TiledRange second = bands_at(first.end + 64 * uint64_t{below(3)}, one_of({64U, 320U}), 1 + below(3));
        card.ranges.tile(first);
        card.ranges.tile(second);
        for (uint32_t step = 0; step < 6; ++step) {
            const uint64_t address = below(second.end);
            const ByteVector data = noise(below(std::min<uint64_t>(32768 - address, one_of({70, 700, 32768}))), step);
            card.dram.bytes_written = 0;
            card.ranges.write(address, data);
            RC_ASSERT(card.dram.bytes_written == data.size());
            std::ranges::copy(data, Bytes(card.expected).subspan(address).begin());
            const uint64_t from = below(second.end);
            const ConstBytes part = ConstBytes(card.expected).subspan(from, below(32768 - from));
            RC_ASSERT(std::ranges::equal(card.read(from, part.size()), part));
        }
        card.ranges.untile(first);
        card.ranges.untile(second);
        RC_ASSERT((card.dram.bytes == card.expected));
    });
}

TEST(Tiling, AConversionThatFailsAtAnyPointLosesNoByte) {
    const TiledRange range = bands_at(128, 8192, 33);  // more than the host holds at a time
    Card card(range.end + 128);
    for (int64_t call = 1; call <= 4; ++call) {
        card.dram.calls_until_failure = call;
        EXPECT_THROW(card.ranges.tile(range), std::runtime_error);
        EXPECT_TRUE(card.holds_its_bytes()) << call;
        card.ranges.tile(range);
        ASSERT_THAT(card.tiled(), ElementsAre(FieldsAre(128, 8192, 33)));
        card.dram.calls_until_failure = call;
        EXPECT_THROW(card.ranges.untile(range), std::runtime_error);
        EXPECT_TRUE(card.holds_its_bytes()) << call;
        card.ranges.untile(range);
        ASSERT_THAT(card.tiled(), IsEmpty());
    }
}

TEST(Tiling, AThreadReadsWhatItWroteWhileAnotherConverts) {
    const TiledRange range = bands_at(0, 128, 4);
    Card card(range.end);
    std::jthread converter([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            card.ranges.tile(range);
            std::this_thread::yield();
            card.ranges.untile(range);
        }
    });
    for (uint32_t round = 0; round < 100 || card.ranges.generation() < 10; ++round) {
        const ByteVector data = noise(3000, round);
        card.ranges.write(round % 5000, data);
        ASSERT_TRUE(card.read(round % 5000, data.size()) == data);
    }
}

TEST(Tiling, MemoryThatIsFreedIsPlainForItsNextOwner) {
    Card card(8192);
    card.ranges.tile(bands_at(0, 64, 2));
    card.ranges.tile(bands_at(2048, 64, 2));
    card.ranges.tile(bands_at(4096, 64, 2));
    card.ranges.forget({2048, 4096});
    EXPECT_THAT(card.tiled(), ElementsAre(FieldsAre(0, 64, 2), FieldsAre(4096, 64, 2)));
}

TEST(Placement, TheWholeBandsOfConstantHalfWeightsAreTiledOnce) {
    Card card(65536);
    const std::vector<View> views = {matrix(128, 64, 40, Type::F16, 1), matrix(8192, 64, 40),
                                     matrix(16384, 64, 40, Type::BF16, 1), matrix(32768, 48, 40, Type::F16, 1)};
    const std::vector<Command> commands = {multiplying(0), multiplying(1), multiplying(2), multiplying(3)};
    const Placement first = card.place(commands, views);
    EXPECT_THAT(card.tiled(), ElementsAre(FieldsAre(128, 128, 2)));
    EXPECT_THAT(first.operands[0].tiling, FieldsAre(128, 128, 2));
    EXPECT_EQ(first.weight_bytes_tiled, 32 * 128);

    const uint64_t generation = card.ranges.generation();
    EXPECT_EQ(card.place(commands, views).weight_bytes_tiled, 0);
    EXPECT_EQ(card.ranges.generation(), generation);
}

TEST(Placement, ACacheGrowsByBandsAndOnlyTheNewOnesAreConverted) {
    Card card(uint64_t{70} * 128);
    Placement earlier = card.place({attending(0)}, {cache_view(0, 1)});
    for (uint32_t rows = 2; rows <= 70; ++rows) {
        Placement later = card.place({attending(0)}, {cache_view(0, rows)});
        const uint32_t bands = std::min((rows + 15) / 16, 4U);
        ASSERT_THAT(card.tiled(), ElementsAre(FieldsAre(0, 128, bands)));
        EXPECT_EQ(card.dram.bytes_written, bands * 2048);
        EXPECT_EQ(later.has_tilings_of(earlier), rows % 16 != 1 || rows == 65);
        earlier = std::move(later);
    }
}

TEST(Placement, RangesUnderOneOperandAreJoinedIfTheirBandsLineUp) {
    Card card(32768);
    card.place({attending(0), attending(1)}, {cache_view(0, 16), cache_view(8192, 16)});
    card.place({}, {matrix(0, 16384, 1)});
    EXPECT_THAT(card.tiled(), ElementsAre(FieldsAre(0, 128, 5)));

    card.place({attending(0)}, {cache_view(16384 + 128, 16), matrix(0, 16384, 1)});
    EXPECT_THAT(card.tiled(), ElementsAre(FieldsAre(16384 + 128, 128, 1)));
    EXPECT_TRUE(card.holds_its_bytes());
}

TEST(Placement, APlaceThatKeepsBeingReusedIsLeftPlain) {
    Card card(8192);
    std::vector<size_t> ranges;
    for (uint32_t round = 0; round < 5; ++round) {
        card.place({attending(0)}, {cache_view(0, 32)});
        ranges.push_back(card.tiled().size());
        card.place({}, {matrix(1024, 8, 1, Type::F32)});
        EXPECT_THAT(card.tiled(), IsEmpty());
    }
    EXPECT_THAT(ranges, ElementsAre(1, 1, 1, 0, 0));
}

TEST(Placement, NoOperandOverlapsTwoRangesAndNoByteChanges) {
    for_all(60, [] {
        Card card(65536);
        for (uint32_t program = 0; program < 4; ++program) {
            std::vector<View> views;
            std::vector<Command> commands;
            for (uint32_t index = 0; index < 5; ++index) {
                const uint32_t step = one_of({32U, 128U, 2048U});
                const uint64_t offset = uint64_t{below(40960 / step)} * step;
                const Type type = below(8) == 0 ? Type::F32 : Type::F16;
                views.push_back(matrix(offset, one_of({32U, 64U}), 1 + below(90), type, 1));
                commands.push_back(one_of({attending(index), multiplying(index), reading(Op::Copy, 0, index)}));
            }
            const Placement placement = card.place(commands, views);
            for (size_t index = 0; index < views.size(); ++index) {
                const std::vector<TiledRange> found = card.ranges.overlapping(extent_of(views[index]));
                const Tiling& tiling = placement.operands[index].tiling;
                RC_ASSERT(found.size() == (tiling.bands != 0 ? 1U : 0U));
                RC_ASSERT((found.empty() || (found[0].begin == tiling.begin && found[0].end == tiling.end())));
            }
            RC_ASSERT(card.holds_its_bytes());
        }
    });
}

TEST(Placement, RowsOfAPackedTableComeFromItsOriginal) {
    Card card(65536);
    View table = matrix(0, 64, 16, Type::Q8_0, 1);
    table.layout = kBlockFloatFaces;
    const Site site = {{4096, 8192}, 1024};
    const std::vector<Command> commands = {reading(Op::GetRows, 0, 0), multiplying(0)};
    const Placement placement = place_program(card.ranges, commands, {&table, 1}, {&site, 1});
    const auto source_of = [&](size_t command) {
        const Operand& operand = placement.operands.at(placement.commands[command].source[0]);
        return std::pair(operand.address, operand.layout);
    };
    EXPECT_THAT(source_of(0), FieldsAre(1024, kPlain));
    EXPECT_THAT(source_of(1), FieldsAre(4096, kBlockFloatFaces));
}

double value_of(uint8_t code, uint8_t exponent) {
    return std::ldexp((code & 0x80) != 0 ? -(code & 0x7f) : code, exponent - 133);
}

TEST(Weights, NoOtherExponentOrCodeComesCloserAndNoZeroHasASign) {
    for_all(300, [] {
        const int power = static_cast<int>(below(60)) - 40;
        const uint32_t greatest = one_of({4096 + below(200), 8191 - below(64), 1 + below(8191)});
        std::array<float, 16> values = {};
        for (float& value : values) {
            const uint32_t magnitude = &value == values.data() ? greatest : below(greatest) >> one_of({0U, 0U, 9U});
            value = std::ldexp(static_cast<float>(magnitude), power) * one_of({1.0F, -1.0F});
        }
        const BlockFloats block = to_block_floats(values);
        double error = 0;
        for (size_t i = 0; i < values.size(); ++i) {
            RC_ASSERT(block.codes.at(i) != 0x80);
            error += std::pow(value_of(block.codes.at(i), block.exponent) - values.at(i), 2);
        }
        for (int exponent = block.exponent - 3; exponent <= block.exponent + 3; ++exponent) {
            const double unit = std::ldexp(1.0, exponent - 133);
            double least = 0;
            for (const double value : values) {
                least += std::pow(std::clamp(std::round(value / unit), -127.0, 127.0) * unit - value, 2);
            }
            RC_ASSERT(error <= least * (1 + 1e-6));
        }
    });
}

class VectorMemory : public Memory {
public:
    explicit VectorMemory(uint64_t size) : Memory(size), dram(size) {}

    void write(uint64_t offset, ConstBytes data) override { dram.write(offset, data); }
    void read(uint64_t offset, Bytes data) const override { dram.read(offset, data); }

    mutable FakeDram dram;
};

/// Two matrices of 96 by 19 in Q8_0, with any codes but -128, and one scale.
struct Quantised {
    explicit Quantised(uint16_t scale) {
        make_dense(view);
        for (uint64_t block = view.offset; block < memory.size(); block += 34) {
            const Bytes bytes = Bytes(memory.dram.bytes).subspan(block, 34);
            std::ranges::replace(bytes, std::byte{0x80}, std::byte{1});
            std::memcpy(bytes.data(), &scale, sizeof(scale));
        }
    }

    [[nodiscard]] int code(uint32_t matrix, uint32_t row, uint32_t column) const {
        const uint64_t block = view.offset + uint64_t{(matrix * 19 + row) * 3 + column / 32} * 34;
        return row < 19 && column < 96 ? static_cast<int8_t>(memory.dram.bytes[block + 2 + column % 32]) : 0;
    }

    View view = {.type = Type::Q8_0, .offset = 64, .shape = {96, 19, 2, 1}};
    VectorMemory memory{64 + 2 * 19 * 3 * 34};
};

TEST(Weights, EachElementLiesInItsFaceAndThePaddingIsZero) {
    const Quantised weights(0x3c00);  // 1
    constexpr uint32_t kElements = 2 * 32 * 128;
    VectorMemory bytes(packed_bytes(weights.view));
    ASSERT_EQ(bytes.size(), kElements + kElements / 16);
    pack_weights(weights.view, weights.memory, bytes);
    for (uint32_t i = 0; i < kElements; ++i) {
        const int expected = weights.code(i / 4096, i / 2048 % 2 * 16 + i / 16 % 16, i / 256 % 8 * 16 + i % 16);
        const auto byte = [&](uint32_t offset) { return std::to_integer<uint8_t>(bytes.dram.bytes[offset]); };
        ASSERT_EQ(value_of(byte(i), byte(kElements + i / 16)), expected) << i;
    }
}

TEST(Weights, OnlyFiniteWeightsArePacked) {
    const Quantised infinite(0x7c00);
    const Quantised large(0x7800);  // 32768
    VectorMemory packed(packed_bytes(large.view));
    EXPECT_THROW(pack_weights(infinite.view, infinite.memory, packed), std::exception);
    EXPECT_NO_THROW(pack_weights(large.view, large.memory, packed));
}

}  // namespace
}  // namespace npu::tensix
