// The chip's geometry, addresses and register numbers. They come from the vendor's simulator and firmware, in
// aifoundry-org/et-platform: sw-sysemu's emu_defines.h, csrs.h and esrs.h, and et-common-libs' isa/syscall.h.
#pragma once

#include <cstdint>

namespace npu::sim::et {

constexpr uint32_t shire_count = 32;
constexpr uint32_t minions_per_shire = 32;
constexpr uint32_t harts_per_shire = 64;
constexpr uint32_t minion_count = shire_count * minions_per_shire;
constexpr uint32_t hart_count = shire_count * harts_per_shire;
constexpr uint32_t lane_count = 8;
constexpr uint32_t barrier_count = 32;

constexpr uint32_t line_bytes = 64;
constexpr uint32_t bank_count = 4;     ///< Of a shire's cache. Consecutive lines go to consecutive banks.
constexpr uint32_t tensor_lines = 48;  ///< The L1 scratchpad.

constexpr uint64_t scratchpad_base = 0x8000'0000;
constexpr uint64_t scratchpad_stride = uint64_t{1} << 23;
constexpr uint64_t scratchpad_bytes = uint64_t{2560} << 10;
constexpr uint64_t own_scratchpad = 0x7f;  ///< In place of a shire's number.

/// The lines of DRAM are numbered from 0, and those of the scratchpads follow.
using LineNumber = uint32_t;
constexpr LineNumber first_scratchpad_line = 1U << 29;
constexpr uint32_t lines_per_scratchpad_stride = scratchpad_stride / line_bytes;
constexpr LineNumber line_count = first_scratchpad_line + shire_count * lines_per_scratchpad_stride;

constexpr bool in_scratchpad(LineNumber line) {
    return line >= first_scratchpad_line;
}

/// Where a load or store is served: the hart's L1, the shire's L2, or the line's home in the L3.
enum class Path : uint8_t { Cached, Local, Global };

enum class Access : uint8_t { Load, Store, Atomic };

/// As cache operations encode their destination.
enum class Level : uint8_t { L1, L2, L3, Memory };

/// Values of mcause.
enum class Cause : uint8_t {
    FetchFault = 1,
    IllegalInstruction = 2,
    Breakpoint = 3,
    LoadFault = 5,
    StoreFault = 7,
    NotInSilicon = 30,
};

/// What a tensor wait can wait for.
enum class Event : uint8_t { Load0, Load1, Fill0, Fill1, Prefetch0, Prefetch1, CacheOp, Product, Store, Reduce, Quant };
constexpr uint32_t event_count = 11;

enum class Rounding : uint8_t { NearestEven = 0, TowardZero = 1, Down = 2, Up = 3, NearestAway = 4, Dynamic = 7 };

enum class ProductType : uint8_t { F32 = 0, F16 = 1, Int8 = 3 };

/// Bits of the tensor error register.
namespace tensor_error {
constexpr uint16_t bad_transform = 1 << 1;
constexpr uint16_t credit_overflow = 1 << 3;
constexpr uint16_t no_scratchpad = 1 << 4;
constexpr uint16_t unpaired_stream = 1 << 6;
constexpr uint16_t bad_address = 1 << 7;
constexpr uint16_t bad_store_shape = 1 << 8;
constexpr uint16_t bad_reduce = 1 << 9;
}  // namespace tensor_error

enum class Csr : uint16_t {
    FloatFlags = 0x001,
    FloatRounding = 0x002,
    FloatControl = 0x003,
    TensorReduce = 0x800,
    TensorProduct = 0x801,
    TensorMask = 0x805,
    TensorQuant = 0x806,
    TensorError = 0x808,
    CacheControl = 0x810,
    Prefetch = 0x81f,
    Barrier = 0x820,
    TakeCredit = 0x821,
    TensorWait = 0x830,
    TensorLoad = 0x83f,
    ScratchpadFill = 0x85f,
    TensorStore = 0x87f,
    Evict = 0x89f,
    Flush = 0x8bf,
    Credits = 0xcc0,
    HartId = 0xcd0,
};

/// The memory-mapped system registers. Bits 29:22 of an address name the shire.
namespace system_register {
constexpr uint64_t base = 0x1'0000'0000;
constexpr uint64_t user_bytes = uint64_t{1} << 30;
constexpr uint32_t own_shire = 0xff;
constexpr uint32_t shires_on_die = 34;         ///< With the firmware's shire and the spare.
constexpr uint32_t give_credit = 0x34'00c0;    ///< Four registers: 16 * thread + 8 * counter.
constexpr uint32_t cache_command = 0x30'0100;  ///< One a bank.
constexpr uint32_t bank_stride = 1 << 13;
constexpr uint64_t cache_idle = uint64_t{4} << 24;
}  // namespace system_register

/// What a bank of the shire's cache can be told to do with all its lines.
enum class BankCommand : uint8_t { FlushL2 = 2, EvictL2 = 3, FlushL3 = 5, EvictL3 = 6, DrainStores = 10 };

/// The firmware's calls, by their number in a0.
enum class Call : uint8_t { EvictL1 = 6, BankOperation = 7, Return = 8, EvictL1AndL2 = 11 };

/// `count` bits of `value`, from bit `first` up.
constexpr uint32_t field(uint64_t value, uint32_t first, uint32_t count) {
    return static_cast<uint32_t>((value >> first) & ((uint64_t{1} << count) - 1));
}

constexpr int64_t sign_extend(uint64_t value, uint32_t bits) {
    return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// Tensor and cache operations hold addresses and strides in 48 bits, so a stride may be negative.
constexpr uint64_t row_address(uint64_t first, uint64_t stride, uint32_t row) {
    return (first + row * stride) & 0xffff'ffff'ffff;
}

/// The address or stride in a tensor or cache operation's operand.
constexpr uint64_t line_address(uint64_t operand) {
    return operand & 0xffff'ffff'ffc0;
}

}  // namespace npu::sim::et
