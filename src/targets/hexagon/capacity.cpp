// Shares out the RAM, measures a session that is full, and words the cure.
#include "targets/hexagon/capacity.h"

#include <algorithm>
#include <cmath>

#include "runtime/text.h"

namespace npu::hexagon {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

// What ggml's own back end counts on mapping: in a session, and in one piece.
constexpr uint32_t kFirstRoomyArchitecture = 75;
constexpr uint64_t kRoomySessionBytes = 3200 * kMebibyte;
constexpr uint64_t kSessionBytes = 3000 * kMebibyte;
constexpr uint64_t kLargestMapping = 1024 * kMebibyte;

/// NUM_SESSIONS in FastRPC's inc/fastrpc_common.h.
constexpr uint64_t kSessionsOfAnNpu = 4;

/// A host has yet to ask for the KV cache or the compute buffers, and the last session also gets the output head.
constexpr double kAllowance = 2;

struct Everyone {
    std::mutex mutex;
    std::vector<const Capacity*> members;
};

Everyone& everyone() {
    static auto& all = *new Everyone;  // devices close after static objects have gone
    return all;
}

uint64_t in_mebibytes(uint64_t bytes) {
    return bytes / kMebibyte + (bytes % kMebibyte != 0 ? 1 : 0);
}

}  // namespace

MemorySizes share_of_memory(MemorySizes board, uint32_t sessions, uint64_t session_bytes, uint64_t mapped_bytes) {
    const uint64_t total = std::min(session_bytes, board.total / sessions);
    return {total, std::min(total - std::min(total, mapped_bytes), board.available / sessions)};
}

uint64_t sessions_needed(uint32_t sessions, uint64_t wanted, uint64_t room) {
    const double needed =
        kAllowance * sessions * static_cast<double>(wanted) / std::max(static_cast<double>(room), 1.0);
    return std::max(uint64_t{sessions} + 1, static_cast<uint64_t>(std::ceil(std::min<double>(needed, UINT32_MAX))));
}

Capacity::Capacity(std::shared_ptr<Session> session, CapacityOptions options)
    : session_(std::move(session)), options_(std::move(options)) {
    if (options_.session_bytes == 0) {
        const bool is_roomy = session_->options().domain.architecture >= kFirstRoomyArchitecture;
        options_.session_bytes = is_roomy ? kRoomySessionBytes : kSessionBytes;
    }
    const std::scoped_lock lock(everyone().mutex);
    everyone().members.push_back(this);
}

Capacity::~Capacity() {
    const std::scoped_lock lock(everyone().mutex);
    std::erase(everyone().members, this);
}

Capacity::Census Capacity::count_sessions() const {
    Census census;
    const std::scoped_lock lock(everyone().mutex);
    for (const Capacity* member : everyone().members) {
        if (&member->session_->library() == &session_->library()) {
            ++census.open;
            census.asked += member->was_asked_ ? 1 : 0;
        }
    }
    return census;
}

MemorySizes Capacity::memory() const {
    return share_of_memory(memory_sizes(), count_sessions().open, options_.session_bytes, session_->mapped_bytes());
}

// A mapping is a little longer than its buffer.
uint64_t Capacity::largest_buffer() const {
    return std::min(kLargestMapping, options_.session_bytes / 2) - kMebibyte;
}

void Capacity::note_allocation(uint64_t bytes) {
    uint64_t expected = expected_;
    while (!expected_.compare_exchange_weak(expected, expected - std::min(expected, bytes))) {
    }
}

// FastRPC has no query for it. The result is short by at most 1/32 of what was refused.
uint64_t Capacity::measure_free_addresses(uint64_t refused) const {
    uint64_t fits = 0;
    for (uint64_t step = refused / 2; step >= std::max<uint64_t>(refused / 32, 1); step /= 2) {
        try {
            const Mapping trial(session_, std::make_shared<Block>(session_->library(), fits + step));
            fits += step;
        } catch (const NoRoom&) {
            continue;
        }
    }
    return fits;
}

// Another NPU adds speed as well as room, so each has one session before any has two. The last one holds the logits of
// a whole batch, which at llama.cpp's 512 tokens are 250 MiB for a vocabulary of 128,000.
std::string Capacity::recipe(uint64_t sessions) const {
    std::vector<std::string> names;
    std::vector<std::string> with_transport;
    for (size_t i = 0; i < sessions; ++i) {
        names.push_back(fmt::format("HTP{}:{}", options_.npus[i % options_.npus.size()], i / options_.npus.size()));
        with_transport.push_back(names.back() + (session_->library().is_simulated ? "@sim" : ""));
    }
    return fmt::format("set GGML_NPU_DEVICES={} and pass --device {} --split-mode layer --ubatch-size 128",
                       join(with_transport, ","), join(names, ","));
}

std::string Capacity::explain_refusal(uint64_t size, const NoRoom& cause) {
    const uint64_t outstanding = std::max(size, expected_.exchange(0));
    const std::string refusal = fmt::format("a buffer of {} MiB can't be mapped on {}: {}", in_mebibytes(size),
                                            session_->options().device, cause.what());
    try {
        const Block unmapped(session_->library(), size);
    } catch (const NoRoom&) {
        return refusal + ". More sessions would not help: use a smaller model, --ctx-size or --ubatch-size";
    }
    const uint64_t mapped = session_->mapped_bytes();
    const uint64_t room = mapped + measure_free_addresses(size);
    const Census census = count_sessions();
    // In a tensor split, the questions don't reach the devices.
    const uint32_t sessions = census.asked != 0 ? census.asked : census.open;
    const uint64_t needed = sessions_needed(sessions, mapped + outstanding, room);
    const uint64_t most = kSessionsOfAnNpu * options_.npus.size();
    const std::string state = fmt::format("{}. Its session has addresses for about {} MiB, and is asked for {} MiB",
                                          refusal, room / kMebibyte, in_mebibytes(mapped + outstanding));
    if (sessions >= most) {
        return fmt::format(
            "{}. This board has no more than {} sessions: lower --ctx-size, --ubatch-size or --n-gpu-layers", state,
            most);
    }
    return fmt::format("{}. Spread the model over {} sessions: {} (and if that is not enough, lower --ctx-size{})",
                       state, std::min(needed, most), recipe(std::min(needed, most)),
                       needed > most ? " or --n-gpu-layers" : "");
}

}  // namespace npu::hexagon
