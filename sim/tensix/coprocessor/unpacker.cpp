// UNPACR: addresses, conversions and timing.
#include "sim/tensix/coprocessor/unpacker.h"

namespace npu::sim::tensix {
namespace {

using Adc = AddressCounters;

/// Unpacker 0 counts its output from four rows before the first.
constexpr uint32_t kSkippedElements = 4 * kColumns;
constexpr uint64_t kIssueCycles = 2;
/// From its last read of L1 until the data is in place. An estimate.
constexpr uint64_t kLatency = 8;
constexpr uint32_t kSlowestShift = 4;

struct Move {
    const Unpackers::Setup* setup;
    const uint8_t* input;
    const uint8_t* exponents;
    Row* rows;  ///< Of the whole bank, or of Dst.
    uint32_t first_row;
    uint32_t count;
};

/// A sign and 7 bits of magnitude, whose top bit has the shared exponent. A negative zero stands for minus infinity.
NPU_LANES_INLINE Words from_bfp8(Words datum, uint32_t shared_exponent) {
    const Words size = datum & 0x7f;
    const Words sign = datum >> 7 << 31;
    const Words scaled = as<Words>(to_floats(as<Integers>(size))) + ((shared_exponent - kBias - 6) << kMantissaBits);
    return size == 0 ? as<Words>(as<Integers>(sign) >> 8) : sign | (scaled & ~kSign);
}

NPU_LANES_INLINE Words convert(const Unpackers::Setup& setup, const uint8_t* input, uint32_t shared_exponent) {
    using Halves = uint16_t __attribute__((vector_size(16)));
    switch (setup.input) {
    case Format::Fp16: {
        const Words half = __builtin_convertvector(load<Halves>(input), Words);
        return half >> 15 << 31 | (half & 0x7fff) << 13;
    }
    case Format::Bf16: return __builtin_convertvector(load<Halves>(input), Words) << 16;
    case Format::Bfp8: {
        const auto low = load<uint32_t>(input);
        const auto high = load<uint32_t>(input + 4);
        const Words spread = Words{low, low, low, low, high, high, high, high} >> Words{0, 8, 16, 24, 0, 8, 16, 24};
        return from_bfp8(spread & 0xff, shared_exponent);
    }
    default: break;
    }
    const auto value = load<Words>(input);
    switch (setup.output) {
    case Format::Fp16: return narrowed(value);
    case Format::Bf16: return flushed(value) & 0xffff'0000;
    default: return setup.to_dst ? value : value & 0xffff'e000;
    }
}

NPU_LANES_INLINE void move_rows(const Move* move) {
    const Unpackers::Setup setup = *move->setup;
    const size_t element_bytes = bytes_of(setup.input);
    for (uint32_t done = 0, index = 0; done < move->count; done += kColumns, ++index) {
        const uint32_t columns = std::min(move->count - done, kColumns);
        const uint8_t* input = move->input + done * element_bytes;
        uint8_t padded[sizeof(Row)];
        if (columns < kColumns) [[unlikely]] {
            std::memset(padded, 0, sizeof padded);
            input = static_cast<uint8_t*>(std::memcpy(padded, input, columns * element_bytes));
        }
        const uint32_t exponent = move->exponents != nullptr ? move->exponents[index] : 0;
        const Words left = convert(setup, input, exponent);
        const Words right = convert(setup, input + kLanes * element_bytes, exponent);
        const uint32_t row = move->first_row + index;
        if (columns == kColumns && !setup.transposes) {
            move->rows[row].halves[0] = left;
            move->rows[row].halves[1] = right;
            continue;
        }
        uint32_t values[kColumns];
        store(values, left);
        store(values + kLanes, right);
        auto* first = reinterpret_cast<uint32_t*>(move->rows) + size_t{row} * kColumns;
        size_t step = 1;
        if (setup.transposes) {
            first -= size_t{row % kColumns} * (kColumns - 1);
            step = kColumns;
        }
#pragma GCC unroll 4
        for (uint32_t column = 0; column < columns; ++column) {
            first[column * step] = values[column];
        }
    }
}

}  // namespace

Unpackers::Setup Unpackers::read_setup(unsigned which) const {
    const Registers& registers = backend_.registers;
    const bool blackhole = backend_.options.blackhole;
    const uint32_t descriptor = registers[shared::kDescriptor + which];
    const uint32_t dimensions = registers[shared::kDimensions + which];
    const uint32_t mode = registers[shared::kUnpackMode + which];
    const uint32_t context = registers[shared::kUnpackContext + which];
    if (!flag(context, 0)) {
        refuse("compressed input is not modelled");
    }

    Setup setup{};
    setup.input = format_from(field(descriptor, 0, 4));
    setup.output = format_from(field(mode, 0, 4));
    setup.to_dst = flag(context, 4);
    setup.transposes = flag(mode, 8);
    const bool converts = setup.input == Format::Fp32 ? setup.output != Format::Bfp8
                                                      : setup.input == setup.output && setup.input != Format::Tf32;
    const bool fits = setup.to_dst ? bytes_of(setup.output) == 4 && !setup.transposes : setup.output != Format::Fp32;
    if (!converts || !fits) {
        refuse("unpacking format {} as format {} into {} is not modelled", field(descriptor, 0, 4), field(mode, 0, 4),
               setup.to_dst ? "Dst" : "Src");
    }

    setup.line = which == 0 ? field(registers[shared::kUnpackLine], 0, 16) : descriptor >> 16;
    setup.plane = setup.line * field(dimensions, 0, 8);
    setup.volume = setup.plane * std::max(field(dimensions, 16, 8), 1U);
    if (setup.input == Format::Bfp8) {
        constexpr uint32_t kElementsAGranule = kColumns * L1::kGranule;
        setup.exponent_bytes = (setup.volume + kElementsAGranule - 1) / kElementsAGranule * L1::kGranule;
    }
    const uint32_t shift = field(mode, 16, 12);
    if (flag(mode, 9) ? shift == 0 || setup.input == Format::Bfp8 : shift != 0) {
        refuse("shifted columns, and tileize mode with BFP8 or without a stride, are not modelled");
    }
    setup.gather_bytes = shift * L1::kGranule;

    setup.output_z = Strides(registers[shared::kUnpackStridesZw + which], blackhole, bytes_of(setup.output)).first;
    if (which == 0) {
        setup.output_y = Strides(registers[shared::kUnpackStridesXy], blackhole, bytes_of(setup.output)).second;
        setup.first_output = field(registers[shared::kUnpackOutput], 0, 16) - kSkippedElements;
        if (registers[shared::kUnpackAddsCounters] == 0 && !setup.to_dst) {
            setup.output_y = setup.output_z = 0;
        }
    }

    // Blackhole ignores the throttle unless told otherwise, and reads 128 bytes a cycle.
    const uint32_t throttle = setup.gather_bytes != 0 ? 2 : field(mode, 4, 2);
    if (throttle == 3 && !blackhole) {
        refuse("throttle mode 3 is undefined");
    }
    setup.speed_shift = kSlowestShift + (blackhole ? 3 : throttle);
    return setup;
}

uint32_t Unpackers::first_output_row(const Thread& thread, unsigned which, uint32_t count) const {
    const Setup& setup = unpackers_[which].setup;
    const Adc& adc = thread.adcs[which];
    if (adc[Adc::kOutputW] != 0 || (which == 1 && adc[Adc::kOutputY] != 0)) {
        refuse("the output's W counter, and unpacker 1's Y, are not modelled");
    }
    if ((thread.registers[own::kSourceASet] == 0) != setup.to_dst) {
        refuse("SRCA_SET_SetOvrdWithAddr must be set for Src, and clear for Dst");
    }
    const uint32_t first =
        setup.first_output + adc[Adc::kOutputY] * setup.output_y + adc[Adc::kOutputZ] * setup.output_z;
    const uint32_t room = (setup.to_dst ? Dst::kRows : kSourceRows) * kColumns;
    if (first % kColumns != 0 || first >= room || count > room - first) {
        refuse("{} elements from element {} do not start a row, or do not fit in {}", count,
               static_cast<int32_t>(first), setup.to_dst ? "Dst" : "a Src bank");
    }
    if (which == 0 && !setup.to_dst && count > kColumns) {
        const uint32_t burst = std::max((1U << setup.speed_shift) / (kColumns * bytes_of(setup.input)), 1U);
        if (first / kColumns % burst != 0) {
            refuse("SrcA takes bursts of {} rows, and may drop those that start at row {}", burst, first / kColumns);
        }
    }
    return first / kColumns;
}

void Unpackers::move(Thread& thread, unsigned which, uint32_t count) {
    const Setup& setup = unpackers_[which].setup;
    const Adc& adc = thread.adcs[which];
    const auto unit = static_cast<Unit>(kUnpacker0 + which);
    const uint32_t element_bytes = bytes_of(setup.input);

    Source& source = backend_.sources[which];
    Move move = {&setup,
                 nullptr,
                 nullptr,
                 source.banks[source.unpacker_bank].rows.data(),
                 first_output_row(thread, which, count),
                 count};
    if (setup.to_dst) {
        const uint32_t rows = (count + kColumns - 1) / kColumns;
        backend_.use_dst(thread, unit, true, move.first_row, rows);
        move.rows = backend_.dst.write(move.first_row, rows);
    }

    // A base address leaves out a tile's header, of one granule.
    const uint32_t offset = which == 0 ? backend_.registers[shared::kUnpackOffset] : 0;
    const uint32_t base = (backend_.registers[shared::kUnpackBase + which] + offset + 1) * L1::kGranule;
    const uint64_t first = adc[Adc::kX] + uint64_t{adc[Adc::kY]} * setup.line + uint64_t{adc[Adc::kZ]} * setup.plane +
                           uint64_t{adc[Adc::kW]} * setup.volume;
    uint64_t address = uint64_t{base} + setup.exponent_bytes + first * element_bytes;
    if ((setup.transposes || setup.gather_bytes != 0 || setup.input == Format::Bfp8) && address % L1::kGranule != 0) {
        refuse("this mode needs its input on a multiple of 16 bytes, and not at {:#x}", address);
    }
    if (setup.input == Format::Bfp8) {
        move.exponents = backend_.use_l1(thread, unit, base + first / kColumns, (count + kColumns - 1) / kColumns);
    }

    uint32_t run = count;
    if (setup.gather_bytes != 0) {
        run = backend_.options.blackhole ? 2 * kColumns : kColumns;
    }
    for (uint32_t done = 0; done < count; done += run) {
        move.count = std::min(run, count - done);
        move.input = backend_.use_l1(thread, unit, address, move.count * element_bytes);
        call_vectorised<move_rows>(backend_.avx2, &move);
        address += setup.gather_bytes;
        move.first_row += run / kColumns;
    }
}

/// Gives the cycle at which the data is in place. The thread goes on once the unpacker has started its previous work.
uint64_t Unpackers::schedule(Thread& thread, unsigned which, uint32_t bytes, uint64_t bank_free) {
    Unpacker& own = unpackers_[which];
    const Unpacker& other = unpackers_[1 - which];
    thread.stall_until(own.start);
    thread.time += kIssueCycles - 1;
    const uint64_t cycles = ((bytes - 1) >> own.setup.speed_shift) + 1 + backend_.delay();
    own.start = std::max({thread.time + 1, own.end, bank_free});
    // They share L1's ports, and together get the speed of one, unless one of them runs at the slowest.
    const bool contend = std::min(own.setup.speed_shift, other.setup.speed_shift) > kSlowestShift;
    if (contend && own.start < other.end && other.start < own.start + cycles) {
        own.start = other.end;
    }
    own.end = own.start + cycles;
    return own.end + kLatency;
}

bool Unpackers::unpack(Thread& thread, uint32_t instruction) {
    const unsigned which = field(instruction, 23, 1);
    const auto unit = static_cast<Unit>(kUnpacker0 + which);
    Source& source = backend_.sources[which];
    Source::Bank& bank = source.banks[source.unpacker_bank];
    if (bank.filled) {
        return false;
    }
    if (!flag(instruction, 0) || !flag(instruction, 7)) {
        refuse("only the form with Last and MultiContextMode is modelled");
    }
    thread.registers.require(own::kState, own::kUnpackContexts);
    Setup& setup = unpackers_[which].setup;
    if ((backend_.reconfigured & bit_of(unit)) != 0) {
        setup = read_setup(which);
        backend_.reconfigured &= ~bit_of(unit);
    }
    Adc& adc = thread.adcs[which];
    adc.require_defined();
    if (adc[Adc::kX] > adc[Adc::kLastX]) {
        refuse("the first X, {}, is beyond the last, {}", adc[Adc::kX], adc[Adc::kLastX]);
    }
    const uint32_t count = adc[Adc::kLastX] - adc[Adc::kX] + 1;
    const uint32_t bytes = count * bytes_of(setup.input);
    const uint64_t end = schedule(thread, which, bytes, bank.since);
    backend_.occupy(thread, unit, end);
    move(thread, which, count);
    backend_.counters.unpacked_bytes += bytes;

    adc.step(Adc::kZ, field(instruction, 15, 2));
    adc.step(Adc::kY, field(instruction, 17, 2));
    adc.step(Adc::kOutputZ, field(instruction, 19, 2));
    adc.step(Adc::kOutputY, field(instruction, 21, 2));
    if (flag(instruction, 6)) {
        bank.filled = true;
        bank.since = end;
        bank.epoch = backend_.epoch++;
        bank.format = setup.output;
        source.unpacker_bank ^= 1;
        backend_.released = true;
    }
    return true;
}

}  // namespace npu::sim::tensix
