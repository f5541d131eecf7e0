// ggml's asynchronous transfers and its events. Each call queues its work and returns. None can return an error, so
// one that goes wrong fails the context's next graph.
#pragma once

#include "frontends/ggml/abi/tables.h"

namespace npu::ggml {

void add_asynchronous_calls(const Table& backend_table, Words& backend);
void add_event_calls(const Table& device_table, Words& device);

}  // namespace npu::ggml
