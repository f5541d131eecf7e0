// A small trace with round figures, and the reading of traces from memory.
#pragma once

#include <string>
#include <string_view>

#include "cli/profile/profile.h"

namespace npu::test {

/// A device of 1 GB/s and 2 GMAC/s, which `timing` says how to time. Each event has a line.
inline std::string sample_trace(std::string_view timing = "host") {
    return R"({"version":1,"traceEvents":[
{"ph":"M","name":"process_name","pid":1,"tid":1,"args":{"name":"ET0"}},
{"ph":"i","s":"p","cat":"device","name":"ET0","pid":1,"tid":1,"ts":0.5,"args":{"timing":")" +
           std::string(timing) +
           R"(","timing_setting":"MODEL=1","per_op":false,"bytes_per_second":1000000000,)"
           R"("multiply_adds_per_second":{"q8_0":2000000000},"limits_from":"a café's menu"}},
{"ph":"X","cat":"op","name":"MUL_MAT","pid":1,"tid":9,"ts":0,"dur":4000.000,"args":{"tensor":"node_3",)"
           R"("weights":"blk.7.w","bytes":1000000,"multiply_adds":{"q8_0":4000000},"device_ns":2500000}},
{"ph":"X","cat":"op","name":"MUL_MAT","pid":1,"tid":9,"ts":4000,"dur":2000,"args":{"tensor":"a\"\u00e9-8",)"
           R"("bytes":1500000,"multiply_adds":{"q8_0":1000},"device_ns":1500000,"upper_bound":true}},
{"ph":"X","cat":"fallback","name":"ACC","pid":1,"tid":9,"ts":6000,"dur":500,"args":{"reason":"no kernel"}},
{"ph":"X","cat":"graph","name":"graph","pid":1,"tid":9,"ts":0,"dur":7000},
{"ph":"i","cat":"declined","name":"SIN","pid":1,"ts":7000,"args":{"reason":"too round","count":3}},
{"ph":"i","cat":"declined","name":"SIN","pid":1,"ts":7001,"args":{"reason":"too round","count":4,"later":[{}]}}
]}
)";
}

/// In pieces of `step` bytes. Returns the reader's warning.
inline std::string read_text(std::string_view text, const std::function<void(const cli::profile::Event&)>& take,
                             size_t step = 4096) {
    const auto next = [&] {
        const std::string_view piece = text.substr(0, step);
        text.remove_prefix(piece.size());
        return piece;
    };
    return cli::profile::read_trace(next, "'file'", take);
}

inline cli::profile::Profile profile_of(std::string_view text) {
    cli::profile::Profile profile;
    read_text(text, [&](const cli::profile::Event& event) { profile.add(event); });
    profile.finish();
    return profile;
}

}  // namespace npu::test
