// Moves a job into the board's DRAM window and its results out again. A client never holds physical memory, and the
// NPU never sees a buffer that is not the running job's.
#pragma once

#include "targets/ethosu/driver/board.h"
#include "targets/ethosu/driver/objects.h"

namespace npu::ethosu::driver {

/// Offsets in the window. The stream comes first, below every region's base.
struct Layout {
    std::array<uint64_t, kRegions> regions{};  // one that has no buffer is empty
    uint64_t bytes = 0;
};

/// The buffers must hold the stream's footprint.
Layout lay_out(const Job& job);

// The window must hold the layout. Only the footprint is copied.
void stage(const Job& job, const Layout& layout, const Window& window);
void unstage(const Job& job, const Layout& layout, const Window& window);

/// Zeroes the start of a window, in whole words of 8 bytes.
void clear(const Window& window, uint64_t bytes);

}  // namespace npu::ethosu::driver
