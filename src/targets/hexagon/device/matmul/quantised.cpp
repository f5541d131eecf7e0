// Multiplies a chunk of quantised weights with 8-bit columns: exact sums within a block, which are then scaled.
#include "targets/hexagon/device/matmul/chunks.h"
#include "targets/hexagon/device/matmul/formats.h"

namespace npu::hexagon {
namespace {

using formats::Scale;
using formats::Words;

/// As many as leave their sums in registers. They share the work of taking the weights apart.
constexpr uint32_t kColumnsAtOnce = 4;

template <class Format, uint32_t Columns>
class Multiplier {
public:
    NPU_INLINE void add(const Int32s* unit, uint32_t count, uint32_t group, const InputGroup* const* inputs,
                        Totals* totals) {
        for_each_column([&](uint32_t c) {
            codes_[c] = inputs[c][group].codes;
            blocks_[c] = inputs[c][group].sums;
            sums_[c] = Sums::zero();
        });
        __builtin_assume(count != 0);
#pragma nounroll
        for (uint32_t i = 0; i < count; ++i, unit += Format::kUnit.panel_bytes() / kVectorBytes) {
#pragma unroll
            for (uint32_t block = 0; block < kUnitElements / Format::kBlock; ++block) {
                add_block(unit, block);
            }
        }
        for_each_column([&](uint32_t c) { totals[c].take(sums_[c], kPower, group == 0); });
    }

private:
    static constexpr int32_t kHeadroom =
        __builtin_ctz(InputGroup::kBytes / Format::kBlock * (Format::kHasBase ? 2 : 1));
    /// How far a block's sum is shifted to the left, so that it fills all bits but the headroom.
    static constexpr int32_t kRaise = 31 - int32_t{Format::kBits} - kHeadroom;
    /// Each of the two products with a mantissa drops 15 bits.
    static constexpr int32_t kPower = 30 - formats::kScaleBias - kRaise;
    static constexpr uint32_t kUnitElements = 1U << Format::kUnit.shift;
    static constexpr uint32_t kSpans = Format::kBlock / Format::kSpan;
    static constexpr uint32_t kSpanWords = Format::kSpan / 4;
    // With one column the loop is short enough to unroll, which makes the fields' places constants.
    static constexpr uint32_t kSpansAtOnce = Columns == 1 ? kSpans : 1;

    template <class Body>
    NPU_INLINE static void for_each_column(Body body) {
#pragma unroll
        for (uint32_t c = 0; c < Columns; ++c) {
            body(c);
        }
    }

    /// The sum of a span's input, spread over the halves of a word.
    [[nodiscard]] NPU_INLINE uint32_t input_sum(uint32_t c, uint32_t span) const {
        using Half [[gnu::may_alias]] = uint16_t;
        return Format::kSpan == 32 ? blocks_[c][span] : reinterpret_cast<const Half*>(blocks_[c])[span];
    }

    NPU_INLINE void multiply_span(const Int32s* unit, uint32_t block, uint32_t span, Both (&dots)[Columns]) const {
        for_each_column([&](uint32_t c) {
            const Int32s start =
                Format::kOffset != 0 ? dot_shorts(splat_shorts(-Format::kOffset), input_sum(c, span)) : Int32s{};
            dots[c] = {start, start};
        });
#pragma unroll
        for (uint32_t i = 0; i < kSpanWords; i += 2) {
            const uint32_t word = span * kSpanWords + i;
            const uint32_t j = block * (Format::kBlock / 4) + word;
            const Uint8s codes[2][2] = {{Format::codes(Words{unit}, j), Format::codes(Words{unit}, j + 1)},
                                        {Format::codes(Words{unit + 1}, j), Format::codes(Words{unit + 1}, j + 1)}};
            for_each_column([&](uint32_t c) {
                const uint64_t eight = load_two_words(codes_[c] + word);
#pragma unroll
                for (uint32_t half = 0; half < 2; ++half) {
                    const Int32s sum = dot_bytes(dots[c].half[half], codes[half][0], static_cast<uint32_t>(eight));
                    dots[c].half[half] = dot_bytes(sum, codes[half][1], static_cast<uint32_t>(eight >> 32));
                }
            });
        }
    }

    /// The terms are below 2^Bits.
    template <int16_t Bits>
    NPU_INLINE void add_scaled(const Both (&terms)[Columns], const Scale& scale) {
        constexpr int16_t kSpare = Format::kBits - Bits;
        const Int16s exponent = scale.exponent - kSpare;
        const auto raised = [](Int32s term) { return Int32s(Uint32s(term) << (kRaise + kSpare)); };
        constexpr size_t kMantissas = (offsetof(InputGroup, mantissas) - offsetof(InputGroup, sums)) / 4;
        constexpr size_t kExponents = (offsetof(InputGroup, exponents) - offsetof(InputGroup, sums)) / 4;
        for_each_column([&](uint32_t c) {
            const Int32s factor =
                NPU_HVX(vmpyhsrs)(Int32s(scale.mantissa), static_cast<int32_t>(blocks_[c][kMantissas]));
            sums_[c].add({multiply_by_upper(raised(terms[c].half[0]), Int32s(join_lower(factor, factor))),
                          multiply_by_upper(raised(terms[c].half[1]), factor)},
                         exponent + Int16s(splat_words(static_cast<int32_t>(blocks_[c][kExponents]))));
        });
    }

    NPU_INLINE void add_bases(const Int32s* unit) {
        Both terms[Columns] = {};
#pragma unroll
        for (uint32_t span = 0; span < kSpans; ++span) {
#pragma unroll
            for (uint32_t half = 0; half < 2; ++half) {
                const Int32s factor = Format::base_factor(Words{unit + half}, span);
                for_each_column([&](uint32_t c) {
                    terms[c].half[half] =
                        dot_shorts(terms[c].half[half], join_lower(factor, factor), input_sum(c, span));
                });
            }
        }
        add_scaled<Format::kBaseBits>(terms, Format::base(unit));
    }

    NPU_INLINE void add_block(const Int32s* unit, uint32_t block) {
        Both terms[Columns] = {};
        if constexpr (kSpans == 1) {
            multiply_span(unit, block, 0, terms);
        } else {
#pragma unroll kSpansAtOnce
            for (uint32_t span = 0; span < kSpans; ++span) {
                Both dots[Columns];
                unit = kSpansAtOnce > 1 && span % 2 == 0 ? afresh(unit) : unit;
                multiply_span(unit, block, span, dots);
#pragma unroll
                for (uint32_t half = 0; half < 2; ++half) {
                    const Int32s factor = Format::factor(Words{unit + half}, span);
                    for_each_column([&](uint32_t c) {
                        terms[c].half[half] = NPU_HVX(vmpyiewh_acc)(terms[c].half[half], dots[c].half[half], factor);
                    });
                }
            }
        }
        add_scaled<Format::kBits>(terms, Format::scale(unit, block));
        if constexpr (Format::kHasBase) {
            add_bases(unit);
        }
        for_each_column([&](uint32_t c) {
            codes_[c] += Format::kBlock / 4;
            blocks_[c] += Format::kBlock / 32;
        });
    }

    Sums sums_[Columns];
    // Where each column's next block is.
    const uint32_t* codes_[Columns];
    const uint32_t* blocks_[Columns];
};

/// Takes `count` of each panel's `columns` columns.
template <class Format, uint32_t Columns>
[[gnu::noinline, gnu::flatten]] void add_columns(Chunk chunk, const InputGroup* const* inputs, Totals* totals,
                                                 uint32_t count, uint32_t columns) {
    Multiplier<Format, Columns> multiplier;
    const auto* data = static_cast<const uint8_t*>(chunk.data);
#pragma nounroll
    for (uint32_t left = chunk.panels; left > 0; --left, data += chunk.pitch, totals += columns) {
        if (left > 1) {
            prefetch(data + chunk.pitch, chunk.count * Format::kUnit.panel_bytes());
        }
#pragma nounroll
        for (uint32_t c = 0; c < count; c += Columns) {
            multiplier.add(reinterpret_cast<const Int32s*>(data), chunk.count, chunk.group, inputs + c, totals + c);
        }
    }
}

template <class Format>
void add_chunk(const Chunk& chunk, const InputGroup* const* inputs, Totals* totals, uint32_t columns) {
    const uint32_t rest = columns % kColumnsAtOnce;
    const uint32_t most = columns - rest;
    if (most != 0) {
        add_columns<Format, kColumnsAtOnce>(chunk, inputs, totals, most, columns);
    }
    if (rest != 0) {
        add_columns<Format, 1>(chunk, inputs + most, totals + most, rest, columns);
    }
}

}  // namespace

void add_quantised_chunk(const Chunk& chunk, const InputGroup* const* inputs, Totals* totals, uint32_t columns) {
    using namespace formats;
    switch (chunk.type) {
    case Type::Q4_0: add_chunk<Q40>(chunk, inputs, totals, columns); break;
    case Type::Q4_1: add_chunk<Q41>(chunk, inputs, totals, columns); break;
    case Type::Q5_0: add_chunk<Q50>(chunk, inputs, totals, columns); break;
    case Type::Q5_1: add_chunk<Q51>(chunk, inputs, totals, columns); break;
    case Type::Q8_0: add_chunk<Q80>(chunk, inputs, totals, columns); break;
    case Type::Q2_K: add_chunk<Q2K>(chunk, inputs, totals, columns); break;
    case Type::Q3_K: add_chunk<Q3K>(chunk, inputs, totals, columns); break;
    case Type::Q4_K: add_chunk<Q4K>(chunk, inputs, totals, columns); break;
    case Type::Q5_K: add_chunk<Q5K>(chunk, inputs, totals, columns); break;
    case Type::Q6_K: add_chunk<Q6K>(chunk, inputs, totals, columns); break;
    case Type::IQ4_NL: add_chunk<Iq4Nl>(chunk, inputs, totals, columns); break;
    case Type::IQ4_XS: add_chunk<Iq4Xs>(chunk, inputs, totals, columns); break;
    case Type::MXFP4: add_chunk<Mxfp4>(chunk, inputs, totals, columns); break;
    default: break;  // the planner sends no other type here
    }
}

}  // namespace npu::hexagon
