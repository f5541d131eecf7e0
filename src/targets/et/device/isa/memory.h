// The minion's packed loads and stores, its atomics, and the operations on its caches.
#pragma once

#include "targets/et/device/isa/control.h"
#include "targets/et/device/isa/packed.h"

namespace npu::et {

/// How far an access goes before it may stop at a cache. The values are those of the encoding.
enum class Scope : uint32_t {
    Shire = 0,  // past the hart's L1
    Chip = 1,   // past the shire's L2 too, to where all harts agree
};

/// Through the L1, at any alignment.
template <int32_t Offset = 0, uint32_t D>
NPU_INLINE void load_cached(Vector<D> /*to*/, Address from) {
    asm volatile(".insn i %0, 2, x%1, %2, %3" ::"n"(encoding::kMemory), "n"(D), "r"(from), "n"(Offset) : "memory");
    encoding::wrote<D>();
}

template <int32_t Offset = 0, uint32_t D>
NPU_INLINE void broadcast_cached(Vector<D> /*to*/, Address from) {
    asm volatile(".insn i %0, 0, x%1, %2, %3" ::"n"(encoding::kMemory), "n"(D), "r"(from), "n"(Offset) : "memory");
    encoding::wrote<D>();
}

namespace encoding {

template <uint32_t Funct7, uint32_t D>
NPU_INLINE void whole_access(Address at) {
    asm volatile(".insn r %0, 7, %1, x%2, %3, x0" ::"n"(kMemory), "n"(Funct7), "n"(D), "r"(at) : "memory");
}

template <uint32_t Funct3, uint32_t Funct7, uint32_t D, uint32_t Offsets>
NPU_INLINE void access_by_lane(Address base) {
    asm volatile(".insn r %0, %1, %2, x%3, x%4, %5" ::"n"(kMemory), "n"(Funct3), "n"(Funct7), "n"(D), "n"(Offsets),
                 "r"(base)
                 : "memory");
}

}  // namespace encoding

/// These two need an aligned address. A store with a lane disabled is undefined on the chip's A0 stepping.
template <Scope S, uint32_t D>
NPU_INLINE void load(Vector<D> /*to*/, Address from) {
    encoding::whole_access<0x08 + static_cast<uint32_t>(S), D>(from);
    encoding::wrote<D>();
}

template <Scope S, uint32_t A>
NPU_INLINE void store(Vector<A> /*from*/, Address to) {
    encoding::whole_access<0x28 + static_cast<uint32_t>(S), A>(to);
}

/// These three move an element of `Bytes` bytes for each lane, at that lane's offset from `base`.
template <Scope S, uint32_t Bytes, uint32_t D, uint32_t O>
NPU_INLINE void gather(Vector<D> /*to*/, Address base, Vector<O> /*offsets*/) {
    encoding::access_by_lane<7, 0x40 + 2 * Bytes + static_cast<uint32_t>(S), D, O>(base);
    encoding::wrote<D>();
}

template <uint32_t Bytes, uint32_t D, uint32_t O>
NPU_INLINE void gather_cached(Vector<D> /*to*/, Address base, Vector<O> /*offsets*/) {
    encoding::access_by_lane<1, 0x20 + 4 * Bytes, D, O>(base);
    encoding::wrote<D>();
}

template <Scope S, uint32_t Bytes, uint32_t A, uint32_t O>
NPU_INLINE void scatter(Vector<A> /*from*/, Address base, Vector<O> /*offsets*/) {
    encoding::access_by_lane<7, 0x60 + 2 * Bytes + static_cast<uint32_t>(S), A, O>(base);
}

/// The operations of the chip-wide atomics on words, by their encoding.
enum class Atomic : uint32_t { Add = 0x01, Swap = 0x05, Or = 0x31, MaximumUnsigned = 0x71 };

/// Returns the old value.
template <Atomic Operation>
NPU_INLINE uint32_t atomically(uint32_t& word, uint32_t operand) {
    uint32_t old;  // NOLINT(cppcoreguidelines-init-variables)
    asm volatile(".insn r 0x3b, 2, %1, %0, %2, %3"
                 : "=r"(old)
                 : "n"(static_cast<uint32_t>(Operation)), "r"(&word), "r"(operand)
                 : "memory");
    return old;
}

enum class Level : uint64_t { L2 = 1, L3 = 2 };

/// Starts a cache operation on any number of lines, as many at a time as its count can hold.
template <Register Operation>
NPU_INLINE void operate_on_lines(Level level, Address first, uint64_t lines, uint64_t stride) {
    const uint64_t control = static_cast<uint64_t>(level) << 58;
    for (first &= ~Address{kLineBytes - 1}; lines > kMostLines; lines -= kMostLines, first += kMostLines * stride) {
        start<Operation>(control | first | (kMostLines - 1), stride);
    }
    if (lines != 0) {
        start<Operation>(control | first | (lines - 1), stride);
    }
}

NPU_INLINE uint64_t lines_of(Address first, uint64_t bytes) {
    return bytes == 0 ? 0 : (first % kLineBytes + bytes + kLineBytes - 1) / kLineBytes;
}

/// Drops what this hart has read from the caches below `level`. It is over after `wait(Event::CacheOperations)`.
NPU_INLINE void evict(Level level, Address first, uint64_t bytes) {
    fence();
    operate_on_lines<Register::Evict>(level, first, lines_of(first, bytes), kLineBytes);
}

/// Follows stores to these lines of the scratchpad. They went past the L1 already, but the vendor's checker takes a
/// line for written only once it is evicted. Wait as for `evict` before they are read.
NPU_INLINE void publish(Address first, uint64_t lines = 1, uint64_t stride = kLineBytes) {
    fence();
    operate_on_lines<Register::Evict>(Level::L2, first, lines, stride);
}

NPU_INLINE void prefetch(Level level, Address first, uint64_t bytes) {
    operate_on_lines<Register::Prefetch>(level, first, lines_of(first, bytes), kLineBytes);
}

}  // namespace npu::et
