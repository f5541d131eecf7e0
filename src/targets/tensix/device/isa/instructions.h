// Encodes and issues Tensix instructions, but for the vector unit's. Names in capitals are tt-isa-documentation's.
#pragma once

#include <stdint.h>

#include "program/inline.h"
#include "targets/tensix/device/isa/registers.h"

namespace npu::tensix::device {

/// An instruction as it stands among the RISC-V's own.
NPU_INLINE constexpr uint32_t inlined(uint32_t instruction) {
    return instruction << 2 | instruction >> 30;
}

template <uint32_t Instruction>
NPU_INLINE void issue() {
    asm volatile(".word %0" : : "i"(inlined(Instruction)));
}

/// For an instruction that is worked out at run time. The vendor's simulator does not stall these when its queue of 512
/// is full, so a loop needs an inlined one too.
NPU_INLINE void issue(uint32_t instruction) {
    asm volatile("sw %0, 0(%1)" : : "r"(instruction), "r"(kInstructionPort));
}

NPU_INLINE constexpr uint32_t encode(uint32_t opcode, uint32_t fields) {
    return opcode << 24 | fields;
}

// Configuration

/// SETC16
NPU_INLINE constexpr uint32_t set_thread_register(uint32_t index, uint32_t value) {
    return encode(0xb2, index << 16 | value);
}

/// SETDMAREG
NPU_INLINE constexpr uint32_t set_half_register(uint32_t half, uint32_t value) {
    return encode(0x45, value << 8 | half);
}

/// WRCFG
NPU_INLINE constexpr uint32_t write_shared_register(uint32_t index, uint32_t from) {
    return encode(0xb0, from << 16 | index);
}

inline constexpr uint32_t kScalarNop = encode(0x60, 0);  // DMANOP

// Synchronisation

/// STALLWAIT: no instruction of this thread starts until none of the conditions holds.
NPU_INLINE constexpr uint32_t stall_while(uint32_t conditions) {
    return encode(0xa2, 0x1ff << 15 | conditions);
}
inline constexpr uint32_t kScalarBusy = 1, kUnpackersBusy = 6;

// The address counters. A unit's channel 0 is its input and channel 1 its output, except that the X of channel 1 is the
// input's last.

enum class Counters : uint32_t { UnpackerA = 1, UnpackerB = 2, Packer = 4 };
enum class Counter : uint32_t { FirstX = 0, InputY = 1, LastX = 4, OutputZ = 6 };

/// SETADC
NPU_INLINE constexpr uint32_t set_counter(Counters unit, Counter counter, uint32_t value) {
    return encode(0x50, static_cast<uint32_t>(unit) << 21 | static_cast<uint32_t>(counter) << 18 | value);
}

/// SETADCXX: each instruction moves `count` elements, of at most 1,024.
NPU_INLINE constexpr uint32_t set_piece(Counters unit, uint32_t count) {
    return encode(0x5e, static_cast<uint32_t>(unit) << 21 | (count - 1) << 10);
}

/// SETADCXY
NPU_INLINE constexpr uint32_t clear_y(Counters unit) {
    return encode(0x51, static_cast<uint32_t>(unit) << 21 | 0xa);
}

/// SETADCZW
NPU_INLINE constexpr uint32_t clear_z(Counters unit) {
    return encode(0x54, static_cast<uint32_t>(unit) << 21 | 0xf);
}

// The unpackers and the packer

namespace unpack_flag {
inline constexpr uint32_t kHandOver = 1 << 6;  // the bank, to the matrix unit
inline constexpr uint32_t kNextInput = 1 << 17;
inline constexpr uint32_t kNextOutput = 1 << 19;
}  // namespace unpack_flag

/// UNPACR
NPU_INLINE constexpr uint32_t unpack(Counters unit, uint32_t flags) {
    return encode(0x42, (unit == Counters::UnpackerB ? 1 << 23 : 0) | 0x81 | flags);
}

/// How the packer moves on in Dst. Y counts quarters of its stride, which has only 12 bits on Wormhole.
enum class PackMode : uint32_t {
    NextY,
    NextZ,  // and back to the first Y
};

/// PACR: a row of Dst from each packer. On Blackhole, which has one, `four` takes that many rows.
NPU_INLINE constexpr uint32_t pack(PackMode mode, bool is_last, bool four = false) {
    const uint32_t interfaces = four ? 0 : 1;
    const uint32_t select = kIsBlackhole ? interfaces : 0xf;
    return encode(0x41, static_cast<uint32_t>(mode) << 15 | select << 8 | (is_last ? 1 : 0));
}

// The matrix unit

/// How its counters move. The vector unit's instructions name one too, and always `Stay`.
enum class AddressMode : uint32_t {
    Stay,
    NextRows,   // eight of SrcB
    NextFace,   // of SrcA, and back to the first rows of SrcB
    NextPhase,  // and back to the start of both
};

/// MVMUL: adds eight rows of SrcB times a face of SrcA to Dst.
NPU_INLINE constexpr uint32_t multiply_rows(AddressMode mode, uint32_t dst_row) {
    return encode(0x26, static_cast<uint32_t>(mode) << kCoprocessor.matrix_mode_shift | dst_row);
}

/// MOVA2D: eight rows.
NPU_INLINE constexpr uint32_t move_rows_to_dst(uint32_t source_row, uint32_t dst_row) {
    return encode(0x12, source_row << 17 | 2 << 12 | dst_row);
}

// SETRWC. A release gives a bank back to its unpacker.
inline constexpr uint32_t kClearMatrixCounters = encode(0x37, 0xf);
inline constexpr uint32_t kReleaseA = kClearMatrixCounters | 1 << 22;
inline constexpr uint32_t kReleaseBoth = kClearMatrixCounters | 3 << 22;

// ZEROACC
inline constexpr uint32_t kClearDst = encode(0x10, 3 << 19);

/// REPLAY: keeps the next `count` instructions, of at most 32, and does not run them.
NPU_INLINE constexpr uint32_t record(uint32_t count) {
    return encode(0x04, count << 4 | 1);
}

NPU_INLINE constexpr uint32_t replay(uint32_t count) {
    return encode(0x04, count << 4);
}

}  // namespace npu::tensix::device
