// The inner loops of a product. A chunk is as much of a panel as one group of the input reaches.
#pragma once

#include "targets/hexagon/device/matmul/sums.h"
#include "targets/hexagon/device/plan.h"

namespace npu::hexagon {

struct Chunk {
    Type type;
    const void* data;  // the units of a quantised type, or the tiles of a float one
    uint32_t count;    // of those
    uint32_t group;    // which of each column's. The first starts the totals.
    // The same chunk of further panels, for a quantised type. Their totals follow those of the first.
    uint32_t panels = 1;
    size_t pitch = 0;
};

/// Each adds the chunk's product with `columns` columns to their totals.
void add_quantised_chunk(const Chunk& chunk, const InputGroup* const* inputs, Totals* totals, uint32_t columns);
void add_float_chunk(const Chunk& chunk, const InputGroup* const* inputs, Totals* totals, uint32_t columns);

}  // namespace npu::hexagon
