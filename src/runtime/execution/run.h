// Runs a program's segments in order, on the device or on the host.
#pragma once

#include "runtime/compiler/program.h"

namespace npu {

/// Throws an Error that says what failed. `track` is where a trace shows the ops.
void run_program(const Program& program, const Buffers& buffers, uint32_t threads, const Timeline& track);

/// Words a run that ended badly. `op` may be empty.
[[noreturn]] void throw_failure(const Device& device, const Outcome& outcome, const std::string& op,
                                const Buffers& buffers);

/// Fills the outputs with kPoison, so that nobody takes them for results.
void poison_outputs(const Program& program, const Buffers& buffers) noexcept;

}  // namespace npu
