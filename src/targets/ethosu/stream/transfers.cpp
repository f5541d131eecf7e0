// The rules for the DMA, and the bytes that a transfer touches.
#include "program/sizes.h"
#include "targets/ethosu/stream/state.h"

namespace npu::ethosu {
namespace {

/// Transfers that may be under way at once, as Vela counts on when it leaves a wait out.
constexpr uint32_t kU65QueueLength = 2;
constexpr uint32_t kU85QueueLength = 4;

struct Side {
    const char* name;
    Code region;
    Code address;
    Code row_stride;  // a U85's
    Code plane_stride;
};

constexpr Side kSource = {"the DMA's source", Code::DmaSourceRegion, Code::DmaSource, Code::DmaSourceStride0,
                          Code::DmaSourceStride1};
constexpr Side kDestination = {"the DMA's destination", Code::DmaDestinationRegion, Code::DmaDestination,
                               Code::DmaDestinationStride0, Code::DmaDestinationStride1};

struct Transfer {
    DmaMode mode = DmaMode::Linear;  // the greater of the two sides'
    int64_t length = 0;
    int64_t rows = 1;
    int64_t planes = 1;
};

DmaMode mode_of(const Registers& registers, const Side& side) {
    return static_cast<DmaMode>(field::kDmaMode.of(registers[side.region]));
}

Transfer read_transfer(const Registers& registers) {
    Transfer transfer;
    transfer.mode = std::max(mode_of(registers, kSource), mode_of(registers, kDestination));
    transfer.length = static_cast<int64_t>(registers[Code::DmaLength]);
    if (transfer.mode >= DmaMode::Rows) {
        transfer.rows = static_cast<int64_t>(registers[Code::DmaSize0]);
    }
    if (transfer.mode == DmaMode::Planes) {
        transfer.planes = static_cast<int64_t>(registers[Code::DmaSize1]);
    }
    if (transfer.length == 0 || transfer.rows == 0 || transfer.planes == 0) {
        refuse("the DMA's length and sizes must not be 0");
    }
    return transfer;
}

int64_t forward_stride(const Registers& registers, Code code) {
    const int64_t stride = registers.stride(code);
    if (stride < 0) {
        refuse("the DMA has a negative stride, {}", stride);
    }
    return stride;
}

/// A count has 16 bits and a step at most 58, so the product is checked. A result past every address is cut short.
int64_t times(int64_t count, int64_t step) {
    int64_t product = 0;
    return __builtin_mul_overflow(count, step, &product) ? kAddressLimit : std::min(product, kAddressLimit);
}

/// A U65 has a mode for each side, and one pair of gaps: a side skips the first after every row if it has rows, and
/// also the second after every plane if it has planes.
int64_t u65_extent(const Registers& registers, const Transfer& transfer, const Side& side) {
    const DmaMode mode = mode_of(registers, side);
    const int64_t row_step = transfer.length + (mode >= DmaMode::Rows ? forward_stride(registers, Code::DmaSkip0) : 0);
    const int64_t plane_step =
        transfer.rows * row_step + (mode == DmaMode::Planes ? forward_stride(registers, Code::DmaSkip1) : 0);
    return times(transfer.planes - 1, plane_step) + times(transfer.rows - 1, row_step) + transfer.length;
}

/// A U85 has one mode, and a pair of strides for each side.
int64_t u85_extent(const Registers& registers, const Transfer& transfer, const Side& side) {
    if (u85::kDmaIndexed.of(registers[side.region]) != 0) {
        refuse("{} is indexed, so data would choose its addresses", side.name);
    }
    int64_t extent = transfer.length;
    if (transfer.mode >= DmaMode::Rows) {
        extent += times(transfer.rows - 1, forward_stride(registers, side.row_stride));
    }
    if (transfer.mode == DmaMode::Planes) {
        extent += times(transfer.planes - 1, forward_stride(registers, side.plane_stride));
    }
    return extent;
}

int64_t extent_of(const State& state, const Transfer& transfer, const Side& side) {
    return state.is_u85 ? u85_extent(state.registers, transfer, side) : u65_extent(state.registers, transfer, side);
}

void touch_side(State& state, const Transfer& transfer, const Side& side, bool is_written) {
    const auto first = static_cast<int64_t>(state.registers[side.address]);
    const uint32_t region = field::kRegion.of(state.registers[side.region]);
    state.touch(side.name, region, first, first + extent_of(state, transfer, side), is_written);
}

/// The slots that a transfer into the NPU fills from end to end.
uint8_t filled_slots(const State& state, const Transfer& transfer) {
    if (transfer.mode != DmaMode::Linear) {
        refuse("a DMA into the NPU's own memory must be linear");
    }
    // Here a U65 takes the region's number as a set of cores.
    const uint32_t all_cores = (1U << state.chip.cores()) - 1;
    if (!state.is_u85 && (state.registers[kDestination.region] & all_cores) != all_cores) {
        refuse("a DMA into SHRAM must reach every core");
    }
    const uint64_t tables = state.is_u85 ? 0 : u65::kTablesOffset;
    const uint64_t first = state.registers[kDestination.address];
    const uint64_t end = first + static_cast<uint64_t>(extent_of(state, transfer, kDestination));
    if (first < tables || end > tables + kTableBytes) {
        refuse("a DMA into the NPU's own memory must stay in the look-up tables, bytes {} to {}, but takes {} to {}",
               tables, tables + kTableBytes, first, end);
    }
    return Tables::slots(divide_up<uint64_t>(first - tables, kTableSlotBytes), (end - tables) / kTableSlotBytes);
}

}  // namespace

void check_transfer(State& state) {
    const Transfer transfer = read_transfer(state.registers);
    if (field::kDmaInternal.of(state.registers[kSource.region]) != 0) {
        refuse("a DMA out of the NPU's own memory could read what another job left there");
    }
    touch_side(state, transfer, kSource, false);

    uint8_t filled = 0;
    if (field::kDmaInternal.of(state.registers[kDestination.region]) != 0) {
        filled = filled_slots(state, transfer);
    } else {
        touch_side(state, transfer, kDestination, true);
    }
    state.tables.start_transfer(filled, state.is_u85 ? kU85QueueLength : kU65QueueLength);
}

}  // namespace npu::ethosu
