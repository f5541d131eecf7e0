// Division and square roots, for which the compiler calls a library that Debian does not build for Hexagon.
#include <stdint.h>

namespace {

template <class T>
struct Division {
    T quotient;
    T remainder;
};

[[gnu::always_inline]] inline int leading_zeros(uint32_t value) {
    return __builtin_clz(value);
}

[[gnu::always_inline]] inline int leading_zeros(uint64_t value) {
    return __builtin_clzll(value);
}

/// One step for each bit of the quotient. Dividing by zero gives zero.
template <class T>
[[gnu::always_inline]] inline Division<T> divide(T dividend, T divisor) {
    if (dividend < divisor || divisor == 0) {
        return {0, dividend};
    }
    if ((divisor & (divisor - 1)) == 0) {
        return {dividend >> (8 * sizeof(T) - 1 - leading_zeros(divisor)), dividend & (divisor - 1)};
    }
    const int shift = leading_zeros(divisor) - leading_zeros(dividend);
    T quotient = 0;
    divisor <<= shift;
#pragma clang loop unroll(disable)
    for (int step = 0; step <= shift; ++step) {
        const bool fits = dividend >= divisor;
        dividend -= fits ? divisor : 0;
        quotient = 2 * quotient + (fits ? 1 : 0);
        divisor >>= 1;
    }
    return {quotient, dividend};
}

template <class Unsigned, class Signed>
[[gnu::always_inline]] inline Division<Signed> divide_signed(Signed dividend, Signed divisor) {
    const auto negated_if = [](bool is_negative, Unsigned value) { return is_negative ? -value : value; };
    const Division<Unsigned> plain = divide(negated_if(dividend < 0, dividend), negated_if(divisor < 0, divisor));
    return {static_cast<Signed>(negated_if((dividend < 0) != (divisor < 0), plain.quotient)),
            static_cast<Signed>(negated_if(dividend < 0, plain.remainder))};
}

// These two round once, and treat infinities and zeros as Newton's iteration needs.
[[gnu::always_inline]] inline float add_product(float sum, float a, float b) {
    return __builtin_HEXAGON_F2_sffma_lib(sum, a, b);
}

[[gnu::always_inline]] inline float subtract_product(float sum, float a, float b) {
    return __builtin_HEXAGON_F2_sffms_lib(sum, a, b);
}

/// A first guess, and the power of two that undoes the scaling of extreme operands.
struct Seed {
    float guess;
    int scale;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the compiler chose these names
extern "C" {

uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b) {
    return divide(a, b).quotient;
}

uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b) {
    return divide(a, b).remainder;
}

uint64_t __hexagon_udivdi3(uint64_t a, uint64_t b) {
    return divide(a, b).quotient;
}

uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b) {
    return divide(a, b).remainder;
}

int32_t __hexagon_divsi3(int32_t a, int32_t b) {
    return divide_signed<uint32_t>(a, b).quotient;
}

int32_t __hexagon_modsi3(int32_t a, int32_t b) {
    return divide_signed<uint32_t>(a, b).remainder;
}

int64_t __hexagon_divdi3(int64_t a, int64_t b) {
    return divide_signed<uint64_t>(a, b).quotient;
}

int64_t __hexagon_moddi3(int64_t a, int64_t b) {
    return divide_signed<uint64_t>(a, b).remainder;
}

// Two of Newton's steps take the seed's 8 bits past 24, and a last step on the exact residual rounds correctly.
float __hexagon_divsf3(float a, float b) {
    Seed seed;
    asm("%0,p0 = sfrecipa(%2,%3)\n%1 = p0" : "=r"(seed.guess), "=r"(seed.scale) : "r"(a), "r"(b) : "p0");
    const float dividend = __builtin_HEXAGON_F2_sffixupn(a, b);
    const float divisor = __builtin_HEXAGON_F2_sffixupd(a, b);
    const auto refine = [&](float inverse) {
        return add_product(inverse, subtract_product(1, divisor, inverse), inverse);
    };
    const float rough = refine(seed.guess);
    const float inverse = refine(rough);
    float quotient = add_product(__builtin_copysignf(0, dividend), dividend, rough);
    quotient = add_product(quotient, subtract_product(dividend, quotient, divisor), inverse);
    return __builtin_HEXAGON_F2_sffma_sc(quotient, subtract_product(dividend, quotient, divisor), inverse, seed.scale);
}

float __hexagon_sqrtf(float x) {
    if (x == 0) {
        return x;
    }
    Seed seed;
    asm("%0,p0 = sfinvsqrta(%2)\n%1 = p0" : "=r"(seed.guess), "=r"(seed.scale) : "r"(x) : "p0");
    const float square = __builtin_HEXAGON_F2_sffixupr(x);
    float root = add_product(0, seed.guess, square);
    float half_inverse = add_product(0, seed.guess, 0.5F);
    float error = subtract_product(0.5F, root, half_inverse);
    root = add_product(root, root, error);
    half_inverse = add_product(half_inverse, half_inverse, error);
    error = subtract_product(0.5F, root, half_inverse);
    root = add_product(root, half_inverse, subtract_product(square, root, root));
    half_inverse = add_product(half_inverse, half_inverse, error);
    return __builtin_HEXAGON_F2_sffma_sc(root, half_inverse, subtract_product(square, root, root), seed.scale);
}

[[gnu::alias("__hexagon_sqrtf")]] float sqrtf(float x);
}
// NOLINTEND(readability-identifier-naming)
