// What a driver contributes to `npuctl selftest`: the steps of opening its device, one at a time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"
#include "runtime/registry.h"

namespace npu::selftest {

/// The device under test.
struct Subject {
    DeviceName name;
    Settings settings;
    /// Null until a stage has opened it. A driver's stages must, since those that all targets share come next.
    std::shared_ptr<Device> device = nullptr;

    void adopt(std::unique_ptr<Target> target) { device = std::make_shared<Device>(std::move(target), settings); }
};

/// A stage runs only if all before it have passed. It owns all that it uses, since one that hangs is left behind.
struct Stage {
    std::string name;     // one or two words
    std::string purpose;  // what it is about to do
    std::string advice;   // what to try if it fails or hangs
    /// Returns what it found, in one line. Throws if it fails.
    std::function<std::string(Subject&)> run;
};

}  // namespace npu::selftest
