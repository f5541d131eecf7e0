// Moves bytes between rows and panels.
#include "targets/host/device/matmul/panels.h"

#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Q5_0 and Q5_1 have a word of fifth bits, in the order of the elements. A panel has bit 4s + j at 8j + s, where one
/// shift brings the bits of step s to the bytes of their elements.
uint32_t spread_fifth_bits(uint32_t bits) {
    uint32_t result = 0;
    for (uint32_t j = 0; j < 4; ++j) {
        uint32_t byte = (bits >> j) & 0x11111111U;
        byte = (byte | byte >> 3) & 0x03030303U;
        byte = (byte | byte >> 6) & 0x000f000fU;
        result |= ((byte | byte >> 12) & 0xffU) << (8 * j);
    }
    return result;
}

uint32_t gather_fifth_bits(uint32_t bits) {
    uint32_t result = 0;
    for (uint32_t bit = 0; bit < 32; ++bit) {
        result |= ((bits >> (bit % 4 * 8 + bit / 4)) & 1U) << bit;
    }
    return result;
}

bool has_fifth_bits(Type type) {
    return type == Type::Q5_0 || type == Type::Q5_1;
}

/// Where the fields of a block lie, in a row and in a panel.
struct Geometry {
    explicit Geometry(Type type)
        : shorts(short_fields(type)),
          bytes(traits(type).bytes),
          short_bytes(size_t{shorts.count} * shorts.bytes),
          words((bytes - short_bytes) / 4),
          first_short(shorts.at_end ? bytes - short_bytes : 0),
          first_word(shorts.at_end ? 0 : short_bytes) {}

    [[nodiscard]] size_t short_in_panel(size_t field, size_t row) const {
        return (field * kStrip + row) * shorts.bytes;
    }
    [[nodiscard]] size_t word_in_panel(size_t word, size_t row) const {
        return short_bytes * kStrip + (word * kStrip + row) * 4;
    }

    ShortFields shorts;
    size_t bytes;
    size_t short_bytes;
    size_t words;
    size_t first_short;
    size_t first_word;
};

void copy_short(uint8_t* to, const uint8_t* from, uint32_t bytes) {
    if (bytes == 2) {
        store(to, load<uint16_t>(from));
    } else {
        *to = *from;
    }
}

/// For the float types, whose blocks are one field.
template <class Unit>
void interleave(const uint8_t* rows, size_t units, uint32_t count, uint8_t* panel) {
    constexpr size_t kStretch = 256;  // of a row at a time, so that the panel's lines stay in the cache
    for (size_t first = 0; first < units; first += kStretch) {
        const size_t end = lesser(units, first + kStretch);
        for (size_t row = 0; row < count; ++row) {
#pragma GCC unroll 8
            for (size_t unit = first; unit < end; ++unit) {
                store(panel + (unit * kStrip + row) * sizeof(Unit),
                      load<Unit>(rows + (row * units + unit) * sizeof(Unit)));
            }
        }
    }
}

}  // namespace

void pack_panel(const host::WeightShape& shape, const uint8_t* rows, uint32_t count, uint8_t* panel) {
    if (shape.type == Type::F32 || shape.layout == host::kPairPanels) {
        interleave<uint32_t>(rows, shape.type == Type::F32 ? shape.blocks : shape.blocks / 2, count, panel);
        return;
    }
    if (is_float(shape.type)) {
        interleave<uint16_t>(rows, shape.blocks, count, panel);
        return;
    }
    const Geometry block(shape.type);
    const bool spreads = has_fifth_bits(shape.type);
    for (size_t i = 0; i < shape.blocks; ++i, panel += block.bytes * kStrip) {
        for (size_t row = 0; row < count; ++row) {
            const uint8_t* const from = rows + (row * shape.blocks + i) * block.bytes;
            for (size_t field = 0; field < block.shorts.count; ++field) {
                copy_short(panel + block.short_in_panel(field, row), from + block.first_short + 2 * field,
                           block.shorts.bytes);
            }
            for (size_t word = 0; word < block.words; ++word) {
                const auto bits = load<uint32_t>(from + block.first_word + 4 * word);
                store(panel + block.word_in_panel(word, row), spreads && word == 0 ? spread_fifth_bits(bits) : bits);
            }
        }
    }
}

void unpack_row(const host::WeightShape& shape, const uint8_t* panel, uint32_t row, uint32_t first_block,
                uint32_t blocks, uint8_t* out) {
    const Geometry block(shape.type);
    const bool gathers = has_fifth_bits(shape.type);
    for (size_t i = first_block; i < size_t{first_block} + blocks; ++i, out += block.bytes) {
        if (shape.layout == host::kPairPanels) {
            copy_short(out, panel + (i / 2 * kStrip + row) * 4 + i % 2 * 2, 2);
            continue;
        }
        const uint8_t* const from = panel + i * block.bytes * kStrip;
        for (size_t field = 0; field < block.shorts.count; ++field) {
            copy_short(out + block.first_short + 2 * field, from + block.short_in_panel(field, row),
                       block.shorts.bytes);
        }
        for (size_t word = 0; word < block.words; ++word) {
            const auto bits = load<uint32_t>(from + block.word_in_panel(word, row));
            store(out + block.first_word + 4 * word, gathers && word == 0 ? gather_fifth_bits(bits) : bits);
        }
    }
}

Row unpack_elements(const Tensor& packed, RowIndex at, uint32_t first, uint32_t count, float* buffer) {
    const Type type = packed.type;
    const Row row = {reinterpret_cast<uint8_t*>(buffer), traits(type).bytes, type};
    unpack_row({type, packed.layout, blocks_in(type, packed.shape[0]), packed.shape[1]}, panel_of(packed, at),
               at.i1 % kStrip, blocks_in(type, first), blocks_in(type, count), row.data);
    return row;
}

void get_packed_rows(Team& team, const Invocation& call) {
    const Tensor& table = call.source[0];
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const int64_t index = call.source[1].integer(at.i1, at.i2, at.i3);
        if (check_index(team, index, table.shape[1])) {
            const Row unpacked = unpack_elements(table, {static_cast<uint32_t>(index), at.i2, at.i3}, first, count,
                                                 team.scratch + kChunk);
            copy_elements(unpacked, 0, call.destination.row(at), first, count, team.scratch);
        }
    });
}

}  // namespace npu::kernels::inline NPU_ISA
