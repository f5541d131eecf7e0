// Turns the settings into the description of one operation or transfer.
#pragma once

#include <cstdint>

#include "sim/ethosu/operation.h"
#include "sim/ethosu/operations/dma.h"
#include "sim/ethosu/settings.h"

namespace npu::sim::ethosu {

/// Both look only at the settings that matter, and throw a `Fault` for a value that is reserved or not modelled.
[[nodiscard]] Operation decode_operation(const Settings& settings, Kind kind, uint32_t mode);
[[nodiscard]] Transfer decode_transfer(const Settings& settings);

}  // namespace npu::sim::ethosu
