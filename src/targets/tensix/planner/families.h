// The planning of each family of kernels.
//
// `can_plan_*` is asked of any valid command. `plan_*` gets a task that has the command's op, parameters and operands,
// and adds one or more tasks.
#pragma once

#include "targets/tensix/planner/builder.h"

namespace npu::tensix {

bool can_plan_move(const Command& command, std::span<const View> views);
void plan_move(Builder& builder, Task task);

bool can_plan_rows(const Command& command, std::span<const View> views);
void plan_rows(Builder& builder, Task task);

bool can_plan_matmul(const Command& command, std::span<const View> views);
void plan_matmul(Builder& builder, Task task);

bool can_plan_attention(const Command& command, std::span<const View> views);
void plan_attention(Builder& builder, Task task);

}  // namespace npu::tensix
