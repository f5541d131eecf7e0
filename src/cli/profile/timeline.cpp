// Sorts slices into two lanes a track, in which they don't overlap.
#include "cli/profile/timeline.h"

#include <algorithm>
#include <cmath>

namespace npu::cli::profile {
namespace {

/// A browser's numbers are whole up to 2^53, which is 104 days.
int64_t whole(double nanoseconds) {
    return std::llround(std::min(nanoseconds, 0x1p53));
}

}  // namespace

void Timeline::add(const Event& event) {
    if (event.phase == "M" && event.name == "thread_name") {
        tracks_[{event.device, event.track}].title = event.title;
    }
    if (event.phase != "X") {
        return;
    }
    Kind kind = {event.category, event.name, event.tensor, event.reason.empty() ? event.weights : event.reason,
                 event.bytes,    0};
    for (const auto& [type, count] : event.multiply_adds) {
        kind.multiply_adds += count;
    }
    const size_t number = kinds_.try_emplace(std::move(kind), kinds_.size()).first->second;
    Track& track = tracks_[{event.device, event.track}];
    const bool is_job = event.category == "graph" || event.category == "copy" || event.category == "fence";
    (is_job ? track.jobs : track.parts)
        .push_back({whole(event.microseconds_at * 1000), whole(event.microseconds * 1000),
                    whole(event.device_nanoseconds.value_or(0)), number});
}

}  // namespace npu::cli::profile
