// The timing model's part of the NoCs: packets go from router to router, and queue for links, DRAM and PCIe.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/tensix/chip/agenda.h"
#include "sim/tensix/noc/transfer.h"

namespace npu::sim::tensix {

class Noc;

class Links {
public:
    Links(Noc& noc, const Architecture& architecture, const Grid& grid, uint64_t bank_bytes);

    /// These schedule the transfer's further steps.
    void start(Transfer& transfer, uint64_t time);
    void respond(Transfer& transfer, Place from, uint64_t time);
    /// `Step::Hop` or `Step::Arrive`.
    void handle(const Event& event);

private:
    /// For each link of a router, the cycle from which it is free.
    struct Router {
        uint64_t in = 0;
        uint64_t out = 0;
        uint64_t along_x = 0;
        uint64_t along_y = 0;
        uint64_t multicast_channel = 0;
    };

    Router& router(const Transfer& transfer, Place place);
    [[nodiscard]] uint64_t flits(const Transfer& transfer, Leg leg) const;
    [[nodiscard]] uint64_t reservation_cycles(const Transfer& transfer) const;
    void hop(Transfer& transfer, Place place, Leg leg, uint64_t time);
    void move(Transfer& transfer, Place place, Leg leg, bool along_x, uint64_t time);
    void leave(Transfer& transfer, Place place, Leg leg, uint64_t time);
    uint64_t serve(const Transfer& transfer, uint64_t time);

    Noc& noc_;
    const Architecture& architecture_;
    const Grid& grid_;
    uint64_t channel_bytes_;
    std::vector<Router> routers_;
    /// In fractions of cycles, since a request may take only a few.
    std::vector<double> dram_channels_;
    std::array<double, 2> pcie_{};
};

}  // namespace npu::sim::tensix
