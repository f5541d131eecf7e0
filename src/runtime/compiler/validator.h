// The proof that a command stays inside its buffers. Kernels check nothing but the indices that arrive as data.
// Each function returns null, or the reason for refusing.
#pragma once

#include <span>

#include "program/command.h"
#include "program/view.h"

namespace npu {

/// The type, alignment and limits of a plain view, wherever it lies.
const char* check_view(const View& view);

/// All that needs no buffer: the views, and their shapes, types and parameters as the op's kernels expect them.
const char* check_command(const Command& command, std::span<const View> views);

/// That the views of a command which passed `check_command` lie inside buffers of these sizes.
const char* check_bounds(const Command& command, std::span<const View> views, std::span<const uint64_t> buffer_sizes);

}  // namespace npu
