// FastRPC's ABI on the host, from inc/remote.h, inc/rpcmem.h and inc/dspqueue.h of qualcomm/fastrpc. The list of
// domains is from the remote.h of the Hexagon SDK 6, as programs that use it declare it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sim/hexagon/errors.h"
#include "sim/hexagon/protocol.h"

namespace npu::sim::hexagon {

struct RemoteArgument {
    void* data;
    size_t bytes;
};

inline constexpr int kSystemHeap = 25;
inline constexpr int kEveryDomain = -1;

enum MapFlag : int { MapStatic = 0, MapFd = 2, MapFdDelayed = 3 };

enum HandleRequest : uint32_t { ControlLatency = 1, GetDspInformation = 2 };
struct LatencyControl {
    uint32_t enable, latency;
};
enum Attribute : uint32_t {
    DomainSupport,
    UnsignedSupport,
    VectorUnits64,
    VectorUnits128,
    VtcmPageBytes,
    VtcmPages,
    Architecture,
    MatrixDepth,
    MatrixSpatial,
};
struct Capability {
    uint32_t domain, attribute, value;
};

enum SessionRequest : uint32_t {
    SetThreadParameters = 1,
    AllowUnsignedModule = 2,
    KillProcess = 6,
    CloseSession = 7,
    RaiseException = 9,
    ReserveSession = 13,
    GetEffectiveDomain = 14,
    GetUri = 15,
};
struct ThreadParameters {
    int domain, priority, stack_bytes;  // -1 leaves a value as it is
};
struct UnsignedModule {
    int domain, enable;
};
struct DomainOnly {
    int domain;
};
struct Reservation {
    const char* domain_name;
    uint32_t domain_name_length;
    const char* session_name;
    uint32_t session_name_length, effective_domain, session;
};
struct EffectiveDomainQuery {
    const char* domain_name;
    uint32_t domain_name_length, session, effective_domain;
};
struct UriQuery {
    const char* domain_name;
    uint32_t domain_name_length, session;
    const char* module_uri;
    uint32_t module_uri_length;
    char* uri;
    uint32_t uri_bytes;
};

inline constexpr int kGetDomains = 0;
inline constexpr int kNpuDomainType = 1;
inline constexpr uint64_t kDomainTypeMask = 0x1f;
struct ListedDomain {
    int id, instance;
    char name[30];
    int type, status;
    uint32_t card, soc, reserved[10];
};
struct SystemRequest {
    int id;
    ListedDomain* domains;
    int most_domains, domain_count;
    uint64_t flags;
};
static_assert(sizeof(ListedDomain) == 96);

using QueueCallback = void (*)(void* queue, int error, void* context);

}  // namespace npu::sim::hexagon

#pragma GCC visibility push(default)
extern "C" {
void* rpcmem_alloc(int heap, uint32_t flags, int bytes);
void* rpcmem_alloc2(int heap, uint32_t flags, size_t bytes);
void rpcmem_free(void* data);
int rpcmem_to_fd(void* data);
int fastrpc_mmap(int domain, int fd, void* data, int offset, size_t bytes, int flags);
int fastrpc_munmap(int domain, int fd, void* data, size_t bytes);

int remote_handle64_open(const char* uri, uint64_t* handle);
int remote_handle64_invoke(uint64_t handle, uint32_t scalars, npu::sim::hexagon::RemoteArgument* arguments);
int remote_handle64_close(uint64_t handle);
int remote_handle64_control(uint64_t handle, uint32_t request, void* data, uint32_t bytes);
int remote_handle_control(uint32_t request, void* data, uint32_t bytes);
int remote_session_control(uint32_t request, void* data, uint32_t bytes);
int remote_system_request(npu::sim::hexagon::SystemRequest* request);

int dspqueue_create(int domain, uint32_t flags, uint32_t request_bytes, uint32_t response_bytes,
                    npu::sim::hexagon::QueueCallback on_packet, npu::sim::hexagon::QueueCallback on_error,
                    void* context, void** queue);
int dspqueue_export(void* queue, uint64_t* id);
int dspqueue_close(void* queue);
int dspqueue_write(void* queue, uint32_t flags, uint32_t buffer_count, npu::sim::hexagon::QueueBuffer* buffers,
                   uint32_t message_bytes, const uint8_t* message, uint32_t timeout);
int dspqueue_read(void* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count,
                  npu::sim::hexagon::QueueBuffer* buffers, uint32_t most_bytes, uint32_t* message_bytes,
                  uint8_t* message, uint32_t timeout);
int dspqueue_read_noblock(void* queue, uint32_t* flags, uint32_t most_buffers, uint32_t* buffer_count,
                          npu::sim::hexagon::QueueBuffer* buffers, uint32_t most_bytes, uint32_t* message_bytes,
                          uint8_t* message);
}
#pragma GCC visibility pop
