// Sizes the buffers in SHRAM. What each needs is what Vela's allocator gives it on a U65.
#include "sim/ethosu/checks/fit.h"

#include <algorithm>
#include <string>

#include "sim/ethosu/multiples.h"

namespace npu::sim::ethosu {
namespace {

/// Every block is made of these.
constexpr Shape kMicroblock{2, 2, 8};
constexpr uint32_t kPixelAlignment = 8;  // bytes
constexpr uint32_t kFirstTableBank = kBanks - kTableBanks;

/// A buffer holds two blocks, one filling while the other is used, and grows by `granule` banks.
uint32_t banks_for(uint32_t block_bytes, uint32_t granule) {
    return round_up(2 * divide_up(block_bytes, kBankBytes), granule);
}

uint32_t ifm_block_side(const Axis& axis, uint32_t outputs, Upscale upscale) {
    uint32_t side = (outputs - 1) * axis.stride + std::min(axis.size, kSubkernelSide);
    if (upscale != Upscale::None) {
        side = divide_up(side + (upscale == Upscale::Nearest ? 1 : 0), 2);
    }
    return round_up(side, kMicroblock.width);
}

uint32_t ifm_banks(const Operation& operation) {
    const Kernel& kernel = operation.kernel;
    const uint32_t bytes = operation.ifm.type.bytes;
    uint32_t depth = operation.block.depth;
    if (operation.sums_over_depth()) {
        depth = std::min(operation.ifm.shape.depth, bytes == 2 || kernel.is_part_kernel_first ? 16U : 32U);
    }
    const uint32_t pixels = ifm_block_side(kernel.y, operation.block.height, kernel.upscale) *
                            ifm_block_side(kernel.x, operation.block.width, kernel.upscale);
    return banks_for(pixels * round_up(depth * bytes, kPixelAlignment), bytes == 4 ? 16 : 8);
}

uint32_t accumulator_banks(const Operation& operation) {
    // A single row of output takes one row of accumulators, although a block has two.
    const bool is_one_row = operation.ofm.shape.height == 1 && operation.kernel.y.size == 1;
    const uint32_t count = (is_one_row ? 1 : operation.block.height) * operation.block.width * operation.block.depth;
    return operation.accumulator == Accumulator::Int40 ? banks_for(count * 5, 20) : banks_for(count * 4, 16);
}

void check_buffer(const char* name, uint32_t start, uint32_t end, uint32_t banks) {
    if (start + banks > end) {
        throw Fault(std::string("the block does not fit SHRAM: the ") + name + " needs " + std::to_string(banks) +
                    " banks between " + std::to_string(start) + " and " + std::to_string(end));
    }
}

}  // namespace

void check_fit(const Operation& operation) {
    const Shape& block = operation.block;
    require(block.height % kMicroblock.height == 0 && block.width % kMicroblock.width == 0 &&
                block.depth % kMicroblock.depth == 0,
            "the block is not a multiple of 2 x 2 x 8");
    const ShramLayout& layout = operation.shram;
    require(layout.ifm_end <= kFirstTableBank, "IB_END reaches into the banks of the look-up tables");
    const uint32_t banks = ifm_banks(operation);
    // A single element takes no buffer, even if it comes from memory.
    if (operation.reads_ifm2() && operation.ifm2.shape != Shape{}) {
        check_buffer("IFM", kOutputBanks, layout.ifm2_start, banks);
        check_buffer("IFM2", layout.ifm2_start, layout.ifm_end, banks);
    } else {
        check_buffer("IFM", kOutputBanks, layout.ifm_end, banks);
    }
    if (operation.kind != Kind::Elementwise) {
        require(layout.ifm_end <= layout.accumulators_start, "IB_END lies past AB_START");
        check_buffer("accumulator buffer", layout.accumulators_start, kFirstTableBank, accumulator_banks(operation));
    }
}

}  // namespace npu::sim::ethosu
