// Joins the driver and the chip behind one lock.
#include "sim/tensix/simulator.h"

#include <mutex>
#include <stdexcept>

#include "sim/tensix/board/driver.h"
#include "sim/tensix/chip/chip.h"

namespace npu::sim::tensix {

struct Simulator::Board {
    explicit Board(const Options& options) : chip(options), driver(chip) {}

    /// A thread that advances in a loop would starve the others of a plain mutex, so a waiter holds the door.
    std::unique_lock<std::mutex> enter() {
        const std::scoped_lock waiting(door);
        return std::unique_lock(mutex);
    }

    std::mutex door;
    std::mutex mutex;
    Chip chip;
    Driver driver;
};

Simulator::Simulator(Options options) : options_(options), board_(std::make_unique<Board>(options)) {}

Simulator::~Simulator() = default;

Description Simulator::description() const {
    return board_->chip.description();
}

int Simulator::open() {
    const auto lock = board_->enter();
    return board_->driver.open();
}

void Simulator::close() {
    const auto lock = board_->enter();
    board_->driver.close();
}

int Simulator::ioctl(uint32_t request, void* argument) {
    const auto lock = board_->enter();
    return board_->driver.ioctl(request, argument);
}

void Simulator::read(uint64_t offset, std::span<std::byte> bytes) {
    const auto lock = board_->enter();
    board_->driver.read(offset, bytes);
}

void Simulator::write(uint64_t offset, std::span<const std::byte> bytes) {
    const auto lock = board_->enter();
    board_->driver.write(offset, bytes);
}

State Simulator::advance(uint64_t cycles) {
    const auto lock = board_->enter();
    return board_->chip.advance(cycles);
}

std::string Simulator::fault() const {
    const auto lock = board_->enter();
    return board_->chip.fault();
}

std::string Simulator::sleepers() const {
    const auto lock = board_->enter();
    return board_->chip.sleepers();
}

Counters Simulator::counters() const {
    const auto lock = board_->enter();
    return board_->chip.counters();
}

void Simulator::hang(uint32_t core) {
    const auto lock = board_->enter();
    if (core >= board_->chip.grid().cores()) {
        throw std::invalid_argument("the card has no such core to hang");
    }
    board_->chip.core(core).hang();
}

}  // namespace npu::sim::tensix
