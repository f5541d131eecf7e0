// What differs between Blackhole and Wormhole outside the coprocessor, as one table each.
//
// Sources are pages of tenstorrent/tt-isa-documentation, under BlackholeA0/ and WormholeB0/, unless tt-kmd or tt-umd is
// named.
#pragma once

#include <array>
#include <cstdint>

namespace npu::sim::tensix {

/// The five RISC-Vs of a Tensix tile.
enum Riscv : uint8_t { kBrisc, kTrisc0, kTrisc1, kTrisc2, kNcrisc, kRiscvs };

/// A tile's address space. TensixTile/BabyRISCV/README.md.
inline constexpr uint32_t kPrivateBase = 0xFFB0'0000;
inline constexpr uint32_t kMostPrivateBytes = 8192;
inline constexpr uint32_t kNiuBase = 0xFFB2'0000;
inline constexpr uint32_t kNiuStride = 0x1'0000;
inline constexpr uint32_t kInstructionFifo = 0xFFE4'0000;
inline constexpr uint32_t kInstructionFifoStride = 0x1'0000;
inline constexpr uint32_t kDrain = 0xFFE8'0004;
inline constexpr uint32_t kNocs = 2;

struct Architecture {
    bool blackhole;
    double cycles_per_second;
    uint32_t l1_bytes;
    std::array<uint32_t, kRiscvs> private_bytes;
    uint32_t mispredict_cycles;  ///< The bubble after a branch. TensixTile/BabyRISCV/README.md.

    /// NoC/README.md and NoC/Alignment.md.
    uint32_t width;
    uint32_t height;
    uint32_t flit_bytes;  ///< A link carries one flit a cycle. Reads from outside L1 keep their place in the flit.
    uint32_t packet_bytes;

    /// Offsets of an NIU's registers. NoC/MemoryMap.md.
    uint32_t command_buffer_stride;
    uint32_t atomic_data;
    uint32_t send;
    uint32_t node_id;
    uint32_t clear_outstanding;
    uint32_t logical_id;

    uint32_t banks;
    uint64_t bank_bytes;
    double bank_bytes_per_second;
    uint32_t bank_channels;  ///< Each holds one contiguous share of the bank, and has that share of its bandwidth.

    uint64_t host_base;  ///< Where the PCIe tile shows pinned pages, and how much it can show. tt-kmd.
    uint64_t host_bytes;
    /// Wormhole's is measured, in PCIExpressTile/README.md. Blackhole's is taken as twice that, for PCIe 5.0.
    double pcie_bytes_per_second;
    uint64_t arc_base;           ///< Where the NoC sees the ARC's own address space. ARCTile/README.md.
    uint32_t telemetry_tags_at;  ///< The ARC's registers that point to the two tables. tt-kmd.
    uint32_t telemetry_values_at;
};

inline constexpr Architecture kBlackhole = {
    .blackhole = true,
    .cycles_per_second = 1.35e9,
    .l1_bytes = 1536 * 1024,
    .private_bytes = {8192, 4096, 4096, 4096, 8192},
    .mispredict_cycles = 4,
    .width = 17,
    .height = 12,
    .flit_bytes = 64,
    .packet_bytes = 16384,
    .command_buffer_stride = 0x800,
    .atomic_data = 0x28,
    .send = 0x40,
    .node_id = 0x44,
    .clear_outstanding = 0x60,
    .logical_id = 0x148,
    .banks = 8,
    .bank_bytes = uint64_t{4} << 30,
    .bank_bytes_per_second = 64e9,
    .bank_channels = 1,
    .host_base = uint64_t{4} << 58,
    .host_bytes = uint64_t{1} << 58,
    .pcie_bytes_per_second = 49e9,
    .arc_base = 0,
    .telemetry_tags_at = 0x8003'0434,
    .telemetry_values_at = 0x8003'0430,
};

inline constexpr Architecture kWormhole = {
    .blackhole = false,
    .cycles_per_second = 1e9,
    .l1_bytes = 1464 * 1024,
    .private_bytes = {4096, 2048, 2048, 2048, 4096},
    .mispredict_cycles = 2,
    .width = 10,
    .height = 12,
    .flit_bytes = 32,
    .packet_bytes = 8192,
    .command_buffer_stride = 0x400,
    .atomic_data = 0x24,
    .send = 0x28,
    .node_id = 0x2C,
    .clear_outstanding = 0x50,
    .logical_id = 0x138,
    .banks = 6,
    .bank_bytes = uint64_t{2} << 30,
    .bank_bytes_per_second = 48e9,
    .bank_channels = 2,
    .host_base = uint64_t{8} << 32,
    .host_bytes = 0xFFFE'0000,
    .pcie_bytes_per_second = 24.5e9,
    .arc_base = uint64_t{8} << 32,
    .telemetry_tags_at = 0x8003'01D0,
    .telemetry_values_at = 0x8003'01D4,
};

}  // namespace npu::sim::tensix
