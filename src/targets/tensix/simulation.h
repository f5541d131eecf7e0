// Opens a simulated card with more choices than the settings give, for tests and benchmarks.
#pragma once

#include <filesystem>
#include <memory>

#include "sim/tensix/simulator.h"
#include "targets/tensix/target.h"

namespace npu::tensix {

struct SimulationOptions {
    sim::tensix::Options simulator = {};
    /// The part of the grid to use, and the kind of wait to leave out.
    CardOptions card = {};
    /// If set, the vendor's library takes the place of our simulator.
    std::filesystem::path ttsim = {};
};

struct Simulation {
    std::unique_ptr<CardTarget> target;
    /// For its counters and its faults. Null on the vendor's.
    std::shared_ptr<sim::tensix::Simulator> simulator;
};

inline Simulation simulate(const SimulationOptions& options = {}) {
    const auto ours = options.ttsim.empty() ? std::make_shared<sim::tensix::Simulator>(options.simulator) : nullptr;
    auto bus = std::make_unique<Bus>(ours ? open_simulator_port(ours) : open_ttsim_port(options.ttsim));
    return {std::make_unique<CardTarget>(std::make_shared<Card>("TT0", std::move(bus), options.card)), ours};
}

}  // namespace npu::tensix
