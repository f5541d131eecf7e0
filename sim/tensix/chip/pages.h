// Zeroed memory that costs the host only the pages that are touched.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace npu::sim::tensix {

template <class Element>
class Pages {
public:
    explicit Pages(size_t count)
        : bytes_(count * sizeof(Element)),
          start_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
        if (start_ == MAP_FAILED) {
            throw std::bad_alloc();
        }
    }
    ~Pages() { munmap(start_, bytes_); }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;

    [[nodiscard]] Element* data() { return static_cast<Element*>(start_); }

private:
    size_t bytes_;
    void* start_;
};

}  // namespace npu::sim::tensix
