// Keeps programs by their structure. A model's graphs differ from step to step only in offsets and lengths.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "runtime/compiler/program.h"

namespace npu {

/// For one thread at a time.
class ProgramCache {
public:
    explicit ProgramCache(std::shared_ptr<Device> device) : device_(std::move(device)) {}

    struct Result {
        std::shared_ptr<const Program> program;
        bool is_replay;
    };

    /// The cached program if the draft is the same, a patched one if only its views or buffers differ, else a new one.
    Result get(const Draft& draft);

private:
    struct Entry {
        std::vector<Step> steps;
        std::vector<std::string> names;
        std::shared_ptr<const Program> program;
    };

    std::shared_ptr<Device> device_;
    std::list<Entry> entries_;  // the last one used is first
};

}  // namespace npu
