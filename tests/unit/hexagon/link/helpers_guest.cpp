// A Linux program for Hexagon around the compiler's helpers. It divides what it reads, and checks memcpy and memset.
#include <stddef.h>

#include "unit/hexagon/link/helpers.h"

namespace {

enum class Call : int { Read = 63, Write = 64, Exit = 93 };

int call(Call number, int first, void* second = nullptr, size_t third = 0) {
    int result = 0;
    asm volatile("r6 = %1\nr0 = %2\nr1 = %3\nr2 = %4\ntrap0(#1)\n%0 = r0"
                 : "=r"(result)
                 : "r"(static_cast<int>(number)), "r"(first), "r"(second), "r"(third)
                 : "r0", "r1", "r2", "r6", "memory");
    return result;
}

template <class T>
void divide(T (&results)[2], const npu::test::Operands& operands) {
    const volatile T a = static_cast<T>(operands.a);
    const volatile T b = static_cast<T>(operands.b);
    results[0] = a / b;
    results[1] = a % b;
}

constexpr size_t kRoom = 768;
alignas(128) uint8_t source[kRoom];
alignas(128) volatile uint8_t target[kRoom];

bool writes_exactly(size_t to, size_t from, size_t size, bool is_fill) {
    for (volatile uint8_t& byte : target) {
        byte = 0;
    }
    void* const start = const_cast<uint8_t*>(target) + to;
    if (is_fill) {
        __builtin_memset(start, 0xab, size);
    } else {
        __builtin_memcpy(start, source + from, size);
    }
    for (size_t i = 0; i < kRoom; ++i) {
        const uint8_t inside = is_fill ? 0xab : source[(from + i - to) % kRoom];
        if (target[i] != (i >= to && i < to + size ? inside : 0)) {
            return false;
        }
    }
    return true;
}

bool bytes_are_right() {
    constexpr size_t kOffsets[] = {0, 1, 2, 4, 8, 127};
    constexpr size_t kSizes[] = {0, 1, 2, 4, 7, 8, 120, 127, 128, 129, 254, 255, 256, 257, 384, 500};
    for (size_t i = 0; i < kRoom; ++i) {
        source[i] = static_cast<uint8_t>(1 + i % 251);
    }
    bool is_right = true;
    for (const size_t size : kSizes) {
        for (const size_t to : kOffsets) {
            is_right = is_right && writes_exactly(128 + to, 0, size, true);
            for (const size_t from : kOffsets) {
                is_right = is_right && writes_exactly(128 + to, from, size, false);
            }
        }
    }
    return is_right;
}

}  // namespace

extern "C" void start() {
    npu::test::Operands operands = {};
    while (call(Call::Read, 0, &operands, sizeof(operands)) == sizeof(operands)) {
        npu::test::Results results = {};
        divide(results.unsigned64, operands);
        divide(results.signed64, operands);
        divide(results.unsigned32, operands);
        divide(results.signed32, operands);
        const auto a = __builtin_bit_cast(float, static_cast<uint32_t>(operands.a));
        results.quotient = a / __builtin_bit_cast(float, static_cast<uint32_t>(operands.b));
        results.root = __builtin_sqrtf(a);
        call(Call::Write, 1, &results, sizeof(results));
    }
    call(Call::Exit, bytes_are_right() ? 0 : 1);
}
