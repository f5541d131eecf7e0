// The port to our simulator, which plays the kernel driver too.
#include <system_error>

#include "runtime/error.h"
#include "sim/tensix/simulator.h"
#include "targets/tensix/card/port.h"

namespace npu::tensix {
namespace {

using sim::tensix::Simulator;
using sim::tensix::State;

/// Short enough that other threads soon get their turn, even when every core multiplies.
constexpr uint64_t kCyclesPerTurn = 20'000;

class SimulatorPort final : public Port {
public:
    explicit SimulatorPort(std::shared_ptr<Simulator> simulator) : simulator_(std::move(simulator)) {
        if (const int result = simulator_->open(); result < 0) {
            throw std::system_error(-result, std::generic_category());
        }
    }
    ~SimulatorPort() override { simulator_->close(); }

    [[nodiscard]] std::string_view transport() const override { return "sim"; }

    int control(uint32_t request, void* argument) override { return -simulator_->ioctl(request, argument); }
    void read(uint64_t offset, Bytes data) override { simulator_->read(offset, data); }
    void write(uint64_t offset, ConstBytes data) override { simulator_->write(offset, data); }

    bool advance() override {
        const State state = simulator_->advance(kCyclesPerTurn);
        if (state == State::Faulted) {
            throw Error("the simulator stopped: {}", simulator_->fault());
        }
        return state == State::Running;
    }

    [[nodiscard]] std::string why_still() const override { return simulator_->sleepers(); }

    [[nodiscard]] uint64_t cycles_per_turn() const override { return kCyclesPerTurn; }

    bool reopen() override {
        simulator_->close();
        return simulator_->open() >= 0;
    }

private:
    std::shared_ptr<Simulator> simulator_;
};

}  // namespace

std::unique_ptr<Port> open_simulator_port(std::shared_ptr<Simulator> simulator) {
    return std::make_unique<SimulatorPort>(std::move(simulator));
}

}  // namespace npu::tensix
