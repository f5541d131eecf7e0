// A core's L1: its bytes, and which of them are in use by something that software has not yet waited for.
#pragma once

#include <array>
#include <cstdint>

namespace npu::sim::tensix {

/// Callers check their addresses against `size()`. A conflict throws a `CoreFault`.
class L1 {
public:
    /// Use is tracked in aligned pieces of this many bytes, the unit of the packers' and unpackers' addresses.
    static constexpr uint32_t kGranule = 16;

    /// Zeroed, and costs the host memory only where it is touched.
    explicit L1(uint32_t size);
    ~L1();
    L1(const L1&) = delete;
    L1& operator=(const L1&) = delete;

    [[nodiscard]] uint8_t* bytes() { return bytes_; }
    [[nodiscard]] const uint8_t* bytes() const { return bytes_; }
    [[nodiscard]] uint32_t size() const { return size_; }

    /// A RISC-V's aligned load or store.
    void check_load(uint32_t address) const {
        if (marks_[address / kGranule] != 0) [[unlikely]] {
            check_read(address, 1, "a load");
        }
    }
    void check_store(uint32_t address) const {
        if (marks_[address / kGranule] != 0) [[unlikely]] {
            check_write(address, 1, "a store");
        }
    }

    /// Any other access from outside the coprocessor. `who` is for the message: "a NoC write".
    void check_read(uint32_t address, uint32_t count, const char* who) const;
    void check_write(uint32_t address, uint32_t count, const char* who) const;

    /// A NoC transfer reads or writes these bytes from `claim`, which checks as above, until `release`. Any number
    /// up to 127 may read at once.
    enum class Access { Read, Write };
    void claim(uint32_t address, uint32_t count, Access access, const char* who);
    void release(uint32_t address, uint32_t count, Access access);

    /// Forgets every use, as after a reset. The bytes stay.
    void forget();

    // The rest is for the coprocessor. Its accesses carry the number of an epoch, which only grows.

    enum Client : uint32_t { kUnpacker0 = 1, kUnpacker1 = 2, kPacker = 3 };
    /// For each client, the last epoch whose accesses are known to be over.
    using Finished = std::array<uint64_t, 4>;

    void use(Client client, uint64_t epoch, uint32_t address, uint32_t count, const Finished& known);
    /// A RISC-V has seen that these are over.
    void retire(const Finished& finished);

private:
    [[noreturn]] static void conflict(uint32_t mark, uint32_t granule, const char* who, bool noc);
    [[nodiscard]] bool pending(uint32_t mark, const Finished& known) const;
    void rebase(uint64_t base);

    uint32_t size_;
    uint8_t* bytes_;
    uint32_t* marks_;  ///< One a granule: the NoC's claims, and the last client with its epoch less `base_`.
    uint64_t base_ = 0;
    Finished retired_{};
};

}  // namespace npu::sim::tensix
