// Hands a task to its family of kernels.
#include "targets/tensix/device/tasks.h"

namespace npu::tensix::device {

void run_task(const Task& task) {
    switch (task.family) {
    case Family::Move: return run_move(task);
    case Family::Rows: return run_rows(task);
    case Family::MatMul: return run_matmul(task);
    case Family::Attention: return run_attention(task);
    }
}

}  // namespace npu::tensix::device
