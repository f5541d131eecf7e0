// Walks a worker's tiles, and copies or fills them.
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/move/tiles.h"
#include "targets/tensix/device/tasks.h"

namespace npu::tensix::device {
namespace {

void copy(const Task& task, Block tile) {
    const Operand& from = task.source[0];
    if (from.type == task.destination.type) {
        const LocalRows raw = padded_rows(kRawTile, from.type, tile.count);
        load_raw_rows(from, tile, at<void>(raw.address), raw.pitch);
        store_raw_rows(at<void>(raw.address), raw.pitch, task.destination, tile);
        return;
    }
    const uint32_t pitch = round_up(tile.count, kLineFloats);
    load_rows(from, tile, at<float>(kFloatTile), pitch);
    store_rows(at<float>(kFloatTile), pitch, task.destination, tile);
}

/// Leaves one row of the value in the raw tile.
void prepare_fill(const Task& task, uint32_t count) {
    const Type type = task.destination.type;
    at<float>(kFloatTile)[0] = task.parameters.value;
    at<float>(kFloatTile)[1] = task.parameters.value;
    narrow_rows(type, {kFloatTile, 0}, {kSpareTile, 0}, 1, 2);
    copy_strided<uint32_t>(kSpareTile, 0, kRawTile, 4, divide_up(bytes_of(type, count), 4U));
}

}  // namespace

void run_move(const Task& task) {
    const auto plan = task.get_plan<MovePlan>();
    const Operand& whole = task.op == Op::SetRows ? task.source[0] : task.destination;
    const uint32_t across = divide_up(whole.shape[0], plan.columns);
    const uint32_t down = divide_up(plan.run, plan.rows);
    const uint32_t tiles = across * down * (whole.rows() / plan.run);
    if (task.op == Op::Fill) {
        prepare_fill(task, plan.columns);
    }
    for (uint32_t number = core().index; number < tiles; number += task.workers) {
        const uint32_t first = number % across * plan.columns;
        const uint32_t row = number / across % down * plan.rows;
        const Block tile = {number / across / down * plan.run + row, lesser(plan.rows, plan.run - row), first,
                            lesser(plan.columns, whole.shape[0] - first)};
        switch (task.op) {
        case Op::Fill: store_raw_rows(at<void>(kRawTile), 0, task.destination, tile); break;
        case Op::GetRows: get_rows(task, tile); break;
        case Op::SetRows: set_rows(task, tile); break;
        case Op::Im2col: im2col(task, tile); break;
        default: copy(task, tile); break;
        }
        heartbeat();
    }
}

}  // namespace npu::tensix::device
