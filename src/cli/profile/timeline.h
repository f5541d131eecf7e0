// Keeps a trace's slices for the page, at 32 bytes each.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/profile/reader.h"

namespace npu::cli::profile {

class Timeline {
public:
    /// What slices that differ only in their times have in common.
    struct Kind {
        std::string category;
        std::string name;
        std::string tensor;
        std::string detail;  // its weights, or why it fell back
        double bytes;
        double multiply_adds;

        auto operator<=>(const Kind&) const = default;
    };

    /// In nanoseconds.
    struct Slice {
        int64_t begin;
        int64_t length;
        int64_t by_own_clock;  // or 0
        size_t kind;
    };

    struct Track {
        std::string title;
        std::vector<Slice> jobs;
        std::vector<Slice> parts;  // of graphs
    };

    void add(const Event& event);

    /// Each with its number.
    [[nodiscard]] const std::map<Kind, size_t>& kinds() const { return kinds_; }
    /// By the numbers of the device and the track.
    [[nodiscard]] const std::map<std::pair<double, double>, Track>& tracks() const { return tracks_; }

private:
    std::map<Kind, size_t> kinds_;
    std::map<std::pair<double, double>, Track> tracks_;
};

}  // namespace npu::cli::profile
