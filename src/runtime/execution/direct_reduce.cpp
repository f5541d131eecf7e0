// Opens the exchange, queues each rank's share of a round, and sees it through.
#include "runtime/execution/direct_reduce.h"

#include <algorithm>
#include <bit>
#include <set>
#include <thread>

#include "runtime/error.h"
#include "runtime/execution/run.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// So that decoding and short prompts share one exchange.
constexpr uint64_t kLeastBytes = 256 << 10;

/// A device can't wake the host from within a run, so the host looks at the fences, ever less often.
constexpr std::chrono::microseconds kFirstPause = 50us;
constexpr std::chrono::microseconds kLongestPause = 1ms;

/// Two ranks on one device would each wait out the other's turn.
bool are_apart(const std::vector<Queue*>& queues) {
    std::set<const Device*> devices;
    return std::ranges::all_of(queues, [&](Queue* queue) { return devices.insert(queue->device().get()).second; });
}

}  // namespace

/// An exchange, and the devices that it needs. Queued jobs keep it after a larger one has taken its place.
struct DirectReduce::Venue {
    std::vector<std::shared_ptr<Device>> devices;
    std::vector<uint64_t> memory_epochs;
    uint64_t bytes = 0;
    std::shared_ptr<Exchange> exchange;

    [[nodiscard]] bool is_lost() const {
        return !std::ranges::equal(devices, memory_epochs, {}, &Device::memory_epoch);
    }
};

/// One rank's job. If it goes unfinished, in whatever way, the peers stop waiting for it.
class DirectReduce::Share {
public:
    using Flag = std::shared_ptr<std::atomic<bool>>;

    Share(std::shared_ptr<const Venue> venue, const Exchange::Round& round, uint32_t rank, const ReducedPart& part,
          Flag is_abandoned)
        : venue_(std::move(venue)),
          round_(round),
          rank_(rank),
          buffer_(part.buffer),
          range_(buffer_->check({part.offset, uint64_t{round.elements} * sizeof(float)})),
          is_abandoned_(std::move(is_abandoned)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
        if (!is_finished_) {
            *is_abandoned_ = true;
        }
    }

    [[nodiscard]] BufferUse use() const {
        return {&buffer_->uses(), std::make_shared<Access>(Access{.writes = RangeSet({range_})})};
    }

    void work() {
        // Only the rank at fault fails. To the others it is one more source of NaN.
        if (venue_->is_lost()) {
            buffer_->throw_if_lost();
            *is_abandoned_ = true;
        }
        Stats& stats = buffer_->device()->stats();
        while (!*is_abandoned_) {
            if (run_once()) {
                is_finished_ = true;
                ++stats.ops["ALL_REDUCE"];
                ++stats.direct_reductions;
                stats.bytes_sent += venue_->exchange->bytes_sent(rank_, round_);
                return;
            }
            ++stats.reduction_retries;
            wait_for_peers();
        }
        poison();
    }

    void poison() noexcept {
        try {
            buffer_->fill({range_.begin, range_.size()}, kPoison);
        } catch (const std::exception&) {
            buffer_->lose();  // which makes it read as poison
        }
    }

private:
    /// Returns whether the sum is there.
    bool run_once() {
        Device& device = *buffer_->device();
        const auto turn = device.take_turn();
        buffer_->throw_if_lost();
        const auto executable = venue_->exchange->prepare(rank_, round_, buffer_->plain(range_), range_.begin);
        const Outcome outcome = device.run(*executable, {});
        if (outcome.kind != Outcome::Kind::Done && outcome.kind != Outcome::Kind::Waiting) {
            throw_failure(device, outcome, "ALL_REDUCE", {buffer_});
        }
        return outcome.kind == Outcome::Kind::Done;
    }

    /// This ends, since each peer's job has begun, and a watchdog guards its runs.
    void wait_for_peers() const {
        for (auto pause = kFirstPause; !*is_abandoned_ && !venue_->exchange->can_continue(rank_, round_);
             pause = std::min(2 * pause, kLongestPause)) {
            std::this_thread::sleep_for(pause);
        }
    }

    std::shared_ptr<const Venue> venue_;
    Exchange::Round round_;
    uint32_t rank_;
    std::shared_ptr<Buffer> buffer_;
    Range range_;
    Flag is_abandoned_;  // one for all shares of the round
    bool is_finished_ = false;
};

DirectReduce::DirectReduce(std::vector<Queue*> queues)
    : queues_(std::move(queues)),
      is_possible_(queues_.size() >= 2 && queues_.size() <= Exchange::kMostRanks && are_apart(queues_)) {}

bool DirectReduce::make_room(uint64_t bytes) {
    if (!is_possible_ || (venue_ != nullptr && venue_->bytes >= bytes && !venue_->is_lost())) {
        return is_possible_;
    }
    venue_ = nullptr;
    const auto venue = std::make_shared<Venue>();
    venue->bytes = std::bit_ceil(std::max(bytes, kLeastBytes));
    std::vector<Target*> targets;
    for (const Queue* queue : queues_) {
        venue->devices.push_back(queue->device());
        venue->memory_epochs.push_back(queue->device()->memory_epoch());
        targets.push_back(&queue->device()->target());
    }
    try {
        venue->exchange = targets.front()->open_exchange(targets, venue->bytes);
    } catch (const std::exception& error) {
        report(fmt::format("the host will carry the partial sums between the devices, which is slower, because {}",
                           error.what()));
    }
    is_possible_ = venue->exchange != nullptr;
    venue_ = is_possible_ ? venue : nullptr;
    return is_possible_;
}

bool DirectReduce::run(std::span<const ReducedPart> parts, uint32_t elements) {
    const auto is_in_place = [](const ReducedPart& part, const Queue* queue) {
        return part.buffer->device() == queue->device() && part.offset % sizeof(float) == 0;
    };
    if (elements == 0 || !std::ranges::equal(parts, queues_, is_in_place) ||
        !make_room(uint64_t{elements} * sizeof(float))) {
        return false;
    }
    Exchange::Round round = {.number = ++round_, .elements = elements};
    for (uint32_t rank = 0; rank < parts.size(); ++rank) {
        round.contributors |= parts[rank].has_data ? 1U << rank : 0;
    }
    const auto is_abandoned = std::make_shared<std::atomic<bool>>(false);
    std::vector<std::shared_ptr<Share>> shares;
    std::vector<Fence> tails;
    for (uint32_t rank = 0; rank < parts.size(); ++rank) {
        shares.push_back(std::make_shared<Share>(venue_, round, rank, parts[rank], is_abandoned));
        tails.push_back(queues_[rank]->tail());
    }
    for (uint32_t rank = 0; rank < parts.size(); ++rank) {
        std::vector<Fence> peers = tails;
        peers.erase(peers.begin() + rank);
        // The job alone owns its share, so that the peers learn of its end at once.
        const std::shared_ptr<Share> share = std::move(shares[rank]);
        queues_[rank]->append(
            "all-reduce", [share] { share->work(); }, [share] { share->poison(); }, std::move(peers), share->use());
    }
    return true;
}

}  // namespace npu
