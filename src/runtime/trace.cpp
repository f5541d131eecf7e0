// Formats the events. The names of devices and ops are the project's or ggml's own, and need no escaping.
#include "runtime/trace.h"

#include <utility>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu {
namespace {

constexpr int kVersion = 1;

std::string microseconds(uint64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

Trace::Trace(const std::string& path) : file_(path) {
    file_ << fmt::format(R"({{"version":{},"traceEvents":[)", kVersion) << std::flush;
    if (!file_) {
        throw Error("GGML_NPU_TRACE must name a file that can be written, and {} is not one: {}", npu::quoted(path),
                    last_system_error());
    }
}

template <class Body>
void Trace::locked(Body body) noexcept {
    try {
        const std::scoped_lock lock(mutex_);
        body();
    } catch (const std::exception& error) {
        report(error.what());  // the work goes on without this event
    }
}

size_t Trace::number_of(const std::string& device) {
    const auto [entry, is_new] = devices_.try_emplace(device, devices_.size() + 1);
    if (is_new) {
        write(fmt::format(R"("ph":"M","name":"process_name","pid":{0},"tid":{0},"args":{{"name":"{1}"}})",
                          entry->second, device));
    }
    return entry->second;
}

void Trace::add_device(const std::string& device, std::string_view fields) {
    const std::scoped_lock lock(mutex_);
    write_instant(device, "device", device, fields);
    file_.flush();
}

std::string Trace::add_track(const std::string& device, const std::string& name) {
    // A track's number must differ from every device's, or Perfetto takes it for that device's main thread.
    constexpr uint32_t kFirstTrack = 1000;
    std::string place = fmt::format(R"("pid":{},"tid":{})", number_of(device), kFirstTrack + ++track_count_);
    write(fmt::format(R"("ph":"M","name":"thread_name",{},"args":{{"name":"{} {}"}})", place, device, name));
    return place;
}

void Trace::open_track(const Timeline& track, const std::string& device) {
    const std::scoped_lock lock(mutex_);
    tracks_[&track].place = add_track(device, "queue");
}

void Trace::add_blocking(const std::string& device, const Slice& slice) noexcept {
    locked([&] {
        std::string& place = callers_[{device, std::this_thread::get_id()}];
        place = place.empty() ? add_track(device, "blocking transfers") : place;
        write(place, slice);
    });
}

void Trace::add_refusal(const std::string& device, std::string_view op, const Refusal& refusal) noexcept {
    // For a host that asks and asks, and runs no graph.
    constexpr size_t kMostKept = 1024;
    locked([&] {
        Refusals& alike = refusals_[{device, std::string(op), refusal.reason}];
        // A host first asks about made-up nodes, which have no names.
        if (alike.example.tensor.empty()) {
            alike.example = refusal;
        }
        ++alike.count;
        if (refusals_.size() == kMostKept) {
            write_refusals();
        }
    });
}

void Trace::write_refusals() {
    for (const auto& [key, alike] : std::exchange(refusals_, {})) {
        write_instant(std::get<0>(key), "declined", std::get<1>(key),
                      fmt::format(R"({},"count":{})", fields_of(alike.example), alike.count));
    }
}

void Trace::close_track(const Timeline& track) {
    const std::scoped_lock lock(mutex_);
    tracks_.erase(&track);
}

template <class Body>
void Trace::with_track(const Timeline& track, Body body) noexcept {
    locked([&] { body(tracks_.at(&track)); });
}

void Trace::add(const Timeline& track, const Slice& slice) noexcept {
    with_track(track, [&](const Track& own) { write(own.place, slice); });
}

void Trace::add_job(const Timeline& track, uint64_t point, const Slice& slice) noexcept {
    with_track(track, [&](Track& own) {
        write(own.place, slice);
        own.recent[point % own.recent.size()] = {point, slice.end};
        if (slice.category == "graph") {
            write_refusals();
            file_.flush();
        }
    });
}

void Trace::add_wait(const Timeline& track, const Fence& fence, Timestamp begin, Timestamp end) noexcept {
    with_track(track, [&](const Track& own) {
        write(own.place, {"fence", "wait", begin, end});
        const auto source = tracks_.find(fence.timeline.get());
        if (source == tracks_.end()) {
            return;
        }
        // Each end of an arrow lies just inside its slice.
        if (const Job& job = source->second.recent[fence.point % own.recent.size()];
            job.point == fence.point && job.end != 0) {
            const std::string arrow = fmt::format(R"("cat":"fence","name":"fence","id":{})", ++arrows_);
            write(fmt::format(R"("ph":"s",{},{},"ts":{})", arrow, source->second.place, time_of(job.end - 1)));
            write(fmt::format(R"("ph":"f","bp":"e",{},{},"ts":{})", arrow, own.place, time_of(end - 1)));
        }
    });
}

void Trace::close() noexcept {
    locked([&] { write_refusals(); });
    const std::scoped_lock lock(mutex_);
    if (file_.is_open()) {
        file_ << "\n]}\n";
        file_.close();
        if (!file_) {
            report("the file that GGML_NPU_TRACE names is incomplete: a write failed");
        }
    }
}

void Trace::write(const std::string& fields) {
    if (file_.is_open()) {
        file_ << (is_empty_ ? "\n{" : ",\n{") << fields << '}';
        is_empty_ = false;
    }
}

void Trace::write(const std::string& place, const Slice& slice) {
    const std::string fields = slice.bytes != 0 ? fmt::format(R"("bytes":{})", slice.bytes) : std::string(slice.fields);
    write(fmt::format(R"("ph":"X","cat":"{}","name":"{}",{},"ts":{},"dur":{}{})", slice.category, slice.name, place,
                      time_of(slice.begin), microseconds(slice.end - slice.begin),
                      fields.empty() ? "" : fmt::format(R"(,"args":{{{}}})", fields)));
}

void Trace::write_instant(const std::string& device, std::string_view category, std::string_view name,
                          std::string_view fields) {
    const size_t number = number_of(device);
    write(fmt::format(R"("ph":"i","s":"p","cat":"{0}","name":"{1}","pid":{2},"tid":{2},"ts":{3},"args":{{{4}}})",
                      category, name, number, time_of(now()), fields));
}

std::string Trace::time_of(Timestamp time) const {
    return microseconds(time - start_);
}

}  // namespace npu
