// Hands the system calls to a simulator instead of the kernel.
#include "targets/et/card/simulator_port.h"

#include <system_error>

namespace npu::et {
namespace {

class SimulatorPort final : public Port {
public:
    explicit SimulatorPort(std::shared_ptr<sim::et::Simulator> simulator) : simulator_(std::move(simulator)) {
        if (const int result = simulator_->open(); result < 0) {
            throw std::system_error(-result, std::generic_category());
        }
    }
    ~SimulatorPort() override { simulator_->close(); }

    [[nodiscard]] std::string transport() const override {
        return simulator_->options().sysemu.empty() ? "sim" : "sysemu";
    }
    [[nodiscard]] int control(uint32_t request, void* argument) override {
        return simulator_->ioctl(request, argument);
    }
    [[nodiscard]] Bytes map(size_t size) override { return simulator_->map(size); }
    void poll(std::optional<std::chrono::milliseconds> limit) override { simulator_->poll(limit); }
    void interrupt() override { simulator_->interrupt(); }
    void keep(uint64_t address, uint64_t size) override { simulator_->keep(address, size); }
    void forget(uint64_t address) override { simulator_->forget(address); }
    [[nodiscard]] std::string finding() const override { return simulator_->finding(); }

private:
    std::shared_ptr<sim::et::Simulator> simulator_;
};

}  // namespace

std::unique_ptr<Port> open_simulator_port(std::shared_ptr<sim::et::Simulator> simulator) {
    return std::make_unique<SimulatorPort>(std::move(simulator));
}

}  // namespace npu::et
