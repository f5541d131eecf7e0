// The slow path of loads and stores.
#include "sim/et/chip/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "sim/et/chip/fault.h"
#include "sim/et/chip/random.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

/// A stack pointer further below the stack than this belongs to a kernel that has moved to a stack of its own.
constexpr uint64_t overflow_reach = 64 << 10;

void require_stack(const Hart& hart, uint64_t address) {
    const uint64_t pointer = hart.x[2];
    if (hart.stack_bottom - pointer - 1 < overflow_reach && address >= pointer && address < hart.stack_bottom) {
        violation(address, "stack overflow: the store to {:#x} is {} bytes below the hart's stack", address,
                  hart.stack_bottom - address);
    }
}

uint32_t bytes_in_first_line(uint64_t address, uint32_t bytes) {
    return std::min<uint32_t>(bytes, line_bytes - address % line_bytes);
}

}  // namespace

Memory::Memory(Engine& engine, Dram& dram, const ChipOptions& options)
    : coherence(engine, !options.coherent_memory),
      dram_(dram.bytes(Dram::base, Dram::size).data()),
      options_(options) {}

void Memory::start(Timing* timing) {
    timing_ = timing;
    coherence.start();
}

Place Memory::nowhere(uint64_t address) {
    if (address >> 30 == 3) {
        not_modelled("striped scratchpad addresses", address);
    }
    return {address};
}

void Memory::fill_with_junk(LineNumber line) {
    Random random(options_.seed ^ uint64_t{line} << 32);
    std::array<uint64_t, line_bytes / 8> junk{};
    if (!options_.coherent_memory) {
        std::ranges::generate(junk, [&] { return random.next(); });
    }
    std::memcpy(&scratchpads_[size_t{line - first_scratchpad_line} * line_bytes], junk.data(), line_bytes);
    coherence.touch(line);
}

template <Path path, Access access>
std::byte* Memory::reach(Hart& hart, uint64_t address) {
    // The timing model must see every access, so with it the tags get a bit that keeps the quick path from matching.
    const uint64_t tag = address / line_bytes | (timing_ != nullptr ? CheckedLine::timed : 0);
    CheckedLine& checked = hart.checked[tag % Hart::checked_lines];
    const Place place = locate(hart, address);
    if (place.bytes == nullptr || (access == Access::Atomic && path == Path::Local && in_scratchpad(place.line))) {
        trap(access == Access::Load ? Cause::LoadFault : Cause::StoreFault, address);
    }

    if (path == Path::Cached && timing_ != nullptr &&
        (access == Access::Load ? checked.readable : checked.writable) == tag) {
        timing_->access(hart, place.line, path, access);
        return place.bytes;
    }

    if constexpr (access == Access::Load) {
        coherence.read(hart, place, path);
    } else {
        require_stack(hart, address);
        coherence.write(hart, place, path);
    }
    if constexpr (path == Path::Cached) {
        // A fence leaves the stack's lines writable, which spares most stores the slow path.
        if (const uint32_t slot = 1U << tag % Hart::checked_lines; access == Access::Store) {
            hart.writable_slots = hart.on_stack(address) ? hart.writable_slots & ~slot : hart.writable_slots | slot;
        }
        const bool writable = access == Access::Store || checked.writable == tag;
        checked = {tag, writable ? tag : CheckedLine::none, place.bytes - address % line_bytes};
    } else if (access == Access::Store) {
        hart.unfenced_store = address;
    }
    if (timing_ != nullptr) {
        timing_->access(hart, place.line, path, access);
    }
    return place.bytes;
}

template std::byte* Memory::reach<Path::Cached, Access::Load>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Cached, Access::Store>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Local, Access::Load>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Local, Access::Store>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Local, Access::Atomic>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Global, Access::Load>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Global, Access::Store>(Hart&, uint64_t);
template std::byte* Memory::reach<Path::Global, Access::Atomic>(Hart&, uint64_t);

void Memory::load(Hart& hart, uint64_t address, void* to, uint32_t bytes) {
    const uint32_t first = bytes_in_first_line(address, bytes);
    std::memcpy(to, reach<Path::Cached, Access::Load>(hart, address), first);
    if (first < bytes) {
        std::memcpy(static_cast<std::byte*>(to) + first, reach<Path::Cached, Access::Load>(hart, address + first),
                    bytes - first);
    }
}

void Memory::store(Hart& hart, uint64_t address, const void* from, uint32_t bytes) {
    const uint32_t first = bytes_in_first_line(address, bytes);
    std::memcpy(reach<Path::Cached, Access::Store>(hart, address), from, first);
    if (first < bytes) {
        std::memcpy(reach<Path::Cached, Access::Store>(hart, address + first),
                    static_cast<const std::byte*>(from) + first, bytes - first);
    }
}

void Memory::land(const Hart& hart, Flight& flight) {
    if (flight.serial != coherence.serial()) {
        for (uint64_t rest = flight.rows; rest != 0; rest &= rest - 1) {
            const uint64_t address = row_address(flight.address, flight.stride, std::countr_zero(rest));
            coherence.require_unwritten(locate(hart, address), flight.serial);
        }
    }
    flight.rows = 0;
}

}  // namespace npu::sim::et
