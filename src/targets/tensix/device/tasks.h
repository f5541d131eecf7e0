// The kernels' entries. The leaders of a task's workers call them.
#pragma once

#include "targets/tensix/device/plan.h"

namespace npu::tensix::device {

void run_move(const Task& task);
void run_rows(const Task& task);
void run_matmul(const Task& task);
void run_attention(const Task& task);

/// Calls the one of the task's family.
void run_task(const Task& task);

}  // namespace npu::tensix::device
