// Products with few columns, on the vector units of all harts. Memory bounds them, so the input stays in F32.
#include "targets/et/device/lanes.h"
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

// A lane is a row of the panel. Each pair has all sixteen.
constexpr uint32_t kSums = 0, kGroupSums = 2, kWords = 4, kWeights = 6, kOtherWeights = 8;
constexpr auto kInputSum = v<10>;
constexpr uint32_t kInput = 12;  // eight registers
constexpr uint32_t kScales = 20, kFactors = 22;

constexpr uint32_t kTileInputBytes = kTileDepth * sizeof(float);

/// How much of a unit a hart asks for ahead. More would fill its minion's queue, and so stop it.
constexpr uint32_t kEarlyBytes = 15 * kLineBytes;

template <uint32_t Offset, uint32_t R>
NPU_INLINE void load_weights(Address from) {
    load_cached<Offset>(v<R>, from);
    load_cached<Offset + kVector>(v<R + 1>, from);
}

/// sums += weights * x, where `x` is a register's number.
template <uint32_t Sums, uint32_t Weights, uint32_t X>
NPU_INLINE void accumulate() {
    pairwise<Sums, Weights>([](auto sum, auto weight) { multiply_add(sum, weight, v<X>, sum); });
}

template <uint32_t Bits>
void multiply_float_tiles(Address weights, Address input, Address input_end) {
    constexpr uint32_t kLines = 8;
    constexpr uint32_t kPerLine = 32 / Bits;
    for (; input != input_end; weights += uint64_t{kLines} * kLineBytes, input += uint64_t{kLines} * kPerLine * 4) {
        unroll<kLines>(NPU_STEP(Line) {
            load_weights<Line * kLineBytes, kWords>(weights);
            unroll<kPerLine>(NPU_STEP(I) { broadcast_cached<(Line * kPerLine + I) * 4>(v<kInput + I>, input); });
            if constexpr (Bits == 32) {
                accumulate<kSums, kWords, kInput>();
            } else {
                pairwise<kWeights, kWords>([](auto weight, auto word) { from_half(weight, word); });
                pairwise<kWords>([](auto word) { shift_right<16>(word, word); });
                pairwise<kWords>([](auto word) { from_half(word, word); });
                accumulate<kSums, kWeights, kInput>();
                accumulate<kGroupSums, kWords, kInput + 1>();
            }
        });
    }
}

/// Brings the `Field`th code of each word to the bottom, with its sign.
template <uint32_t Bits, uint32_t Field, uint32_t R>
NPU_INLINE void extract() {
    constexpr uint32_t kAbove = 32 - Bits * (Field + 1);
    if constexpr (kAbove == 0) {
        pairwise<R, kWords>([](auto code, auto word) { shift_right_signed<32 - Bits>(code, word); });
    } else {
        pairwise<R, kWords>([](auto code, auto word) { shift_left<kAbove>(code, word); });
        pairwise<R>([](auto code) { shift_right_signed<32 - Bits>(code, code); });
    }
}

template <uint32_t Bits, uint32_t Line, bool HasOffsets>
NPU_INLINE void multiply_code_line(Address codes, Address input) {
    constexpr uint32_t kCodes = 32 / Bits;
    load_weights<Line * kLineBytes, kWords>(codes);
    // A register's number is that of the field that it meets, and nibbles hold the two fours in turns.
    unroll<kCodes>(NPU_STEP(Field) {
        constexpr uint32_t kElement = Bits == 8 ? Field : Field / 2 + Field % 2 * 4;
        broadcast_cached<(Line * kCodes + kElement) * 4>(v<kInput + Field>, input);
    });
    // Two fields at a time, so that no instruction waits for the one before it.
    unroll<kCodes / 2>(NPU_STEP(Pair) {
        extract<Bits, 2 * Pair, kWeights>();
        extract<Bits, 2 * Pair + 1, kOtherWeights>();
        pairwise<kWeights>([](auto code) { to_float(code, code); });
        pairwise<kOtherWeights>([](auto code) { to_float(code, code); });
        accumulate<kGroupSums, kWeights, kInput + 2 * Pair>();
        if constexpr (HasOffsets) {
            add(temporary<0>, v<kInput + 2 * Pair>, v<kInput + 2 * Pair + 1>);
        }
        accumulate<kGroupSums, kOtherWeights, kInput + 2 * Pair + 1>();
        if constexpr (HasOffsets) {
            add(kInputSum, kInputSum, temporary<0>);
        }
    });
}

template <uint32_t Bits, bool HasOffsets>
void multiply_groups(Address weights, Address input, Address input_end, uint32_t group) {
    constexpr uint32_t kRunLines = Bits / 2;  // hold 16 elements of each row
    while (input != input_end) {
        const Address scales = weights;
        const Address group_end = input + group * sizeof(float);
        pairwise<kGroupSums>([](auto sum) { clear(sum); });
        if constexpr (HasOffsets) {
            clear(kInputSum);
        }
        load_weights<0, kScales>(scales);
        for (weights += kLineBytes; input != group_end;
             weights += uint64_t{kRunLines} * kLineBytes, input += kLineBytes) {
            unroll<kRunLines>(NPU_STEP(Line) { multiply_code_line<Bits, Line, HasOffsets>(weights, input); });
        }
        pairwise<kSums, kGroupSums, kScales>(
            [](auto sum, auto part, auto scale) { multiply_add(sum, part, scale, sum); });
        if constexpr (HasOffsets) {
            load_weights<0, kWeights>(weights);
            pairwise<kSums, kWeights>([](auto sum, auto offset) { multiply_add(sum, offset, kInputSum, sum); });
            weights += kLineBytes;
        }
    }
}

template <uint32_t Bits>
void multiply_blocks(Address weights, Address input, Address input_end) {
    for (; input != input_end; weights += kLineBytes) {
        load_weights<0, kScales>(weights);
        for (uint32_t tile = 0; tile < 2 && input != input_end; ++tile) {
            pairwise<kGroupSums>([](auto sum) { clear(sum); });
            unroll<Bits>(NPU_STEP(Line) { multiply_code_line<Bits, Line, false>(weights + kLineBytes, input); });
            pairwise<kWeights, kScales>([](auto scale, auto word) { from_half(scale, word); });
            pairwise<kScales>([](auto word) { shift_right<16>(word, word); });
            pairwise<kSums, kGroupSums, kWeights>(
                [](auto sum, auto part, auto scale) { multiply_add(sum, part, scale, sum); });
            weights += uint64_t{Bits} * kLineBytes;
            input += kTileInputBytes;
        }
    }
}

NPU_INLINE void multiply_column(PanelFormat format, Address panel, Address weights, Address input, Address input_end) {
    pairwise<kSums>([](auto sum) { clear(sum); });
    if (format.head_bytes() != 0) {
        load_weights<0, kFactors>(panel);
    }
    if (format.has_half_scales) {
        format.bits == 8 ? multiply_blocks<8>(weights, input, input_end)
                         : multiply_blocks<4>(weights, input, input_end);
    } else if (format.bits == 8) {
        format.has_offsets ? multiply_groups<8, true>(weights, input, input_end, format.group)
                           : multiply_groups<8, false>(weights, input, input_end, format.group);
    } else if (format.bits == 4) {
        format.has_offsets ? multiply_groups<4, true>(weights, input, input_end, format.group)
                           : multiply_groups<4, false>(weights, input, input_end, format.group);
    } else {
        pairwise<kGroupSums>([](auto sum) { clear(sum); });
        format.bits == 16 ? multiply_float_tiles<16>(weights, input, input_end)
                          : multiply_float_tiles<32>(weights, input, input_end);
        pairwise<kSums, kGroupSums>([](auto sum, auto other) { add(sum, sum, other); });
    }
    if (format.head_bytes() != 0) {
        pairwise<kSums, kFactors>([](auto sum, auto factor) { multiply(sum, sum, factor); });
    }
}

}  // namespace

void stage_for_vectors(const Hart& hart, const Job& job) {
    const MatMulPlan& plan = job.plan;
    const uint32_t padded = plan.tiles * kTileDepth;
    const uint32_t step = hart.task->crew.harts * kLineFloats;
    uint32_t first = hart.slot * kLineFloats;
    Address staged = matmul_layout::kStaged;
    for (uint32_t column = 0; column < job.columns; ++column, first -= padded, staged += padded * sizeof(float)) {
        const Address row = job.position(column).in(plan.input);
        const Address start = staged + first * sizeof(float);
        uint32_t stored = 0;
        for (; first < padded; first += step, ++stored) {
            read<0>(plan.input, row, first, plan.depth - lesser(first, plan.depth));
            store_line<0>(staged + first * sizeof(float));
        }
        publish(start, stored, step * sizeof(float));
    }
}

void multiply_on_vectors(const Hart& hart, const Job& job, bool awaits_input) {
    const MatMulPlan& plan = job.plan;
    for (uint32_t number = hart.slot; number < job.units(); number += hart.task->crew.harts) {
        const Unit unit(job, number);
        const Address weights = unit.tile(plan, unit.begin);
        prefetch(Level::L2, weights, lesser((unit.end - unit.begin) * plan.tile_bytes, kEarlyBytes));
        if (awaits_input) {
            hart.meet_shire();
            awaits_input = false;
        }
        const uint64_t bytes = uint64_t{unit.end - unit.begin} * kTileInputBytes;
        Address input = matmul_layout::kStaged + uint64_t{unit.begin} * kTileInputBytes;
        for (uint32_t column = 0; column < job.columns; ++column, input += uint64_t{plan.tiles} * kTileInputBytes) {
            multiply_column(plan.format, unit.weights, weights, input, input + bytes);
            store_line<kSums>(unit.sums + uint64_t{column} * kLineBytes);
            evict(Level::L2, input, bytes);
        }
        publish(unit.sums, job.columns);
        wait(Event::CacheOperations);
    }
    if (awaits_input) {
        hart.meet_shire();
    }
}

}  // namespace npu::et
