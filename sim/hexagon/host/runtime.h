// What FastRPC keeps for one host process: its buffers, its sessions, and their handles and queues.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "sim/hexagon/host/queue.h"

namespace npu::sim::hexagon {

/// Any thread may call any function. The lock is never held while a running guest is waited for.
class Runtime {
public:
    /// It is never destroyed, since a host's own destructors still call it.
    static Runtime& get();

    void configure(const char* board, const char* options);
    /// These throw until a good board and good options have been named.
    const Board& board();
    Options options();

    void* allocate(size_t bytes);
    void free(void* data);
    /// Null if there is none.
    std::shared_ptr<SharedMemory> buffer_holding(const void* data);

    /// The place of an effective domain id, whether the board has its NPU or not.
    Place place_of(int domain);
    Place reserve_session(uint32_t npu);
    void allow_unsigned(Place place, bool allowed);
    void set_threads(Place place, int priority, int stack_bytes);
    /// Throws `code` if the session is not open.
    std::shared_ptr<Process> process_at(Place place, int code);

    uint64_t open(const Uri& uri);
    Place place_of_handle(uint64_t handle);
    int invoke(uint64_t handle, Scalars scalars, const RemoteArgument* arguments);
    int close(uint64_t handle);

    void* create_queue(Place place, uint32_t request_bytes, uint32_t response_bytes, QueueCallback on_error,
                       void* context);
    std::shared_ptr<Queue> find_queue(void* key);
    int write(void* key, const Packet& packet, uint32_t timeout);
    void close_queue(void* key);

    /// For the controls, whose numbers may be kEvery.
    std::vector<std::shared_ptr<Process>> processes(int npu, int session);
    uint64_t packets(int npu, int session);

    /// Ends every process, as the host exits.
    void shut_down();

private:
    /// A process with what keeps it alive. A session has a new one once all of those have let go.
    struct Tenancy {
        Place place;
        std::shared_ptr<Process> process;
        uint32_t users = 0;  // handles and queues
        std::array<bool, kMostQueues> queues{};
    };
    struct Session {
        std::shared_ptr<Tenancy> tenancy;
        NewChannel threads{16 << 10, 192};  // FastRPC's defaults
        bool reserved = false;
        bool allows_unsigned = false;
        bool was_opened = false;
    };
    struct Handle {
        std::shared_ptr<Tenancy> tenancy;
        Instance instance;
    };
    struct QueueEntry {
        std::shared_ptr<Tenancy> tenancy;
        std::shared_ptr<Queue> queue;
        QueueCallback on_error;
        void* context;
    };

    Runtime();
    void report_death(Place place);

    // These need the lock.
    void configure_once();
    Session& session_at(Place place) { return sessions_.at(place.npu).at(place.session); }
    std::shared_ptr<Tenancy> enter(Place place);
    void leave(Tenancy& tenancy);
    void end_session(Place place);
    Handle& find_handle(uint64_t handle);
    QueueEntry& find_entry(void* key);
    int strike_for(Place place, std::optional<uint32_t> method);
    uint64_t packets_at(Place place);
    void write_packets_file();

    const pid_t owner_;
    std::recursive_mutex callback_mutex_;  // taken first. A queue that is closed gets no more callbacks.
    std::mutex mutex_;
    const Board* board_ = nullptr;
    Options options_;
    uint64_t submissions_ = 0;
    std::map<const std::byte*, std::shared_ptr<SharedMemory>> buffers_;
    std::array<std::unique_ptr<SharedMemory>, kMostNpus> npu_states_;
    std::array<std::array<Session, kSessions>, kMostNpus> sessions_;
    std::map<uint64_t, Handle> handles_;
    uint64_t last_handle_ = 0;
    std::map<void*, QueueEntry> queues_;
};

}  // namespace npu::sim::hexagon
