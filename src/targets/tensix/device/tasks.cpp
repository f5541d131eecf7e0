// Hands a task to its family of kernels.
#include "targets/tensix/device/tasks.h"

namespace npu::tensix::device {

void run_task(const Task& task) {
    switch (task.family) {
    case Family::Move: run_move(task); break;
    case Family::Rows: run_rows(task); break;
    case Family::MatMul: run_matmul(task); break;
    case Family::Attention: run_attention(task); break;
    }
}

}  // namespace npu::tensix::device
