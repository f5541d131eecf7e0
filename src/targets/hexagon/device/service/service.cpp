// The library's entry. It keeps the table of mappings, and takes submissions from plain calls and from the queue.
#include "targets/hexagon/device/service/crew.h"

namespace npu::hexagon {
namespace {

constexpr uint32_t kReaderStackBytes = 16 << 10;
/// An idle reader wakes this often, to see whether it is to stop.
constexpr uint32_t kQueueWaitMicroseconds = 1'000'000;

/// One for each open handle. It starts as zeros.
struct Service {
    Crew crew;
    uint8_t* mappings[kMaxMappings];
    Semaphore turn;  // a submission may come by both channels at once
    Reply last;
    Queue* queue;
    Thread reader;
    volatile bool is_stopping;
};

/// The DSP's caches do not see what the host or another DSP writes, nor they what is in its caches. Cleaning all of the
/// cache takes a time that its size bounds, however large the buffers are.
void synchronise_caches() {
    qurt_mem_cache_clean(nullptr, 0, CacheOperation::FlushAndInvalidateAll, kDataCache);
}

uint8_t* address_of(const Service& service, const Place& place) {
    return place.mapping < kMaxMappings ? service.mappings[place.mapping] + place.offset : nullptr;
}

Reply run(Service& service, const Submission& submission) {
    qurt_sem_down(&service.turn);
    if (submission.sequence == service.last.sequence + 1) {
        Crew& crew = service.crew;
        crew.status->started = submission.sequence;
        synchronise_caches();
        service.last = {submission.sequence};
        if (submission.command_count != 0) {
            const uint8_t* const program = address_of(service, submission.program);
            crew.image = {reinterpret_cast<const Command*>(program), submission.command_count,
                          reinterpret_cast<const View*>(program + submission.views_offset), service.mappings};
            crew.tasks = reinterpret_cast<const Task*>(program + submission.tasks_offset);
            crew.workspace = address_of(service, submission.workspace);
            service.last.bad_index = crew.run();
        } else if (const Reduction& reduction = submission.reduction; reduction.ranks != 0) {
            uint8_t* const exchange = address_of(service, {reduction.exchange, 0});
            service.last.is_waiting = reduce(reduction, exchange, address_of(service, reduction.part), crew) ? 0 : 1;
            release_vector_unit();
        }
        crew.status->finished = submission.sequence;
        synchronise_caches();
    }
    const Reply reply = service.last;
    qurt_sem_add(&service.turn, 1);
    return reply;
}

// If the queue fails, this thread ends, and the host carries on with plain calls.
void read_queue(void* argument) {
    constexpr int kInterrupted = 46;                         // AEE_EINTERRUPTED
    constexpr auto kExpired = static_cast<int>(0x8000040c);  // AEE_EEXPIRED, as the DSP numbers it
    constexpr int kWouldBlock = 516;                         // AEE_EWOULDBLOCK
    Service& service = *static_cast<Service*>(argument);
    for (;;) {
        Submission submission;
        uint32_t flags = 0;
        uint32_t buffers = 0;
        uint32_t bytes = 0;
        const int error = dspqueue_read(service.queue, &flags, 0, &buffers, nullptr, sizeof(submission), &bytes,
                                        &submission, kQueueWaitMicroseconds);
        if (error != 0) {
            if (!service.is_stopping && (error == kInterrupted || error == kExpired || error == kWouldBlock)) {
                continue;
            }
            break;
        }
        if (bytes != sizeof(submission) || submission.command_count == kLastSubmission.command_count) {
            break;
        }
        const Reply reply = run(service, submission);
        dspqueue_write(service.queue, 0, 0, nullptr, sizeof(reply), &reply, kQueueWaitMicroseconds);
    }
    dspqueue_close(service.queue);
    qurt_thread_exit(0);
}

Refusal open_queue(Service& service, uint64_t id) {
    if (dspqueue_import == nullptr || dspqueue_read == nullptr || dspqueue_write == nullptr ||
        dspqueue_close == nullptr || dspqueue_import(id, nullptr, nullptr, nullptr, &service.queue) != 0) {
        return Refusal::NoQueue;
    }
    if (!service.reader.start(read_queue, &service, kReaderStackBytes)) {
        dspqueue_close(service.queue);
        return Refusal::NoThreads;
    }
    return Refusal::None;
}

Refusal map(Service& service, const MapRequest& request) {
    void* address = nullptr;
    uint64_t physical_address = 0;
    if (HAP_mmap_get(request.descriptor, &address, &physical_address) != 0 || address == nullptr) {
        return Refusal::NotMapped;
    }
    service.mappings[request.mapping] = static_cast<uint8_t*>(address);
    return Refusal::None;
}

Refusal unmap(Service& service, const MapRequest& request) {
    service.mappings[request.mapping] = nullptr;
    return HAP_mmap_put(request.descriptor) == 0 ? Refusal::None : Refusal::NotMapped;
}

Refusal start(Service& service, Resources& resources) {
    Crew& crew = service.crew;
    if (crew.status != nullptr || service.mappings[kStatusMapping] == nullptr) {
        return Refusal::BadRequest;
    }
    vote_for_power(&service);
    const Refusal refusal = crew.start(reinterpret_cast<Status*>(service.mappings[kStatusMapping]));
    resources = {crew.workers, crew.tiles.is_vtcm() ? crew.workers * kTileMemoryBytes : 0};
    return refusal;
}

void stop(Service& service) {
    service.is_stopping = true;
    service.reader.join();
    qurt_sem_down(&service.turn);
    service.crew.stop();
    qurt_sem_add(&service.turn, 1);
}

void echo(volatile StatusPage& page) {
    synchronise_caches();
    page.answer = ~page.question;
    synchronise_caches();
}

/// Null unless the argument is a T.
template <class T>
T* as(const Argument& argument) {
    return argument.buffer.size == sizeof(T) ? static_cast<T*>(argument.buffer.data) : nullptr;
}

Refusal serve(Service& service, Method method, const Argument& input, const Argument& output) {
    const bool is_started = service.crew.workers != 0;
    switch (method) {
    case Method::Run:
        if (is_started && as<Submission>(input) != nullptr && as<Reply>(output) != nullptr) {
            *as<Reply>(output) = run(service, *as<Submission>(input));
            return Refusal::None;
        }
        break;
    case Method::Map:
    case Method::Unmap:
        if (const auto* request = as<MapRequest>(input); request != nullptr && request->mapping < kMaxMappings) {
            return method == Method::Map ? map(service, *request) : unmap(service, *request);
        }
        break;
    case Method::Start:
        if (auto* resources = as<Resources>(output)) {
            return start(service, *resources);
        }
        break;
    case Method::OpenQueue:
        if (is_started && !service.reader.is_started() && as<uint64_t>(input) != nullptr) {
            return open_queue(service, *as<uint64_t>(input));
        }
        break;
    case Method::Echo:
        if (is_started) {
            echo(*reinterpret_cast<StatusPage*>(service.mappings[kStatusMapping]));
            return Refusal::None;
        }
        break;
    case Method::Stop: stop(service); return Refusal::None;
    case Method::Ping: return Refusal::None;
    default: break;
    }
    return Refusal::BadRequest;
}

Refusal open(uint64_t& handle) {
    auto* const service = static_cast<Service*>(memalign(alignof(Service), sizeof(Service)));
    if (service == nullptr) {
        return Refusal::NoMemory;
    }
    // Word by word, since memset would use a vector unit before the vote that powers it.
    for (size_t word = 0; word < sizeof(Service) / sizeof(uint64_t); ++word) {
        reinterpret_cast<volatile uint64_t*>(service)[word] = 0;
    }
    qurt_sem_init_val(&service->turn, 1);
    handle = reinterpret_cast<uintptr_t>(service);
    return Refusal::None;
}

/// While a thread may be alive, its memory stays until the process ends.
Refusal close(Service* service) {
    if (service != nullptr && !service->reader.is_started() && !service->crew.seats[0].thread.is_started()) {
        qurt_sem_destroy(&service->turn);
        free(service);
    }
    return Refusal::None;
}

Service* service_of(uint64_t handle) {
    return reinterpret_cast<Service*>(static_cast<uintptr_t>(handle));  // NOLINT(performance-no-int-to-ptr)
}

// `scalars` holds the method and counts the arguments, which are buffers in and out, and then handles in and out.
Refusal dispatch(uint64_t handle, uint32_t scalars, Argument* arguments) {
    const auto method = static_cast<Method>(scalars >> 24 & 0x1f);
    const uint32_t inputs = scalars >> 16 & 0xff;
    const uint32_t outputs = scalars >> 8 & 0xff;
    const uint32_t handles_in = scalars >> 4 & 0xf;
    const uint32_t handles_out = scalars & 0xf;
    if (method == Method::Open) {
        return handles_out == 1 ? open(arguments[inputs + outputs + handles_in].handle) : Refusal::BadRequest;
    }
    if (method == Method::Close) {
        return close(service_of(handles_in == 1 ? arguments[inputs + outputs].handle : handle));
    }
    if (handle == 0 || inputs != 1 || outputs != 1) {
        return Refusal::BadRequest;
    }
    const Refusal refusal = serve(*service_of(handle), method, arguments[0], arguments[1]);
    if (auto* const receipt = as<Receipt>(arguments[1]); receipt != nullptr && refusal == Refusal::None) {
        *receipt = Receipt::Served;
    }
    release_vector_unit();  // which memcpy may have taken
    return refusal;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int ggml_npu_skel_handle_invoke(uint64_t handle, uint32_t scalars,
                                                                          Argument* arguments) {
    return static_cast<int>(dispatch(handle, scalars, arguments));
}

}  // namespace npu::hexagon
