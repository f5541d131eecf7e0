// Compares each command's accesses with those in flight. The depths of the queues, and the order of blocks, are those
// that Vela assumes for a U65.
#include "sim/ethosu/checks/hazards.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "sim/ethosu/checks/fit.h"
#include "sim/ethosu/multiples.h"
#include "sim/ethosu/operations/output.h"

namespace npu::sim::ethosu {
namespace {

constexpr uint32_t kOperationsInFlight = 2;
constexpr uint32_t kTransfersInFlight = 2;
/// What a sum over depth takes of each pixel at a time.
constexpr uint32_t kSliceBytes = 32;
constexpr uint32_t kPartKernelSliceDepth = 16;

template <typename Entry>
void keep_last(std::vector<Entry>& queue, uint32_t count) {
    if (queue.size() > count) {
        queue.erase(queue.begin(), queue.end() - count);
    }
}

Area area_of(const Transfer& transfer, const TransferSide& side, const Context& context) {
    const auto address = static_cast<int64_t>(side.is_shram ? side.offset : context.address(side.region, side.offset));
    return {address + (side.is_shram ? kShramAddress : 0),
            static_cast<int64_t>(transfer.row_bytes),
            {{{transfer.rows, side.row_stride}, {transfer.planes, side.plane_stride}, {}}}};
}

Area shram_area(uint32_t offset, uint32_t bytes) {
    return {kShramAddress + offset, bytes};
}

Areas weights_and_scales(const Operation& operation, const Context& context) {
    Areas areas;
    const uint32_t cores = operation.has_weights() ? std::min(operation.cores, operation.ofm.shape.depth) : 0;
    for (uint32_t core = 0; core < cores; ++core) {
        for (const Stream& stream : {operation.weights[core], operation.scales[core]}) {
            areas.push_back({static_cast<int64_t>(context.address(stream.region, stream.offset)), stream.length});
        }
    }
    return areas;
}

/// The rows or columns of the IFM that the first sub-kernel covers in the first block.
uint32_t first_job_side(const Axis& axis, uint32_t outputs, Upscale upscale) {
    const uint32_t padded = (outputs - 1) * axis.stride + std::min(axis.size, kSubkernelSide);
    const uint32_t side = padded - std::min(padded, axis.pad_before);
    return upscale == Upscale::None ? side : divide_up(side, 2);
}

/// What an operation reads before anything else.
Areas first_job(const Operation& operation, const Context& context) {
    const Kernel& kernel = operation.kernel;
    Shape end{first_job_side(kernel.y, operation.block.height, kernel.upscale),
              first_job_side(kernel.x, operation.block.width, kernel.upscale), operation.block.depth};
    if (operation.sums_over_depth()) {
        end.depth = kernel.is_part_kernel_first ? kPartKernelSliceDepth : kSliceBytes / operation.ifm.type.bytes;
    }
    Areas areas;
    add_areas(areas, operation.ifm, {.end = end}, context);
    if (operation.reads_ifm2()) {
        add_areas(areas, operation.ifm2, {.end = end}, context);
    }
    return areas;
}

/// Vela works BLOCKDEP out as if such a map were upright, so its streams would not pass the check.
bool is_transposed(const FeatureMap& map) {
    return map.layout == Layout::Nhwc && std::abs(map.stride_x) > std::abs(map.stride_y);
}

/// Blocks are written by depth, then from left to right, then downwards.
Areas last_blocks(const FeatureMap& ofm, const Shape& block, uint32_t count, const Context& context) {
    const uint64_t slices = divide_up(ofm.shape.depth, block.depth);
    const uint64_t columns = divide_up(ofm.shape.width, block.width);
    const uint64_t blocks = slices * columns * divide_up(ofm.shape.height, block.height);
    Areas areas;
    for (uint64_t index = blocks - std::min<uint64_t>(count, blocks); index < blocks; ++index) {
        const Shape first{static_cast<uint32_t>(index / slices / columns) * block.height,
                          static_cast<uint32_t>(index / slices % columns) * block.width,
                          static_cast<uint32_t>(index % slices) * block.depth};
        const Shape end{first.height + block.height, first.width + block.width, first.depth + block.depth};
        add_areas(areas, ofm, {first, end}, context);
    }
    return areas;
}

}  // namespace

bool Hazards::Accesses::conflict_with(const Accesses& other, Context& context) const {
    return meet(reads, other.writes, context) || meet(writes, other.reads, context) ||
           meet(writes, other.writes, context);
}

void Hazards::start(const Operation& operation, Context& context) {
    Accesses accesses{weights_and_scales(operation, context), {}};
    for (const Accesses& earlier : operations_) {
        require(!meet(accesses.reads, earlier.writes, context),
                "hazard: an operation may still be writing these weights or scales; a KERNEL_WAIT is missing");
    }
    check_block_dependency(operation, context);

    add_areas(accesses.reads, operation.ifm, {.end = operation.ifm.shape}, context);
    if (operation.reads_ifm2()) {
        add_areas(accesses.reads, operation.ifm2, {.end = operation.ifm2.shape}, context);
    }
    if (operation.activation.function == Function::Table) {
        accesses.reads.push_back(shram_area(table_offset(operation), table_bytes(operation)));
    }
    add_areas(accesses.writes, operation.ofm, {.end = operation.ofm.shape}, context);
    for (const Accesses& transfer : transfers_) {
        require(!accesses.conflict_with(transfer, context) &&
                    !meet({shram_area(0, kTablesOffset)}, transfer.writes, context),
                "hazard: a DMA may still be using this operation's memory; a DMA_WAIT is missing");
    }

    operations_.push_back(std::move(accesses));
    keep_last(operations_, kOperationsInFlight);
    last_ofm_ = operation.ofm;
    last_block_ = operation.block;
}

void Hazards::start(const Transfer& transfer, Context& context) {
    Accesses accesses{{area_of(transfer, transfer.source, context)},
                      {area_of(transfer, transfer.destination, context)}};
    for (const Accesses& operation : operations_) {
        require(!accesses.conflict_with(operation, context) &&
                    !meet({shram_area(0, kTablesOffset)}, accesses.writes, context),
                "hazard: an operation may still be using this DMA's memory; a KERNEL_WAIT is missing");
    }
    transfers_.push_back(std::move(accesses));
    keep_last(transfers_, kTransfersInFlight);
}

void Hazards::wait_for_operations(uint32_t left) {
    keep_last(operations_, left);
}

void Hazards::wait_for_transfers(uint32_t left) {
    keep_last(transfers_, left);
}

void Hazards::check_block_dependency(const Operation& operation, Context& context) const {
    if (operations_.empty() || operation.block_dependency == 0 || is_transposed(last_ofm_)) {
        return;
    }
    const Areas unwritten = last_blocks(last_ofm_, last_block_, operation.block_dependency, context);
    if (meet(first_job(operation, context), unwritten, context)) {
        throw Fault("hazard: BLOCKDEP " + std::to_string(operation.block_dependency) +
                    " lets the first block read what the operation before may not have written");
    }
}

}  // namespace npu::sim::ethosu
