// Our simulated chip as the board's compute array.
#include <atomic>

#include "sim/et/board/array.h"

namespace npu::sim::et {
namespace {

class ChipArray final : public ComputeArray {
public:
    ChipArray(BoardMemory& memory, const Options& options) : chip_(memory.dram(), {options.seed, options.timing}) {}

    [[nodiscard]] LaunchResult run(const Launch& launch, const std::stop_token& abort) override {
        std::atomic<bool> aborted = false;
        const std::stop_callback relay(abort, [&] { aborted = true; });
        return chip_.run(launch, aborted);
    }

private:
    Chip chip_;
};

}  // namespace

std::unique_ptr<ComputeArray> make_chip_array(BoardMemory& memory, const Options& options) {
    return std::make_unique<ChipArray>(memory, options);
}

}  // namespace npu::sim::et
