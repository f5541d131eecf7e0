// The host's access to a chip's tiles, through the windows that the driver lends. It needs no code on the chip.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "targets/tensix/card/floorplan.h"
#include "targets/tensix/card/port.h"

namespace npu::tensix {

/// Calls take turns. A failure is an Error that names the cause and the cure, but not the device.
class Bus {
public:
    /// Checks the driver's release and the kind of card, takes the card's lock, and powers the chip up. It finishes
    /// a reset that an earlier user left unfinished.
    explicit Bus(std::unique_ptr<Port> port);

    [[nodiscard]] Chip chip() const { return chip_; }
    [[nodiscard]] Port& port() const { return *port_; }

    /// Any bytes of a tile's memory, or one of its registers. Writes arrive in order, and before any later read.
    void read(Tile tile, uint64_t address, Bytes data);
    void write(Tile tile, uint64_t address, ConstBytes data);

    template <class T>
    T load(Tile tile, uint64_t address) {
        T value = {};
        read(tile, address, std::as_writable_bytes(std::span(&value, 1)));
        return value;
    }

    template <class T>
    void store(Tile tile, uint64_t address, const T& value) {
        write(tile, address, std::as_bytes(std::span(&value, 1)));
    }

    /// By linear address. On a card, reading like this is slow.
    void read_dram(const Floorplan& plan, uint64_t address, Bytes data);
    void write_dram(const Floorplan& plan, uint64_t address, ConstBytes data);

    Telemetry read_telemetry();
    Floorplan read_floorplan() { return make_floorplan(chip_, read_telemetry(), is_real()); }

    /// Stops every RISC-V of every core.
    void hold_cores(const Floorplan& plan);

    /// Has the driver reset the whole chip, and waits until it is back. Its memories are lost. No pages may
    /// be pinned and no write at close be registered, since the driver would then touch a chip that is not restored.
    void reset_chip();

private:
    struct Window {
        bool is_bulk = true;  // write-combined and unordered, else neither
        std::optional<uint32_t> id = {};
        uint64_t offset = 0;
        std::optional<Tile> tile = {};
        uint64_t base = 0;
    };

    [[nodiscard]] bool is_real() const { return port_->transport() == "chip"; }
    /// Returns false if the driver takes no requests, since it waits for the end of a reset.
    [[nodiscard]] bool claim();
    void power_up();
    void pause(std::chrono::milliseconds time) const;
    void finish_reset();
    [[nodiscard]] uint64_t window_bytes() const;
    /// Returns the port's offset for the address.
    uint64_t aim(Window& window, Tile tile, uint64_t address);
    void read_through(Window& window, Tile tile, uint64_t address, Bytes data);
    void write_through(Window& window, Tile tile, uint64_t address, ConstBytes data);
    void write_part_of_word(Window& window, Tile tile, uint64_t address, ConstBytes data);
    void flush(Window& window, Tile tile, uint64_t address);

    std::unique_ptr<Port> port_;
    Chip chip_;
    bool is_claimed_ = false;
    bool has_reported_power_ = false;
    Window registers_ = {.is_bulk = false};
    Window bulk_;
    std::vector<Window> banks_ = std::vector<Window>(device::kMostBanks);
};

}  // namespace npu::tensix
