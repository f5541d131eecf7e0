// FastRPC's library, or our stand-in for it, loaded when it is first wanted and never unloaded.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/settings.h"
#include "targets/hexagon/transport/abi.h"

namespace npu::hexagon {

inline constexpr std::string_view kSimulator = "sim";

struct Library {
    void* handle = nullptr;  // of dlopen
    bool is_simulated = false;

    void* (*allocate)(int heap, uint32_t flags, int size) = nullptr;
    void (*release)(void* memory) = nullptr;
    int (*descriptor_of)(void* memory) = nullptr;
    int (*map)(int domain, int descriptor, void* address, int offset, size_t size, int flags) = nullptr;
    int (*unmap)(int domain, int descriptor, void* address, size_t size) = nullptr;
    int (*open)(const char* uri, fastrpc::Handle* handle) = nullptr;
    int (*invoke)(fastrpc::Handle handle, uint32_t scalars, fastrpc::Argument* arguments) = nullptr;
    int (*close)(fastrpc::Handle handle) = nullptr;
    int (*session_control)(uint32_t request, void* data, uint32_t size) = nullptr;

    // Older runtimes lack the rest.
    void* (*allocate_large)(int heap, uint32_t flags, size_t size) = nullptr;
    int (*control)(uint32_t request, void* data, uint32_t size) = nullptr;
    int (*handle_control)(fastrpc::Handle handle, uint32_t request, void* data, uint32_t size) = nullptr;
    int (*system_request)(fastrpc::ListDomains* request) = nullptr;

    bool has_queues = false;
    int (*create_queue)(int domain, uint32_t flags, uint32_t request_bytes, uint32_t reply_bytes, void* on_packet,
                        void* on_error, void* context, fastrpc::Queue** queue) = nullptr;
    int (*export_queue)(fastrpc::Queue* queue, uint64_t* id) = nullptr;
    int (*write_queue)(fastrpc::Queue* queue, uint32_t flags, uint32_t buffer_count, void* buffers, uint32_t bytes,
                       const void* message, uint32_t timeout_microseconds) = nullptr;
    int (*read_queue)(fastrpc::Queue* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count,
                      void* buffers, uint32_t most_bytes, uint32_t* bytes, void* message,
                      uint32_t timeout_microseconds) = nullptr;
    int (*close_queue)(fastrpc::Queue* queue) = nullptr;

    /// Of the RAM. Null for the stand-in, whose memory is taken only as it is touched.
    uint64_t (*available_bytes)() = nullptr;

    // Only the stand-in has these.
    int (*configure)(const char* board, const char* options) = nullptr;
    const char* (*last_error)() = nullptr;

    template <class Request>
    int ask(Request& request) const {
        return ask(Request::kRequest, &request, sizeof(request));
    }
    int ask(uint32_t request, void* data, uint32_t size) const;

    /// Empty if the runtime does not say.
    [[nodiscard]] std::optional<uint32_t> capability(int domain, fastrpc::Attribute attribute) const;

    /// For a message about the call that this thread has just made.
    [[nodiscard]] std::string explain(int error) const;
};

/// `transport` is empty or kSimulator. Throws if the library is missing or too old, or refuses the settings.
const Library& load_library(std::string_view transport, const Settings& settings);

}  // namespace npu::hexagon
