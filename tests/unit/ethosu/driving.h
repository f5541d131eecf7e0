// The fixture of the driver's tests: a driver on a tapped board, and a client with one small stream.
#pragma once

#include <gmock/gmock.h>

#include "unit/ethosu/raw_file.h"
#include "unit/ethosu/tapped_board.h"

namespace npu::ethosu::test {

using namespace std::chrono_literals;

inline constexpr milliseconds kForever = 1000h;

/// A file with one stream, which copies 64 bytes from region 0 to region 1.
class Copier : public RawFile {
public:
    using RawFile::RawFile;

    /// Submits a job with that mark, and returns its output.
    Buffer start(int mark) {
        const Buffer output = buffer();
        EXPECT_EQ(submit(copy, {buffer(mark).handle, output.handle}), 0) << reason();
        return output;
    }

    /// Why the job failed, or nothing.
    std::string run(int mark) {
        const Buffer output = start(mark);
        EXPECT_EQ(wait(output.handle), 0);
        EXPECT_EQ(output.first(64), all(64, reason().empty() ? mark : 0));
        return reason();
    }

    [[nodiscard]] DriverFile& driver_file() const { return dynamic_cast<DriverFile&>(port()); }

    uint32_t copy = stream();
};

class Driving : public testing::Test {
protected:
    Driving() { options.idle = kForever; }

    /// The first call starts the driver, with the settings and options as they are then.
    std::unique_ptr<DriverFile> open() {
        if (!driver) {
            driver = std::make_unique<Driver>(std::make_unique<TappedBoard>(tap, settings), options);
            EXPECT_THAT(std::exchange(tap.events, {}), testing::ElementsAre("on", "reset", "off"));
        }
        return driver->open();
    }

    /// Keeps the NPU busy with a job of mark 99 until `tap.hold(false)`. It must be the test's first job.
    RawFile::Buffer occupy(Copier& file) {
        tap.hold(true);
        const auto output = file.start(99);
        tap.wait_for("run", 1);
        return output;
    }

    [[nodiscard]] uint64_t address_at(uint32_t offset) const {
        return uint64_t{tap.at_start.at(offset + 4)} << 32 | tap.at_start.at(offset);
    }

    Tap tap;
    Settings settings;
    DriverOptions options;
    std::unique_ptr<Driver> driver;
};

}  // namespace npu::ethosu::test
