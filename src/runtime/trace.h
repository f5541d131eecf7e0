// The timeline that GGML_NPU_TRACE names, in the trace-event JSON that Perfetto opens. It is written as it happens, so
// it takes no memory, and a process that is killed leaves what it had done.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>

#include "runtime/execution/fence.h"
#include "runtime/trace_fields.h"

namespace npu {

/// Nanoseconds on the steady clock.
using Timestamp = uint64_t;

inline Timestamp now() {
    return static_cast<Timestamp>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

/// A track belongs to a queue, whose timeline names it. Any thread may call anything.
class Trace {
public:
    /// Throws if the file can't be written.
    explicit Trace(const std::string& path);
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;
    ~Trace() { close(); }

    /// The event that says what the device is, and what its limits are.
    void add_device(const std::string& device, std::string_view fields);

    void open_track(const Timeline& track, const std::string& device);
    void close_track(const Timeline& track);

    struct Slice {
        std::string_view category;
        std::string_view name;
        Timestamp begin;
        Timestamp end;
        uint64_t bytes = 0;
        std::string_view fields = {};  // in place of the bytes, from trace_fields.h
    };

    void add(const Timeline& track, const Slice& slice) noexcept;

    /// The slice of the whole job that ends `point`. Arrows can then start from it.
    void add_job(const Timeline& track, uint64_t point, const Slice& slice) noexcept;

    /// The wait for a fence that has ended, and an arrow to it from the job that ended the fence.
    void add_wait(const Timeline& track, const Fence& fence, Timestamp begin, Timestamp end) noexcept;

    /// A transfer that the caller waited for, which belongs to no queue.
    void add_blocking(const std::string& device, const Slice& slice) noexcept;

    /// An op that the device declined. Hosts ask again for each graph, so an op's refusals for one reason are counted,
    /// and written as one event when a graph ends.
    void add_refusal(const std::string& device, std::string_view op, const Refusal& refusal) noexcept;

    /// Ends the file. Later events are dropped.
    void close() noexcept;

private:
    struct Job {
        uint64_t point = 0;
        Timestamp end = 0;
    };

    struct Track {
        std::string place;  // its pid and tid, as JSON fields
        std::array<Job, 4096> recent = {};
    };

    struct Refusals {
        Refusal example;
        uint64_t count = 0;
    };

    template <class Body>
    void locked(Body body) noexcept;
    template <class Body>
    void with_track(const Timeline& track, Body body) noexcept;
    size_t number_of(const std::string& device);
    std::string add_track(const std::string& device, const std::string& name);
    void write(const std::string& fields);
    void write(const std::string& place, const Slice& slice);
    void write_instant(const std::string& device, std::string_view category, std::string_view name,
                       std::string_view fields);
    void write_refusals();
    [[nodiscard]] std::string time_of(Timestamp time) const;

    Timestamp start_ = now();
    std::mutex mutex_;
    std::ofstream file_;
    bool is_empty_ = true;
    uint64_t arrows_ = 0;
    uint32_t track_count_ = 0;
    std::map<std::string, size_t> devices_;
    std::map<const Timeline*, Track> tracks_;
    std::map<std::pair<std::string, std::thread::id>, std::string> callers_;  // the places of blocking transfers
    std::map<std::tuple<std::string, std::string, std::string>, Refusals> refusals_;  // by device, op and reason
};

}  // namespace npu
