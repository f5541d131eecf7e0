// Places a library that the host has checked, and binds its imports.
#include "sim/hexagon/guest/process.h"

namespace npu::sim::hexagon::guest {
namespace {

bool same_text(const char* a, const char* b) {
    for (; *a != 0 && *a == *b; ++a, ++b) {
    }
    return *a == *b;
}

uint32_t find_function(const char* name) {
    using Finder = void* (*)(const char*);
    static constexpr Finder kFinders[] = {find_thread_function, find_synchronisation_function, find_resource_function,
                                          find_mapping_function, find_queue_function};
    for (const Finder find : kFinders) {
        if (const void* function = find(name)) {
            return address_of(function);
        }
    }
    return 0;
}

Reply bind(uint8_t* base, const LoadRequest& request, const Import* imports, const Fixup* fixups) {
    for (uint32_t i = 0; i < request.imports; ++i) {
        if (imports[i].weak == 0 && find_function(imports[i].name) == 0) {
            return {on_dsp(kUnableToLoad), i, 0};
        }
    }
    for (uint32_t i = 0; i < request.fixups; ++i) {
        const Fixup& fixup = fixups[i];
        const uint32_t symbol =
            fixup.import == Fixup::kLibrary ? address_of(base) : find_function(imports[fixup.import].name);
        *reinterpret_cast<uint32_t*>(base + fixup.offset) = symbol + fixup.addend;
    }
    return {0, address_of(base), 0};
}

}  // namespace

void* find_export(const char* name, const Export* exports, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) {
        if (same_text(name, exports[i].name)) {
            return exports[i].function;
        }
    }
    return nullptr;
}

Reply load_library(int channel, const LoadRequest& request) {
    // The data starts on one of QEMU's large pages, since a store to a page with code has that code translated again.
    const uint32_t code_pages_bytes = round_up(request.code_bytes, kGuestPageBytes);
    const uint32_t padding = code_pages_bytes - request.code_bytes;
    const uint32_t table_bytes = request.imports * sizeof(Import) + request.fixups * sizeof(Fixup);
    uint8_t* pages = map_pages(padding + request.bytes);
    uint8_t* tables = map_pages(table_bytes + 1);
    if (pages == nullptr || tables == nullptr) {
        exit_process(1);  // the rest of the request has nowhere to go
    }
    uint8_t* base = pages + padding;
    receive_all(channel, base, request.given_bytes);
    receive_all(channel, tables, table_bytes);
    const auto* imports = reinterpret_cast<const Import*>(tables);
    const Reply reply = bind(base, request, imports, reinterpret_cast<const Fixup*>(imports + request.imports));
    unmap_pages(tables, table_bytes + 1);
    if (reply.error != 0) {
        unmap_pages(pages, padding + request.bytes);
        return reply;
    }
    call_linux(Call::Protect, pages, code_pages_bytes, ReadExecute);
    for (uint32_t i = 0; i < request.constructor_count; ++i) {
        reinterpret_cast<void (**)()>(base + request.constructors)[i]();
    }
    return reply;
}

void unload_library(const UnloadRequest& request) {
    const uint32_t padding = request.base % kGuestPageBytes;
    unmap_pages(pointer_to<void>(request.base - padding), padding + request.bytes);
}

}  // namespace npu::sim::hexagon::guest
