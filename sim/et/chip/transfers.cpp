// Loads, stores, gathers, scatters and atomics. A plain access to a line that the checker has already passed is quick.
#include <algorithm>
#include <cstring>

#include "sim/et/chip/encoding.h"
#include "sim/et/chip/engine.h"
#include "sim/et/chip/lanes.h"
#include "sim/et/chip/system.h"

namespace npu::sim::et {
namespace {

using enum Path;

constexpr uint32_t vector_bytes = sizeof(Vector);

/// Null unless the line is checked. An access that crosses into the next line compares that line's tag, and so misses.
template <Access access>
[[gnu::always_inline]] inline std::byte* checked_bytes(Hart& hart, uint64_t address, uint32_t bytes) {
    const CheckedLine& line = hart.checked[address / line_bytes % Hart::checked_lines];
    if ((access == Access::Load ? line.readable : line.writable) != (address + bytes - 1) / line_bytes) [[unlikely]] {
        return nullptr;
    }
    if (line.bytes == nullptr) {
        __builtin_unreachable();
    }
    return line.bytes + address % line_bytes;
}

template <Access access>
void require_aligned(uint64_t address, uint32_t bytes) {
    if (address % bytes != 0) {
        trap(access == Access::Load ? Cause::LoadFault : Cause::StoreFault, address);
    }
}

/// Moves a value to or from memory. Only plain accesses may be misaligned.
template <Path path, Access access, class T>
[[gnu::always_inline]] inline void move(Hart& hart, uint64_t address, T& value) {
    Memory& memory = hart.engine->memory;
    if constexpr (path != Cached) {
        require_aligned<access>(address, sizeof(T));
    } else if (address % line_bytes + sizeof(T) > line_bytes) {
        access == Access::Load ? memory.load(hart, address, &value, sizeof(T))
                               : memory.store(hart, address, &value, sizeof(T));
        return;
    }
    std::byte* bytes = memory.reach<path, access>(hart, address);
    access == Access::Load ? std::memcpy(&value, bytes, sizeof(T)) : std::memcpy(bytes, &value, sizeof(T));
}

/// What a load does with its value, or where a store finds it.
enum class Operand : uint8_t { Integer, Scalar, Broadcast, Packed, Whole };

template <Operand operand, class T>
NPU_AVX2_INLINE void deliver(Hart& hart, const Op* op, const void* from) {
    if constexpr (operand == Operand::Packed || operand == Operand::Whole) {
        store_lanes(&hart.f[op->rd], load_lanes(from));
    } else {
        T value;
        std::memcpy(&value, from, sizeof(T));
        if constexpr (operand == Operand::Integer) {
            hart.x[op->rd] = static_cast<uint64_t>(int64_t{0} + value);
        } else if constexpr (operand == Operand::Scalar) {
            store_lanes(&hart.f[op->rd], _mm256_zextsi128_si256(_mm_cvtsi32_si128(static_cast<int>(value))));
        } else {
            store_masked(hart.f[op->rd], splat(value), hart.masks[0]);
        }
    }
}

template <Access access>
void move_active_lanes(Hart& hart, uint64_t address, Vector& vector) {
    for (uint32_t lane = 0; lane < lane_count; ++lane) {
        if (field(hart.masks[0], lane, 1) != 0) {
            move<Cached, access>(hart, address + uint64_t{4} * lane, vector.lanes[lane]);
        }
    }
}

template <Operand operand, class T>
[[gnu::noinline]] NPU_AVX2 const Op* load_slowly(Hart& hart, const Op* op) {
    const uint64_t address = hart.x[op->rs1] + op->immediate;
    if (operand == Operand::Packed && hart.masks[0] != 0xff) {
        move_active_lanes<Access::Load>(hart, address, hart.f[op->rd]);
    } else if (sizeof(T) == 8 && is_system_register(address)) {
        hart.x[op->rd] = read_system_register(hart, address);
    } else if (operand == Operand::Broadcast && hart.masks[0] == 0) {
        return op + 1;
    } else if (address % line_bytes + sizeof(T) <= line_bytes) {
        deliver<operand, T>(hart, op, hart.engine->memory.reach<Cached, Access::Load>(hart, address));
    } else {
        T value;
        hart.engine->memory.load(hart, address, &value, sizeof(T));
        deliver<operand, T>(hart, op, &value);
    }
    return op + 1;
}

template <Operand operand, class T>
NPU_AVX2 const Op* load(Hart& hart, const Op* op) {
    const std::byte* bytes = checked_bytes<Access::Load>(hart, hart.x[op->rs1] + op->immediate, sizeof(T));
    if (bytes == nullptr || (operand == Operand::Packed && hart.masks[0] != 0xff)) [[unlikely]] {
        return load_slowly<operand, T>(hart, op);
    }
    deliver<operand, T>(hart, op, bytes);
    return op + 1;
}

template <Operand operand>
const void* stored_value(const Hart& hart, const Op* op) {
    return operand == Operand::Integer ? static_cast<const void*>(&hart.x[op->rs2]) : &hart.f[op->rs2];
}

template <Operand operand, class T>
[[gnu::noinline]] NPU_AVX2 const Op* store_slowly(Hart& hart, const Op* op) {
    const uint64_t address = hart.x[op->rs1] + op->immediate;
    if (sizeof(T) == 8 && is_system_register(address)) {
        return write_system_register(hart, op, address, hart.x[op->rs2]);
    }
    if (operand == Operand::Packed && hart.masks[0] != 0xff) {
        move_active_lanes<Access::Store>(hart, address, hart.f[op->rs2]);
    } else {
        T value;
        std::memcpy(&value, stored_value<operand>(hart, op), sizeof(T));
        move<Cached, Access::Store>(hart, address, value);
    }
    return op + 1;
}

template <Operand operand, class T>
NPU_AVX2 const Op* store(Hart& hart, const Op* op) {
    std::byte* bytes = checked_bytes<Access::Store>(hart, hart.x[op->rs1] + op->immediate, sizeof(T));
    if (bytes == nullptr || (operand == Operand::Packed && hart.masks[0] != 0xff)) [[unlikely]] {
        return store_slowly<operand, T>(hart, op);
    }
    if constexpr (sizeof(T) == vector_bytes) {
        store_lanes(bytes, load_lanes(&hart.f[op->rs2]));
    } else {
        std::memcpy(bytes, stored_value<operand>(hart, op), sizeof(T));
    }
    return op + 1;
}

template <Path path>
NPU_AVX2 const Op* load_past_l1(Hart& hart, const Op* op) {
    const uint64_t address = hart.x[op->rs1];
    if (hart.masks[0] != 0) {
        require_aligned<Access::Load>(address, vector_bytes);
        store_masked(hart.f[op->rd], load_lanes(hart.engine->memory.reach<path, Access::Load>(hart, address)),
                     hart.masks[0]);
    }
    return op + 1;
}

template <Path path>
const Op* store_past_l1(Hart& hart, const Op* op) {
    const uint64_t address = hart.x[op->rs1];
    if (hart.masks[0] != 0xff) {
        violation(address, "the packed store past the L1 to {:#x} has m0 = {:#x}, which A0 silicon leaves undefined",
                  address, hart.masks[0]);
    }
    move<path, Access::Store>(hart, address, hart.f[op->rd]);
    return op + 1;
}

template <Path path, class T>
const Op* store_integer_past_l1(Hart& hart, const Op* op) {
    auto value = static_cast<T>(hart.x[op->rs2]);
    move<path, Access::Store>(hart, hart.x[op->rs1], value);
    return op + 1;
}

/// The `in_block` form stays inside 32 aligned bytes, and takes its element numbers from fields of an x register.
template <class T, bool in_block>
uint64_t element_address(const Hart& hart, const Op* op, uint32_t lane) {
    const uint64_t base = hart.x[op->rs2];
    if constexpr (in_block) {
        constexpr uint32_t width = 5 - sizeof(T) / 2;
        const uint64_t offset = base + (hart.x[op->rs1] >> (width * lane)) * sizeof(T);
        return base / vector_bytes * vector_bytes + (offset & (vector_bytes - sizeof(T)));
    }
    return base + static_cast<int32_t>(hart.f[op->rs1].lanes[lane]);
}

/// `T` is signed, since a gather extends the sign.
template <Path path, Access access, class T, bool in_block = false>
NPU_AVX2 const Op* gather_or_scatter(Hart& hart, const Op* op) {
    Memory& memory = hart.engine->memory;
    // Past the L1 each element makes a trip of its own, which only the timing model needs to see.
    const bool may_repeat = path == Cached || hart.engine->timing == nullptr;
    uint64_t last_line = 0;
    std::byte* last_bytes = nullptr;
    for (uint32_t lane = 0; lane < lane_count; ++lane) {
        if (field(hart.masks[0], lane, 1) == 0) {
            continue;
        }
        const uint64_t address = element_address<T, in_block>(hart, op, lane);
        uint32_t& element = hart.f[op->rd].lanes[lane];
        auto value = static_cast<T>(element);
        if (address % sizeof(T) != 0) [[unlikely]] {
            move<path, access>(hart, address, value);
        } else {
            if (last_bytes == nullptr || address / line_bytes != last_line || !may_repeat) {
                std::byte* bytes = path == Cached ? checked_bytes<access>(hart, address, sizeof(T)) : nullptr;
                last_bytes =
                    (bytes != nullptr ? bytes : memory.reach<path, access>(hart, address)) - address % line_bytes;
                last_line = address / line_bytes;
            }
            std::byte* bytes = last_bytes + address % line_bytes;
            access == Access::Load ? std::memcpy(&value, bytes, sizeof(T)) : std::memcpy(bytes, &value, sizeof(T));
        }
        if constexpr (access == Access::Load) {
            element = static_cast<uint32_t>(int32_t{0} + value);
        }
    }
    return op + 1;
}

/// By bits 31:27 of the instruction.
enum class Atomic : uint8_t {
    Add = 0x00,
    Swap = 0x01,
    Xor = 0x04,
    Or = 0x08,
    And = 0x0c,
    Minimum = 0x10,
    Maximum = 0x14,
    MinimumUnsigned = 0x18,
    MaximumUnsigned = 0x1c,
    CompareAndSwap = 0x1e,
};

template <class T>
T combine(const Hart& hart, const Op* op, T old) {
    using Signed = std::make_signed_t<T>;
    const auto operand = static_cast<T>(hart.x[op->rs2]);
    switch (Atomic{op->rs3}) {
    case Atomic::Add: return old + operand;
    case Atomic::Swap: return operand;
    case Atomic::Xor: return old ^ operand;
    case Atomic::Or: return old | operand;
    case Atomic::And: return old & operand;
    case Atomic::Minimum: return std::min(static_cast<Signed>(old), static_cast<Signed>(operand));
    case Atomic::Maximum: return std::max(static_cast<Signed>(old), static_cast<Signed>(operand));
    case Atomic::MinimumUnsigned: return std::min(old, operand);
    case Atomic::MaximumUnsigned: return std::max(old, operand);
    case Atomic::CompareAndSwap: return old == static_cast<T>(hart.x[31]) ? operand : old;
    }
    trap(Cause::IllegalInstruction, static_cast<uint32_t>(op->immediate));
}

template <Path path, class T>
const Op* atomic(Hart& hart, const Op* op) {
    const uint64_t address = hart.x[op->rs1];
    require_aligned<Access::Store>(address, sizeof(T));
    if (path == Global && (address - scratchpad_base) / scratchpad_stride == own_scratchpad) {
        violation(address, "bus error: the global atomic at {:#x} must name the scratchpad by its shire", address);
    }
    hart.engine->memory.coherence.signal(hart, false);
    std::byte* bytes = hart.engine->memory.reach<path, Access::Atomic>(hart, address);
    T old;
    std::memcpy(&old, bytes, sizeof(T));
    const T value = combine(hart, op, old);
    std::memcpy(bytes, &value, sizeof(T));
    hart.x[op->rd] = static_cast<std::make_signed_t<T>>(old);
    // An atomic that changes nothing is most likely a poll.
    return value == old ? give_way(hart, op) : op + 1;
}

template <class T>
constexpr Encoding integer_load(uint32_t funct3) {
    return {opcode(0x03, funct3), load<Operand::Integer, T>, "xx", Unit::Memory, Immediate::I};
}

template <class T>
constexpr Encoding integer_store(uint32_t funct3) {
    return {opcode(0x23, funct3), store<Operand::Integer, T>, "-xx", Unit::Memory, Immediate::S};
}

template <Path path, class T>
constexpr Encoding gather(uint32_t funct7) {
    return {opcode(0x0b, path == Cached ? 1 : 7, funct7), gather_or_scatter<path, Access::Load, T>, "ffx",
            Unit::Gather};
}

template <Path path, class T>
constexpr Encoding scatter(uint32_t funct7) {
    return {opcode(0x0b, path == Cached ? 1 : 7, funct7), gather_or_scatter<path, Access::Store, T>, "sfx",
            Unit::Gather};
}

template <Access access, class T>
constexpr Encoding in_block(uint32_t funct7) {
    return {opcode(0x0b, 1, funct7), gather_or_scatter<Cached, access, T, true>, access == Access::Load ? "fxx" : "sxx",
            Unit::Memory};
}

constexpr Encoding encodings[] = {
    integer_load<int8_t>(0),
    integer_load<int16_t>(1),
    integer_load<int32_t>(2),
    integer_load<int64_t>(3),
    integer_load<uint8_t>(4),
    integer_load<uint16_t>(5),
    integer_load<uint32_t>(6),
    integer_store<uint8_t>(0),
    integer_store<uint16_t>(1),
    integer_store<uint32_t>(2),
    integer_store<uint64_t>(3),
    {opcode(0x07, 2), load<Operand::Scalar, uint32_t>, "fx", Unit::Memory, Immediate::I},
    {opcode(0x07, 5), load<Operand::Whole, Vector>, "fx", Unit::Memory, Immediate::I},
    {opcode(0x0b, 0), load<Operand::Broadcast, uint32_t>, "fx", Unit::Memory, Immediate::I},
    {opcode(0x0b, 2), load<Operand::Packed, Vector>, "fx", Unit::Memory, Immediate::I},
    {opcode(0x27, 2), store<Operand::Scalar, uint32_t>, "-xf", Unit::Memory, Immediate::S},
    {opcode(0x27, 5), store<Operand::Whole, Vector>, "-xf", Unit::Memory, Immediate::S},
    {opcode(0x0b, 6), store<Operand::Packed, Vector>, "-xf", Unit::Memory, Immediate::S},
    {opcode(0x0b, 7, 0x08).rs2(0), load_past_l1<Local>, "fx", Unit::Memory},
    {opcode(0x0b, 7, 0x09).rs2(0), load_past_l1<Global>, "fx", Unit::Memory},
    {opcode(0x0b, 7, 0x28).rs2(0), store_past_l1<Local>, "sx", Unit::Memory},
    {opcode(0x0b, 7, 0x29).rs2(0), store_past_l1<Global>, "sx", Unit::Memory},
    {opcode(0x3b, 3, 0x08), store_integer_past_l1<Local, uint8_t>, "-xx", Unit::Memory},
    {opcode(0x3b, 3, 0x09), store_integer_past_l1<Global, uint8_t>, "-xx", Unit::Memory},
    {opcode(0x3b, 3, 0x0c), store_integer_past_l1<Local, uint16_t>, "-xx", Unit::Memory},
    {opcode(0x3b, 3, 0x0d), store_integer_past_l1<Global, uint16_t>, "-xx", Unit::Memory},
    {opcode(0x3b, 2).format(0), atomic<Local, uint32_t>, "xxx", Unit::Memory},
    {opcode(0x3b, 2).format(1), atomic<Global, uint32_t>, "xxx", Unit::Memory},
    {opcode(0x3b, 3).format(0), atomic<Local, uint64_t>, "xxx", Unit::Memory},
    {opcode(0x3b, 3).format(1), atomic<Global, uint64_t>, "xxx", Unit::Memory},
    gather<Cached, int8_t>(0x24),
    gather<Cached, int16_t>(0x28),
    gather<Cached, int32_t>(0x30),
    gather<Local, int8_t>(0x40),
    gather<Local, int16_t>(0x44),
    gather<Local, int32_t>(0x48),
    gather<Global, int8_t>(0x41),
    gather<Global, int16_t>(0x45),
    gather<Global, int32_t>(0x49),
    scatter<Cached, int8_t>(0x64),
    scatter<Cached, int16_t>(0x68),
    scatter<Cached, int32_t>(0x70),
    scatter<Local, int8_t>(0x60),
    scatter<Local, int16_t>(0x64),
    scatter<Local, int32_t>(0x68),
    scatter<Global, int8_t>(0x61),
    scatter<Global, int16_t>(0x65),
    scatter<Global, int32_t>(0x69),
    in_block<Access::Load, int8_t>(0x04),
    in_block<Access::Load, int16_t>(0x08),
    in_block<Access::Load, int32_t>(0x10),
    in_block<Access::Store, int8_t>(0x44),
    in_block<Access::Store, int16_t>(0x48),
    in_block<Access::Store, int32_t>(0x50),
};

}  // namespace

std::span<const Encoding> transfer_encodings() {
    return encodings;
}

}  // namespace npu::sim::et
