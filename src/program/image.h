// A program as it lies in a device's memory.
#pragma once

#include <stdint.h>

#include "program/command.h"
#include "program/view.h"

namespace npu {

struct Image {
    const Command* commands;
    uint32_t command_count;
    const View* views;
    uint8_t* const* buffers;  // the device's address of each binding
};

}  // namespace npu
