// Our simulated chip as the board's compute array.
#include <atomic>
#include <stdexcept>

#include "sim/et/board/array.h"

namespace npu::sim::et {

#ifdef __x86_64__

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

#else

std::unique_ptr<ComputeArray> make_chip_array(BoardMemory& /*memory*/, const Options& /*options*/) {
    throw std::runtime_error("the ET-SoC-1 simulator needs an x86-64 CPU");
}

#endif

}  // namespace npu::sim::et
