// Hands a task to its family of kernels.
#include "targets/tensix/device/tasks.h"

namespace npu::tensix::device {

void run_task(const Task& task) {
    switch (task.family) {
    case Family::Rows: run_rows(task); break;
    case Family::Move: run_move(task); break;
    default: break;
    }
}

}  // namespace npu::tensix::device
