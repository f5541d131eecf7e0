// A chip that runs our firmware: its DRAM, its launches and its recovery.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/memory/allocator.h"
#include "targets/tensix/card/bus.h"
#include "targets/tensix/card/fair_mutex.h"
#include "targets/tensix/card/pinned_pages.h"
#include "targets/tensix/device/isa/wait_kinds.h"

namespace npu::tensix {

struct CardOptions {
    /// Upper limits. 0 sets none.
    uint32_t columns = 0;
    uint32_t rows = 0;
    uint64_t memory = 0;
    /// For tests: the kind of wait that the image is to lack.
    std::optional<Wait> without = {};
};

/// Any thread may call any function, but only one at a time may `run`.
class Card {
public:
    /// Boots the cores. An Error names the first that did not start.
    Card(std::string name, std::unique_ptr<Bus> bus, const CardOptions& options = {});
    Card(const Card&) = delete;
    Card& operator=(const Card&) = delete;
    ~Card();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::string_view transport() const { return bus_->port().transport(); }
    /// Of the cores that are used.
    [[nodiscard]] const Floorplan& floorplan() const { return plan_; }

    /// Of linear addresses, in whole pages. A kernel may read a little past either end of an allocation.
    [[nodiscard]] Allocator& allocator() { return allocator_; }
    /// Any bytes, also during a run. On Wormhole, a write that starts or ends inside a word waits for the run's end.
    void write(uint64_t address, ConstBytes data);
    void read(uint64_t address, Bytes data);
    /// How many bytes the courier has brought.
    [[nodiscard]] uint64_t bytes_delivered() const { return bytes_delivered_; }

    /// Runs the tasks that lie in DRAM, and waits for their end or for `reset`.
    Outcome run(uint64_t tasks, uint32_t count);
    [[nodiscard]] uint64_t progress();

    /// Leaves a chip that is idle and well as it is.
    AfterReset reset();
    /// How often the DRAM has been lost.
    [[nodiscard]] uint64_t losses() const { return losses_; }

private:
    /// The last core, which has least else to send.
    [[nodiscard]] Tile courier() const { return plan_.core(plan_.core_count() - 1); }
    [[nodiscard]] bool was_abandoned();
    void boot();
    void load(uint32_t index, ConstBytes image);
    void stop_courier_at_close(bool is_wanted);
    void dismiss_courier();
    bool wait_briefly(uint64_t cycles, const std::function<bool()>& has_happened);
    bool fetch(uint64_t address, Bytes data);
    std::optional<Outcome> poll();
    Outcome conclude();
    [[nodiscard]] Outcome broken(std::string cause);

    std::string name_;
    CardOptions options_;
    PinnedPages pinned_;
    std::unique_ptr<Bus> bus_;
    const Floorplan whole_;
    const Floorplan plan_;
    Allocator allocator_;
    std::atomic<uint64_t> bytes_delivered_ = 0;
    std::atomic<uint64_t> losses_ = 0;

    /// Held during a run, and taken before `mutex_`. The watchdog's `progress` and `reset` must never need it.
    FairMutex run_mutex_;
    FairMutex mutex_;        // for the bus, the pinned pages and all below
    bool is_ready_ = false;  // booted, and every launch has ended in good order
    bool has_courier_ = false;
    uint32_t launches_ = 0;
    uint32_t errands_ = 0;
};

}  // namespace npu::tensix
