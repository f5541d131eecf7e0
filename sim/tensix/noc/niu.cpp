// The NIU's registers, after NoC/MemoryMap.md, Counters.md, Atomics.md and Alignment.md.
#include "sim/tensix/noc/niu.h"

#include <algorithm>
#include <ranges>

#include "sim/tensix/chip/chip.h"

namespace npu::sim::tensix {
namespace {

using Kind = Request::Kind;

// A command buffer's words. An address takes three.
enum Word : uint32_t { kTarget = 0, kReturn = 3, kTag = 6, kControl = 7, kLength = 8 };

enum Control : uint32_t {
    kAtomic = 1U << 0,
    kWrite = 1U << 1,
    kAnswered = 1U << 4,
    kMulticast = 1U << 5,
    kLinked = 1U << 6,
    kStaticChannel = 1U << 7,
    kReservePath = 1U << 8,
    kChannelShift = 13,
    kChannelMask = 7U << kChannelShift,
    kIncludeSender = 1U << 17,
};
constexpr uint32_t kModelledControl =
    kAtomic | kWrite | kAnswered | kMulticast | kLinked | kStaticChannel | kReservePath | kChannelMask | kIncludeSender;
constexpr uint32_t kMulticastClass = 2;
constexpr uint32_t kIdShift = 10;
constexpr uint32_t kIncrementWord = 0x107C;  // All 32 bits of a word, whose place among four goes in the low bits.

constexpr uint32_t kCounters = 0x200;
enum Counter : uint32_t {
    kAtomicResponses = 0,
    kWriteAcknowledgements = 1,
    kReadResponses = 2,
    kReadsSent = 5,
    kAnsweredWritesSent = 10,
    kPostedWritesSent = 11,
    kOutstanding = 16,
    kOutgoing = 32,
    kCountersEnd = 48,
};
constexpr uint32_t kMostOutstanding = 255;

constexpr uint32_t kCoordinateBits = 12;
constexpr uint32_t kCoordinateMask = (1U << kCoordinateBits) - 1;

struct Address {
    uint64_t offset;
    uint32_t coordinates;
};

Address address_at(const uint32_t* words, bool blackhole) {
    if (blackhole) {
        return {uint64_t{words[1]} << 32 | words[0], words[2]};
    }
    return {uint64_t{words[1] & 15} << 32 | words[0], words[1] >> 4};
}

bool has(uint32_t ids, uint32_t id) {
    return (ids >> id & 1) != 0;
}

void check_control(uint32_t control, uint32_t tag) {
    const bool multicast = (control & kMulticast) != 0;
    if ((control & ~kModelledControl) != 0 || (control & (kAtomic | kWrite)) == (kAtomic | kWrite) ||
        (multicast && (control & kWrite) == 0) || (tag & ~(15U << kIdShift)) != 0) {
        refuse("a NoC request with control {:#x} and tag {:#x} is not modelled", control, tag);
    }
    const uint32_t channel_class = (control & kChannelMask) >> (kChannelShift + 1);
    if ((control & kStaticChannel) != 0 &&
        (multicast ? channel_class != kMulticastClass : channel_class >= kMulticastClass)) {
        refuse("a NoC request with control {:#x} has the wrong class of virtual channel", control);
    }
}

void check_shape(const Request& request, const Architecture& architecture) {
    const Node::Kind tile = request.remote.kind;
    if (request.bytes == 0 || request.bytes > architecture.packet_bytes) {
        refuse("a NoC request for {} bytes: it must be for 1 to {}", request.bytes, architecture.packet_bytes);
    }
    if (request.local > architecture.l1_bytes - request.bytes ||
        (tile == Node::Kind::Core && request.address > architecture.l1_bytes - request.bytes)) {
        refuse("a NoC request for {} bytes at {:#x} here and {:#x} there leaves L1", request.bytes, request.local,
               request.address);
    }
    if (request.kind == Kind::Increment) {
        if (tile != Node::Kind::Core || request.address % 4 != 0 || request.local % 4 != 0) {
            refuse("an atomic increment at {:#x} needs aligned words in L1", request.address);
        }
        return;
    }
    const uint32_t alignment =
        request.kind == Kind::Read && tile != Node::Kind::Core ? architecture.flit_bytes : L1::kGranule;
    if (request.local % alignment != request.address % alignment) {
        refuse("a NoC request's addresses, {:#x} in L1 and {:#x}, are not aligned alike to {} bytes", request.local,
               request.address, alignment);
    }
    if (!architecture.blackhole && tile == Node::Kind::Pcie && request.kind == Kind::Write && request.answered &&
        request.id != 0) {
        refuse("Wormhole's PCIe tile acknowledges every write as transaction 0, not {}", request.id);
    }
}

}  // namespace

uint32_t Niu::load(uint32_t offset) {
    const Architecture& architecture = core_.architecture();
    if (offset >= kCounters && offset < kCounters + 4 * kCountersEnd) {
        return load_counter((offset - kCounters) / 4);
    }
    const Grid& grid = core_.chip().grid();
    if (offset == architecture.logical_id) {
        return grid.coordinates_of(core_.index());
    }
    const uint32_t index = offset / architecture.command_buffer_stride;
    const uint32_t within = offset % architecture.command_buffer_stride;
    if (index < kBuffers && within == architecture.send) {
        Buffer& buffer = state_.buffers[index];
        buffer.seen_free = !buffer.busy;
        return buffer.busy ? 1 : 0;
    }
    if (index < kBuffers && within == architecture.node_id) {
        const Place place = grid.place_of(core_.index());
        const uint32_t shape = architecture.width << 12 | architecture.height << 19;
        return noc_ == 0
                   ? pack_coordinates(place.x, place.y) | shape | 1U << 28
                   : pack_coordinates(architecture.width - 1 - place.x, architecture.height - 1 - place.y) | shape;
    }
    if (index < kBuffers && within <= architecture.atomic_data) {
        return state_.buffers[index].words[within / 4];
    }
    refuse("NoC {}'s register at offset {:#x} is not modelled", noc_, offset);
}

uint32_t Niu::load_counter(uint32_t index) {
    const uint32_t id = index % kIds;
    if (index >= kOutgoing) {
        if (state_.outgoing[id] == 0) {
            saw_writes_leave(1U << id, false);
        }
        return std::min(state_.outgoing[id], kMostOutstanding);
    }
    if (index >= kOutstanding) {
        if (state_.due_by_id[id] == 0) {
            saw_reads_end(1U << id);
            saw_writes_end(1U << id);
            saw_buffers_free(Kind::Increment, 1U << id, true);
        }
        // On a card, full buffers in the routers would hold the sender back. Here nothing does, so this cannot wrap.
        return std::min<int32_t>(state_.outstanding[id], kMostOutstanding) & kMostOutstanding;
    }
    const auto none_due = [&](Kind kind) { return state_.due_by_kind[static_cast<size_t>(kind)] == 0; };
    if (index == kReadResponses && none_due(Kind::Read)) {
        saw_reads_end(kAllIds);
    } else if (index == kWriteAcknowledgements && none_due(Kind::Write)) {
        saw_writes_end(kAllIds);
    } else if (index == kAtomicResponses && none_due(Kind::Increment)) {
        saw_buffers_free(Kind::Increment, kAllIds, true);
    } else if (index > kReadResponses && index != kReadsSent && index != kAnsweredWritesSent &&
               index != kPostedWritesSent) {
        refuse("NoC {}'s counter {} is not modelled", noc_, index);
    }
    return state_.totals[index];
}

void Niu::store(uint32_t offset, uint32_t value, const Hart& hart, uint64_t time) {
    const Architecture& architecture = core_.architecture();
    if (offset == architecture.clear_outstanding) {
        for (uint32_t id = 0; id < kIds; ++id) {
            state_.outstanding[id] = has(value, id) ? 0 : state_.outstanding[id];
        }
        return;
    }
    const uint32_t index = offset >> std::countr_zero(architecture.command_buffer_stride);
    const uint32_t within = offset & (architecture.command_buffer_stride - 1);
    const bool sends = within == architecture.send && value == 1;
    // Blackhole's high half of the length, and its shapes of multicast, may only be cleared.
    const bool is_field = within <= 4 * kLength || within == architecture.atomic_data ||
                          (architecture.blackhole && within < 4 * kBufferWords && value == 0);
    if (index >= kBuffers || (!sends && !is_field)) {
        refuse("a store of {:#x} to NoC {}'s register at offset {:#x} is not modelled", value, noc_, offset);
    }
    if (!state_.buffers[index].seen_free) {
        hazard("a store touches NoC {}'s command buffer {}, which may still be busy: nothing has waited for it", noc_,
               index);
    }
    if (sends) {
        send(index, hart, time);
    } else {
        state_.buffers[index].words[within / 4] = value;
    }
}

Request Niu::parse(const Buffer& buffer) const {
    const Architecture& architecture = core_.architecture();
    const Grid& grid = core_.chip().grid();
    const uint32_t control = buffer.words[kControl];
    check_control(control, buffer.words[kTag]);

    Request request;
    request.kind = (control & kWrite) != 0 ? Kind::Write : Kind::Read;
    request.kind = (control & kAtomic) != 0 ? Kind::Increment : request.kind;
    request.noc = static_cast<uint8_t>(noc_);
    request.id = static_cast<uint8_t>(buffer.words[kTag] >> kIdShift);
    request.channel = (control & kStaticChannel) != 0 ? (control & kChannelMask) >> kChannelShift : kAnyChannel;
    request.answered = request.kind == Kind::Read || (control & kAnswered) != 0;
    request.multicast = (control & kMulticast) != 0;
    request.reserves_path = request.multicast && (control & kReservePath) != 0 && !state_.linked;
    request.core = static_cast<uint8_t>(core_.index());
    request.origin = grid.place_of(core_.index());
    request.bytes = buffer.words[kLength];

    const bool writes = request.kind == Kind::Write;
    const Address here = address_at(&buffer.words[writes ? kTarget : kReturn], architecture.blackhole);
    const Address there = address_at(&buffer.words[writes ? kReturn : kTarget], architecture.blackhole);
    if (const Node home = grid.find(noc_, here.coordinates);
        request.answered && (home.kind != Node::Kind::Core || home.index != request.core)) {
        refuse("a NoC request that is answered to ({},{}), not to its sender, is not modelled", here.coordinates % 64,
               here.coordinates / 64);
    }
    request.local = static_cast<uint32_t>(std::min<uint64_t>(here.offset, UINT32_MAX));
    request.address = there.offset;

    if (request.multicast) {
        const std::optional<Rectangle> rectangle =
            grid.rectangle(noc_, there.coordinates >> kCoordinateBits, there.coordinates & kCoordinateMask);
        if (!rectangle) {
            refuse("a multicast's corners, {:#x}, are not on the chip", there.coordinates);
        }
        request.rectangle = *rectangle;
        request.remote.kind = Node::Kind::Core;
    } else {
        request.remote = grid.find(noc_, there.coordinates);
        if (request.remote.kind == Node::Kind::Nothing || request.remote.kind == Node::Kind::Arc) {
            refuse("a request on NoC {} goes to ({},{}), which is harvested or not modelled", noc_,
                   there.coordinates % 64, there.coordinates / 64);
        }
    }
    if (request.kind == Kind::Increment) {
        if (request.bytes != (kIncrementWord | request.address / 4 % 4)) {
            refuse("the atomic operation {:#x} at {:#x} is not modelled", request.bytes, request.address);
        }
        request.bytes = 4;
        request.operand = buffer.words[architecture.atomic_data / 4];
    }
    check_shape(request, architecture);
    return request;
}

void Niu::send(uint32_t index, const Hart& hart, uint64_t time) {
    Buffer& buffer = state_.buffers[index];
    Request request = parse(buffer);
    request.buffer = static_cast<uint8_t>(index);
    request.riscv = hart.riscv;
    request.pc = hart.pc;
    state_.linked = (buffer.words[kControl] & kLinked) != 0;

    if (request.kind == Kind::Read) {
        const Granules granules(request.local, request.bytes);
        core_.l1().claim(granules.start, granules.bytes, L1::Access::Write, "a NoC read");
        state_.targets.push_back({granules, request.id, true});
    } else if (request.kind == Kind::Write) {
        claim_source(request);
        ++state_.outgoing[request.id];
    }
    buffer.busy = true;
    buffer.seen_free = false;
    buffer.last_kind = request.kind;
    buffer.last_answered = request.answered;
    buffer.last_id = request.id;

    Transfer& transfer = core_.chip().noc().issue(request, (buffer.words[kControl] & kIncludeSender) != 0, time);
    if (request.answered) {
        const auto answers = static_cast<uint32_t>(request.multicast ? transfer.receivers.size() : 1);
        state_.due_by_kind[static_cast<size_t>(request.kind)] += answers;
        state_.due_by_id[request.id] += answers;
        ++state_.outstanding[request.id];
        if (request.kind == Kind::Write) {
            ++transfer.holders;
            state_.writes.push_back(&transfer);
        }
    }
}

void Niu::claim_source(const Request& request) {
    // A flag's source is checked when it is read. The receiver's reply often shows that it has been, not a counter.
    if (request.is_flag()) {
        return;
    }
    // One claim serves for a buffer that is sent again and again, since L1 counts only so many.
    constexpr size_t kRecent = 4;
    const Granules granules(request.local, request.bytes);
    const auto recent = state_.sources | std::views::reverse | std::views::take(kRecent);
    if (std::ranges::none_of(recent, [&](const Claim& claim) {
            return claim.granules == granules && claim.id == request.id && claim.answered == request.answered;
        })) {
        core_.l1().claim(granules.start, granules.bytes, L1::Access::Read, "a NoC write");
        state_.sources.push_back({granules, request.id, request.answered});
    }
}

void Niu::accepted(const Transfer& transfer) {
    const Architecture& architecture = core_.architecture();
    state_.buffers[transfer.buffer].busy = false;
    wake(transfer.buffer * architecture.command_buffer_stride + architecture.send);
    if (transfer.kind != Kind::Increment) {
        const uint32_t writes = transfer.answered ? kAnsweredWritesSent : kPostedWritesSent;
        const uint32_t counter = transfer.kind == Kind::Read ? kReadsSent : writes;
        ++state_.totals[counter];
        wake(kCounters + 4 * counter);
    }
}

void Niu::sent(const Transfer& transfer) {
    --state_.outgoing[transfer.id];
    wake(kCounters + 4 * (kOutgoing + transfer.id));
}

void Niu::answered(const Transfer& transfer) {
    constexpr uint32_t kByKind[] = {kReadResponses, kWriteAcknowledgements, kAtomicResponses};
    const auto kind = static_cast<size_t>(transfer.kind);
    ++state_.totals[kByKind[kind]];
    --state_.outstanding[transfer.id];
    --state_.due_by_kind[kind];
    --state_.due_by_id[transfer.id];
    wake(kCounters + 4 * kByKind[kind]);
    wake(kCounters + 4 * (kOutstanding + transfer.id));
}

void Niu::wake(uint32_t offset) {
    core_.register_changed(kNiuBase + noc_ * kNiuStride + offset);
}

void Niu::saw_reads_end(uint32_t ids) {
    std::erase_if(state_.targets, [&](const Claim& claim) {
        if (has(ids, claim.id)) {
            core_.l1().release(claim.granules.start, claim.granules.bytes, L1::Access::Write);
        }
        return has(ids, claim.id);
    });
    saw_buffers_free(Kind::Read, ids, true);
}

void Niu::saw_writes_leave(uint32_t ids, bool answered_only) {
    std::erase_if(state_.sources, [&](const Claim& claim) {
        const bool left = has(ids, claim.id) && (claim.answered || !answered_only);
        if (left) {
            core_.l1().release(claim.granules.start, claim.granules.bytes, L1::Access::Read);
        }
        return left;
    });
    saw_buffers_free(Kind::Write, ids, answered_only);
}

void Niu::saw_writes_end(uint32_t ids) {
    saw_writes_leave(ids, true);
    std::erase_if(state_.writes, [&](Transfer* transfer) {
        const bool ended = has(ids, transfer->id);
        if (ended) {
            core_.chip().noc().forget(*transfer);
        }
        return ended;
    });
}

void Niu::saw_buffers_free(Kind kind, uint32_t ids, bool answered_only) {
    for (Buffer& buffer : state_.buffers) {
        if (buffer.last_kind == kind && has(ids, buffer.last_id) && (buffer.last_answered || !answered_only)) {
            buffer.seen_free = true;
        }
    }
}

void Niu::abandon() {
    saw_reads_end(kAllIds);
    saw_writes_leave(kAllIds, false);
    saw_writes_end(kAllIds);
    saw_buffers_free(Kind::Increment, kAllIds, false);
}

}  // namespace npu::sim::tensix
