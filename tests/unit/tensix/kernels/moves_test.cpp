// The cases of Copy, Fill, GetRows, SetRows and Im2col, which all give the very values of the portable kernels.
#include <numeric>

#include "support/devices.h"
#include "unit/tensix/kernels/rig.h"

namespace npu::test::tensix {
namespace {

using Strides = std::array<uint64_t, kDimensions>;

/// Another view of a tensor's bytes. The offset and the strides are in blocks.
TensorId window(Workbench& bench, TensorId tensor, Shape shape, Strides strides, uint64_t offset = 0) {
    View view = bench.view(tensor);
    view.offset += offset * traits(view.type).bytes;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        view.shape[d] = std::max(shape.at(d), 1U);
        view.stride[d] = strides.at(d) * traits(view.type).bytes;
    }
    return bench.add_view(view);
}

void copy_out(Workbench& bench, TensorId tensor, Type type = Type::F32) {
    bench.step(Op::Copy, bench.empty(type, std::to_array(bench.view(tensor).shape)), {tensor});
}

Build conversion(Type from, Type to, Shape shape) {
    return [=](Workbench& bench) { copy_out(bench, bench.random(from, shape), to); };
}

/// 37 rows of 96 halves, of which a product has the first 32 tiled.
TensorId tiled_table(Workbench& bench) {
    const TensorId table = bench.weights(Type::F16, {96, 37});
    bench.step(Op::MatMul, bench.empty(Type::F32, {37}), {table, bench.random(Type::F32, {96})});
    return table;
}

TensorId long_integers(Workbench& bench, Shape shape, const std::vector<int64_t>& values) {
    const TensorId tensor = bench.empty(Type::I64, shape);
    const ConstBytes bytes = std::as_bytes(std::span(values));
    bench.buffer_of(tensor)->write({0, bytes.size()}, bytes.data(), 0);
    return tensor;
}

Build transposition(Type from, Type to, uint32_t columns, uint32_t rows) {
    return [=](Workbench& bench) {
        copy_out(bench, window(bench, bench.random(from, {columns, rows}), {rows, columns}, {columns, 1}), to);
    };
}

Build filling(Type type) {
    return [=](Workbench& bench) {
        const TensorId whole = bench.random(type, {1301, 3});
        bench.step(Op::Fill, window(bench, whole, {1293, 3}, {1, 1301}, 3), {}, {.value = -0.3F});
        copy_out(bench, whole);
    };
}

Build getting(Type from, Type to, uint32_t columns) {
    return [=](Workbench& bench) {
        const TensorId table = bench.random(from, {columns, 7, 2});
        bench.step(Op::GetRows, bench.empty(to, {columns, 3, 2}), {table, bench.integers({3, 2}, {6, 0, 6, 1, 5, 2})});
    };
}

Build setting(Type from, Type to, uint32_t columns) {
    return [=](Workbench& bench) {
        const TensorId rows = bench.random(from, {columns, 3, 2});
        bench.step(Op::SetRows, bench.random(to, {columns, 7, 2}), {rows, long_integers(bench, {3}, {6, 0, 3})});
    };
}

Build patches(Type from, Shape image, Type to, Shape result, const Im2colParameters& patch) {
    return [=](Workbench& bench) {
        bench.step(Op::Im2col, bench.empty(to, result), {bench.random(from, image)}, {.im2col = patch});
    };
}

void copy_between_odd_places(Workbench& bench) {
    const TensorId whole = bench.random(Type::F16, {211, 9});
    const TensorId from = window(bench, bench.random(Type::F16, {333, 9}), {203, 9}, {1, 333}, 5);
    bench.step(Op::Copy, window(bench, whole, {203, 9}, {1, 211}, 2), {from});
    copy_out(bench, whole);
}

void copy_between_strides(Workbench& bench) {
    const TensorId whole = bench.random(Type::F32, {1000});
    const TensorId from = window(bench, bench.random(Type::F32, {1000}), {300}, {3}, 1);
    bench.step(Op::Copy, window(bench, whole, {300}, {2}), {from});
    copy_out(bench, whole);
}

void copy_permuted(Workbench& bench) {
    copy_out(bench, window(bench, bench.random(Type::F32, {7, 5, 3, 4}), {3, 4, 7, 5}, {35, 105, 1, 7}));
}

void copy_between_shapes_with_no_common_axes(Workbench& bench) {
    const TensorId whole = bench.random(Type::F16, {16, 33});
    const TensorId from = window(bench, bench.random(Type::F32, {40, 14}), {33, 14}, {1, 40});
    bench.step(Op::Copy, window(bench, whole, {14, 33}, {1, 16}), {from});
    copy_out(bench, whole);
}

void copy_short_rows_into_blocks(Workbench& bench) {
    const TensorId from = window(bench, bench.random(Type::F32, {9, 8}), {8, 8}, {1, 9});
    bench.step(Op::Copy, bench.empty(Type::Q8_0, {32, 2}), {from});
}

void copy_into_tiles(Workbench& bench) {
    const TensorId table = tiled_table(bench);
    bench.step(Op::Copy, window(bench, table, {2100}, {1}, 1203), {bench.random(Type::F32, {70, 30})});
    copy_out(bench, table);
}

void set_and_get_tiled_rows(Workbench& bench) {
    const TensorId table = tiled_table(bench);
    bench.step(Op::SetRows, table, {bench.random(Type::F32, {96, 3}), bench.integers({3}, {17, 33, 2})});
    bench.step(Op::GetRows, bench.empty(Type::F32, {96, 7}), {table, bench.integers({7}, {2, 3, 16, 17, 31, 32, 33})});
}

void get_packed_rows(Workbench& bench) {
    const TensorId table = bench.weights(Type::Q8_0, {64, 20});
    bench.step(Op::MatMul, bench.empty(Type::F32, {20}), {table, bench.random(Type::F32, {64})});
    bench.step(Op::GetRows, bench.empty(Type::F32, {64, 2}), {table, bench.integers({2}, {19, 4})});
}

void set_single_elements(Workbench& bench) {
    std::vector<int32_t> indices(150);
    std::ranges::generate(indices, [next = 0]() mutable { return next = (next + 37) % 401; });
    const TensorId rows = bench.random(Type::F32, {1, 150});
    bench.step(Op::SetRows, bench.random(Type::F16, {1, 401}), {rows, bench.integers({150}, indices)});
}

std::vector<Case> cases() {
    const Im2colParameters line = {{2}, {1}, {1}, {3, 1, 1}, 1};
    const Im2colParameters plane = {{1, 2}, {4, 3}, {2, 1}, {3, 2, 1}, 2};
    const Im2colParameters volume = {{1, 1, 2}, {0, 1, 1}, {1, 1, 2}, {2, 3, 2}, 3};
    return {
        {"CopyFloatsToHalves", conversion(Type::F32, Type::F16, {77, 41}), kExact},
        {"CopyHalvesToBf16", conversion(Type::F16, Type::BF16, {35, 9}), kExact},
        {"CopyBlocksAsTheyAre", conversion(Type::MXFP4, Type::MXFP4, {96, 25}), kExact},
        {"CopyTransposedFloats", transposition(Type::F32, Type::F32, 75, 67), kExact},
        {"CopyTransposedHalves", transposition(Type::F16, Type::F32, 201, 9), kExact},
        {"CopyPermuted", copy_permuted, kExact},
        {"CopyBetweenOddPlaces", copy_between_odd_places, kExact},
        {"CopyBetweenStrides", copy_between_strides, kExact},
        {"CopyBetweenShapesWithNoCommonAxes", copy_between_shapes_with_no_common_axes, kExact},
        {"CopyShortRowsIntoBlocks", copy_short_rows_into_blocks, kExact},
        {"CopyIntoTiles", copy_into_tiles, kExact},
        {"FillFloats", filling(Type::F32), kExact},
        {"FillHalves", filling(Type::F16), kExact},
        {"GetRowsOfFloats", getting(Type::F32, Type::F32, 1100), kExact},
        {"GetRowsOfQ8_0", getting(Type::Q8_0, Type::F32, 96), kExact},
        {"GetPackedRows", get_packed_rows, kExact},
        {"SetRowsOfHalves", setting(Type::F32, Type::F16, 131), kExact},
        {"SetRowsOfQ4_0", setting(Type::F32, Type::Q4_0, 32), kExact},
        {"SetSingleElements", set_single_elements, kExact},
        {"SetAndGetTiledRows", set_and_get_tiled_rows, kExact},
        {"Im2colOfLines", patches(Type::F32, {139, 5, 2}, Type::F16, {15, 70, 2}, line), kExact},
        {"Im2colOfPlanes", patches(Type::F16, {9, 5, 2, 2}, Type::F32, {12, 13, 5, 2}, plane), kExact},
        {"Im2colOfVolumes", patches(Type::F32, {5, 3, 4, 4}, Type::F32, {24, 4, 3, 4}, volume), kExact},
    };
}

NPU_TENSIX_CASES(Moves, cases());

std::vector<std::byte> result_on(const std::shared_ptr<Device>& device, const Build& build) {
    Workbench bench(device);
    build(bench);
    EXPECT_EQ(bench.run(), FenceState::Done);
    return bench.bytes(bench.draft.steps.back().command.destination);
}

void expect_same_bytes(const Build& build) {
    for (const Card card : {Card::P150, Card::N150}) {
        EXPECT_TRUE(result_on(shared_card(card), build) == result_on(reference_device(), build));
    }
}

template <class Element>
Build conversion_of(Type from, const std::vector<Element>& elements, Type to) {
    return [=](Workbench& bench) {
        const TensorId tensor = bench.empty(from, {static_cast<uint32_t>(elements.size())});
        const ConstBytes bytes = std::as_bytes(std::span(elements));
        bench.buffer_of(tensor)->write({0, bytes.size()}, bytes.data(), 0);
        copy_out(bench, tensor, to);
    };
}

TEST(Moves, EveryTypeIsDecodedAndEncodedAsOnTheHost) {
    for_each_type([](Type type) {
        EXPECT_LE(error_on(shared_card(Card::P150), conversion(type, Type::F32, {256, 3})), kUnrounded);
        if (traits(type).encodable) {
            EXPECT_EQ(error_on(shared_card(Card::P150), conversion(Type::F32, type, {64, 2})), 0);
        }
    });
    expect_same_bytes(conversion(Type::I64, Type::I64, {301}));
    expect_same_bytes(conversion(Type::I8, Type::I8, {301}));
    expect_same_bytes(conversion(Type::I32, Type::F32, {31}));
    expect_same_bytes(conversion_of(Type::F32, std::vector{-2.5F, 7.9F, 3e9F}, Type::I32));
}

TEST(Moves, HalvesAreWidenedExactlyAndRoundedToEven) {
    std::vector<uint16_t> halves = {0x7c00, 0xfc00, 0x8000, 0x03ff, 0x7bff};
    std::vector<uint32_t> floats = {0x7f800000, 0xff800000, 0x80000000, 0x477ff000, 0x477fefff, 0x00000001};
    for (uint32_t half = 0; half < 0x7c00; half += 37) {
        halves.push_back(static_cast<uint16_t>(half | (half % 2) << 15));
    }
    for (uint32_t exponent = 100; exponent < 145; ++exponent) {
        for (const uint32_t fraction : {0U, 1U, 0xfffU, 0x1000U, 0x1001U, 0x3000U, 0x400000U, 0x7ff000U}) {
            floats.push_back(exponent << 31 | exponent << 23 | fraction);
        }
    }
    expect_same_bytes(conversion_of(Type::F16, halves, Type::F32));
    expect_same_bytes(conversion_of(Type::F32, floats, Type::F16));
}

TEST(Moves, ARowThatTheTableLacksFailsTheGraphAndTheNextOneRuns) {
    const std::shared_ptr<Device> device = open_device(small_card(Card::P150));
    for (const Op op : {Op::GetRows, Op::SetRows}) {
        for (const int64_t index : {int64_t{-1}, int64_t{5}, int64_t{1} << 32, int64_t{4}}) {
            Workbench bench(device);
            const TensorId table = bench.random(Type::F32, {8, 5});
            const TensorId rows = bench.random(Type::F32, {8, 2});
            const TensorId indices = long_integers(bench, {2}, {0, index});
            bench.step(op, op == Op::GetRows ? rows : table, {op == Op::GetRows ? table : rows, indices});
            EXPECT_EQ(bench.run() == FenceState::Done, index == 4) << index;
        }
    }
    EXPECT_EQ(device->stats().resets, 0);
}

/// A decoder's cache of 48 rows of two heads, which keys and values share.
struct Decoder {
    explicit Decoder(const std::shared_ptr<Device>& device) : bench(device) {}

    /// Appends rows to the cache, and attends to all that it has.
    std::vector<float> step(uint32_t rows) {
        std::vector<int32_t> places(rows);
        std::iota(places.begin(), places.end(), used);
        used += rows;
        const TensorId heads = window(bench, cache, {64, used, 2}, {1, 128, 64});
        const TensorId result = bench.empty(Type::F32, {64, 2});
        bench.draft.steps.clear();
        bench.step(Op::SetRows, cache, {bench.random(Type::F32, {128, rows}), bench.integers({rows}, places)});
        bench.step(Op::Attention, result, {bench.random(Type::F32, {64, 1, 2}), heads, heads}, logits(0.5F));
        EXPECT_EQ(bench.run(), FenceState::Done);
        return bench.read(result);
    }

    Workbench bench;
    TensorId cache = bench.empty(Type::F16, {128, 48});
    uint32_t used = 0;
};

TEST(Moves, ACacheEndsUpTiledAndStaysSoWhileItGrows) {
    const std::shared_ptr<Device> device = open_device(small_card(Card::P150));
    const npu::tensix::TiledRanges& ranges = dynamic_cast<npu::tensix::CardTarget&>(device->target()).tiled_ranges();
    Decoder card(device);
    Decoder host(reference_device());
    for (const uint32_t rows : {14, 1, 1, 1, 20}) {
        EXPECT_LE(normalised_error(card.step(rows), host.step(rows)), kMultiplied);
        EXPECT_TRUE(card.bench.bytes(card.cache) == host.bench.bytes(host.cache));
        const std::vector<npu::tensix::TiledRange> tiled = ranges.overlapping({0, UINT64_MAX});
        ASSERT_EQ(tiled.size(), 1);
        EXPECT_EQ(tiled[0].size(), round_up(card.used, 16U) * 256);
        EXPECT_EQ(ranges.times_untiled(tiled[0].begin), 0);
    }
}

TEST(Moves, AProgramIsPlannedAgainAfterAnotherHasTiledItsOperand) {
    Workbench bench(open_device(small_card(Card::P150)));
    const TensorId table = bench.weights(Type::F16, {96, 37});
    const TensorId copy = bench.empty(Type::F16, {96, 37});
    const std::vector<std::byte> written = bench.bytes(table);
    bench.step(Op::Copy, copy, {table});
    const std::shared_ptr<const Program> copying = bench.build();
    ASSERT_EQ(bench.queue.submit(copying).wait(), FenceState::Done);

    const uint64_t bytes_in = bench.device->stats().bytes_in;
    bench.draft.steps.clear();
    bench.step(Op::MatMul, bench.empty(Type::F32, {37}), {table, bench.random(Type::F32, {96})});
    ASSERT_EQ(bench.run(), FenceState::Done);
    EXPECT_EQ(bench.device->stats().bytes_packed, 32 * 96 * 2);
    EXPECT_LT(bench.device->stats().bytes_in - bytes_in, 32 * 96 * 2);

    bench.write(copy, std::vector<float>(size_t{96} * 37));
    ASSERT_EQ(bench.queue.submit(copying).wait(), FenceState::Done);
    EXPECT_TRUE(bench.bytes(copy) == written);
    EXPECT_TRUE(bench.bytes(table) == written);
}

}  // namespace
}  // namespace npu::test::tensix
