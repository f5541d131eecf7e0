// What only the CPU's kernels are built with.
#pragma once

#include <span>
#include <string>

#include "program/command.h"
#include "program/view.h"

namespace npu {

/// Whether the command has an op, a function or a type that a chip must decline.
bool is_host_only(const Command& command, std::span<const View> views);

/// Which of those it is.
std::string explain_host_only(const Command& command, std::span<const View> views);

}  // namespace npu
