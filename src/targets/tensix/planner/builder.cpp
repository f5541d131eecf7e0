// Keeps the barriers and the workspace of the program that is being planned.
#include "targets/tensix/planner/builder.h"

#include <algorithm>
#include <utility>

namespace npu::tensix {

void Builder::start_command(uint32_t command) {
    command_ = command;
    borrowed_ = 0;
}

void Builder::add(Task task) {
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
