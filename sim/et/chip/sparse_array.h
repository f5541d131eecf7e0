// A large array of zeros, of which the host pays only for the pages that are touched.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <system_error>

namespace npu::sim::et {

/// Huge pages spare the host's TLB, and cost more to touch first.
enum class Pages : bool { Small, Huge };

inline void* map_zeros(size_t bytes, Pages pages) {
    void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "no address space for the simulated ET-SoC-1");
    }
    if (pages == Pages::Huge) {
        madvise(mapping, bytes, MADV_HUGEPAGE);
    }
    return mapping;
}

template <class T>
class SparseArray {
public:
    explicit SparseArray(size_t count, Pages pages = Pages::Small)
        : bytes_(count * sizeof(T)), data_(static_cast<T*>(map_zeros(bytes_, pages))) {}
    ~SparseArray() { munmap(data_, bytes_); }
    SparseArray(const SparseArray&) = delete;
    SparseArray& operator=(const SparseArray&) = delete;

    [[nodiscard]] T& operator[](size_t index) const { return data_[index]; }
    void zero() { madvise(data_, bytes_, MADV_DONTNEED); }

private:
    size_t bytes_;
    T* data_;
};

}  // namespace npu::sim::et
