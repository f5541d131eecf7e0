// Takes rows through Dst for the calls that fold a row: many short rows a trip, and a long one piece by piece.
#pragma once

#include "targets/tensix/device/vector/pass.h"
#include "targets/tensix/device/vector/softmax.h"

namespace npu::tensix::device::vector {

/// A row or a part of one. All but the first two are rows of Dst.
struct Piece {
    uint32_t index;  // of the row
    uint32_t columns;
    uint32_t data;
    uint32_t state;  // a group that the pieces and phases of a row share
    uint32_t mask;
    uint32_t sums;
    bool is_first;
    bool is_last;

    /// Stream::X is the data, and Stream::Y the state.
    [[nodiscard]] NPU_INLINE Places places() const { return {{data, state}}; }
};

struct Walk;

/// A phase sees all of a row before the next one sees any.
struct Phase {
    void (*visit)(const Walk& walk, const Piece& piece);
    bool writes;  // the data
};

struct Walk {
    Rows rows;
    const Phase* phases;
    uint32_t phase_count;
    const Logits* logits = nullptr;  // the first phase has its mask
    const float* sinks = nullptr;
    // These have a group for each row. A state is read and written once, whatever the number of pieces.
    const float* state_in = nullptr;
    float* state_out = nullptr;
    Rows sums = {};  // read and written, for rows of one piece
};

void walk_rows(const Walk& walk);

/// Overwrites the rest of the piece's last group. Of the registers, it overwrites only kB and kC.
void pad(const Piece& piece, float value);

}  // namespace npu::tensix::device::vector
