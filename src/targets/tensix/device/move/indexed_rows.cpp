// Gets and sets rows by indices that arrive as data.
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/move/tiles.h"

namespace npu::tensix::device {
namespace {

/// Finds the offset in the table of each row of a tile of `rows`. Returns null after a fault.
const uint64_t* find_rows(const Operand& rows, Block tile, const Operand& indices, const Operand& table) {
    constexpr uint32_t kIndices = kSpareTile + kMostTileRows * sizeof(uint64_t);
    for (uint32_t done = 0; done < tile.rows;) {
        const RowPlace place(rows, tile.first_row + done);
        const uint32_t count = lesser(tile.rows - done, rows.shape[1] - place.i1);
        const uint64_t line = indices.offset_of(place.i2 % indices.shape[1], place.i3 % indices.shape[2], 0);
        start_loading_blocks(indices, line + place.i1 * indices.stride[0], kIndices + bytes_of(indices.type, done),
                             count);
        done += count;
    }
    finish_loading();

    auto* const offsets = at<uint64_t>(kSpareTile);
    const uint64_t skipped = blocks_in(table.type, tile.first) * table.stride[0];
    for (uint32_t row = 0; row < tile.rows; ++row) {
        const int64_t index = indices.type == Type::I64 ? at<int64_t>(kIndices)[row] : at<int32_t>(kIndices)[row];
        if (index < 0 || index >= table.shape[1]) {
            fault(Fault::IndexOutOfRange);
            return nullptr;
        }
        const RowPlace place(rows, tile.first_row + row);
        offsets[row] = table.offset_of(static_cast<uint32_t>(index), place.i2, place.i3) + skipped;
    }
    return offsets;
}

}  // namespace

void get_rows(const Task& task, Block tile) {
    const Operand& table = task.source[0];
    const Operand& to = task.destination;
    const uint64_t* const offsets = find_rows(to, tile, task.source[1], table);
    if (offsets == nullptr) {
        return;
    }
    const LocalRows floats = padded_rows(kFloatTile, Type::F32, tile.count);
    const LocalRows raw = table.type == Type::F32 ? floats : padded_rows(kRawTile, table.type, tile.count);
    for (uint32_t row = 0; row < tile.rows; ++row) {
        start_loading_blocks(table, offsets[row], raw.address + row * raw.pitch, blocks_in(table.type, tile.count));
    }
    finish_loading();
    if (table.type == to.type) {
        store_raw_rows(at<void>(raw.address), raw.pitch, to, tile);
        return;
    }
    if (table.type != Type::F32) {
        widen_rows(table.type, raw, floats, tile.rows, tile.count);
    }
    store_rows(at<float>(floats.address), floats.pitch / sizeof(float), to, tile);
}

void set_rows(const Task& task, Block tile) {
    const Operand& from = task.source[0];
    const Operand& table = task.destination;
    const uint64_t* const offsets = find_rows(from, tile, task.source[1], table);
    if (offsets == nullptr) {
        return;
    }
    const LocalRows floats = padded_rows(kFloatTile, Type::F32, tile.count);
    const LocalRows raw = table.type == Type::F32 ? floats : padded_rows(kRawTile, table.type, tile.count);
    if (from.type == table.type) {
        load_raw_rows(from, tile, at<void>(raw.address), raw.pitch);
    } else {
        load_rows(from, tile, at<float>(floats.address), floats.pitch / sizeof(float));
        if (table.type != Type::F32) {
            narrow_rows(table.type, floats, raw, tile.rows, tile.count);
        }
    }
    for (uint32_t row = 0; row < tile.rows; ++row) {
        start_storing_blocks(raw.address + row * raw.pitch, table, offsets[row], blocks_in(table.type, tile.count));
    }
    finish_storing();
}

}  // namespace npu::tensix::device
