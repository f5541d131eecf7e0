// Cuts blocks of rows into the longest transfers that their strides allow, and converts them on the way.
#include "targets/tensix/device/move/access.h"

#include "targets/tensix/device/firmware/noc.h"
#include "targets/tensix/device/move/convert.h"
#include "targets/tensix/device/move/transfers.h"

namespace npu::tensix::device {
namespace {

/// Rows of one matrix.
struct Stripe {
    uint64_t offset;  // of its first element, in the operand
    uint32_t rows;
    uint32_t blocks;  // in each row
    LocalRows local;
};

template <class Body>
NPU_INLINE void for_each_stripe(const Operand& operand, Block block, LocalRows local, Body body) {
    const uint64_t skipped = blocks_in(operand.type, block.first) * operand.stride[0];
    for (uint32_t done = 0; done < block.rows;) {
        const RowPlace place(operand, block.first_row + done);
        const uint32_t rows = lesser(block.rows - done, operand.shape[1] - place.i1);
        body(Stripe{operand.offset_of(place.i1, place.i2, place.i3) + skipped,
                    rows,
                    blocks_in(operand.type, block.count),
                    {local.address + done * local.pitch, local.pitch}});
        done += rows;
    }
}

/// Makes one row of a stripe that has no gaps on either side.
void join_rows(const Operand& operand, Stripe& stripe) {
    const uint32_t size = traits(operand.type).bytes;
    if (stripe.local.pitch == stripe.blocks * size && operand.stride[1] == stripe.blocks * operand.stride[0]) {
        stripe.blocks *= stripe.rows;
        stripe.rows = 1;
    }
}

bool is_transposed(const Operand& operand) {
    const uint32_t size = traits(operand.type).bytes;
    return (size == 2 || size == 4) && operand.stride[0] != size && operand.stride[1] == size;
}

/// Reads the columns, which are dense, and spreads each over the rows.
void load_transposed(const Operand& from, const Stripe& stripe) {
    constexpr uint32_t kMostRows = 128;
    const uint32_t size = traits(from.type).bytes;
    for (uint32_t row = 0; row < stripe.rows; row += kMostRows) {
        const uint32_t rows = lesser(kMostRows, stripe.rows - row);
        const uint32_t slot_bytes = round_up(rows * size, noc::kReadAlignment) + noc::kReadAlignment;
        const uint32_t slots = kBouncePartBytes / slot_bytes;
        const auto offset_of = [&](uint32_t column) {
            return stripe.offset + uint64_t{row} * size + column * from.stride[0];
        };
        for (uint32_t first = 0; first < stripe.blocks; first += slots) {
            const uint32_t end = lesser(first + slots, stripe.blocks);
            const auto slot_of = [&](uint32_t column) {
                return kTransposingArea + (column - first) * slot_bytes +
                       static_cast<uint32_t>(from.address + offset_of(column)) % noc::kReadAlignment;
            };
            for (uint32_t column = first; column < end; ++column) {
                start_loading_bytes(from, offset_of(column), slot_of(column), rows * size);
            }
            finish_loading();
            const uint32_t to = stripe.local.address + row * stripe.local.pitch;
            for (uint32_t column = first; column < end; ++column) {
                copy_strided(size, slot_of(column), size, to + column * size, stripe.local.pitch, rows);
            }
        }
    }
}

/// Calls `body(part, raw, floats)` for parts of a block that fit the converting area.
template <class Body>
NPU_INLINE void for_each_part(Type type, Block block, LocalRows floats, Body body) {
    constexpr uint32_t kMostColumns = kBouncePartBytes / sizeof(uint32_t);
    static_assert(kMostColumns % kLargestBlock == 0);
    for (uint32_t first = 0; first < block.count; first += kMostColumns) {
        const uint32_t count = lesser(kMostColumns, block.count - first);
        const uint32_t pitch = round_up(bytes_of(type, count), noc::kReadAlignment);
        const uint32_t most_rows = kBouncePartBytes / pitch;
        for (uint32_t row = 0; row < block.rows; row += most_rows) {
            body(Block{block.first_row + row, lesser(most_rows, block.rows - row), block.first + first, count},
                 LocalRows{kConvertingArea, pitch},
                 LocalRows{floats.address + row * floats.pitch + bytes_of(Type::F32, first), floats.pitch});
        }
    }
}

/// Returns where in L1 it is.
uint32_t load_element(const Operand& from, uint32_t i0, uint32_t i1, uint32_t i2) {
    const uint64_t offset = i0 * from.stride[0] + from.offset_of(i1, i2, 0);
    const uint32_t place = kConvertingArea + static_cast<uint32_t>(from.address + offset) % noc::kReadAlignment;
    load_bytes(from, offset, at<void>(place), traits(from.type).bytes);
    return place;
}

}  // namespace

void load_raw_rows(const Operand& from, Block block, void* to, uint32_t pitch) {
    for_each_stripe(from, block, {address_of(to), pitch}, [&](Stripe stripe) {
        if (stripe.rows > 1 && is_transposed(from)) {
            load_transposed(from, stripe);
            return;
        }
        join_rows(from, stripe);
        for (uint32_t row = 0; row < stripe.rows; ++row, stripe.offset += from.stride[1]) {
            start_loading_blocks(from, stripe.offset, stripe.local.address + row * pitch, stripe.blocks);
        }
    });
    finish_loading();
}

void store_raw_rows(const void* from, uint32_t pitch, const Operand& to, Block block) {
    for_each_stripe(to, block, {address_of(from), pitch}, [&](Stripe stripe) {
        join_rows(to, stripe);
        for (uint32_t row = 0; row < stripe.rows; ++row, stripe.offset += to.stride[1]) {
            start_storing_blocks(stripe.local.address + row * pitch, to, stripe.offset, stripe.blocks);
        }
    });
    finish_storing();
}

void load_rows(const Operand& from, Block block, float* to, uint32_t pitch) {
    const LocalRows whole = {address_of(to), bytes_of(Type::F32, pitch)};
    if (from.type == Type::F32) {
        load_raw_rows(from, block, to, whole.pitch);
        return;
    }
    for_each_part(from.type, block, whole, [&](Block part, LocalRows raw, LocalRows floats) {
        load_raw_rows(from, part, at<void>(raw.address), raw.pitch);
        widen_rows(from.type, raw, floats, part.rows, part.count);
    });
}

void store_rows(const float* from, uint32_t pitch, const Operand& to, Block block) {
    const LocalRows whole = {address_of(from), bytes_of(Type::F32, pitch)};
    if (to.type == Type::F32) {
        store_raw_rows(from, whole.pitch, to, block);
        return;
    }
    for_each_part(to.type, block, whole, [&](Block part, LocalRows raw, LocalRows floats) {
        narrow_rows(to.type, floats, raw, part.rows, part.count);
        store_raw_rows(at<void>(raw.address), raw.pitch, to, part);
    });
}

void load_bytes(const Operand& from, uint64_t offset, void* to, uint32_t bytes) {
    start_loading_bytes(from, offset, address_of(to), bytes);
    finish_loading();
}

int64_t load_index(const Operand& from, uint32_t i0, uint32_t i1, uint32_t i2) {
    const uint32_t place = load_element(from, i0, i1, i2);
    return from.type == Type::I64 ? *at<int64_t>(place) : *at<int32_t>(place);
}

float load_float(const Operand& from, uint32_t i0, uint32_t i1, uint32_t i2) {
    float value = 0;
    widen_rows(from.type, {load_element(from, i0, i1, i2), 0}, {address_of(&value), 0}, 1, 1);
    return value;
}

}  // namespace npu::tensix::device
