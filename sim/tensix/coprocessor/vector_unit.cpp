// What each of the vector unit's instructions computes.
#include "sim/tensix/coprocessor/vector_unit.h"

#include "sim/tensix/coprocessor/multiply_add.h"
#include "sim/tensix/coprocessor/vector_operands.h"

// For the function that gives a part of a result.
#define NPU_PART(...) [&](unsigned i) __attribute__((always_inline)) { return __VA_ARGS__; }

namespace npu::sim::tensix {
namespace {

// LReg.md
constexpr unsigned kZero = 9, kOne = 10, kMinusOne = 11, kLastProgrammable = 14, kLaneNumbers = 15;
constexpr uint32_t kRegister8 = 0x3f56'594b;
constexpr uint32_t kFloatOne = 0x3f80'0000;

constexpr uint32_t kFp32Mode = 3, kInt32Mode = 4;

/// One instruction on its way through the unit.
class Execution : private Operands {
public:
    using Operands::Operands;

    NPU_LANES_INLINE void run() {
        switch (opcode_of(in_.word)) {
        case Opcode::SfpLoad: load_dst(); break;
        case Opcode::SfpStore: store_dst(); break;
        case Opcode::SfpLoadI: load_immediate(); break;
        case Opcode::SfpMad:
        case Opcode::SfpAdd:
        case Opcode::SfpMul:
        case Opcode::SfpMulI:
        case Opcode::SfpAddI: multiply_and_add(); break;
        case Opcode::SfpIAdd: add_integers(); break;
        case Opcode::SfpShft: shift(); break;
        case Opcode::SfpSwap: swap(); break;
        case Opcode::SfpShft2: rotate(); break;
        case Opcode::SfpTransp: transpose(); break;
        case Opcode::SfpConfig: configure(); break;
        case Opcode::SfpSetCc:
        case Opcode::SfpEnCc:
        case Opcode::SfpCompC: change_flags(); break;
        case Opcode::SfpDivP2:
        case Opcode::SfpExExp:
        case Opcode::SfpExMan:
        case Opcode::SfpSetExp:
        case Opcode::SfpSetMan:
        case Opcode::SfpSetSgn: change_field(); break;
        case Opcode::SfpNop: break;
        default: change_bits(); break;
        }
    }

private:
    /// Gives the first of four rows, with 2 added for their odd columns.
    NPU_LANES_INLINE uint32_t access_dst(bool writes) {
        const uint32_t address = thread_.dst_row(field(in_.word, 0, 10));
        require_form((in_.format() == kFp32Mode || in_.format() == kInt32Mode) && address % 2 == 0);
        unit_.backend.use_dst(thread_, kVector, writes, address & ~3U, kParts);
        thread_.apply_address_mode(blackhole_ ? field(in_.word, 13, 3) : field(in_.word, 14, 2), false);
        return address;
    }

    NPU_LANES_INLINE void load_dst() {
        const uint32_t address = access_dst(false);
        Register value;
        for (unsigned i = 0; i < kParts; ++i) {
            const Words* halves = unit_.backend.dst.read((address & ~3U) + i).halves;
            value[i] = flag(address, 1) ? __builtin_shufflevector(halves[0], halves[1], 1, 3, 5, 7, 9, 11, 13, 15)
                                        : __builtin_shufflevector(halves[0], halves[1], 0, 2, 4, 6, 8, 10, 12, 14);
        }
        write(in_.moved(), NPU_PART(value[i]));
    }

    NPU_LANES_INLINE void store_dst() {
        require_form(in_.moved() <= kMinusOne);
        require_defined(VectorUnit::kLaneState);
        const Register& from = read(in_.moved());
        const uint32_t address = access_dst(true);
        const Integers columns = Integers{0, 1, 0, 1, 0, 1, 0, 1} == static_cast<int32_t>(field(address, 1, 1));
        for (unsigned i = 0; i < kParts; ++i) {
            Integers left = columns;
            Integers right = columns;
            if (!unit_.all_enabled) {
                const Integers flags = unit_.flags[i];
                if (!any(flags)) {
                    continue;
                }
                left &= __builtin_shufflevector(flags, flags, 0, 0, 1, 1, 2, 2, 3, 3);
                right &= __builtin_shufflevector(flags, flags, 4, 4, 5, 5, 6, 6, 7, 7);
            }
            const Words value = in_.format() == kFp32Mode ? flushed(from[i]) : from[i];
            Words* halves = unit_.backend.dst.write((address & ~3U) + i).halves;
            halves[0] = blend(left, __builtin_shufflevector(value, value, 0, 0, 1, 1, 2, 2, 3, 3), halves[0]);
            halves[1] = blend(right, __builtin_shufflevector(value, value, 4, 4, 5, 5, 6, 6, 7, 7), halves[1]);
        }
        unit_.backend.dst_ready[address / Dst::kBlockRows] = thread_.time + kDstWriteCycles;
    }

    NPU_LANES_INLINE void load_immediate() {
        const uint32_t half = field(in_.word, 0, 16);
        uint32_t value = half;
        uint32_t kept = 0;
        switch (in_.format()) {
        case 0: value = half << 16; break;
        case 1: value = half >> 15 << 31 | (((half & 0x7fff) << 13) + ((kBias - 15) << kMantissaBits)); break;
        case 2: break;
        case 4: value = static_cast<uint32_t>(int32_t{static_cast<int16_t>(half)}); break;
        case 8:
            value = half << 16;
            kept = 0xffff;
            break;
        case 10: kept = 0xffff'0000; break;
        default: require_form(false);
        }
        const Register& old = kept != 0 ? read(in_.moved()) : unit_.registers[kZero];
        write(in_.moved(), NPU_PART((old[i] & kept) | value));
    }

    NPU_LANES_INLINE void multiply_and_add() {
        const Opcode opcode = opcode_of(in_.word);
        Register a;
        Register c;
        const Register* b = nullptr;
        bool is_plain = true;
        if (opcode == Opcode::SfpMulI || opcode == Opcode::SfpAddI) {
            const Register& d = read(in_.d());
            a.fill(splat(field(in_.word, 8, 16) << 16));
            b = opcode == Opcode::SfpMulI ? &d : &unit_.registers[kOne];
            c = opcode == Opcode::SfpMulI ? unit_.registers[kZero] : d;
        } else {
            require_form(opcode != Opcode::SfpAdd || in_.a() == kOne || in_.b() == kOne);
            require_form(opcode != Opcode::SfpMul || in_.c() == kZero);
            const Register& first = read(in_.a());
            const Register& third = read(in_.c());
            b = &read(in_.b());
            is_plain = in_.a() == kOne || in_.b() == kOne || in_.c() == kZero;
            for (unsigned i = 0; i < kParts; ++i) {
                a[i] = first[i] ^ field(in_.word, 0, 1) << 31;
                c[i] = third[i] ^ field(in_.word, 1, 1) << 31;
            }
        }
        Register result;
        if (!is_plain || !multiply_or_add(a, *b, c, blackhole_, result)) {
            blackhole_ ? multiply_add<true>(a, *b, c, result) : multiply_add<false>(a, *b, c, result);
        }
        write(in_.d(), NPU_PART(result[i]));
        finish_late(1U << in_.d());
    }

    NPU_LANES_INLINE void add_integers() {
        const uint32_t mode = in_.mode();
        require_form(mode <= 10 && mode % 4 != 3);
        const Register& c = read(in_.c());
        const Register& d = unit_.registers[in_.d()];
        if (flag(mode, 0)) {
            write(in_.d(), NPU_PART(c[i] + static_cast<uint32_t>(in_.immediate())));
        } else {
            read(in_.d(), false);
            write(in_.d(), NPU_PART(flag(mode, 1) ? c[i] - d[i] : c[i] + d[i]));
        }
        if (!flag(mode, 2)) {
            narrow_flags(NPU_PART(flag(mode, 3) ? as<Integers>(d[i]) >= 0 : as<Integers>(d[i]) < 0));
        }
    }

    NPU_LANES_INLINE void shift() {
        const uint32_t mode = in_.mode();
        require_form(flag(mode, 0) || (!flag(mode, 2) && in_.immediate() == 0));
        const Register& counts = flag(mode, 0) ? unit_.registers[kZero] : read(in_.c());
        const Register& values = flag(mode, 2) ? read(in_.c()) : read(in_.d(), false);
        Register result;
        for (unsigned i = 0; i < kParts; ++i) {
            const Words count = counts[i] + static_cast<uint32_t>(in_.immediate());
            const Words back = -count & 31;
            const Words right =
                flag(mode, 1) ? as<Words>(as<Integers>(values[i]) >> as<Integers>(back)) : values[i] >> back;
            result[i] = as<Integers>(count) < 0 ? right : values[i] << (count & 31);
        }
        write(in_.d(), NPU_PART(result[i]));
    }

    /// Mode 1 leaves the smaller in VD, in the order of sign and magnitude.
    NPU_LANES_INLINE void swap() {
        require_form(in_.d() <= kMinusOne);
        const bool always = in_.mode() == 0;
        Register c = read(in_.c(), always);
        Register d = read(in_.d(), always);
        for (unsigned i = 0; i < kParts; ++i) {
            const Integers both_negative = as<Integers>(c[i] & d[i]) >> 31;
            const Integers swaps = always ? ~Integers{} : (as<Integers>(c[i]) < as<Integers>(d[i])) ^ both_negative;
            const Words change = (c[i] ^ d[i]) & as<Words>(swaps);
            c[i] ^= change;
            d[i] ^= change;
        }
        if (in_.c() < VectorUnit::kWritable) {
            write(in_.c(), NPU_PART(c[i]));
        }
        if (in_.d() < VectorUnit::kWritable) {
            write(in_.d(), NPU_PART(d[i]));
        }
        finish_late(0);
    }

    NPU_LANES_INLINE void rotate() {
        require_form(in_.mode() == 3);
        const Register& c = read(in_.c(), false);
        write(in_.d(), NPU_PART(__builtin_shufflevector(c[i], c[i], 7, 0, 1, 2, 3, 4, 5, 6)));
        finish_late(1U << in_.d());
    }

    /// In each group of four registers, part i of register j changes places with part j of register i.
    NPU_LANES_INLINE void transpose() {
        for (unsigned first = 0; first < VectorUnit::kWritable; first += kParts) {
            const Register old[] = {read(first), read(first + 1), read(first + 2), read(first + 3)};
            for (unsigned j = 0; j < kParts; ++j) {
                write(first + j, NPU_PART(old[i][j]));
            }
        }
    }

    NPU_LANES_INLINE void configure() {
        constexpr unsigned kLaneConfig = 15;
        const unsigned target = in_.d();
        require_form(target >= kMinusOne && (in_.mode() == 0 || target == kMinusOne || target == kLaneConfig));
        require_defined(VectorUnit::kFlagsBit);
        uint32_t value = target == kMinusOne ? kSign | kFloatOne : 0;
        if (in_.mode() == 0) {
            value = read(0, false)[0][0];
        }
        for (unsigned i = 0; i < kParts; ++i) {
            if ((in_.mode() == 0 && any(unit_.registers[0][i] != value)) ||
                (!unit_.all_enabled && any(~unit_.flags[i]))) {
                refuse("it is modelled only with all lanes enabled and alike");
            }
        }
        if (target == kLaneConfig) {
            require_form(value == 0);
            unit_.undefined &= ~VectorUnit::kLaneConfigBit;
        } else {
            unit_.registers[target].fill(splat(value));
            unit_.undefined &= ~(1U << target);
        }
    }

    NPU_LANES_INLINE void change_flags() {
        const uint32_t mode = in_.mode();
        if (opcode_of(in_.word) == Opcode::SfpEnCc) {
            require_form(mode == 10 || (mode == 0 && in_.immediate() == 0));
            const bool set = mode == 0 || flag(in_.word, 13);
            if (mode == 10) {
                unit_.uses_flags = flag(in_.word, 12);
                unit_.undefined &= ~VectorUnit::kFlagsBit;
            }
            unit_.flags.fill(Integers{} - (set ? 1 : 0));
            unit_.all_enabled = set || !unit_.uses_flags;
            return;
        }
        require_defined(VectorUnit::kFlagsBit);
        if (!unit_.uses_flags) {
            refuse("it is modelled only with the lane flags in use");
        }
        if (opcode_of(in_.word) == Opcode::SfpCompC) {
            for (Integers& flags : unit_.flags) {
                flags = ~flags;
            }
            unit_.all_enabled = false;
            return;
        }
        const Register& c = read(in_.c());
        const int32_t invert = flag(mode, 2) ? -1 : 0;
        narrow_flags(NPU_PART((flag(mode, 1) ? c[i] != 0 : as<Integers>(c[i]) < 0) ^ invert));
    }

    /// Those that take a float apart, or put one together.
    NPU_LANES_INLINE void change_field() {
        const uint32_t mode = in_.mode();
        const unsigned to = in_.d();
        const auto immediate = static_cast<uint32_t>(in_.immediate());
        const Register& c = read(in_.c());
        uint32_t mask = kExponent;
        unsigned position = kMantissaBits;
        switch (opcode_of(in_.word)) {
        case Opcode::SfpExExp:
            require_form(mode <= 2 || mode == 10);
            write(to, NPU_PART(exponent_of(c[i]) - (flag(mode, 0) ? 0 : kBias)));
            if (flag(mode, 1)) {
                narrow_flags(NPU_PART((as<Integers>(unit_.registers[to][i]) < 0) ^ (flag(mode, 3) ? -1 : 0)));
            }
            return;
        case Opcode::SfpExMan: write(to, NPU_PART((c[i] & kMantissa) | (mode == 0 ? kHiddenBit : 0))); return;
        case Opcode::SfpDivP2:
            require_form(immediate + 128 < 256);
            if (mode == 1) {
                const uint32_t added = immediate << kMantissaBits;
                write(to, NPU_PART(exponent_of(c[i]) == 255 ? c[i] : (c[i] & ~mask) | ((c[i] + added) & mask)));
            } else {
                write(to, NPU_PART((c[i] & ~mask) | (immediate << position & mask)));
            }
            return;
        case Opcode::SfpSetMan: mask = kMantissa; break;
        case Opcode::SfpSetSgn:
            mask = kSign;
            position = 31;
            break;
        default: break;
        }
        require_form(mode == 1 || (mode != 3 && immediate == 0));
        if (mode == 1) {
            write(to, NPU_PART((c[i] & ~mask) | (immediate << position & mask)));
            return;
        }
        const Register& d = read(to);
        const unsigned distance = mask == kExponent && mode == 0 ? position : 0;
        write(to, NPU_PART((c[i] & ~mask) | (d[i] << distance & mask)));
    }

    NPU_LANES_INLINE void change_bits() {
        const uint32_t mode = in_.mode();
        const unsigned to = in_.d();
        const Register& c = read(in_.c());
        const Register& d = unit_.registers[to];
        switch (opcode_of(in_.word)) {
        case Opcode::SfpMov:
            require_form(mode != 3);
            if (mode == 2) {
                unit_.registers[to] = c;
            } else {
                write(to, NPU_PART(c[i] ^ mode << 31));
            }
            break;
        case Opcode::SfpAbs:
            if (mode == 1) {
                write(to, NPU_PART(c[i] > (kSign | kExponent) ? c[i] : c[i] & ~kSign));
            } else {
                write(to, NPU_PART(as<Integers>(c[i]) < 0 ? -c[i] : c[i]));
            }
            break;
        case Opcode::SfpNot: write(to, NPU_PART(~c[i])); break;
        case Opcode::SfpCast:
            write(to, NPU_PART(as<Words>(to_floats(as<Integers>(c[i] & ~kSign))) | (c[i] & kSign)));
            break;
        case Opcode::SfpLz: count_zeros(c); break;
        default: {
            const Opcode opcode = opcode_of(in_.word);
            const uint32_t common = opcode == Opcode::SfpXor ? 0 : ~0U;
            const uint32_t different = opcode == Opcode::SfpAnd ? 0 : ~0U;
            read(to);
            write(to, NPU_PART((c[i] & d[i] & common) | ((c[i] ^ d[i]) & different)));
        }
        }
    }

    NPU_LANES_INLINE void count_zeros(const Register& from) {
        require_form(in_.mode() != 6);
        Register result;
        for (unsigned i = 0; i < kParts; ++i) {
            const auto value = as<Integers>(flag(in_.mode(), 2) ? from[i] & ~kSign : from[i]);
            result[i] = as<Words>(smaller(31 - top_bit(value & INT32_MAX), Integers{} + 32) & (value >= 0));
        }
        write(in_.d(), NPU_PART(result[i]));
        if (flag(in_.mode(), 1)) {
            narrow_flags(NPU_PART(result[i] != 32));
        }
    }
};

NPU_LANES_INLINE void run(VectorUnit* unit, Thread* thread, uint32_t instruction) {
    Execution(*unit, *thread, instruction).run();
}

}  // namespace

VectorUnit::VectorUnit(Backend& backend) : backend(backend) {
    undefined |= (2U << kLastProgrammable) - (1U << kMinusOne);
    // As in Dst, a NaN shows where a value from before power-on is used.
    for (unsigned index = 0; index < kWritable; ++index) {
        registers[index].fill(splat(kQuietNan));
    }
    registers[kWritable].fill(splat(kRegister8));
    registers[kOne].fill(splat(kFloatOne));
    for (unsigned i = 0; i < kParts; ++i) {
        registers[kLaneNumbers][i] = (Words{0, 1, 2, 3, 4, 5, 6, 7} + i * kLanes) * 2;
    }
}

void VectorUnit::execute(Thread& thread, uint32_t instruction) {
    call_vectorised<run>(backend.avx2, this, &thread, instruction);
    thread.time += backend.delay();
    backend.occupy(thread, kVector, thread.time + kLatency);
    ++backend.counters.vector_cycles;
}

}  // namespace npu::sim::tensix
