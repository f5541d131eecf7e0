// The port of a simulated card.
#pragma once

#include <memory>

#include "sim/et/simulator.h"
#include "targets/et/card/port.h"

namespace npu::et {

/// Throws std::system_error with the errno of `open`.
[[nodiscard]] std::unique_ptr<Port> open_simulator_port(std::shared_ptr<sim::et::Simulator> simulator);

}  // namespace npu::et
