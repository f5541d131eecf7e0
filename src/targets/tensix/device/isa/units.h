// Configures the coprocessor's units. Their registers are shared, so one thread at a time may use a unit.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/isa/formats.h"
#include "targets/tensix/device/isa/waits.h"

namespace npu::tensix::device {

/// Sets the registers that never change. A card keeps those of its last user. The leader calls it once.
void start_coprocessor();

/// Sets a thread's own registers. Each of the crew calls it before it issues an instruction.
void start_thread();

/// What an unpacker reads: lines, of which each instruction takes a piece.
struct UnpackerInput {
    uint32_t address;  // a multiple of 16
    Format format;
    uint32_t line;   // in elements, below 65,536
    uint32_t lines;  // BFP8 only, whose exponents come first. Below 256.
};

enum class UnpackTo : uint8_t { Source, TransposedSource, Dst };

/// Waits for the unpackers, and configures one. Its output moves on by `piece` elements at a time.
void set_up_unpacker_a(const UnpackerInput& input, Format output, uint32_t piece, UnpackTo to, uint32_t first_row = 0);
void set_up_unpacker_b(const UnpackerInput& input, Format output, uint32_t piece);

/// Waits for the unpackers, and changes only the addresses of their inputs.
void move_unpackers(uint32_t a, uint32_t b);

/// Waits for the matrix unit, and tells it whether its sources are Fp16 or Tf32. With `moves_bits`, it only copies.
void set_up_matrix_unit(Format format, bool moves_bits);

/// Groups of Dst's rows, each of which goes to a stretch of L1. Wormhole's four packers take a quarter of them each.
struct PackerOutput {
    uint32_t address;  // a multiple of 16
    Format format;     // Fp32, or Fp16 by dropping bits
    bool accumulates;  // adds to what L1 holds
    uint32_t first_row;
    uint32_t y_rows;       // that PackMode::NextY moves on by, at most 255
    uint32_t share_rows;   // from one packer's first row to the next one's
    uint32_t share_bytes;  // that each writes
};

/// Waits for the packers, and configures them. PackMode::NextZ moves on by one row.
void set_up_packers(const PackerOutput& output);

}  // namespace npu::tensix::device
