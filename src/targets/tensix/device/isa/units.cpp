// Writes the coprocessor's configuration.
#include "targets/tensix/device/isa/units.h"

#include "targets/tensix/device/firmware/core.h"

namespace npu::tensix::device {
namespace {

// Fields
constexpr uint32_t kUncompressed = 1 << 4;  // of a descriptor
constexpr uint32_t kFullSpeed = 2 << 4, kTransposes = 1 << 8;
constexpr uint32_t kUncompressedContext = 1, kContextGoesToDst = 1 << 4;
constexpr uint32_t kAddressesAllOfSourceA = 1 << 2;
constexpr uint32_t kWideDst = 3 << 29;
constexpr uint32_t kPacksUncompressed = 1;
constexpr uint32_t kFirstOfA = 1 << 7, kFirstOfB = 1 << 15, kNextPhase = 1 << 13;  // of an AddressMode
constexpr uint32_t kFirstY = 1 << 5, kNextZ = 1 << 12;                             // of a PackMode
/// Unpacker 0 counts its output from four rows before the first.
constexpr uint32_t kOutputStart = 4 * kDstRowElements;

/// Shared registers are written from a thread's scalar registers, so a batch needs only one wait for those.
template <uint32_t... Index>
struct Shared {
    template <class... Value>
    NPU_INLINE static void write(Value... value) {
        uint32_t half = 0;
        ((issue(set_half_register(half, value & 0xffff)), issue(set_half_register(half + 1, value >> 16)), half += 2),
         ...);
        issue_wait<Wait::Scalar, stall_while(kScalarBusy)>();
        write_from<0, Index...>();
        issue_wait<Wait::Configuration, kScalarNop>();
    }

    template <uint32_t From, uint32_t First, uint32_t... Rest>
    NPU_INLINE static void write_from() {
        issue<write_shared_register(First, From)>();
        if constexpr (sizeof...(Rest) != 0) {
            write_from<From + 1, Rest...>();
        }
    }
};

/// For those that are written once.
void write_shared(uint32_t index, uint32_t value) {
    if (index != kNoRegister) {
        issue(set_half_register(0, value & 0xffff));
        issue(set_half_register(1, value >> 16));
        issue_wait<Wait::Scalar, stall_while(kScalarBusy)>();
        issue(write_shared_register(index, 0));
        issue_wait<Wait::Configuration, kScalarNop>();
    }
}

NPU_INLINE void write_own(uint32_t index, uint32_t value) {
    if (index != kNoRegister) {
        issue(set_thread_register(index, value));
    }
}

void clear_unused_registers() {
    for (const UnusedUnpackerRegisters& unused : kCoprocessor.unused) {
        for (uint32_t word = 0; word < 2; ++word) {
            write_shared(unused.descriptor_end + word, 0);
            write_shared(unused.fifo + word, 0);
        }
        write_shared(unused.output_base, 0);
    }
    write_shared(kCoprocessor.unused_offset, 0);
    write_shared(kCoprocessor.unused_output_steps, 0);
}

void define_mode(AddressMode mode, uint32_t sources, uint32_t dst) {
    const auto number = static_cast<uint32_t>(mode);
    write_own(kCoprocessor.source_modes + number * kCoprocessor.source_mode_step, sources);
    write_own(kCoprocessor.dst_modes + number, dst);
    write_own(kCoprocessor.bias_modes + number, 0);
}

NPU_INLINE uint32_t number_of(Format format) {
    return static_cast<uint32_t>(format);
}

/// The units address L1 in units of 16 bytes, and skip one for a header.
NPU_INLINE uint32_t unit_address(uint32_t address) {
    return address / 16 - 1;
}

template <uint32_t Packer>
NPU_INLINE void set_up_packer(const PackerOutput& output) {
    constexpr PackerRegisters kRegisters = kCoprocessor.packers[Packer];
    Shared<kRegisters.first + 1, kRegisters.first + 2, kRegisters.first + 3, kRegisters.dst_row>::write(
        unit_address(output.address + Packer * output.share_bytes),
        kPacksUncompressed | number_of(output.format) << 4 |
            (output.accumulates ? kCoprocessor.accumulate_in_formats : 0),
        output.accumulates ? kCoprocessor.accumulate : 0, output.first_row + Packer * output.share_rows);
    if constexpr (Packer + 1 < kCoprocessor.packer_count) {
        set_up_packer<Packer + 1>(output);
    }
}

}  // namespace

void start_thread() {
    write_own(kStateRegister, 0);
    write_own(kDstOffsetRegister, 0);
    if constexpr (kIsBlackhole) {
        // Formats come from the configuration, as on Wormhole, and not from what was last unpacked.
        write_own(kCoprocessor.implied_formats, 1);
        write_own(kCoprocessor.implied_formats + 1, 1);
    }
    write_own(kCoprocessor.address_mode_bank, 0);
    write_own(kCoprocessor.source_a_set, kAddressesAllOfSourceA);
    write_own(kCoprocessor.keep_banks, 0);
    if (!kIsBlackhole || setup().is_vendors_simulator == 0) {
        write_own(kCoprocessor.fidelity_base, 0);
    }
    write_own(kCoprocessor.unpack_contexts, 0);

    define_mode(AddressMode::Stay, 0, 0);
    define_mode(AddressMode::NextRows, 8 << 8, 0);
    define_mode(AddressMode::NextFace, kFirstOfB | 16, 0);
    define_mode(AddressMode::NextPhase, kFirstOfB | kFirstOfA, kNextPhase);
    issue<kClearMatrixCounters>();

    write_own(kCoprocessor.pack_modes + static_cast<uint32_t>(PackMode::NextY), 4);
    write_own(kCoprocessor.pack_modes + static_cast<uint32_t>(PackMode::NextZ), kFirstY | kNextZ);
    issue<set_piece(Counters::Packer, kDstRowElements)>();
}

void start_coprocessor() {
    start_thread();
    if (setup().is_vendors_simulator == 0) {
        clear_unused_registers();
    }
    write_shared(kOverridesRegister, 0);
    write_shared(kCoprocessor.unpackers[0].offset, 0);
    write_shared(kCoprocessor.unpackers[1].mode + 1, kUncompressedContext);
    write_shared(kCoprocessor.add_output_counters, 1 << 8);
    write_shared(kCoprocessor.output_steps, 0);
    write_shared(kCoprocessor.pack_strides + 1, kDstRowElements * sizeof(float));
    write_shared(kCoprocessor.pack_output_strides, 0);
    write_shared(kCoprocessor.pack_output_base, 0);
    write_shared(kCoprocessor.pack_reads, 1);  // 32 bits an element
    write_shared(kCoprocessor.edge_rows, 0);
    write_shared(kCoprocessor.edge_mask, 0xffff);
    write_shared(kCoprocessor.dst_access, 0);
    for (uint32_t packer = 0; packer < kCoprocessor.packer_count; ++packer) {
        write_shared(kCoprocessor.packers[packer].first, 0);
        write_shared(kCoprocessor.packers[packer].counters, 1 << 8);
    }
    set_up_matrix_unit(Format::Tf32, false);
    drain();
}

void set_up_unpacker_a(const UnpackerInput& input, Format output, uint32_t piece, UnpackTo to, uint32_t first_row) {
    constexpr UnpackerRegisters kRegisters = kCoprocessor.unpackers[0];
    wait_for_unpackers();
    write_own(kCoprocessor.source_a_set, to == UnpackTo::Dst ? 0 : kAddressesAllOfSourceA);
    issue<clear_y(Counters::UnpackerA)>();
    issue<clear_z(Counters::UnpackerA)>();
    Shared<kRegisters.descriptor, kRegisters.descriptor + 1, kRegisters.mode, kRegisters.mode + 1, kRegisters.base,
           kRegisters.output_strides, kCoprocessor.output_start,
           kCoprocessor.row_length>::write(number_of(input.format) | kUncompressed, input.lines | 1U << 16,
                                           number_of(output) | kFullSpeed |
                                               (to == UnpackTo::TransposedSource ? kTransposes : 0),
                                           kUncompressedContext | (to == UnpackTo::Dst ? kContextGoesToDst : 0),
                                           unit_address(input.address), piece * bytes_of(output),
                                           kOutputStart + first_row * kDstRowElements, input.line);
}

void set_up_unpacker_b(const UnpackerInput& input, Format output, uint32_t piece) {
    constexpr UnpackerRegisters kRegisters = kCoprocessor.unpackers[1];
    wait_for_unpackers();
    issue<clear_y(Counters::UnpackerB)>();
    issue<clear_z(Counters::UnpackerB)>();
    Shared<kRegisters.descriptor, kRegisters.descriptor + 1, kRegisters.mode, kRegisters.base,
           kRegisters.output_strides>::write(number_of(input.format) | kUncompressed | input.line << 16,
                                             input.lines | 1U << 16, number_of(output) | kFullSpeed,
                                             unit_address(input.address), piece * bytes_of(output));
}

void move_unpackers(uint32_t a, uint32_t b) {
    wait_for_unpackers();
    Shared<kCoprocessor.unpackers[0].base, kCoprocessor.unpackers[1].base>::write(unit_address(a), unit_address(b));
}

void set_up_matrix_unit(Format format, bool moves_bits) {
    wait_for_matrix_unit();
    Shared<kFormatsRegister, kZeroFlagsRegister>::write(number_of(format) << 17 | number_of(format) << 21 | kWideDst,
                                                        moves_bits ? 1U : 0U);
}

void set_up_packers(const PackerOutput& output) {
    wait_for_packers();
    issue<clear_y(Counters::Packer)>();
    issue<clear_z(Counters::Packer)>();
    constexpr uint32_t kQuarterRowBytes = kDstRowElements * sizeof(float) / 4;
    Shared<kCoprocessor.pack_strides>::write(output.y_rows * kQuarterRowBytes << kCoprocessor.pack_y_stride_shift);
    set_up_packer<0>(output);
}

}  // namespace npu::tensix::device
