// One rank's share of an all-reduce between sessions, through memory that all of them map.
#pragma once

#include "targets/hexagon/device/service/protocol.h"

namespace npu::hexagon {

struct Crew;

/// Arithmetic or copying that the workers can divide among them.
struct ReductionStep;

/// Carries on from where the rank's fence says that it is. Returns false if it has waited long enough for a peer.
bool reduce(const Reduction& reduction, uint8_t* exchange, uint8_t* part, Crew& crew);

void take_share(const ReductionStep& step, uint32_t worker, uint32_t workers);

}  // namespace npu::hexagon
