// MVMUL, MOVA2D, ZEROACC, SETRWC and INCRWC.
#include "sim/tensix/coprocessor/matrix_unit.h"

namespace npu::sim::tensix {
namespace {

constexpr uint64_t kLatency = 5;

NPU_LANES_INLINE void copy_block(const Row* from, Row* to, bool flushes) {
    for (uint32_t row = 0; row < Dst::kBlockRows; ++row) {
        for (unsigned half = 0; half < 2; ++half) {
            const Words value = from[row].halves[half];
            to[row].halves[half] = flushes ? value & ~as<Words>(exponent_of(value) == 0) : value;
        }
    }
}

}  // namespace

Source::Bank& MatrixUnit::bank(unsigned which) const {
    Source& source = backend_.sources[which];
    return source.banks[source.matrix_bank];
}

/// The wait for a bank is at the wait gate, so the thread's later instructions come after the unpacking too.
void MatrixUnit::receive_bank(Thread& thread, unsigned which) {
    uint64_t& known = thread.known[kUnpacker0 + which];
    known = std::max(known, bank(which).epoch);
    thread.stall_until(bank(which).since);
}

void MatrixUnit::release_banks(Thread& thread, uint32_t instruction) {
    for (unsigned which = 0; which < 2; ++which) {
        if (!flag(instruction, 22 + which)) {
            continue;
        }
        Source::Bank& released = bank(which);
        thread.registers.require(own::kKeepBanks);
        if (!released.filled || released.epoch > thread.known[kUnpacker0 + which]) {
            hazard("it gives back a bank of Src{} that the matrix unit may not have yet", "AB"[which]);
        }
        released.filled = false;
        released.since = thread.time + 1;
        backend_.sources[which].matrix_bank ^= 1;
        backend_.released = true;
        ready_[which] = 0;
    }
}

Format MatrixUnit::format_of(const Thread& thread, unsigned which) const {
    if (backend_.options.blackhole && thread.registers[own::kExplicitFormatA + which] == 0) {
        return bank(which).format;
    }
    const uint32_t forced = backend_.registers[shared::kFormatOverride];
    if (which == 0 && flag(forced, 4)) {
        return format_from(field(forced, 0, 4));
    }
    return format_from(field(backend_.registers[shared::kFormats], 17 + 4 * which, 4));
}

uint32_t MatrixUnit::address_mode(uint32_t instruction) const {
    return backend_.options.blackhole ? field(instruction, 14, 3) : field(instruction, 15, 2);
}

void MatrixUnit::issue(Thread& thread) {
    thread.stall_until(free_);
    free_ = thread.time + 1 + backend_.delay();
    backend_.occupy(thread, kMatrix, free_ - 1 + kLatency);
}

/// Issues an instruction that writes a block of Dst, and gives the block's first row.
uint32_t MatrixUnit::write_block(Thread& thread, uint32_t instruction, bool reads) {
    backend_.registers.require(shared::kDstAccess);
    const uint32_t row = thread.dst_row(field(instruction, 0, 10));
    if (row % Dst::kBlockRows != 0) {
        refuse("Dst row {} does not start a block of 8", row);
    }
    uint64_t& ready = backend_.dst_ready[row / Dst::kBlockRows];
    if (reads) {
        thread.stall_until(ready);
    }
    issue(thread);
    ready = thread.time + kDstWriteCycles;
    backend_.use_dst(thread, kMatrix, true, row, Dst::kBlockRows);
    return row;
}

bool MatrixUnit::multiply(Thread& thread, uint32_t instruction) {
    if (!bank(0).filled || !bank(1).filled) {
        return false;
    }
    receive_bank(thread, 0);
    receive_bank(thread, 1);
    const uint32_t row = write_block(thread, instruction, true);

    const Registers& registers = backend_.registers;
    if (!flag(registers[shared::kFormats], 29) || registers[shared::kZeroFlags] != 0 ||
        flag(registers[shared::kFormatOverride], 4)) {
        refuse("it is modelled only with a 32-bit Dst, subnormals flushed and no format overridden");
    }
    const Format a_format = format_of(thread, 0);
    const Format b_format = format_of(thread, 1);
    if ((a_format == Format::Fp16) != (b_format == Format::Fp16)) {
        refuse("FP16 can't be multiplied by a format with 8-bit exponents");
    }
    const uint32_t a_row = thread.rwc_sources[0].value;
    const uint32_t b_row = thread.rwc_sources[1].value;
    if (a_row % kColumns != 0 || b_row % Dst::kBlockRows != 0) {
        refuse("SrcA row {} must be a multiple of 16, and SrcB row {} of 8", a_row, b_row);
    }
    const auto prepare = [&](auto* all, unsigned which, uint32_t part, uint32_t first_row, Format format) {
        if (!flag(ready_[which], part) || all[part].format != format) {
            take_apart(all[part], &bank(which).rows[first_row], format, backend_.avx2);
            ready_[which] |= 1U << part;
        }
        return &all[part];
    };
    const Product product = {prepare(a_, 0, a_row / kColumns, a_row, a_format),
                             prepare(b_, 1, b_row / Dst::kBlockRows, b_row, b_format),
                             (thread.phase + thread.registers[own::kFidelityBase]) % 4, !backend_.options.blackhole};
    if (!backend_.options.broken_matrix) {
        accumulate(product, backend_.dst, row, backend_.avx2);
    }
    ++backend_.counters.matrix_cycles;
    thread.apply_address_mode(address_mode(instruction), true);
    release_banks(thread, instruction);
    return true;
}

bool MatrixUnit::move_to_dst(Thread& thread, uint32_t instruction) {
    if (!bank(0).filled) {
        return false;
    }
    receive_bank(thread, 0);
    const uint32_t row = write_block(thread, instruction, false);
    const uint32_t from = field(instruction, 17, 6) + thread.rwc_sources[0].value;
    if (!flag(instruction, 13) || format_of(thread, 0) != Format::Tf32) {
        refuse("it is modelled only for 8 rows of TF32");
    }
    if (from % Dst::kBlockRows != 0 || from >= kSourceRows) {
        refuse("SrcA has no block of 8 at row {}", from);
    }
    call_vectorised<copy_block>(backend_.avx2, &bank(0).rows[from], backend_.dst.write(row, Dst::kBlockRows) + row,
                                backend_.registers[shared::kZeroFlags] == 0);
    thread.apply_address_mode(address_mode(instruction), true);
    return true;
}

void MatrixUnit::clear_dst(Thread& thread, uint32_t instruction) {
    const bool all = flag(instruction, 19);
    if (!flag(instruction, 20) || (all && flag(instruction, 0))) {
        refuse("it is modelled only for all of Dst or a half");
    }
    const uint32_t first = field(instruction, 0, 1) * Dst::kRows / 2;
    const uint32_t count = all ? Dst::kRows : Dst::kRows / 2;
    issue(thread);
    backend_.use_dst(thread, kMatrix, true, first, count);
    backend_.dst.clear(first, count);
}

void MatrixUnit::set_counters(Thread& thread, uint32_t instruction) {
    thread.stall_until(free_);
    Counter* const counters[] = {&thread.rwc_sources[0], &thread.rwc_sources[1], &thread.rwc_dst};
    for (unsigned index = 0; index < 3; ++index) {
        const uint32_t value = field(instruction, 6 + 4 * index, 4);
        if (!flag(instruction, index)) {
            continue;
        }
        if (flag(instruction, 18 + index)) {
            counters[index]->step(value, true, false, index == 2 ? Dst::kAddresses : kSourceRows);
        } else {
            counters[index]->set(value);
        }
    }
    if (flag(instruction, 3)) {
        thread.phase = 0;
    }
    thread.rwcs_defined |= field(instruction, 0, 4) & ~field(instruction, 18, 3);
    release_banks(thread, instruction);
}

void MatrixUnit::add_to_counters(Thread& thread, uint32_t instruction) const {
    thread.stall_until(free_);
    thread.rwc_sources[0].step(field(instruction, 6, 4), false, false, kSourceRows);
    thread.rwc_sources[1].step(field(instruction, 10, 4), false, false, kSourceRows);
    thread.rwc_dst.step(field(instruction, 14, 4), flag(instruction, 20), false, Dst::kAddresses);
}

}  // namespace npu::sim::tensix
