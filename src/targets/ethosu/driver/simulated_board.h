// Our model of the NPU as a board, and ETHOSU0@sim on top of it.
#pragma once

#include <memory>

#include "runtime/settings.h"
#include "targets/ethosu/driver/driver.h"

namespace npu::ethosu {

/// With the chip and the SRAM that the settings name, and 256 MiB of DRAM for the running job.
std::unique_ptr<Board> open_simulated_board(const Settings& settings);

/// The default options, with 20 times as long for a job, since the model is slower than a chip.
DriverOptions simulated_options();

/// The only file of a driver and a simulated board of its own. In a forked child, every call gives ENODEV.
std::unique_ptr<Port> open_simulated_port(const Settings& settings);

}  // namespace npu::ethosu
