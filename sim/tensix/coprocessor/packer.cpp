// PACR: addresses, conversions and timing.
#include "sim/tensix/coprocessor/packer.h"

#include <bit>

namespace npu::sim::tensix {
namespace {

using Adc = AddressCounters;

/// A packer writes a granule a cycle, or adds one atomically in five (L1.md). Each of Blackhole's four read interfaces
/// is taken to be as fast as one packer.
constexpr uint64_t kAccumulateCycles = 5;
/// From its last read of Dst until the data is in L1. An estimate.
constexpr uint64_t kLatency = 12;

struct Move {
    const Packers::Setup* setup;
    const Dst* dst;
    uint32_t row;
    uint32_t row_step;
    uint32_t count;
    uint8_t* output;
};

NPU_LANES_INLINE void pack_lanes(const Packers::Setup& setup, Words value, uint8_t* output) {
    if (setup.output == Format::Fp16) {
        using Halves = uint16_t __attribute__((vector_size(16)));
        const Words narrow = narrowed(value);
        store(output, __builtin_convertvector(narrow >> 31 << 15 | (narrow >> 13 & 0x7fff), Halves));
        return;
    }
    if (setup.accumulates) {
        const auto sum = as<Words>(as<Floats>(flushed(load<Words>(output))) + as<Floats>(flushed(value)));
        value = (sum & ~kSign) > kExponent ? splat(kQuietNan) : flushed(sum);
    }
    store(output, value);
}

NPU_LANES_INLINE void move_rows(const Move* given) {
    const Move move = *given;
    const Packers::Setup setup = *move.setup;
    const size_t element_bytes = bytes_of(setup.output);
    for (uint32_t done = 0; done < move.count; done += kLanes) {
        const Words value = move.dst->read(move.row + done / kColumns * move.row_step).halves[done / kLanes % 2];
        pack_lanes(setup, value, move.output + done * element_bytes);
    }
}

}  // namespace

Packers::Setup Packers::read_setup() const {
    const Registers& registers = backend_.registers;
    const bool blackhole = backend_.options.blackhole;
    registers.require(shared::kFormatOverride, shared::kFormats, shared::kZeroFlags, shared::kDstAccess,
                      shared::kEdgeRows, shared::kPackOutputBase);
    if (registers[shared::kPackRead] != 1 || registers[shared::kEdgeMask] != 0xffff) {
        refuse("only a 32-bit Dst, with no column masked, is modelled");
    }
    const uint32_t formats = registers[shared::kPackFormats];
    const uint32_t accumulation = registers[shared::kPackAccumulate];
    const uint32_t plane_rows = field(registers[shared::kPackCounters], 8, 8);
    if (!flag(formats, 0)) {
        refuse("compressed output is not modelled");
    }
    if (plane_rows == 0 || plane_rows > kColumns) {
        refuse("pack_reads_per_xy_plane is {}, and must be 1 to 16", plane_rows);
    }
    for (unsigned packer = 1; !blackhole && packer < addresses_.size(); ++packer) {
        if (registers[shared::kPackFormats + packer] != formats ||
            registers[shared::kPackAccumulate + packer] != accumulation ||
            field(registers[shared::kPackCounters + packer], 8, 8) != plane_rows) {
            refuse("packer {} is not set up like packer 0, which is not modelled", packer);
        }
    }
    const Strides xy(registers[shared::kPackStridesXy], blackhole, sizeof(float));
    const Strides zw(registers[shared::kPackStridesZw], blackhole, sizeof(float));
    const Setup setup = {format_from(field(formats, 4, 4)), flag(accumulation, blackhole ? 19 : 21), xy.second,
                         zw.first, zw.second};
    if (setup.accumulates && setup.output != Format::Fp32) {
        refuse("accumulation in L1 is modelled for FP32 only");
    }
    return setup;
}

Packers::Shape Packers::shape_of(const Thread& thread, uint32_t instruction) const {
    const Adc& adc = thread.adcs[2];
    const uint32_t select = field(instruction, 8, 4);
    const uint32_t count = adc[Adc::kLastX] + 1;
    const uint32_t first =
        adc[Adc::kY] * setup_.y_stride + adc[Adc::kZ] * setup_.z_stride + adc[Adc::kW] * setup_.w_stride;
    if (adc[Adc::kX] != 0 || first % kColumns != 0) {
        refuse("packing from the middle of a row is not modelled");
    }
    const uint32_t row = first / kColumns;
    if (!backend_.options.blackhole) {
        if ((select == 1 || select == 3 || select == 15) && std::has_single_bit(count) && count >= kLanes &&
            count <= kColumns * kColumns) {
            return {static_cast<unsigned>(std::bit_width(select)), flag(instruction, 1) ? 0 : count, row, 1};
        }
    } else if (select == 1 && (count == kLanes || count == kColumns)) {
        return {1, count, row, 1};
    } else if (count == kColumns) {
        switch (select) {
        case 0: return {1, 4 * count, row, 1};
        case 3: return {1, 2 * count, row, 1};
        case 5: return {1, 2 * count, row, 2};
        case 10: return {1, 2 * count, row + 1, 2};
        default: break;
        }
    }
    refuse("{} elements with the selection {:#x} are not modelled", count, select);
}

void Packers::start_output(const Thread& thread, unsigned packers) {
    const Registers& registers = backend_.registers;
    const Adc& adc = thread.adcs[2];
    if ((adc[Adc::kOutputZ] | adc[Adc::kOutputW] | (backend_.options.blackhole ? 0 : adc[Adc::kOutputY])) != 0) {
        refuse("of the output's counters, only Blackhole's Y is modelled");
    }
    // An address leaves out a tile's header, of one granule. The top bit of the first makes the others relative to it.
    const uint32_t first = registers[shared::kPackAddress] + 1;
    for (unsigned packer = 0; packer < packers; ++packer) {
        uint32_t granule = registers[shared::kPackAddress + packer] + 1 + (packer != 0 && flag(first, 31) ? first : 0);
        if (adc[Adc::kOutputY] != 0) {
            granule += adc[Adc::kOutputY] * (registers[shared::kPackOutputStridesXy] >> 16) / L1::kGranule;
        }
        addresses_[packer] = granule * L1::kGranule;
    }
    open_packers_ = packers;
    backend_.packers_used = std::max(backend_.packers_used, packers);
}

void Packers::move(Thread& thread, unsigned packer, const Shape& shape) {
    const uint32_t row = Dst::row_at(shape.first_row + backend_.registers[shared::kPackRow + packer]);
    const uint32_t rows = (shape.count - 1) / kColumns * shape.row_step + 1;
    if (row + rows > Dst::kRows) {
        refuse("{} rows from row {} run past the end of Dst", rows, row);
    }
    backend_.use_dst(thread, kPacker, false, row, rows);
    thread.stall_until(backend_.dst_ready[row / Dst::kBlockRows]);

    const uint32_t bytes = shape.count * bytes_of(setup_.output);
    const Move move = {&setup_,        &backend_.dst, row,
                       shape.row_step, shape.count,   backend_.use_l1(thread, kPacker, addresses_[packer], bytes)};
    call_vectorised<move_rows>(backend_.avx2, &move);
    addresses_[packer] += bytes;
    backend_.counters.packed_bytes += bytes;
}

void Packers::pack(Thread& thread, uint32_t instruction) {
    thread.registers.require(own::kState);
    if ((backend_.reconfigured & bit_of(kPacker)) != 0) {
        setup_ = read_setup();
        backend_.reconfigured &= ~bit_of(kPacker);
    }
    Adc& adc = thread.adcs[2];
    adc.require_defined();
    const Shape shape = shape_of(thread, instruction);
    if (open_packers_ == 0) {
        start_output(thread, shape.packers);
    } else if (open_packers_ != shape.packers) {
        refuse("it continues the output of {} packers with {}", open_packers_, shape.packers);
    }
    for (unsigned packer = 0; packer < shape.packers && shape.count != 0; ++packer) {
        move(thread, packer, shape);
    }
    if (flag(instruction, 0) || flag(instruction, 1)) {
        open_packers_ = 0;
    }

    const uint32_t elements = backend_.options.blackhole ? std::min(shape.count, kColumns) : shape.count;
    const uint64_t granules = elements * bytes_of(setup_.output) / L1::kGranule;
    thread.stall_until(start_);
    start_ = std::max(thread.time + 1, end_);
    end_ = start_ + granules * (setup_.accumulates ? kAccumulateCycles : 1) + backend_.delay();
    backend_.occupy(thread, kPacker, end_ + kLatency);

    const uint32_t mode = thread.registers[own::kPackMode + field(instruction, 15, 2)];
    adc.step(Adc::kY, field(mode, 0, 4), flag(mode, 4), flag(mode, 5));
    adc.step(Adc::kOutputY, field(mode, 6, 4), false, flag(mode, 11));
    adc.step(Adc::kZ, field(mode, 12, 1), false, flag(mode, 13));
    adc.step(Adc::kOutputZ, field(mode, 14, 1), false, flag(mode, 15));
}

}  // namespace npu::sim::tensix
