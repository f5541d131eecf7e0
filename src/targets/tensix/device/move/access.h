// Moves parts of operands between DRAM and L1, for any type, stride, alignment and tiling. Only a leader calls these.
//
// Each keeps many requests in flight and returns when all have ended. Loads and stores touch only the bytes that they
// name, in L1 and in DRAM. They may use the vector unit and Dst.
#pragma once

#include <stdint.h>

#include "targets/tensix/device/firmware/l1.h"
#include "targets/tensix/device/plan.h"

namespace npu::tensix::device {

/// These functions keep this much for themselves at the end of the arena.
inline constexpr uint32_t kBounceBytes = 96 * 1024;
/// What is left for a kernel, from the arena's start.
inline constexpr uint32_t kKernelArenaBytes = kArenaBytes - kBounceBytes;

/// Rows are numbered through dimensions 1 to 3. `first` and `count` are in elements, and are whole blocks of the type.
struct Block {
    uint32_t first_row;
    uint32_t rows;
    uint32_t first;
    uint32_t count;
};

/// For real types and I32. `pitch` is in floats. Dense F32 goes straight to its place wherever the two addresses agree
/// modulo 64, and 16-bit types are fastest if `to` and the pitch are multiples of 64 bytes.
void load_rows(const Operand& from, Block block, float* to, uint32_t pitch);

/// For the encodable types. Dense F32 goes straight from its place wherever the two addresses agree modulo 16.
void store_rows(const float* from, uint32_t pitch, const Operand& to, Block block);

/// The same without conversion: a row in L1 is dense, in the operand's own type. `pitch` is in bytes.
void load_raw_rows(const Operand& from, Block block, void* to, uint32_t pitch);
void store_raw_rows(const void* from, uint32_t pitch, const Operand& to, Block block);

/// `offset` counts from the operand's first byte, as its strides do.
void load_bytes(const Operand& from, uint64_t offset, void* to, uint32_t bytes);

/// An element of an I32 or I64 operand. It costs a whole trip to DRAM, so take many with `load_raw_rows`.
int64_t load_index(const Operand& from, uint32_t i0, uint32_t i1 = 0, uint32_t i2 = 0);

/// An element of an operand of floats, at the same cost.
float load_float(const Operand& from, uint32_t i0, uint32_t i1 = 0, uint32_t i2 = 0);

}  // namespace npu::tensix::device
