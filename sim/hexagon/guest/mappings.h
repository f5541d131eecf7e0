// The buffers that the host has mapped into this session, by the host's file descriptors.
#pragma once

#include "sim/hexagon/guest/process.h"

namespace npu::sim::hexagon::guest {

/// Each returns 0 or an error. `add_mapping` takes the file over.
int add_mapping(const MapRequest& request, int file);
int remove_mapping(uint32_t fd);

/// Completes a buffer of a queue's packet, and does what its flags ask of this side.
int pass_buffer(QueueBuffer& buffer, bool sending);

}  // namespace npu::sim::hexagon::guest
