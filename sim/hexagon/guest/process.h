// What all parts of the guest know of their process, and how each offers functions to the DSP's libraries.
#pragma once

#include "sim/hexagon/guest/linux.h"

namespace npu::sim::hexagon::guest {

// Both are set before there is a second thread.
inline constinit Greeting settings{};
inline constinit NpuState* npu_state = nullptr;

inline SessionState& session_state() {
    return npu_state->sessions[settings.session];
}

struct Export {
    const char* name;
    void* function;
};

template <class Function>
[[gnu::always_inline]] inline Export offer(const char* name, Function* function) {
    return {name, reinterpret_cast<void*>(function)};
}

void* find_export(const char* name, const Export* exports, uint32_t count);

template <uint32_t Count>
void* find_export(const char* name, const Export (&exports)[Count]) {
    return find_export(name, exports, Count);
}

/// Each returns the function of that name, or null.
void* find_thread_function(const char* name);
void* find_synchronisation_function(const char* name);
void* find_resource_function(const char* name);
void* find_mapping_function(const char* name);
void* find_queue_function(const char* name);

/// Reads the rest of the request from the channel.
Reply load_library(int channel, const LoadRequest& request);
void unload_library(const UnloadRequest& request);

void attach_queue(const QueueRequest& request, int socket);

}  // namespace npu::sim::hexagon::guest
