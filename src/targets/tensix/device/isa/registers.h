// Where the coprocessor's registers and instruction fields are, on the chip that an image is built for.
// Sources: tt-isa-documentation, and the tables data/{bh,wh}/tensix_{isa,regs}.json of ttsim 1.10.
#pragma once

#include <stdint.h>

namespace npu::tensix::device {

inline constexpr bool kIsBlackhole = NPU_TENSIX_BLACKHOLE != 0;

/// For a register that a chip lacks.
inline constexpr uint32_t kNoRegister = 0xffff;

struct UnpackerRegisters {
    uint32_t descriptor;  // two words
    uint32_t mode;        // two words
    uint32_t base;
    uint32_t offset;
    uint32_t output_strides;  // along Z and W
};

/// An unpacker's registers that must be 0, and that the vendor's simulator does not let a kernel write.
struct UnusedUnpackerRegisters {
    uint32_t descriptor_end;  // two words: WDim, then DigestSize
    uint32_t fifo;            // two words: the limit address, then the size
    uint32_t output_base;
};

struct PackerRegisters {
    uint32_t first;  // of four words: sections, L1 address, formats, accumulation
    uint32_t counters;
    uint32_t dst_row;
};

struct CoprocessorTable {
    // A thread's own registers, which SETC16 writes.
    uint32_t implied_formats;  // two words
    uint32_t address_mode_bank;
    uint32_t source_a_set;
    uint32_t keep_banks;
    uint32_t fidelity_base;
    uint32_t source_modes, source_mode_step, dst_modes, bias_modes, pack_modes;
    uint32_t unpack_contexts;

    // Shared registers, which WRCFG writes.
    UnpackerRegisters unpackers[2];
    UnusedUnpackerRegisters unused[2];
    uint32_t unused_offset, unused_output_steps;                           // unpacker 1's, likewise
    uint32_t add_output_counters, output_steps, output_start, row_length;  // unpacker 0's
    uint32_t pack_strides;                                                 // two words: X and Y, then Z and W
    uint32_t pack_output_strides, pack_output_base;
    uint32_t pack_reads, edge_rows, edge_mask, dst_access;
    uint32_t packer_count;
    PackerRegisters packers[4];

    // Fields
    uint32_t pack_y_stride_shift;
    uint32_t accumulate_in_formats, accumulate;  // bits of a packer's third and fourth words
    uint32_t matrix_mode_shift, vector_mode_shift;
    uint32_t packers_busy, matrix_busy, vector_busy;  // conditions of STALLWAIT
};

inline constexpr CoprocessorTable kBlackholeCoprocessor = {
    .implied_formats = 2,
    .address_mode_bank = kNoRegister,
    .source_a_set = 5,
    .keep_banks = 7,
    .fidelity_base = 11,  // which the vendor's simulator does not let a kernel write
    .source_modes = 12,
    .source_mode_step = 1,
    .dst_modes = 28,
    .bias_modes = 47,
    .pack_modes = 37,
    .unpack_contexts = 41,
    .unpackers = {{64, 72, 76, 92, 57}, {112, 120, 124, kNoRegister, 59}},
    .unused = {{66, 74, 49}, {114, 122, 61}},
    .unused_offset = 140,
    .unused_output_steps = 58,
    .add_output_counters = 50,
    .output_steps = 56,
    .output_start = 84,
    .row_length = 86,
    .pack_strides = 12,
    .pack_output_strides = 14,
    .pack_output_base = 17,
    .pack_reads = 18,
    .edge_rows = 20,
    .edge_mask = 24,
    .dst_access = 220,
    .packer_count = 1,
    .packers = {{68, 28, 180}},
    .pack_y_stride_shift = 16,
    .accumulate_in_formats = 1 << 2,
    .accumulate = 1 << 19,
    .matrix_mode_shift = 14,
    .vector_mode_shift = 13,
    .packers_busy = 0x8,
    .matrix_busy = 0x10,
    .vector_busy = 0x800,
};

inline constexpr CoprocessorTable kWormholeCoprocessor = {
    .implied_formats = kNoRegister,
    .address_mode_bank = 2,
    .source_a_set = 3,
    .keep_banks = 5,
    .fidelity_base = 6,
    .source_modes = 7,
    .source_mode_step = 2,
    .dst_modes = 23,
    .bias_modes = 48,
    .pack_modes = 31,
    .unpack_contexts = 39,
    .unpackers = {{52, 60, 64, 80, 45}, {92, 100, 104, kNoRegister, 47}},
    .unused = {{54, 62, 40}, {94, 102, 48}},
    .unused_offset = 120,
    .unused_output_steps = 46,
    .add_output_counters = 41,
    .output_steps = 44,
    .output_start = 72,
    .row_length = 74,
    .pack_strides = 8,
    .pack_output_strides = kNoRegister,
    .pack_output_base = kNoRegister,
    .pack_reads = 14,
    .edge_rows = 16,
    .edge_mask = 20,
    .dst_access = kNoRegister,
    .packer_count = 4,
    .packers = {{56, 24, 152}, {84, 25, 153}, {96, 26, 154}, {124, 27, 155}},
    .pack_y_stride_shift = 12,
    .accumulate_in_formats = 0,
    .accumulate = 3 << 21,
    .matrix_mode_shift = 15,
    .vector_mode_shift = 14,
    .packers_busy = 0x78,
    .matrix_busy = 0x80,
    .vector_busy = 0x4000,
};

inline constexpr CoprocessorTable kCoprocessor = kIsBlackhole ? kBlackholeCoprocessor : kWormholeCoprocessor;

// The same on both chips.
inline constexpr uint32_t kStateRegister = 0, kDstOffsetRegister = 1;                            // a thread's own
inline constexpr uint32_t kOverridesRegister = 0, kFormatsRegister = 1, kZeroFlagsRegister = 2;  // shared
inline constexpr uint32_t kInstructionPort = 0xffe40000, kDrainPort = 0xffe80004;                // a TRISC's addresses

}  // namespace npu::tensix::device
