// The matrix engine: C += A x B on tiles of up to 16 x 16, in F32, F16 and int8.
#include <bit>
#include <cstring>
#include <utility>

#include "sim/et/chip/engine.h"
#include "sim/et/chip/lanes.h"
#include "sim/et/chip/tensor/tensor.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

constexpr size_t tile = 16;
/// So many rows are computed together, which gives the host eight independent sums.
constexpr size_t block_rows = 4;

struct Product {
    Product(const Hart& hart, uint64_t operand)
        : type(static_cast<ProductType>(field(operand, 1, 3))),
          rows(field(operand, 51, 4) + 1),
          columns(4 * (field(operand, 55, 2) + 1)),
          depth(field(operand, 47, 4) + 1),
          a_offset(field(operand, 43, 4)),
          a_line(field(operand, 4, 6)),
          b_line(field(operand, 12, 6)),
          active(active_rows(hart, operand, rows)),
          overwrites(field(operand, 0, 1) != 0),
          streamed(field(operand, 20, 1) != 0),
          a_unsigned(field(operand, 21, 1) != 0),
          b_unsigned(field(operand, 22, 1) != 0),
          to_registers(type != ProductType::Int8 || field(operand, 23, 1) != 0),
          unit(*hart.tensor) {}

    [[nodiscard]] const uint8_t* a(size_t row) const { return unit.lines[(a_line + row) % tensor_lines].bytes; }
    [[nodiscard]] const uint8_t* b(size_t word) const {
        return streamed ? unit.stream[word].bytes : unit.lines[(b_line + word) % tensor_lines].bytes;
    }
    [[nodiscard]] size_t a_word(size_t word) const { return (a_offset + word) % tile; }
    [[nodiscard]] uint32_t column_mask(size_t half) const { return field((1U << columns) - 1, half * lane_count, 8); }

    ProductType type;
    uint32_t rows, columns;
    uint32_t depth;  ///< In 32-bit words, which hold 1, 2 or 4 elements.
    uint32_t a_offset, a_line, b_line;
    uint32_t active;
    bool overwrites, streamed, a_unsigned, b_unsigned, to_registers;
    const TensorUnit& unit;
};

/// A line of F16 or int8 in two planes of 16 words: the even elements of each word, and the odd ones.
struct Planes {
    Vector even[2];
    Vector odd[2];
};

using Tile = std::array<Planes, tile>;

NPU_AVX2_INLINE void widen_bytes(Planes& to, const uint8_t* line, bool is_unsigned) {
    for (size_t half = 0; half < 2; ++half) {
        const Lanes bytes = load_lanes(line + half * sizeof(Lanes));
        const Lanes raised = _mm256_slli_epi16(bytes, 8);
        store_lanes(&to.even[half], is_unsigned ? _mm256_srli_epi16(raised, 8) : _mm256_srai_epi16(raised, 8));
        store_lanes(&to.odd[half], is_unsigned ? _mm256_srli_epi16(bytes, 8) : _mm256_srai_epi16(bytes, 8));
    }
}

NPU_AVX2_INLINE void widen_halves(Planes& to, const uint8_t* line) {
    const Lanes by_parity =
        _mm256_setr_epi64x(0x0d0c'0908'0504'0100, 0x0f0e'0b0a'0706'0302, 0x0d0c'0908'0504'0100, 0x0f0e'0b0a'0706'0302);
    for (size_t half = 0; half < 2; ++half) {
        const Lanes halves = flushed_halves(load_lanes(line + half * sizeof(Lanes)));
        const Lanes sorted = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(halves, by_parity), 0xd8);
        store_lanes(&to.even[half], bits(_mm256_cvtph_ps(_mm256_castsi256_si128(sorted))));
        store_lanes(&to.odd[half], bits(_mm256_cvtph_ps(_mm256_extracti128_si256(sorted, 1))));
    }
}

template <ProductType type>
NPU_AVX2_INLINE void widen(Planes& to, const uint8_t* line, bool is_unsigned) {
    if constexpr (type == ProductType::Int8) {
        widen_bytes(to, line, is_unsigned);
    } else if constexpr (type == ProductType::F16) {
        widen_halves(to, line);
    } else {
        store_lanes(&to.even[0], load_lanes(line));
        store_lanes(&to.even[1], load_lanes(line + sizeof(Lanes)));
    }
}

NPU_AVX2_INLINE Lanes broadcast_word(const void* words, size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(words) + 4 * index, 4);
    return splat(word);
}

/// One word of the depth. The chip adds two F16 products to the sum with one rounding, where this takes two.
template <ProductType type>
NPU_AVX2_INLINE Lanes accumulate(Lanes sum, const Planes& a, size_t word, const Planes& b, size_t half) {
    const Lanes a_even = broadcast_word(a.even, word);
    const Lanes b_even = load_lanes(&b.even[half]);
    if constexpr (type == ProductType::F32) {
        return bits(_mm256_fmadd_ps(floats(a_even), floats(b_even), floats(sum)));
    }
    const Lanes a_odd = broadcast_word(a.odd, word);
    const Lanes b_odd = load_lanes(&b.odd[half]);
    if constexpr (type == ProductType::F16) {
        return bits(floats(sum) + _mm256_fmadd_ps(floats(a_odd), floats(b_odd), floats(a_even) * floats(b_even)));
    }
    return _mm256_add_epi32(sum, _mm256_add_epi32(_mm256_madd_epi16(a_even, b_even), _mm256_madd_epi16(a_odd, b_odd)));
}

/// The engine skips a word of A or B that is all zeros. That shows only in a NaN, or in the sign of a zero.
template <ProductType type>
[[gnu::noinline]] NPU_AVX2 Lanes sum_with_skips(const Product& product, const Tile& a, const Tile& b, size_t row,
                                                size_t half, Lanes sum) {
    for (size_t k = 0; k < product.depth; ++k) {
        const size_t word = product.a_word(k);
        const Lanes skipped =
            is_zero(broadcast_word(product.a(row), word)) | is_zero(load_lanes(product.b(k) + half * sizeof(Lanes)));
        const Lanes next = canonical(floats(accumulate<type>(sum, a[row], word, b[k], half)));
        sum = product.overwrites && k == 0 ? next : select(skipped, sum, next);
    }
    return sum;
}

/// `empty` is the sum that leaves the first product as it is.
template <ProductType type>
NPU_AVX2_INLINE void finish_sum(const Product& product, const Tile& a, const Tile& b, size_t index, Lanes sum,
                                Lanes empty, Vector* sums, Vector* results) {
    const size_t row = index / 2;
    const Lanes old = load_lanes(&sums[index]);
    if (field(product.active, row, 1) == 0) [[unlikely]] {
        sum = product.overwrites ? _mm256_setzero_si256() : old;
    } else if constexpr (type != ProductType::Int8) {
        constexpr int doubtful = type == ProductType::F32 ? _CMP_EQ_UQ : _CMP_UNORD_Q;
        if (_mm256_movemask_ps(_mm256_cmp_ps(floats(sum), _mm256_setzero_ps(), doubtful)) != 0) [[unlikely]] {
            sum = sum_with_skips<type>(product, a, b, row, index % 2, product.overwrites ? empty : old);
        }
    }
    store_masked(results[index], sum, product.column_mask(index % 2));
}

/// Reads the old sums from `sums`, and writes the new ones to `results`, which may be the same.
template <ProductType type>
NPU_AVX2 void multiply(const Product& product, Vector* sums, Vector* results, uint32_t empty_sum) {
    Tile a;
    Tile b;
    for (size_t row = 0; row < (product.rows + block_rows - 1) / block_rows * block_rows; ++row) {
        widen<type>(a[row], product.a(row), product.a_unsigned);
    }
    for (size_t k = 0; k < product.depth; ++k) {
        widen<type>(b[k], product.b(k), product.b_unsigned);
    }
    const Lanes empty = splat(empty_sum);
    for (size_t first = 0; first < product.rows; first += block_rows) {
        Lanes block[2 * block_rows];
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * block_rows; ++i) {
            block[i] = product.overwrites ? empty : load_lanes(&sums[2 * first + i]);
        }
        for (size_t k = 0; k < product.depth; ++k) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 2 * block_rows; ++i) {
                block[i] = accumulate<type>(block[i], a[first + i / 2], product.a_word(k), b[k], i % 2);
            }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * block_rows; ++i) {
            if (first + i / 2 < product.rows) {
                finish_sum<type>(product, a, b, 2 * first + i, block[i], empty, sums, results);
            }
        }
    }
}

/// A product that sends its int8 sums to f registers leaves the engine's own copy one word of the depth short.
void multiply_integers(Hart& hart, const Product& product) {
    TensorUnit& unit = *hart.tensor;
    if (unit.integer_sums_spent && !product.overwrites) {
        not_modelled("adding to int8 sums that were already sent to the f registers", 0);
    }
    unit.integer_sums_spent = product.to_registers;
    Vector* sums = unit.integer_sums.data();
    multiply<ProductType::Int8>(product, sums, product.to_registers ? hart.f.data() : sums, 0);
}

}  // namespace

const Op* multiply_tensors(Hart& hart, const Op* op, uint64_t operand) {
    constexpr uint32_t negative_zero = 0x8000'0000;
    require_first_hart(hart, op);
    TensorUnit& unit = *hart.tensor;
    if (unit.exchange.open) {
        return block(hart, op, Status::AwaitsPartner);
    }
    const Product product(hart, operand);
    if (product.type > ProductType::F16 && product.type != ProductType::Int8) {
        trap(Cause::IllegalInstruction, static_cast<uint32_t>(op->immediate));
    }
    const Flight stream = std::exchange(unit.next_stream, {});
    if (std::exchange(unit.streamed_lines, 0) != (product.streamed ? product.depth : 0)) {
        hart.tensor_errors |= tensor_error::unpaired_stream;
        return op + 1;
    }
    if (!has_scratchpad(hart)) {
        return op + 1;
    }

    const uint64_t b_lines = product.streamed ? 0 : lines_of_rows(product.b_line, (1U << product.depth) - 1);
    claim(hart, Event::Product, lines_of_rows(product.a_line, product.active) | b_lines,
          product.to_registers ? any_use(tile_registers(product.rows, product.columns)) : 0);
    unit.current_stream = stream;

    if (product.type == ProductType::Int8) {
        multiply_integers(hart, product);
    } else if (product.type == ProductType::F16) {
        const FloatMode mode(Rounding::TowardZero);
        multiply<ProductType::F16>(product, hart.f.data(), hart.f.data(), negative_zero);
    } else {
        const FloatMode mode(rounding_of(hart, Rounding::Dynamic, op->immediate));
        multiply<ProductType::F32>(product, hart.f.data(), hart.f.data(),
                                   hart.rounding == Rounding::Down ? 0 : negative_zero);
    }
    if (Timing* timing = hart.engine->timing) {
        timing->multiply(
            hart, {product.type, product.rows, product.columns, product.depth, product.streamed, product.to_registers});
    }
    return op + 1;
}

}  // namespace npu::sim::et
