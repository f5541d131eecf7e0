// The library's calls whose every result depends on one element of each input.
#include "targets/tensix/device/vector/activations.h"
#include "targets/tensix/device/vector/functions.h"

namespace npu::tensix::device::vector {
namespace {

// A trip through Dst takes this many elements of Stream::X, and as many of Stream::Y.
constexpr Places kHalvesOfDst = {{0, kDstRows / 2}};
constexpr uint32_t kSecondRow = kHalvesOfDst.row[1];
constexpr uint32_t kTrip = kSecondRow * kDstRowElements;

constexpr void set_constants(Code& code) {
    code.enable_lanes();
    code.clear_lane_configuration();
    code.set(even(kA), kLeastPowerValue);
    code.configure(kLeastPower);
    code.set(even(kA), 1.44269504F);
    code.configure(kLog2E);
}

constexpr void widen_in_place(Code& code) {
    code.load(kA, Stream::X);
    widen(code);
    code.store(Stream::X, kA);
}

/// Leaves floats whose bits `store_halves` only has to pick.
constexpr void prepare_halves(Code& code) {
    constexpr float kLeastNormalHalf = 0x1p-14F;
    constexpr float kHalfInfinity = 0x1p16F;
    constexpr float kHalfNan = 0x1.8p16F;
    code.load(kA, Stream::X);
    code.magnitude(kA, kA);
    cap(code, kHalfInfinity);
    // Adding a power of two whose last place is the half's rounds to the nearest, and ties to even.
    code.set_bits(kC, kExponentBits);
    code.bit_and(kC, kA);
    code.set(kB, kLeastNormalHalf);
    code.order(kB, kC);
    code.add_to_exponent(kC, 23 - 10);
    code.add(kA, kA, kC);
    code.subtract(kA, kA, kC);
    // A subnormal goes behind a leading one that the packer drops. That gives more, and for any other half less.
    polynomial(code, kB, kA, {0.5F, kLeastNormalHalf / 2});
    code.order(kA, kB);
    code.load(kA, Stream::X);
    code.where_magnitude(kA, Compares::AtLeast, kLeastNan, [&] { code.set(kB, kHalfNan); });
    code.take_magnitude(kA, kB);
    code.store(Stream::X, kA);
}

constexpr void store_argument(Code& code) {
    code.store(Stream::X, kS);
}

template <Arithmetic Kind>
constexpr void combine_two(Code& code) {
    code.load(kA, Stream::X);
    code.load(kB, Stream::Y);
    if (Kind == Arithmetic::Add) {
        code.add(kA, kA, kB);
    } else if (Kind == Arithmetic::Subtract) {
        code.subtract(kA, kA, kB);
    } else {
        code.multiply(kA, kA, kB);
    }
    code.store(Stream::X, kA);
}

/// With y = m * 2^n and m from 2 to 4, it is (x / m) * 2^-n.
constexpr void divide(Code& code) {
    code.load(kA, Stream::Y);
    code.magnitude(kA, kA);
    code.set_exponent(kA, 128);
    reciprocal(code);
    code.load(kD, Stream::X);
    code.multiply(kC, kD, kB);
    code.multiply_add(kA, kA, kC, kD);  // the remainder, which is a NaN for an infinite x
    code.where_magnitude(kA, Compares::AtLeast, kInfinity, [&] { code.move(kA, kZero); });
    code.multiply_add(kC, kA, kB, kC);
    // The complement of y's exponent is that of 2^-n: infinity for a zero, and zero for an infinity.
    code.load(kA, Stream::Y);
    code.bit_not(kB, kA);
    code.set_bits(kT, kExponentBits);
    code.bit_and(kB, kT);
    code.move(kD, kA);
    code.take_magnitude(kD, kB);
    code.multiply(kB, kC, kD);
    pass_on_nan(code, kB, kA);
    code.store(Stream::X, kB);
}

constexpr void scale_and_add(Code& code) {
    code.load(kA, Stream::X);
    code.multiply_add(kA, kA, kFirst, kSecond);
    code.store(Stream::X, kA);
}

constexpr void clamp_between(Code& code) {
    code.load(kA, Stream::X);
    code.move(kB, kA);
    code.order(kB, kSecond);
    code.move(kC, kFirst);
    code.order(kC, kB);
    pass_on_nan(code, kB, kA);
    code.store(Stream::X, kB);
}

/// to += x less its nearest integer. Overwrites kT.
constexpr void add_fraction(Code& code, Register to, Register x) {
    code.negate(kT, x);
    code.add(kT, kRounder);
    code.add(kT, -kRounder);
    code.add(kT, kT, x);
    code.add(to, to, kT);
}

/// Replaces angles by fractions of a turn. The factors have 12 bits each, so that no product that matters is rounded.
constexpr void reduce_angles(Code& code) {
    constexpr float kTurnsPerRadian[] = {-1.02994227e-9F, -0x1.9f2p-16F, 0x1.46p-3F};
    code.load(kA, Stream::X);
    code.set_bits(kB, 0xfffff000);
    code.bit_and(kB, kA);
    code.subtract(kA, kA, kB);
    code.move(kC, kZero);
    code.for_each_vector([&] {
        for (const float part : kTurnsPerRadian) {
            for (uint32_t i = 0; i < 2; ++i) {
                code.set(kT, part);
                code.multiply(kS, i == 0 ? kA : kB, kT);
                add_fraction(code, kC, kS);
            }
        }
        code.move(kA, kZero);
        add_fraction(code, kA, kC);
    });
    code.store(Stream::X, kA);
}

/// Minimax fits from -1/2 to 1/2 of a turn, within 2e-7.
constexpr void cosines_and_sines(Code& code) {
    code.load(kA, Stream::X);
    code.multiply(kB, kA, kA);
    polynomial(code, kC, kB, {6.54340696F, -25.9797821F, 60.1714897F, -85.4507217F, 64.9391632F, -19.7392063F, 1});
    code.multiply(kC, kC, kFirst);
    code.store(Stream::X, kC);
    polynomial(code, kC, kB,
               {3.19855213F, -14.8677549F, 42.0159225F, -76.7015152F, 81.6050186F, -41.3416977F, 6.28318548F});
    code.multiply(kC, kC, kA);
    code.multiply(kC, kC, kFirst);
    code.store(Stream::Y, kC);
}

constexpr void turn_apart(Code& code) {
    code.load(kA, Stream::X);
    code.load(kB, Stream::Y);
    code.load(kC, Stream::Sines);
    code.multiply(kD, kB, kC);
    code.multiply(kC, kA, kC);
    code.negate(kD, kD);
    code.load(kB, Stream::Cosines);
    code.multiply_add(kD, kA, kB, kD);
    code.load(kA, Stream::Y);
    code.multiply_add(kC, kA, kB, kC);
    code.store(Stream::X, kD);
    code.store(Stream::Y, kC);
}

constexpr void turn_neighbours(Code& code) {
    constexpr Register kPartners = {kA.odd, kA.even};
    code.load(kA, Stream::X);
    code.load(kB, Stream::Sines);
    code.load(kC, Stream::Cosines);
    code.negate(even(kB), even(kB));
    code.multiply(kB, kPartners, kB);
    code.multiply_add(kB, kA, kC, kB);
    code.store(Stream::X, kB);
}

/// Calls `trip(first, count)`, which loads, computes and stores, for each stretch that fits.
template <class Trip>
NPU_INLINE void for_each_trip(uint32_t count, Trip trip) {
    for (uint32_t first = 0; first < count; first += kTrip) {
        trip(first, lesser(kTrip, count - first));
        finish_stores();
    }
}

/// `y` and either pass may be null.
void map(const float* x, const float* y, float* out, uint32_t count, Pass pass, Pass next = nullptr) {
    for_each_trip(count, [&](uint32_t first, uint32_t length) {
        load_words(x + first, length, 0);
        if (y != nullptr) {
            load_words(y + first, length, kSecondRow);
        }
        finish_loads();
        if (pass != nullptr) {
            pass(kHalvesOfDst, length);
        }
        if (next != nullptr) {
            next(kHalvesOfDst, length);
        }
        store_words(out + first, length, 0);
    });
}

Pass pass_for(Arithmetic arithmetic) {
    switch (arithmetic) {
    case Arithmetic::Add: return sweep<combine_two<Arithmetic::Add>>;
    case Arithmetic::Subtract: return sweep<combine_two<Arithmetic::Subtract>>;
    case Arithmetic::Multiply: return sweep<combine_two<Arithmetic::Multiply>>;
    case Arithmetic::Divide: break;
    }
    return sweep<divide>;
}

void start_with(float first, float second) {
    start_vector_unit();
    set(kFirst, first);
    set(kSecond, second);
}

}  // namespace

void start_vector_unit() {
    fence();  // the caller may just have written an input
    run<set_constants>();
}

void widen_halves(const uint16_t* in, float* out, uint32_t count) {
    start_vector_unit();
    for_each_trip(count, [&](uint32_t first, uint32_t length) {
        load_halves(in + first, length, 0);
        finish_loads();
        sweep<widen_in_place>({}, length);
        store_words(out + first, length, 0);
    });
}

void narrow_to_halves(const float* in, uint16_t* out, uint32_t count) {
    start_vector_unit();
    for_each_trip(count, [&](uint32_t first, uint32_t length) {
        load_words(in + first, length, 0);
        finish_loads();
        sweep<prepare_halves>({}, length);
        store_halves(out + first, length, 0);
    });
}

void fill(float value, float* out, uint32_t count) {
    start_vector_unit();
    set(kS, value);
    sweep<store_argument>({}, lesser(count, kTrip));
    for_each_trip(count, [&](uint32_t first, uint32_t length) { store_words(out + first, length, 0); });
}

void combine(Arithmetic arithmetic, const float* x, const float* y, float* out, uint32_t count) {
    start_vector_unit();
    map(x, y, out, count, pass_for(arithmetic));
}

void scale(const float* x, float factor, float bias, float* out, uint32_t count) {
    start_with(factor, bias);
    map(x, nullptr, out, count, sweep<scale_and_add>);
}

void clamp(const float* x, float low, float high, float* out, uint32_t count) {
    start_with(low, high);
    map(x, nullptr, out, count, sweep<clamp_between>);
}

void activate(Activation activation, const float* x, const float* factor, float* out, uint32_t count) {
    start_vector_unit();
    map(x, factor, out, count, pass_of(activation), factor != nullptr ? pass_for(Arithmetic::Multiply) : nullptr);
}

void fill_rotations(const float* angles, float magnitude, float* cosines, float* sines, uint32_t count) {
    start_with(magnitude, 0);
    for_each_trip(count, [&](uint32_t first, uint32_t length) {
        load_words(angles + first, length, 0);
        finish_loads();
        sweep<reduce_angles>(kHalvesOfDst, length);
        sweep<cosines_and_sines>(kHalvesOfDst, length);
        store_words(cosines + first, length, 0);
        store_words(sines + first, length, kSecondRow);
    });
}

void rotate(const Rows& x, float* y, const float* cosines, const float* sines) {
    constexpr uint32_t kQuarter = kDstRows / 4;
    const Pass pass = y != nullptr ? sweep<turn_apart> : sweep<turn_neighbours>;
    const uint32_t step = x.pitch / kDstRowElements;
    start_vector_unit();
    load_words(cosines, x.columns, 2 * kQuarter);
    load_words(sines, x.columns, 3 * kQuarter);
    for (uint32_t first = 0; first < x.count; first += kQuarter / step) {
        const uint32_t rows = lesser(kQuarter / step, x.count - first);
        const uint32_t offset = first * x.pitch;
        load_words(x.data + offset, rows * x.pitch, 0);
        if (y != nullptr) {
            load_words(y + offset, rows * x.pitch, kQuarter);
        }
        finish_loads();
        for (uint32_t row = 0; row < rows; ++row) {
            pass({{row * step, kQuarter + row * step, 2 * kQuarter, 3 * kQuarter}}, x.columns);
        }
        store_words(x.data + offset, rows * x.pitch, 0);
        if (y != nullptr) {
            store_words(y + offset, rows * x.pitch, kQuarter);
        }
        finish_stores();
    }
}

}  // namespace npu::tensix::device::vector
