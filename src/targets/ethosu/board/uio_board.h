// A real NPU, reached from user space through Linux's UIO and /dev/mem. It has never run on a board.
#pragma once

#include <filesystem>
#include <memory>

#include "targets/ethosu/driver/board.h"

namespace npu::ethosu {

struct BoardPaths {
    std::filesystem::path device_tree = "/sys/firmware/fdt";
    std::filesystem::path sys = "/sys";
    std::filesystem::path dev = "/dev";
};

/// The first NPU that the device tree enables. Throws, with the cure, if the tree lacks something, if a kernel driver
/// other than UIO has the NPU, or if another process does.
std::unique_ptr<Board> open_uio_board(const BoardPaths& paths = {});

}  // namespace npu::ethosu
