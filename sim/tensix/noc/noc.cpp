// The steps of a transfer. The order that a card keeps is in NoC/Ordering.md and DRAMTile/README.md.
#include "sim/tensix/noc/noc.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/tensix/chip/chip.h"

namespace npu::sim::tensix {
namespace {

using Kind = Request::Kind;

// Without the timing model, each way takes this long, and a random time more if there is a seed.
constexpr uint64_t kWayCycles = 100;
constexpr uint32_t kStartBits = 10;
constexpr uint32_t kWayBits = 14;

constexpr uint64_t kPageBytes = 2048;
constexpr size_t kBuckets = 4093;

uint64_t dram_start(const Transfer& transfer) {
    return uint64_t{transfer.remote.index} << 40 | transfer.address;
}

size_t niu_index(const Transfer& transfer) {
    return size_t{transfer.core} * kNocs + transfer.noc;
}

Granules remote_granules(const Transfer& transfer) {
    return {static_cast<uint32_t>(transfer.address), transfer.bytes};
}

bool share_channel(const Transfer& a, const Transfer& b) {
    return a.channel != kAnyChannel && a.channel == b.channel && niu_index(a) == niu_index(b);
}

// Names the receiver in a fault that its L1 raises.
template <class Access>
void at_receiver(const Core& core, Access access) {
    try {
        access();
    } catch (const CoreFault& fault) {
        throw CoreFault(fault.kind, fmt::format("on {}, {}", core.name(), fault.what()));
    }
}

}  // namespace

Noc::Noc(Chip& chip) : chip_(chip) {
    reset();
}

void Noc::reset() {
    transfers_.clear();
    spare_.clear();
    dram_writes_.assign(kBuckets, {});
    l1_writes_.assign(size_t{chip_.grid().cores()} * kNocs, {});
    last_start_.assign(l1_writes_.size(), 0);
    last_arrival_.clear();
    if (chip_.options().timing) {
        links_.emplace(*this, chip_.architecture(), chip_.grid(), chip_.bank_bytes());
    }
}

Transfer& Noc::issue(const Request& request, bool include_sender, uint64_t time) {
    if (spare_.empty()) {
        spare_.push_back(&transfers_.emplace_back());
    }
    Transfer& transfer = *spare_.back();
    spare_.pop_back();
    static_cast<Request&>(transfer) = request;
    transfer.receivers.clear();
    ++chip_.totals().noc_requests;

    if (request.multicast) {
        transfer.receivers = chip_.grid().receivers(request.noc, request.rectangle);
        if (!include_sender) {
            std::erase(transfer.receivers, request.core);
        }
        if (transfer.receivers.empty()) {
            refuse("a multicast has no receiver");
        }
    } else if (request.remote.kind == Node::Kind::Core) {
        transfer.receivers.push_back(request.remote.index);
    } else {
        remote_bytes(transfer, request.remote);  // Refuses a bad address while the pc is at the culprit.
    }

    if (request.kind == Kind::Write) {
        claim_destination(transfer);
        if (request.is_flag()) {
            const uint8_t* source = chip_.core(request.core).l1().bytes() + request.local;
            transfer.payload.assign(source, source + request.bytes);
        }
    } else if (request.remote.kind == Node::Kind::Dram) {
        check_dram_read(transfer);
    }

    uint64_t& start = last_start_[niu_index(transfer)];
    if (links_ || chip_.delays().on()) {
        start = chip_.delays().on() ? std::max(start, time + chip_.delays().draw(kStartBits)) : time;
        schedule(transfer, Step::Start, start);
    } else {
        start = std::max(start, time);
        chip_.core(request.core).niu(request.noc).accepted(transfer);
        schedule(transfer, Step::Whole, start + 2 * kWayCycles);
    }
    return transfer;
}

void Noc::schedule(Transfer& transfer, Step step, uint64_t time, Place place, Leg leg) {
    ++transfer.holders;
    chip_.agenda().add({.time = time, .transfer = &transfer, .step = step, .leg = leg, .place = place});
}

void Noc::drop(Transfer& transfer) {
    if (--transfer.holders == 0) {
        spare_.push_back(&transfer);
    }
}

void Noc::handle(const Event& event) {
    Transfer& transfer = *event.transfer;
    switch (event.step) {
    case Step::Whole: run_whole(transfer); break;
    case Step::Start: start(transfer); break;
    case Step::Accept: chip_.core(transfer.core).niu(transfer.noc).accepted(transfer); break;
    case Step::Send: send(transfer); break;
    case Step::Hop:
    case Step::Arrive:
        if (links_) {
            links_->handle(event);
        }
        break;
    case Step::Serve:
        land(transfer, chip_.grid().at(event.place));
        if (transfer.answered && links_) {
            links_->respond(transfer, event.place, event.time);
        } else if (transfer.answered) {
            schedule(transfer, Step::Respond, event.time + kWayCycles + chip_.delays().draw(kWayBits));
        }
        break;
    case Step::Respond: respond(transfer); break;
    }
    drop(transfer);
}

void Noc::run_whole(Transfer& transfer) {
    if (transfer.kind == Kind::Write) {
        send(transfer);
    }
    for (size_t i = 0; i < std::max<size_t>(transfer.receivers.size(), 1); ++i) {
        land(transfer, transfer.multicast ? Node{Node::Kind::Core, transfer.receivers[i], {}} : transfer.remote);
        if (transfer.answered) {
            respond(transfer);
        }
    }
}

void Noc::start(Transfer& transfer) {
    uint64_t time = chip_.agenda().now();
    if (links_) {
        links_->start(transfer, time);
        return;
    }
    chip_.core(transfer.core).niu(transfer.noc).accepted(transfer);
    if (transfer.kind == Kind::Write) {
        time += chip_.delays().draw(kWayBits);
        schedule(transfer, Step::Send, time);
    }
    for (size_t i = 0; i < std::max<size_t>(transfer.receivers.size(), 1); ++i) {
        const Place place = transfer.multicast ? chip_.grid().place_of(transfer.receivers[i]) : transfer.remote.place;
        uint64_t arrival = time + kWayCycles + chip_.delays().draw(kWayBits);
        if (transfer.channel != kAnyChannel) {
            const auto key = static_cast<uint32_t>(niu_index(transfer) << 3 | transfer.channel);
            uint64_t& last = last_arrival_[key << 12 | pack_coordinates(place.x, place.y)];
            arrival = last = std::max(last, arrival);
        }
        schedule(transfer, Step::Serve, arrival, place);
    }
}

void Noc::send(Transfer& transfer) {
    Core& core = chip_.core(transfer.core);
    const uint8_t* source = core.l1().bytes() + transfer.local;
    if (transfer.is_flag() && !std::equal(transfer.payload.begin(), transfer.payload.end(), source)) {
        hazard("L1 at {:#x} was overwritten before the NoC write had read it", transfer.local);
    }
    transfer.payload.assign(source, source + transfer.bytes);
    core.niu(transfer.noc).sent(transfer);
}

void Noc::land(Transfer& transfer, Node node) {
    if (transfer.kind == Kind::Read) {
        return;
    }
    if (node.kind == Node::Kind::Core) {
        land_in_l1(transfer, node.index);
        return;
    }
    std::memcpy(remote_bytes(transfer, node), transfer.payload.data(), transfer.bytes);
    chip_.totals().dram_written_bytes += node.kind == Node::Kind::Dram ? transfer.bytes : 0;
    if (!transfer.answered) {
        release_dram(transfer);
    }
}

void Noc::land_in_l1(Transfer& transfer, uint32_t index) {
    // A receiver that sees this may rely on what came before it on the same channel.
    const std::vector<Transfer*>& writes = l1_writes_[niu_index(transfer)];
    for (size_t i = 0; i < writes.size() && writes[i] != &transfer;) {
        const size_t before = writes.size();
        if (share_channel(*writes[i], transfer) && writes[i]->landed[index]) {
            release_l1(*writes[i], index);
        }
        i += writes.size() == before ? 1 : 0;
    }

    Core& core = chip_.core(index);
    const auto address = static_cast<uint32_t>(transfer.address);
    uint8_t* bytes = core.l1().bytes() + address;
    if (transfer.is_flag()) {
        at_receiver(core, [&] { core.l1().check_write(address, transfer.bytes, "a NoC write"); });
    }
    if (transfer.kind == Kind::Increment) {
        uint32_t old = 0;
        std::memcpy(&old, bytes, sizeof old);
        const uint32_t sum = old + std::exchange(transfer.operand, old);
        std::memcpy(bytes, &sum, sizeof sum);
    } else if (!transfer.multicast || !chip_.has(Defect::Multicast, index)) {
        std::memcpy(bytes, transfer.payload.data(), transfer.bytes);
    }
    transfer.landed[index] = true;
    if (!transfer.answered) {
        release_l1(transfer, index);
    }
    core.changed(address, transfer.bytes, chip_.agenda().now());
}

void Noc::respond(Transfer& transfer) {
    Core& core = chip_.core(transfer.core);
    uint8_t* target = core.l1().bytes() + transfer.local;
    if (transfer.kind == Kind::Increment) {
        std::memcpy(target, &transfer.operand, sizeof transfer.operand);
    } else if (transfer.kind == Kind::Read) {
        if (transfer.remote.kind == Node::Kind::Dram) {
            check_dram_read(transfer);
            chip_.totals().dram_read_bytes += transfer.bytes;
        } else if (transfer.remote.kind == Node::Kind::Core) {
            Core& source = chip_.core(transfer.remote.index);
            const Granules granules = remote_granules(transfer);
            at_receiver(source, [&] { source.l1().check_read(granules.start, granules.bytes, "a NoC read"); });
        }
        std::memmove(target, remote_bytes(transfer, transfer.remote), transfer.bytes);
    }
    if (transfer.kind != Kind::Write) {
        core.changed(transfer.local, transfer.bytes, chip_.agenda().now());
    }
    core.niu(transfer.noc).answered(transfer);
}

uint8_t* Noc::remote_bytes(const Transfer& transfer, Node node) {
    return chip_.memory(node, transfer.address, transfer.bytes);
}

void Noc::claim_destination(Transfer& transfer) {
    transfer.landed.reset();
    if (transfer.remote.kind == Node::Kind::Dram) {
        const DramWrite write = {dram_start(transfer), dram_start(transfer) + transfer.bytes, &transfer};
        for (uint64_t page = write.start / kPageBytes; page * kPageBytes < write.end; ++page) {
            bucket(page).push_back(write);
        }
        transfer.claims_dram = true;
    }
    if (transfer.is_flag()) {
        return;
    }
    const Granules granules = remote_granules(transfer);
    for (const uint8_t index : transfer.receivers) {
        if (index != transfer.core || transfer.address != transfer.local) {
            Core& core = chip_.core(index);
            at_receiver(core,
                        [&] { core.l1().claim(granules.start, granules.bytes, L1::Access::Write, "a NoC write"); });
            transfer.claims[index] = true;
        }
    }
    if (transfer.claims.any()) {
        l1_writes_[niu_index(transfer)].push_back(&transfer);
    }
}

void Noc::release_l1(Transfer& transfer, uint32_t core) {
    if (!transfer.claims[core]) {
        return;
    }
    const Granules granules = remote_granules(transfer);
    chip_.core(core).l1().release(granules.start, granules.bytes, L1::Access::Write);
    transfer.claims[core] = false;
    if (transfer.claims.none()) {
        std::erase(l1_writes_[niu_index(transfer)], &transfer);
    }
}

void Noc::release_dram(Transfer& transfer) {
    if (!std::exchange(transfer.claims_dram, false)) {
        return;
    }
    const uint64_t start = dram_start(transfer);
    for (uint64_t page = start / kPageBytes; page * kPageBytes < start + transfer.bytes; ++page) {
        std::erase_if(bucket(page), [&](const DramWrite& write) { return write.transfer == &transfer; });
    }
}

void Noc::forget(Transfer& transfer) {
    for (const uint8_t core : transfer.receivers) {
        release_l1(transfer, core);
    }
    release_dram(transfer);
    drop(transfer);
}

void Noc::check_dram_read(const Transfer& read) {
    const uint64_t start = dram_start(read);
    const uint64_t end = start + read.bytes;
    for (uint64_t page = start / kPageBytes; page * kPageBytes < end; ++page) {
        for (const DramWrite& write : bucket(page)) {
            const Transfer& writer = *write.transfer;
            if (write.start < end && start < write.end &&
                !(share_channel(writer, read) && writer.remote.place == read.remote.place)) {
                hazard(
                    "a NoC read of {} bytes at {:#x} in DRAM bank {} overlaps a write that nothing has waited for, "
                    "of {} bytes at {:#x} by {}",
                    read.bytes, read.address, read.remote.index, writer.bytes, writer.address,
                    chip_.core(writer.core).name(writer.riscv, writer.pc));
            }
        }
    }
}

std::vector<Noc::DramWrite>& Noc::bucket(uint64_t page) {
    return dram_writes_[page % kBuckets];
}

}  // namespace npu::sim::tensix
