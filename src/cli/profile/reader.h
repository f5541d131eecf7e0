// Reads the file that GGML_NPU_TRACE names, an event at a time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace npu::cli::profile {

/// By the name of a type.
using ByType = std::map<std::string, double>;

/// The fields that docs/devices.md lists. Whatever the file holds, a number is from 0 to 10^18, and a text is short.
struct Event {
    std::string phase;
    std::string category;
    std::string name;
    double device = 0;
    double track = 0;
    double microseconds_at = 0;
    double microseconds = 0;

    std::string title;  // of a device or a track

    std::string tensor;
    std::string weights;
    double bytes = 0;
    ByType multiply_adds;
    bool is_upper_bound = false;
    std::optional<double> device_nanoseconds;

    std::string reason;
    std::string operands;
    double count = 0;

    std::string runs_on;
    std::string description;
    std::string timing;
    std::string timing_setting;
    std::string limits_from;
    bool is_per_op = false;
    double bytes_per_second = 0;
    ByType multiply_adds_per_second;
};

/// Gives the next bytes of a file, which stay valid until the next call, and none at its end.
using Chunks = std::function<std::string_view()>;

/// Returns what is wrong with a trace that is cut or damaged, such as "is cut short ...", and else nothing. Throws an
/// Error that starts with `name` if it is no trace.
std::string read_trace(const Chunks& chunks, const std::string& name, const std::function<void(const Event&)>& take);

/// Likewise, and it may be a pipe.
std::string read_trace_file(const std::string& path, const std::function<void(const Event&)>& take);

}  // namespace npu::cli::profile
