// Plans Copy, Fill, GetRows, SetRows and Im2col: gives a copy's operands one shape, and cuts each op into tiles.
#include <algorithm>
#include <numeric>
#include <optional>

#include "targets/tensix/device/move/plan.h"
#include "targets/tensix/planner/families.h"

namespace npu::tensix {
namespace {

using device::kMostTileElements;
using device::kMostTileRows;
using device::MovePlan;

/// With less than this, a core would wait longer for DRAM than it works.
constexpr uint64_t kLeastTileElements = 1024;
/// Types that are converted without the vector unit keep a core busy with less.
constexpr uint64_t kLeastSlowTileElements = kLargestBlock;
/// A tile of a transposition is narrow and tall, so that both its reads and its writes are long.
constexpr uint32_t kTransposedColumns = 64;
/// Neighbouring patches in a tile of an Im2col.
constexpr uint32_t kTilePatches = 64;

struct Axis {
    uint32_t extent;
    uint64_t stride;  // from block to block
    uint32_t block;   // in elements

    [[nodiscard]] uint64_t stride_after(uint32_t elements) const { return elements / block * stride; }
};

/// The fewest axes that give the operand's elements in their order.
std::vector<Axis> axes_of(const Operand& operand) {
    std::vector<Axis> axes;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        if (!axes.empty() && axes.back().stride_after(axes.back().extent) == operand.stride[d]) {
            axes.back().extent *= operand.shape[d];
        } else if (operand.shape[d] > 1) {
            axes.push_back({operand.shape[d], operand.stride[d], d == 0 ? traits(operand.type).elements : 1U});
        }
    }
    return axes;
}

struct SharedAxis {
    uint32_t extent;
    uint64_t from;
    uint64_t to;
};

/// Splits the axes of two operands until they are the same. That always works if their shapes are.
std::optional<std::vector<SharedAxis>> share_axes(const Operand& source, const Operand& destination) {
    std::vector<Axis> from = axes_of(source);
    std::vector<Axis> to = axes_of(destination);
    std::vector<SharedAxis> shared;
    while (!from.empty()) {
        const uint32_t extent = std::gcd(from.front().extent, to.front().extent);
        if (extent == 1 || extent % std::max(from.front().block, to.front().block) != 0 ||
            shared.size() == kDimensions) {
            return std::nullopt;
        }
        shared.push_back({extent, from.front().stride, to.front().stride});
        for (std::vector<Axis>* axes : {&from, &to}) {
            Axis& axis = axes->front();
            axis = {axis.extent / extent, axis.stride_after(extent), 1};
            if (axis.extent == 1) {
                axes->erase(axes->begin());
            }
        }
    }
    return shared;
}

/// Rows run along the destination's memory, and columns, if they have to, along the source's.
void order_axes(std::vector<SharedAxis>& axes) {
    std::ranges::sort(axes, {}, &SharedAxis::to);
    if (const auto densest = std::ranges::min_element(axes, {}, &SharedAxis::from); densest != axes.begin()) {
        std::iter_swap(axes.begin() + 1, densest);
    }
}

void reshape(Operand& operand, const std::vector<SharedAxis>& axes, uint64_t SharedAxis::* stride) {
    for (uint32_t d = 0; d < kDimensions; ++d) {
        operand.shape[d] = d < axes.size() ? axes[d].extent : 1;
        operand.stride[d] = d < axes.size() ? axes[d].*stride : traits(operand.type).bytes;
    }
}

/// Returns false, and changes nothing, if they can't have one.
bool give_one_shape(Operand& from, Operand& to) {
    std::optional<std::vector<SharedAxis>> axes = share_axes(from, to);
    if (!axes) {
        return false;
    }
    if (!is_quantised(from.type) && !is_quantised(to.type)) {
        order_axes(*axes);
    }
    reshape(from, *axes, &SharedAxis::from);
    reshape(to, *axes, &SharedAxis::to);
    return true;
}

/// Tiles of about one size, one for each core if there is enough to do.
MovePlan cut_evenly(const Task& task, const Operand& whole, uint32_t cores) {
    const Operand& from = task.source[0];
    const bool is_slow = from.type != task.destination.type && std::max(from.type, task.destination.type) > Type::F16;
    const auto share = divide_up<uint64_t>(uint64_t{whole.rows()} * whole.shape[0], cores);
    const auto elements = static_cast<uint32_t>(
        std::clamp<uint64_t>(share, is_slow ? kLeastSlowTileElements : kLeastTileElements, kMostTileElements));
    const bool is_transposed = task.op == Op::Copy && from.stride[1] < from.stride[0] && whole.rows() > 1;
    if (is_transposed && !is_quantised(from.type)) {
        const uint32_t columns = std::min(whole.shape[0], kTransposedColumns);
        const uint32_t down = std::max(cores / divide_up(whole.shape[0], columns), 1U);
        const uint32_t rows =
            std::max(divide_up(whole.rows(), down), static_cast<uint32_t>(kLeastTileElements) / columns);
        return {std::min({round_up(rows, kLineFloats), kMostTileElements / columns, kMostTileRows}), columns,
                whole.rows()};
    }
    if (whole.shape[0] >= elements) {
        const uint32_t columns = divide_up(whole.shape[0], divide_up(whole.shape[0], elements));
        return {1, std::min(whole.shape[0], round_up(columns, kLargestBlock)), whole.rows()};
    }
    const uint32_t rows = std::min({divide_up(elements, whole.shape[0]), kMostTileElements / whole.shape[0],
                                    std::max(divide_up(whole.rows(), cores), kFaceSide), kMostTileRows});
    return {rows, whole.shape[0], whole.rows()};
}

/// The pixels of a line that so many neighbouring patches lie on.
uint64_t span_of(const Im2colParameters& patch, uint32_t patches) {
    return uint64_t{patches - 1} * static_cast<uint32_t>(patch.stride[0]) +
           uint64_t{patch.kernel[0] - 1} * static_cast<uint32_t>(patch.dilation[0]) + 1;
}

/// What a tile reads or writes for each line, whichever is more.
uint64_t elements_of_line(const Im2colParameters& patch, uint32_t patches) {
    return std::max(span_of(patch, patches), uint64_t{patches} * patch.kernel[0]);
}

MovePlan cut_patches(const Im2colParameters& patch, const Operand& result) {
    uint32_t rows = std::min(result.shape[1], kTilePatches);
    while (elements_of_line(patch, rows) > kMostTileElements) {
        rows /= 2;
    }
    // Eight lines are a multiple of 16 bytes, which keeps the writes aligned.
    constexpr uint32_t kAlignedLines = 8;
    auto lines = static_cast<uint32_t>(divide_up<uint64_t>(kMostTileElements / 2, elements_of_line(patch, rows)));
    lines -= lines > kAlignedLines ? lines % kAlignedLines : 0;
    return {rows, std::min(result.shape[0], lines * patch.kernel[0]), result.shape[1]};
}

void add_tiles(Builder& builder, Task task) {
    const uint32_t cores = builder.grid().cores();
    const Operand& whole = task.op == Op::SetRows ? task.source[0] : task.destination;
    const MovePlan plan =
        task.op == Op::Im2col ? cut_patches(task.parameters.im2col, whole) : cut_evenly(task, whole, cores);
    const uint32_t tiles =
        divide_up(whole.shape[0], plan.columns) * divide_up(plan.run, plan.rows) * (whole.rows() / plan.run);
    task.family = Family::Move;
    task.workers = std::min(tiles, cores);
    task.set_plan(plan);
    builder.add(task);
}

/// Dense blocks of `type` at an address, in the shape of another operand.
Operand dense_like(const Operand& like, Type type, uint64_t address) {
    Operand dense = {.address = address, .type = type};
    uint64_t stride = traits(type).bytes;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        dense.shape[d] = like.shape[d];
        dense.stride[d] = stride;
        stride *= d == 0 ? blocks_in(type, like.shape[0]) : like.shape[d];
    }
    return dense;
}

void plan_copy(Builder& builder, Task task) {
    if (give_one_shape(task.source[0], task.destination)) {
        add_tiles(builder, task);
        return;
    }
    // What is dense has any shape, so the elements stop over in the workspace.
    const Operand from = task.source[0];
    const uint64_t bytes = uint64_t{from.rows()} * blocks_in(from.type, from.shape[0]) * traits(from.type).bytes;
    const auto lines = static_cast<uint32_t>(divide_up<uint64_t>(bytes, kLineBytes));
    const uint64_t address = builder.borrow(Type::F32, {kLineFloats, lines, 1, 1}).address;
    Task gathering = task;
    gathering.destination = dense_like(from, from.type, address);
    task.source[0] = dense_like(task.destination, from.type, address);
    for (Task* half : {&gathering, &task}) {
        give_one_shape(half->source[0], half->destination);
    }
    add_tiles(builder, gathering);
    builder.barrier();
    add_tiles(builder, task);
}

}  // namespace

bool can_plan_move(const Command& command, std::span<const View> views) {
    // Axes and tiles are counted in 32 bits.
    const View& whole = views[command.op == Op::SetRows ? command.source[0] : command.destination];
    return elements_in(whole) <= kMaxExtent &&
           (command.op != Op::Im2col || elements_of_line(command.parameters.im2col, 1) <= kMostTileElements);
}

void plan_move(Builder& builder, Task task) {
    if (task.op == Op::Copy) {
        plan_copy(builder, task);
        return;
    }
    if (task.op == Op::Fill) {
        Operand twin = task.destination;
        give_one_shape(twin, task.destination);
    }
    add_tiles(builder, task);
}

}  // namespace npu::tensix
