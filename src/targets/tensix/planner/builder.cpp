// Keeps the barriers and the workspace of the program that is being planned.
#include "targets/tensix/planner/builder.h"

#include <algorithm>
#include <utility>

#include "runtime/memory/range.h"

namespace npu::tensix {
namespace {

Range bytes_of(const Operand& operand) {
    const uint64_t end =
        operand.address + operand.offset_of(operand.shape[1] - 1, operand.shape[2] - 1, operand.shape[3] - 1) +
        (blocks_in(operand.type, operand.shape[0]) - 1) * operand.stride[0] + traits(operand.type).bytes;
    return {operand.address, end};
}

}  // namespace

void Builder::start_command(uint32_t command) {
    command_ = command;
    borrowed_ = 0;
}

void Builder::skip_barrier() {
    is_barrier_due_ = false;
    first_unfinished_ = program_.tasks.size();
}

bool Builder::may_be_writing(const Operand& operand) const {
    const auto writes = [&](const Task& task) { return bytes_of(task.destination).overlaps(bytes_of(operand)); };
    return operand.present() && operand.layout == kPlain &&
           std::ranges::any_of(std::span(program_.tasks).subspan(first_unfinished_), writes);
}

void Builder::add(Task task) {
    first_unfinished_ = is_barrier_due_ ? program_.tasks.size() : first_unfinished_;
    task.command = command_;
    task.barrier = std::exchange(is_barrier_due_, false) ? 1 : 0;
    program_.tasks.push_back(task);
}

Operand Builder::borrow(Type type, const Extents& shape) {
    // An earlier command may still be reading these bytes.
    is_barrier_due_ = is_barrier_due_ || (borrowed_ == 0 && program_.workspace_bytes != 0);
    Operand operand = {.address = workspace_ + borrowed_, .type = type};
    uint64_t size = traits(type).bytes;
    for (uint32_t dimension = 0; dimension < kDimensions; ++dimension) {
        operand.shape[dimension] = shape.at(dimension);
        operand.stride[dimension] = size;
        size = round_up<uint64_t>(size * shape.at(dimension), kLineBytes);
    }
    borrowed_ += size;
    program_.workspace_bytes = std::max(program_.workspace_bytes, borrowed_);
    return operand;
}

Operand slice(Operand operand, uint32_t dimension, uint32_t first, uint32_t count) {
    operand.address += (dimension == 0 ? blocks_in(operand.type, first) : first) * operand.stride[dimension];
    operand.shape[dimension] = count;
    return operand;
}

}  // namespace npu::tensix
