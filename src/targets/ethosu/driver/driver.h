// The Ethos-U driver, in user space, with the interface of Linux's. docs/ethos-u-driver.md describes it.
#pragma once

#include <memory>
#include <string>

#include "runtime/descriptor.h"
#include "targets/ethosu/chip.h"
#include "targets/ethosu/driver/board.h"
#include "targets/ethosu/driver/options.h"
#include "targets/ethosu/driver/port.h"

namespace npu::ethosu {

namespace driver {
class Scheduler;
}  // namespace driver

/// One client's buffers, streams and jobs. Pointers in an ioctl's argument are this process's. BO_WAIT returns 0 after
/// a job that failed, as Linux's does, but then `reason` says why the last job to write that buffer failed.
class DriverFile : public Port {
public:
    /// Checks what `map` checks, and gives a descriptor that holds that buffer alone, from its offset 0. It cannot be
    /// resized. Returns 0 or an errno.
    virtual int share(uint64_t offset, uint64_t size, Descriptor* descriptor, std::string* reason) = 0;

    /// Drops the jobs that have not started, and ends waits and later calls with ENODEV. What a running job uses is
    /// freed when it ends. Any thread may call it; the destructor does.
    virtual void close() = 0;
};

/// The NPU is stopped and suspended when the driver and all its files have gone.
class Driver {
public:
    /// Throws unless the board has a U65 or a U85 that comes out of reset.
    explicit Driver(std::unique_ptr<Board> board, const DriverOptions& options = {});

    [[nodiscard]] const Chip& chip() const;
    [[nodiscard]] uint32_t sram_bytes() const;

    /// Any thread may call it.
    [[nodiscard]] std::unique_ptr<DriverFile> open() const;

private:
    std::shared_ptr<driver::Scheduler> scheduler_;
};

}  // namespace npu::ethosu
