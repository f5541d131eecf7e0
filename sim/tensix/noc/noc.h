// Moves the data of both NoCs' transfers, each at its time, and keeps track of the writes that nobody has waited for.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/tensix/chip/agenda.h"
#include "sim/tensix/noc/links.h"
#include "sim/tensix/noc/transfer.h"

namespace npu::sim::tensix {

class Chip;

class Noc {
public:
    explicit Noc(Chip& chip);

    Transfer& issue(const Request& request, bool include_sender, uint64_t time);
    void handle(const Event& event);
    /// Drops the claims of a write whose end software has seen, and the caller's hold on it.
    void forget(Transfer& transfer);
    /// Drops every transfer. The caller clears the agenda and the NIUs.
    void reset();

    /// Puts a step on the agenda, and holds the transfer until then.
    void schedule(Transfer& transfer, Step step, uint64_t time, Place place = {}, Leg leg = Leg::Request);

private:
    /// A write to DRAM that its sender has not seen end.
    struct DramWrite {
        uint64_t start;
        uint64_t end;
        const Transfer* transfer;
    };

    void claim_destination(Transfer& transfer);
    void release_l1(Transfer& transfer, uint32_t core);
    void release_dram(Transfer& transfer);
    void check_dram_read(const Transfer& read);
    std::vector<DramWrite>& bucket(uint64_t page);
    void drop(Transfer& transfer);

    void run_whole(Transfer& transfer);
    void start(Transfer& transfer);
    void send(Transfer& transfer);
    /// Does a write or an increment at one tile.
    void land(Transfer& transfer, Node node);
    void land_in_l1(Transfer& transfer, uint32_t index);
    void respond(Transfer& transfer);
    uint8_t* remote_bytes(const Transfer& transfer, Node node);

    Chip& chip_;
    std::optional<Links> links_;
    std::deque<Transfer> transfers_;
    std::vector<Transfer*> spare_;
    std::vector<std::vector<DramWrite>> dram_writes_;
    /// For each NIU, its writes that hold claims in L1, oldest first.
    std::vector<std::vector<Transfer*>> l1_writes_;
    /// Delays keep the order of an NIU's requests as they start, and of a static channel's as they reach a tile.
    std::vector<uint64_t> last_start_;
    std::unordered_map<uint32_t, uint64_t> last_arrival_;
};

}  // namespace npu::sim::tensix
